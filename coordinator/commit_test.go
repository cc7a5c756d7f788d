package coordinator_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func TestTheStepsBeforeARefusedOneAreCommittedWithIt(t *testing.T) {
	c, err := coordinator.Start(t.Context(), coordinator.Config{})
	rig.Must(t, err)
	defer c.Close()
	l := joinAlone(t, client.Contact{Addresses: []string{c.Address()}, Secret: c.Secret()})

	good, _ := (&bpindex.Step{Groups: []bpindex.Group{{Offset: label.Size}}}).AppendBinary(nil)
	bad, _ := new(bpindex.Step).AppendBinary(nil) // it has no process group
	offer := func(first []byte, more ...wire.Offer) (wire.Reply, error) {
		return l.Call(t.Context(), wire.Request{Page: &wire.Page{Data: first, Commit: &wire.Commit{Ahead: true, More: more}}})
	}
	if reply, err := offer(good, wire.Offer{Data: good}, wire.Offer{Data: bad}, wire.Offer{Data: good}); reply.Steps != 2 || !errors.Is(err, wire.Refused) {
		t.Errorf("two steps and a bad one gave %d, %v", reply.Steps, err)
	}
	if reply, err := offer(good); reply.Steps != 3 || err != nil {
		t.Errorf("the step after the bad one gave %d, %v", reply.Steps, err)
	}
}

func TestAProgramOfAnotherProtocolVersionIsRefused(t *testing.T) {
	c, err := coordinator.Start(t.Context(), coordinator.Config{})
	rig.Must(t, err)
	defer c.Close()
	id := uuid.New()
	direct, replies := transport.New(c.Secret(), false).DialInProcess(id), make(chan wire.Reply, 1)
	rig.Must(t, direct.Receive(func(reply wire.Reply) { replies <- reply }, func() {}))
	direct.Send(&wire.Request{Version: 1, From: id, Seq: 1, Status: true})
	want := fmt.Sprintf("this program speaks version 1 of Sheaf's protocol, and the coordinator %d", wire.Version)
	if reply := <-replies; reply.Err == nil || !strings.Contains(reply.Err.Text, want) {
		t.Errorf("it got %+v", reply)
	}
}

// BenchmarkCommit is the round trip of an empty step from the rank that hosts the coordinator.
func BenchmarkCommit(b *testing.B) {
	c, err := coordinator.Start(b.Context(), coordinator.Config{})
	rig.Must(b, err)
	defer c.Close()
	l := joinAlone(b, client.Contact{Addresses: []string{c.Address()}, Secret: c.Secret(), Hosted: true})
	step, _ := (&bpindex.Step{Groups: []bpindex.Group{{Offset: label.Size}}}).AppendBinary(nil)
	b.ReportAllocs()
	for b.Loop() {
		_, err := l.Call(b.Context(), wire.Request{Page: &wire.Page{Data: step, Commit: &wire.Commit{Ahead: true}}})
		rig.Must(b, err)
	}
}

// joinAlone opens a new output as the only rank of a job.
func joinAlone(t testing.TB, contact client.Contact) *client.Link {
	const lease = 10 * time.Second
	l, err := client.Dial(t.Context(), contact, client.ForRank(lease, 1))
	rig.Must(t, err)
	t.Cleanup(l.Close)
	settings := wire.Settings{OnLoss: wire.Abort, Lease: lease, JoinTimeout: lease, NoSync: true}
	_, err = l.Call(t.Context(), wire.Request{Join: &wire.Join{Path: filepath.Join(t.TempDir(), "out.bp"), Size: 1, Settings: settings}})
	rig.Must(t, err)
	return l
}
