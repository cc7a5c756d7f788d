package coordinator

import (
	"crypto/rand"
	"net"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

// A listener that accepts nothing is a follower whose answers do not come.
func TestALateRaftHeartbeatIsExcusedOnlyForTheSlack(t *testing.T) {
	follower, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer follower.Close()
	config := Config{Secret: rand.Text(), Dir: t.TempDir(), ElectionTimeout: minElectionTimeout}
	rig.Must(t, config.complete())
	n, err := listenForVoters(&config, "leader", hclog.NewNullLogger())
	rig.Must(t, err)
	defer n.Close()
	beat := func() error {
		return n.AppendEntries("follower", raft.ServerAddress("nonce@"+follower.Addr().String()), new(raft.AppendEntriesRequest), new(raft.AppendEntriesResponse))
	}
	n.slack.Store(int64(time.Hour))
	rig.Must(t, beat())
	n.slack.Store(1)
	follower.Close()
	if beat() == nil {
		t.Error("a heartbeat was excused beyond the slack")
	}
	n.slack.Store(int64(time.Hour))
	if beat() == nil {
		t.Error("a follower that is down was excused")
	}
}
