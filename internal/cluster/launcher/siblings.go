package launcher

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// WatchSiblings returns a context for a wait that needs every rank of the job. It ends when
// a rank that the launcher started on this host has exited. Launchers let the other ranks
// run on if its status was 0, and srun whatever it was.
func (env Env) WatchSiblings(ctx context.Context, place Place) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	// Most waits are over before the first look.
	timer := time.AfterFunc(time.Second, func() { cancel(env.awaitExit(ctx, place)) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// awaitExit returns when ctx has ended, or with the news of a rank that has exited.
func (env Env) awaitExit(ctx context.Context, place Place) error {
	s, found := env.findSiblings(place)
	if !found {
		<-ctx.Done()
		return nil
	}
	// A launcher that is still starting its ranks has more of them at each look.
	const steadyLooks = 3
	ticks := time.Tick(time.Second)
	for steady, before := 0, 0; ; {
		s.refresh()
		if len(s.children) != before || !s.isShort() {
			steady = 0
		}
		before = len(s.children)
		steady++
		if steady == steadyLooks {
			return fmt.Errorf("%s has exited without joining%.0w", s.missing(place.Size), wire.Aborted)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

// siblings are the children of the launcher's daemon on this host. It has one for each rank
// here, and may have others, which can only hide an exit.
type siblings struct {
	launcher *launcher
	daemon   process.Relative
	started  int
	children []process.Relative
}

// findSiblings fails for a job whose ranks are not the launcher's.
func (env Env) findSiblings(place Place) (s siblings, found bool) {
	own, err := env.Place()
	s.launcher = env.current()
	if err != nil || s.launcher == nil || s.launcher.launch == nil || own.Rank != place.Rank || own.Size != place.Size {
		return s, false
	}
	s.started, _ = strconv.Atoi(env[s.launcher.children])
	s.daemon, found = process.Ancestor(s.launcher.daemons...)
	if tasks := env["SLURM_GTIDS"]; s.started == 0 && tasks != "" {
		s.started = strings.Count(tasks, ",") + 1
		s.daemon, found = process.Ancestor("slurmstepd")
	}
	return s, found && s.started > 1
}

// refresh searches all processes only if the children that it knows do not suffice.
func (s *siblings) refresh() {
	if len(s.children) < s.started || slices.ContainsFunc(s.children, func(child process.Relative) bool { return !child.State().Exists() }) {
		s.children = s.daemon.Children()
	}
}

// isShort reports whether there are too few children, and the daemon is not in the middle
// of starting one. A child has its parent's name until its program has been loaded.
func (s *siblings) isShort() bool {
	starting := slices.ContainsFunc(s.children, func(child process.Relative) bool { return child.Name == s.daemon.Name })
	return !starting && len(s.children) > 0 && len(s.children) < s.started && s.daemon.State() == process.Running
}

// missing names a rank that has no process, if all ranks were started on this host.
func (s *siblings) missing(size int) string {
	present := map[string]bool{}
	for _, child := range s.children {
		present[child.Getenv(s.launcher.rank)] = true
	}
	for rank := 0; s.started == size && !present[""] && rank < size; rank++ {
		if !present[strconv.Itoa(rank)] {
			return fmt.Sprint("rank ", rank)
		}
	}
	host, _ := os.Hostname()
	return "a rank on " + host
}
