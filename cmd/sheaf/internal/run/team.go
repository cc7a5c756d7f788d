package run

import (
	"context"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/worker"
)

// leaveTimeout is how long a rank stays in its team after an interrupt. Rank 0 may host the
// coordinator, which must still tell the other ranks why the work has ended.
const leaveTimeout = 5 * time.Second

// JoinTeam waits for the other ranks that a launcher has started to work on target.
// The caller must call leave.
func JoinTeam(ctx context.Context, target string, place launcher.Place) (team *worker.Team, leave func(), err error) {
	team, err = worker.JoinTeam(ctx, target, worker.Job{Rank: place.Rank, Size: place.Size, ID: place.Job})
	return team, func() {
		delayed, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		stop := context.AfterFunc(ctx, func() { time.AfterFunc(leaveTimeout, cancel) })
		defer stop()
		team.Leave(delayed)
	}, err
}
