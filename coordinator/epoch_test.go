package coordinator_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A rank that got an announcement at any other time would begin a job of its own, and wait there for rank 0.
func TestASeekIsAnsweredOnlyWhileItsJobWaitsForRanks(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	path := filepath.Join(t.TempDir(), "out.bp")
	start := func() (links [2]*client.Link) {
		c, err := coordinator.Start(t.Context(), coordinator.Config{})
		rig.Must(t, err)
		t.Cleanup(func() { rig.Must(t, c.Close()) })
		epoch, _ := c.Renew()
		for i := range links {
			links[i], err = client.Dial(t.Context(), client.Contact{Addresses: []string{c.Address()}, Secret: c.Secret(), Epoch: epoch}, client.ForRank(lease, 2))
			rig.Must(t, err)
			t.Cleanup(links[i].Close)
		}
		return links
	}
	join := func(l *client.Link, rank int, token string, announcement []byte) error {
		settings := wire.Settings{OnLoss: wire.Abort, Lease: lease, JoinTimeout: time.Minute, Replace: true}
		_, err := l.Call(t.Context(), wire.Request{Join: &wire.Join{Path: path, Token: token, Rank: rank, Size: 2, Settings: settings, Announce: announcement}})
		return err
	}
	seek := func(l *client.Link, token string, patience time.Duration) string {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		reply, _ := l.Call(ctx, wire.Request{Seek: &wire.Seek{Path: path, Token: token}})
		return reply.Broadcast
	}

	first := start()
	var rank0 errgroup.Group
	rank0.Go(func() error { return join(first[0], 0, "first", []byte("here")) })
	if got := seek(first[1], "first", time.Minute); got != "here" {
		t.Fatalf("the job's own rank got %q", got)
	}
	if got := seek(first[1], "second", 50*time.Millisecond); got != "" {
		t.Errorf("another launch got %q", got)
	}
	rig.Must(t, join(first[1], 1, "first", nil))
	rig.Must(t, rank0.Wait())
	if got := seek(first[1], "first", 50*time.Millisecond); got != "" {
		t.Errorf("a job that has all its ranks gave %q", got)
	}

	second := start()
	if err := join(second[0], 0, "second", []byte("there")); !errors.Is(err, wire.Busy) {
		t.Fatalf("a second job got %v", err)
	}
	if got := seek(second[1], "second", 50*time.Millisecond); got != "" {
		t.Errorf("a job that could not claim the output gave %q", got)
	}
}
