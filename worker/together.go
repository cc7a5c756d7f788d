package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/collective"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A Reader is one rank's handle on an output that all ranks of a job have opened
// together. They all see the same steps, and read and close without each other.
type Reader struct {
	*reader.File
	place launcher.Place
}

// Open opens an output for reading on every rank, whatever number of ranks wrote
// it. If it is still being written, they all get the steps that rank 0 found. It
// succeeds on all ranks or on none, and needs no right to write beside the output.
//
// Of the options, Job, Communicator, Lease and JoinTimeout apply. ctx bounds only this call.
func Open(ctx context.Context, path string, opts Options) (_ *Reader, err error) {
	r, env, exchange := new(Reader), launcher.Environ(), opts.exchange()
	if r.place, err = opts.place(env); err != nil {
		return nil, exchange.Agree(ctx, fmt.Errorf("%s: %w", path, err))
	}
	var own error // this rank's own error, which says more than the copy that all ranks get
	if r.place.Rank == 0 {
		r.File, own = reader.OpenIn(opts.FS, path)
	}
	if exchange != nil {
		own, err = r.agreeThrough(ctx, env, exchange, path, &opts, own)
	} else if r.place.Size > 1 {
		own, err = r.agree(ctx, env, path, &opts, own)
	}
	switch {
	case own != nil:
		return nil, own
	case err == nil:
		return r, nil
	case r.File != nil:
		_ = r.Close() // it was only read
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

// agree broadcasts rank 0's snapshot, and waits until all ranks have opened it.
func (r *Reader) agree(ctx context.Context, env launcher.Env, path string, opts *Options, failure error) (own, err error) {
	t, err := joinTeam(ctx, env, path, r.place, opts)
	if err != nil {
		return failure, err
	}
	defer t.Leave(ctx)
	var snapshot string
	if r.File != nil {
		snapshot = r.Snapshot()
	}
	if snapshot, err = t.Broadcast(ctx, snapshot, failure); err != nil {
		return failure, err
	}
	if r.File == nil {
		r.File, failure = awaitSnapshot(ctx, opts.FS, path, snapshot, t.timeouts.Lease)
	}
	return failure, t.Barrier(ctx, failure)
}

// agreeThrough is agree for ranks that have a communicator, and so need no coordinator.
func (r *Reader) agreeThrough(ctx context.Context, env launcher.Env, exchange *collective.Exchange, path string, opts *Options, failure error) (own, err error) {
	if failure != nil {
		return exchange.Agree(ctx, failure), nil
	}
	resolved, pathErr := paths.Resolve(opts.FS, path)
	timeouts, timeoutsErr := env.Timeouts(opts.Lease, opts.JoinTimeout)
	if err := errors.Join(pathErr, timeoutsErr); err != nil {
		return nil, exchange.Agree(ctx, err)
	}
	if _, err := exchange.Survey(ctx, "read", resolved); err != nil {
		return nil, err
	}
	var snapshot []byte
	if r.File != nil {
		snapshot = []byte(r.Snapshot())
	}
	if snapshot, err = exchange.Broadcast(ctx, snapshot); err != nil {
		return nil, err
	}
	if r.File == nil {
		r.File, failure = awaitSnapshot(ctx, opts.FS, path, string(snapshot), timeouts.Lease)
	}
	return failure, exchange.Agree(ctx, failure)
}

// awaitSnapshot allows for a host whose view of the files lags behind rank 0's.
func awaitSnapshot(ctx context.Context, fsys storage.FS, path, snapshot string, patience time.Duration) (*reader.File, error) {
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		f, err := reader.OpenSnapshotIn(fsys, path, snapshot)
		if lagging := errors.Is(err, reader.ErrNotFound) || errors.Is(err, fs.ErrNotExist); !lagging || ctx.Err() != nil || time.Since(began) > patience {
			return f, err
		}
	}
}

// Rank returns this rank's number, from 0.
func (r *Reader) Rank() int { return r.place.Rank }

// Size returns the number of ranks.
func (r *Reader) Size() int { return r.place.Size }

// Share returns this rank's part of an array, for [reader.Box]. The shares tile it,
// and are slabs of its first axis if that is long enough, since those read fastest.
// For a local array, share out the blocks with [partition.Split].
func (r *Reader) Share(shape []int) partition.Box {
	if len(shape) == 0 {
		return partition.Box{}
	}
	grid := slices.Repeat([]int{1}, len(shape))
	// Slabs differ by one plane, which then is at most an eighth of one.
	grid[0] = r.Size()
	if shape[0]%r.Size() != 0 && shape[0] < 8*r.Size() {
		grid = partition.Grid(shape, r.Size())
	}
	return partition.Block(shape, grid, r.Rank())
}
