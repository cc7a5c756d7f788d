package coordinator_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// The coordinator stands for a new leader. The one before it answered rank 0, and died.
func TestABarrierThatAnEarlierLeaderHalfAnsweredEnds(t *testing.T) {
	c, err := coordinator.Start(t.Context(), coordinator.Config{})
	rig.Must(t, err)
	defer c.Close()
	const lease = 10 * time.Second
	rank1, err := client.Dial(t.Context(), client.Contact{Addresses: []string{c.Address()}, Secret: c.Secret()}, client.ForRank(lease, 2))
	rig.Must(t, err)
	defer rank1.Close()

	go func() {
		id := uuid.New()
		rank0 := transport.New(c.Secret(), false).DialInProcess(id)
		passed := &wire.Passed{Topic: "t", Size: 2, Round: 3, Broadcast: "go", Sums: []int64{5}}
		for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			rank0.Send(&wire.Request{Version: wire.Version, From: id, Beat: &wire.Beat{Passed: passed}})
		}
	}()
	reply, err := rank1.Call(t.Context(), wire.Request{Barrier: &wire.Barrier{Topic: "t", Round: 3, Rank: 1, Size: 2, Timeout: lease, Lease: lease}})
	if err != nil || reply.Broadcast != "go" || !slices.Equal(reply.Sums, []int64{5}) {
		t.Errorf("rank 1 got %q, %v, %v", reply.Broadcast, reply.Sums, err)
	}
}
