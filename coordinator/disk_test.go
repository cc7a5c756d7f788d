package coordinator

import (
	"crypto/rand"
	"crypto/tls"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// The log is that of a voter which served one job of five steps. Every release must
// read it: never regenerate it.
func TestALogOfVersion1StillReplays(t *testing.T) {
	config := Config{Dir: t.TempDir(), Listen: anyLoopbackPort, Raft: anyLoopbackPort}
	if err := os.CopyFS(config.Dir, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	d, err := openDisk(&config)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	var state fsm
	var entry raft.Log
	for index := uint64(1); d.GetLog(index, &entry) == nil; index++ {
		if entry.Type != raft.LogCommand {
			continue
		}
		if err := state.Apply(&entry).(outcome).err; err != nil {
			t.Fatalf("entry %d: %v", index, err)
		}
	}
	jobs := state.jobs()
	if len(jobs) != 1 || jobs[0].Path != "/mnt/wave.bp" || jobs[0].Steps != 5 || jobs[0].Phase != machine.Done || !d.Enlisted {
		t.Errorf("it has the identity %+v and the jobs %+v", d.identity, jobs)
	}

	// A voter does this before it starts raft. The release of version 1 reads no other version.
	rig.Must(t, d.checkIdentity(d.Name, d.Raft))
	var saved identity
	data, err := d.Get(identityKey)
	rig.Must(t, err, wire.Decode(data, &saved))
	if saved.Version != logVersion {
		t.Errorf("the log would get entries of version %d while it says %d", logVersion, saved.Version)
	}
}

func TestVotersOfDifferentLogVersionsRefuseEachOther(t *testing.T) {
	config := Config{Secret: rand.Text(), Dir: t.TempDir()}
	rig.Must(t, config.complete())
	n, err := listenForVoters(&config, "new", hclog.NewNullLogger())
	rig.Must(t, err)
	defer n.Close()
	conn, err := n.stream.Dial(n.LocalAddr(), time.Minute)
	rig.Must(t, err)
	conn.Close()

	// This is how a voter of version 1 calls and listens.
	version1 := secret.TLS(config.Secret).Clone()
	version1.NextProtos = []string{"sheaf-raft/new"}
	if conn, err := (&tls.Dialer{Config: version1}).DialContext(t.Context(), "tcp", bare(n.LocalAddr())); err == nil {
		conn.Close()
		t.Error("an old voter could connect")
	}
	old, err := tls.Listen("tcp", anyLoopbackPort, version1)
	rig.Must(t, err)
	defer old.Close()
	go func() {
		if conn, err := old.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, conn) // which makes the handshake
			conn.Close()
		}
	}()
	_, err = n.stream.Dial(raft.ServerAddress("new@"+old.Addr().String()), time.Minute)
	if err == nil || !strings.Contains(err.Error(), "another release") {
		t.Errorf("calling an old voter gives %v", err)
	}
}
