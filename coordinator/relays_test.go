//go:build linux

package coordinator_test

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// No heartbeat is due during the test, so only the last rank's arrival can send a batch.
func TestTheRanksOfAHostPassABarrierWithOneMessage(t *testing.T) {
	c, err := coordinator.Start(t.Context(), coordinator.Config{})
	rig.Must(t, err)
	defer c.Close()
	const ranks, rounds, lease = 8, 20, time.Hour
	var links []*client.Link
	for range ranks {
		timing := client.Timing{Lease: lease, Beat: lease / 5, Ranks: ranks, Group: "host"}
		l, err := client.Dial(t.Context(), client.Contact{Addresses: []string{c.Address()}, Secret: c.Secret()}, timing)
		rig.Must(t, err)
		links = append(links, l)
	}
	var running sync.WaitGroup
	for rank, l := range links {
		running.Go(func() {
			for round := range rounds {
				arrival := &wire.Barrier{Topic: "t", Round: round, Rank: rank, Size: ranks, Counts: []int64{1}, Timeout: lease, Lease: lease}
				if reply, err := l.Call(t.Context(), wire.Request{Barrier: arrival}); err != nil || !slices.Equal(reply.Sums, []int64{ranks}) {
					t.Errorf("rank %d got %v, %v", rank, reply.Sums, err)
				}
			}
		})
	}
	running.Wait()
	// The relay's first heartbeat is a message too.
	if s := c.Stats(); s.Connections != 1 || s.Messages > rounds+2 {
		t.Errorf("%d connections carried %d messages for %d barriers", s.Connections, s.Messages, rounds)
	}
	for _, l := range links {
		l.Close()
	}
	rig.Until(t, "the relay has ended", func() bool { return c.Stats().Connections == 0 })
}

// A new leader is told the last barrier's broadcast in every heartbeat. Those of a host are then
// more than NATS takes in one message.
func TestAHostsHeartbeatsReachANewLeaderAfterALongBroadcast(t *testing.T) {
	config := coordinator.Config{Dir: t.TempDir(), Secret: rand.Text()}
	first, err := coordinator.Start(t.Context(), config)
	rig.Must(t, err)
	defer first.Close()
	const ranks, lease = 128, time.Minute
	var running sync.WaitGroup
	for rank := range ranks {
		timing := client.Timing{Lease: lease, Beat: 100 * time.Millisecond, Ranks: ranks, Group: "host"}
		l, err := client.Dial(t.Context(), client.Contact{Addresses: []string{first.Address()}, Secret: config.Secret}, timing)
		rig.Must(t, err)
		defer l.Close()
		running.Go(func() {
			arrival := &wire.Barrier{Topic: "t", Rank: rank, Size: ranks, Broadcast: strings.Repeat("x", 16<<10), Timeout: lease, Lease: lease}
			if _, err := l.Call(t.Context(), wire.Request{Barrier: arrival}); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	rig.Must(t, first.Close())
	second, err := coordinator.Start(t.Context(), config)
	rig.Must(t, err)
	defer second.Close()
	rig.Until(t, "the voter leads again", func() bool { return second.Stats().Leading })
	heard := second.Stats().Messages
	rig.Until(t, "heartbeats keep coming", func() bool { return second.Stats().Messages > heard+50 })
}
