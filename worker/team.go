package worker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A Team is the ranks of a job, for collective operations: [Team.Barrier], [Team.Broadcast]
// and [Team.Allgather]. All ranks must call the same operations in the same order, except that
// a rank that has failed may call Barrier with its error in place of any. An error ends the team.
//
// The ranks wait for each other at the job's coordinator. As at a step, they wait for a slow rank
// without a limit, and for a stopped one as [Options.Lease] says. Anything longer than a short
// message goes through files in a hidden folder, and never through the coordinator.
type Team struct {
	connection
	place launcher.Place
	topic string // which tells the team from others at its coordinator
	// timeouts has no JoinTimeout if the ranks have met before, as writers have.
	timeouts launcher.Timeouts
	rounds   int
	failed   bool

	fsys      storage.FS
	folder    string
	hasFolder bool

	// job, in a writer's team, ends with the cause of the job's failure. output is the job's path.
	job    context.Context
	output string
	// Any other team has these instead.
	env   launcher.Env
	board *client.FileBoard
	warn  func(text string)
}

func topicOf(place launcher.Place, path string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, place.Size, "\x00", place.Job, "\x00", path)))
}

// folderBeside returns the hidden folder of a team that works on a path.
func folderBeside(path, topic string) string {
	return filepath.Join(filepath.Dir(path), ".sheaf-"+topic+".team")
}

// JoinTeam connects a rank to the others of its job that name the same file, which need not
// exist. It returns when all have come, or fails after the join timeout. The caller must call [Team.Leave].
func JoinTeam(ctx context.Context, path string, job Job) (*Team, error) {
	t, err := joinTeam(ctx, launcher.Environ(), path, launcher.Place{Rank: job.Rank, Size: job.Size, Job: job.ID}, new(Options))
	if err != nil {
		return nil, err
	}
	if err := t.Barrier(ctx, nil); err != nil {
		t.Leave(ctx)
		return nil, err
	}
	return t, nil
}

// joinTeam only connects. The ranks meet in the first barrier, which alone has the join timeout.
func joinTeam(ctx context.Context, env launcher.Env, path string, place launcher.Place, opts *Options) (*Team, error) {
	resolved, err := paths.Resolve(opts.FS, path)
	if err != nil {
		return nil, err
	}
	t := &Team{place: place, topic: topicOf(place, resolved), fsys: opts.FS, env: env}
	if t.timeouts, err = env.Timeouts(opts.Lease, opts.JoinTimeout); err != nil {
		return nil, err
	}
	t.folder = folderBeside(resolved, t.topic)
	t.board = client.NewFileBoard(opts.FS, env, t.topic, resolved)
	t.warn = func(text string) { slog.Warn(path + ": " + text) }
	rendezvous := client.Rendezvous{Env: env, Place: place, Timeouts: t.timeouts, Board: t.board, Warn: t.warn}
	rendezvous.Host = func(ctx context.Context, spread bool) (contact client.Contact, err error) {
		t.hosted, contact, err = hostCoordinator(ctx, env, place.Size, spread, coordinator.Config{})
		return contact, err
	}
	ctx, stop := t.watch(ctx)
	defer stop()
	if t.link, err = rendezvous.Connect(ctx); err != nil {
		t.Leave(ctx)
		return nil, err
	}
	return t, nil
}

// Team returns the ranks of the writer's job as a team. They stop waiting for each other if the
// job fails. Closing the writer leaves the team.
// An operation fails if a rank ends a step, or closes, in its place.
// The team must not be used while steps are pending, and the job's policy must be [Abort].
func (w *Writer) Team(ctx context.Context) (*Team, error) {
	if err := w.usable(); err != nil || w.team != nil {
		return w.team, err
	}
	if policy := w.joined.Settings.OnLoss; policy != wire.Abort { // the job would outlive a lost rank, and the team wait for ever
		return nil, w.errorf("a writer's team needs the policy %s, not %s", wire.Abort, policy)
	}
	// A link carries one request at a time, and the writer's must stay free to hear of a failure.
	link, err := w.link.DialAnother(ctx)
	if err != nil {
		return nil, w.errorf("%w", err)
	}
	place := launcher.Place{Rank: w.Rank(), Size: w.Size(), Job: w.joined.Token}
	w.team = &Team{
		connection: connection{link: link}, place: place, topic: topicOf(place, w.joined.Path+".team"),
		timeouts: launcher.Timeouts{Lease: w.joined.Settings.Lease, Patience: w.joined.Settings.Patience},
		job:      w.link.Alive(), output: w.joined.Path,
		// Every job on this output has the same folder, and so replaces one that a crashed job has left.
		fsys: w.fsys, folder: folderBeside(w.joined.Path, topicOf(launcher.Place{}, w.joined.Path)),
	}
	return w.team, nil
}

// watch returns the context for one wait, which also ends if a rank is known to be lost.
func (t *Team) watch(ctx context.Context) (_ context.Context, stop func()) {
	if t.job == nil {
		ctx, stop = t.env.WatchSiblings(ctx, t.place)
		if t.rounds <= 1 {
			context.AfterFunc(ctx, t.env.Explain(t.place, func() bool { return false }, t.warn))
		}
		return ctx, stop
	}
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(t.job, func() { cancel(context.Cause(t.job)) })
	return ctx, func() {
		detach()
		cancel(nil)
	}
}

// Rank returns this rank's number.
func (t *Team) Rank() int { return t.place.Rank }

// Size returns the number of ranks.
func (t *Team) Size() int { return t.place.Size }

// Leave ends the rank's part. If rank 0 hosts the coordinator, it waits for the others to
// leave. After ctx has ended it still waits five seconds, so that they hear why the work stops.
func (t *Team) Leave(ctx context.Context) {
	t.board.Withdraw()
	if t.hasFolder && t.Rank() == 0 {
		_ = t.fsys.RemoveAll(t.folder) // what stays is hidden, and nobody reads it
		t.hasFolder = false
	}
	limit := t.timeouts.Patience
	if t.failed {
		limit = t.timeouts.Lease
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	t.closeLink(draining)
}
