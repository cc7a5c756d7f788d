package worker

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/collective"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage/fence"
)

// hasJoined is set once this process has begun to open an output.
var hasJoined atomic.Bool

// join finds the coordinator, waits for the other ranks, and opens the data file.
func (w *Writer) join(ctx context.Context, join *wire.Join, opts *Options, exchange *collective.Exchange) (err error) {
	join.Host = process.Host(ctx)
	join.Page = w.fsys.Page(filepath.Dir(join.Path))
	join.Attempt, _ = strconv.Atoi(w.env[launcher.EnvAttempt])
	join.First = !hasJoined.Swap(true)
	if exchange == nil && join.Settings.OnLoss != wire.Wait { // or a rank that has exited may be started again
		var stop func()
		ctx, stop = w.env.WatchSiblings(ctx, w.place)
		defer stop()
	}
	if exchange == nil {
		defer w.env.Explain(w.place, client.AwaitsLease(w.fsys, join.Path), w.warner())()
	}
	reply, err := w.sendJoin(ctx, join, opts, exchange)
	if err != nil {
		return err
	}
	joined := reply.Joined
	if joined == nil {
		return errors.New("the coordinator's answer is not one to a join")
	}
	w.joined = join
	w.adopt(reply)
	w.queue.committed = w.steps
	if joined.Finished {
		w.closed, w.redundant = true, true
		w.disconnect(ctx)
		return nil
	}
	w.level = opts.Compression
	if w.file, err = openDataFile(w.fsys, join.Path, joined, reply.Extent.Unbounded()); err != nil {
		return err
	}
	w.out.Out, w.durable = w.file, joined.Setup.Durable
	w.groups = native.NewGroupWriter(&w.out, joined.Identity, joined.Setup.Group, join.Rank, joined.File)
	if opts.FinishOnSignal {
		guard(w.link)
	}
	return nil
}

// warner returns a function that does not refer to the writer, which could otherwise never be
// collected while its link lives.
func (w *Writer) warner() func(text string) {
	log, name := w.log, w.name
	return func(text string) { log.Warn(name + ": " + text) }
}

// sendJoin connects the rank to its coordinator, and returns the answer to its Join.
func (w *Writer) sendJoin(ctx context.Context, join *wire.Join, opts *Options, exchange *collective.Exchange) (reply wire.Reply, err error) {
	kept := w.takeIdle(join, opts)
	r := &client.Rendezvous{
		Env: w.env, Place: w.place, Board: client.OutputBoard(w.fsys, join), Warn: w.warner(), Timeouts: timeoutsOf(join), Rested: kept.link,
		ExportFromEnv: opts.Export == "" && !opts.Scratch && w.env[launcher.EnvExport] != "",
	}
	r.Host = func(ctx context.Context, spread bool) (_ client.Contact, err error) {
		if err := fence.Preflight(w.fsys, join.Path, join.Settings); err != nil {
			return w.contact, err
		}
		w.spread = spread
		if kept.hosted != nil && kept.spread == spread && kept.link.Alive().Err() == nil {
			w.hosted, w.contact, kept.hosted = kept.hosted, kept.contact, nil
		} else {
			w.hosted, w.contact, err = hostCoordinator(ctx, w.env, join.Size, spread, coordinator.Config{FS: opts.FS, Exporter: opts.Exporter, Logger: opts.Logger})
		}
		return w.contact, err
	}
	defer func() { connection{link: r.Rested, hosted: kept.hosted}.discard() }()
	for {
		if exchange == nil {
			w.link, err = r.Connect(ctx)
		} else {
			w.link, err = r.Introduce(ctx, exchange, join)
		}
		if err != nil {
			return reply, err
		}
		reply, err = w.link.Call(ctx, wire.Request{Join: join})
		if exchange != nil || !errors.Is(err, wire.Outdated) {
			return reply, err
		}
		r.Outdated(w.link)
	}
}

func timeoutsOf(join *wire.Join) launcher.Timeouts {
	return launcher.Timeouts{Lease: join.Settings.Lease, Patience: join.Settings.Patience, JoinTimeout: join.Settings.JoinTimeout}
}
