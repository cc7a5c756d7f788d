package repair

import (
	"context"
	"fmt"
	"time"

	"github.com/sheaf/sheaf/internal/storage"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/worker"
)

// holders are the generations that no job has given up, each with the state of its lease.
type holders map[paths.Generation]fence.LeaseState

func findHolders(path string) (holders, error) {
	resolved, err := paths.Resolve(storage.OS, path)
	if err != nil {
		return nil, err
	}
	generations, err := paths.Generations(storage.OS, resolved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	h := holders{}
	for _, g := range generations {
		if !g.Ended {
			h[g], _ = fence.ReadLease(storage.OS, g) // the claim is what judges a lease that cannot be read
		}
	}
	return h, nil
}

// refuseStopped returns [worker.ErrBusy] for a holder that is stopped, which watch would miss.
func (h holders) refuseStopped() error {
	for g, pulse := range h {
		if pulse.Job(storage.OS, g) == process.Stopped {
			return pulse.Busy()
		}
	}
	return nil
}

// areGone reports whether every holder is provably dead, so that no lease must run out.
func (h holders) areGone() bool {
	for g, pulse := range h {
		if pulse.Job(storage.OS, g) != process.Gone {
			return false
		}
	}
	return true
}

// watch returns a context that ends with [worker.ErrBusy] once a holder beats.
func (h holders) watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			for g, before := range h {
				if now, err := fence.ReadLease(storage.OS, g); err == nil && before != "" && now != before {
					cancel(worker.ErrBusy)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
