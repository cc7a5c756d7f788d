package worker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A Team lets the ranks of a job wait for each other and agree, outside any writer. They meet
// at the job's coordinator, or else at one in rank 0.
type Team struct {
	env      launcher.Env
	place    launcher.Place
	timeouts launcher.Timeouts
	topic    string
	warn     func(text string)
	rounds   int
	failed   bool

	connection
	board *client.FileBoard
}

// Gather connects a rank to those that have the same file in hand.
func Gather(ctx context.Context, path string, job Job) (*Team, error) {
	return gather(ctx, launcher.Environ(), path, launcher.Place{Rank: job.Rank, Size: job.Size, Job: job.ID}, new(Options))
}

func gather(ctx context.Context, env launcher.Env, path string, place launcher.Place, opts *Options) (_ *Team, err error) {
	resolved, err := paths.Resolve(storage.OS, path)
	if err != nil {
		return nil, err
	}
	timeouts, err := env.Timeouts(opts.Lease, opts.JoinTimeout)
	if err != nil {
		return nil, err
	}
	t := &Team{env: env, place: place, timeouts: timeouts, topic: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, place.Size, "\x00", place.Job, "\x00", resolved)))[:32]}
	t.warn = func(text string) { slog.Warn(path + ": " + text) }
	t.board = client.NewFileBoard(opts.FS, env, t.topic, resolved)
	rendezvous := client.Rendezvous{Env: env, Place: place, Timeouts: timeouts, Board: t.board, Warn: t.warn}
	rendezvous.Host = func(ctx context.Context, spread bool) (contact client.Contact, err error) {
		t.hosted, contact, err = hostCoordinator(ctx, env, place.Size, spread, coordinator.Config{})
		return contact, err
	}
	ctx, stop := env.WatchSiblings(ctx, place)
	defer stop()
	defer env.Explain(place, t.warn)()
	t.link, err = rendezvous.Connect(ctx)
	if err != nil {
		t.Leave(ctx)
	}
	return t, err
}

// Rank returns this rank's number.
func (t *Team) Rank() int { return t.place.Rank }

// Size returns the number of ranks.
func (t *Team) Size() int { return t.place.Size }

// Meet waits for all ranks, and returns what rank 0 said and the sums of their counts.
// If any brings a failure, all get it.
func (t *Team) Meet(ctx context.Context, say string, counts []int64, failure error) (said string, sums []int64, err error) {
	t.rounds++
	ctx, stop := t.env.WatchSiblings(ctx, t.place)
	defer stop()
	if t.rounds == 1 {
		defer t.env.Explain(t.place, t.warn)()
	}
	reply, err := t.link.Call(ctx, wire.Request{Barrier: &wire.Barrier{
		Topic: t.topic, Round: t.rounds, Token: t.place.Job, Rank: t.place.Rank, Size: t.place.Size,
		Broadcast: say, Counts: counts, Failure: wire.Pack(failure), Timeout: t.timeouts.JoinTimeout, Lease: t.timeouts.Lease,
	}})
	t.failed = err != nil
	// A rank that hurries on to open the output again must not find it.
	t.board.Withdraw()
	return reply.Broadcast, reply.Sums, err
}

// Leave ends the rank's part. Rank 0 waits for the others to have left.
func (t *Team) Leave(ctx context.Context) {
	t.board.Withdraw()
	limit := t.timeouts.Patience
	if t.failed {
		limit = t.timeouts.Lease
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	t.close(ctx)
}
