package coordinator

import (
	"crypto/rand"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// startVoterStandIn starts a broker that leaves each request to serve.
func startVoterStandIn(t *testing.T, secret string, serve func(*broker, *wire.Request)) *broker {
	config := Config{Secret: secret}
	rig.Must(t, config.complete())
	b, err := startBroker(&config)
	rig.Must(t, err)
	t.Cleanup(b.close)
	rig.Must(t, b.listen(func(requests []*wire.Request) { serve(b, requests[0]) }))
	return b
}

func dialAsRank(t *testing.T, secret string, addresses ...string) *client.Link {
	timing := client.Timing{Lease: time.Minute, Beat: 10 * time.Millisecond, Patience: time.Hour}
	link, err := client.Dial(t.Context(), client.Contact{Addresses: addresses, Secret: secret}, timing)
	rig.Must(t, err)
	t.Cleanup(link.Close)
	return link
}

// A new leader knows only a rank's ID, and a rank that is stopped or starved tells it no more.
func TestAVoterThatHasNeverHeardARankKnowsWhetherItExists(t *testing.T) {
	secret, heard := rand.Text(), make(chan uuid.UUID, 1)
	leader := startVoterStandIn(t, secret, func(b *broker, r *wire.Request) {
		b.replyToAll(wire.Reply{Term: 1}, r)
		if len(heard) == 0 {
			heard <- r.From
		}
	})
	successor := startVoterStandIn(t, secret, func(b *broker, r *wire.Request) {
		b.replyToAll(wire.Reply{NotLeader: true, Leader: leader.address}, r)
	})
	link := dialAsRank(t, secret, leader.address, successor.address)
	rank := machine.Peer{ID: <-heard}
	rig.Until(t, "the rank is present", func() bool { return successor.survey().presence(rank) == machine.Present })
	link.Close()
	rig.Until(t, "the rank is unreachable", func() bool { return successor.survey().presence(rank) == machine.Unreachable })
}

// The rank is sent on to a voter that never completes the handshake, as one that is starved may not.
func TestARankThatIsBetweenVotersStaysPresent(t *testing.T) {
	starved, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer starved.Close()
	secret, heard := rand.Text(), make(chan *wire.Request, 1)
	first := startVoterStandIn(t, secret, func(b *broker, r *wire.Request) {
		if len(heard) == 0 {
			heard <- r
		}
		b.replyToAll(wire.Reply{NotLeader: true, Leader: starved.Addr().String()}, r)
	})
	link := dialAsRank(t, secret, first.address)
	conn, err := starved.Accept()
	rig.Must(t, err)
	defer conn.Close()
	r := <-heard
	for range 20 { // a connection that had been closed would be gone after some round trips
		rig.Must(t, first.conn.Flush())
		if p := first.survey().presence(machine.Peer{ID: r.From, Conn: r.Conn}); p != machine.Present {
			t.Fatalf("the rank's presence is %d", p)
		}
	}
	link.Close()
	rig.Until(t, "the rank is unreachable", func() bool { return first.survey().presence(machine.Peer{ID: r.From}) == machine.Unreachable })
}

// The leader answers nothing, and the other voter keeps sending the rank back to it.
func TestARankComesBackToASlowLeaderWithoutAHandshake(t *testing.T) {
	var latest atomic.Uint64
	var redirects atomic.Int32
	secret := rand.Text()
	slow := startVoterStandIn(t, secret, func(_ *broker, r *wire.Request) { latest.Store(r.Conn) })
	follower := startVoterStandIn(t, secret, func(b *broker, r *wire.Request) {
		b.replyToAll(wire.Reply{NotLeader: true, Leader: slow.address}, r)
		redirects.Add(1)
	})
	dialAsRank(t, secret, slow.address, follower.address)
	rig.Until(t, "the leader hears the rank", func() bool { return latest.Load() != 0 })
	first := latest.Load()
	rig.Until(t, "the rank has been sent back often", func() bool { return redirects.Load() >= 40 })
	// A starved test may miss a redirect, and the rank then dials anew.
	if dials := latest.Load() - first; dials > 10 {
		t.Errorf("the rank has connected %d more times", dials)
	}
}

func TestOneSurveyTellsTheRanksOfAProcessAndOfAConnectionApart(t *testing.T) {
	secret, heard := rand.Text(), make(chan *wire.Request, 1)
	b := startVoterStandIn(t, secret, func(_ *broker, r *wire.Request) {
		if len(heard) == 0 {
			heard <- r
		}
	})
	dialAsRank(t, secret, b.address)
	r, reported := <-heard, uuid.New()
	b.deaths.add([]uuid.UUID{reported})
	own, ended := wire.Peer{Process: process.Self()}, wire.Peer{Process: process.Self()}
	ended.Process.Start++ // an earlier process with the same number
	if own.Process.State() != process.Running {
		tools.Unable(t, "the system does not show its processes")
	}
	survey := b.survey()
	for range 2 {
		for i, c := range []struct {
			peer machine.Peer
			want machine.Presence
		}{
			{machine.Peer{ID: r.From, Peer: own, Conn: r.Conn}, machine.Present},
			{machine.Peer{ID: r.From, Peer: ended, Conn: r.Conn}, machine.Gone},
			{machine.Peer{ID: reported, Peer: own, Conn: r.Conn}, machine.Gone},
			{machine.Peer{ID: uuid.New(), Peer: own, Conn: r.Conn}, machine.Unreachable},
		} {
			if got := survey.presence(c.peer); got != c.want {
				t.Errorf("rank %d has the presence %d, want %d", i, got, c.want)
			}
		}
	}
}
