package export

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/reader"
)

// A Team is the ranks of a job that export one output together. They all call
// [HDF5], and all get its outcome. Only rank 0's arguments count. A *worker.Team is one.
type Team interface {
	Rank() int
	Size() int
	// Meet is a barrier. It returns rank 0's message, which is any bytes of any length, and the sums
	// of all ranks' counts. If any rank passes a failure, all of them get an error.
	Meet(ctx context.Context, message string, counts []int64, failure error) (broadcast string, sums []int64, err error)
}

// A rankGroup runs the phases of an export. Team is nil for a process that works alone.
type rankGroup struct {
	Team
	fsys     storage.FS
	progress *progress
	ended    bool // a barrier has failed, so no rank will come to another
}

func (g *rankGroup) rankAndSize() (rank, size int) {
	if g.Team == nil {
		return 0, 1
	}
	return g.Rank(), g.Size()
}

// notifyTimeout is how long a rank that was cancelled tries to tell the others.
const notifyTimeout = 2 * time.Second

// barrier is [Team.Meet]. If this rank has failed, it returns that error and not the team's copy of it.
func (g *rankGroup) barrier(ctx context.Context, message string, counts []int64, failure error) (broadcast string, sums []int64, err error) {
	if g.Team == nil || g.ended {
		return message, counts, failure
	}
	delayed, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(notifyTimeout, cancel) })()
	broadcast, sums, err = g.Meet(delayed, message, counts, failure)
	if err != nil {
		g.ended = true
		err = cmp.Or(failure, context.Cause(ctx), err)
	}
	return broadcast, sums, err
}

// phase returns when every rank has done its work. Meanwhile the ranks pass a barrier at
// intervals, which sums their progress and reveals a rank that has failed or died.
func (g *rankGroup) phase(ctx context.Context, work func(context.Context) error) error {
	if g.Team == nil {
		return work(ctx)
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	done := make(chan struct{})
	go func() {
		defer close(done)
		failure = work(working)
	}()
	for pause := max(200*time.Millisecond, time.Duration(g.Size())*time.Millisecond); ; {
		var own error
		finished, bytes := int64(0), int64(0)
		select {
		case <-done:
			finished, own = 1, cmp.Or(failure, context.Cause(ctx))
		case <-time.After(pause):
		}
		bytes = g.progress.done()
		_, sums, err := g.barrier(ctx, "", []int64{finished, bytes}, own)
		if err != nil {
			stop()
			<-done
			return err
		}
		g.progress.advance(&g.progress.others, sums[1]-bytes-g.progress.others)
		if sums[0] == int64(g.Size()) {
			return nil
		}
	}
}

// A fillTask is what rank 0 asks of the others.
type fillTask struct {
	Source, Snapshot, Target string
	Extents                  []extent
	NoSync                   bool
}

// distribute has all ranks fill the extents of a task.
func (g *rankGroup) distribute(ctx context.Context, in *reader.File, o *fillTask) (err error) {
	if g.Team != nil {
		var encoded strings.Builder
		err = cmp.Or(dropCache(g.fsys, o.Target), gob.NewEncoder(&encoded).Encode(o))
		if _, _, err = g.barrier(ctx, encoded.String(), nil, err); err != nil {
			return err
		}
	}
	return g.phase(ctx, func(ctx context.Context) error { return g.fillShare(ctx, in, o) })
}

// dropCache drops the pages that the library has left in this host's cache. They have zeros where
// other ranks will put cells, and a host that writes too may never learn that they are stale.
func dropCache(fsys storage.FS, path string) error {
	if !fsys.Shared(path) {
		return nil
	}
	file, err := fsys.OpenToRead(path)
	if err != nil {
		return err
	}
	file.DropCache()
	return file.Close()
}

// assist is the part of every rank but 0.
func (g *rankGroup) assist(ctx context.Context) error {
	if err := g.phase(ctx, func(context.Context) error { return nil }); err != nil {
		return err
	}
	task, _, err := g.barrier(ctx, "", nil, nil)
	if err == nil {
		err = g.phase(ctx, func(ctx context.Context) error { return g.fillAsAsked(ctx, task) })
	}
	if err == nil {
		_, _, err = g.barrier(ctx, "", nil, nil)
	}
	return err
}

func (g *rankGroup) fillAsAsked(ctx context.Context, task string) error {
	var o fillTask
	err := gob.NewDecoder(strings.NewReader(task)).Decode(&o)
	if err != nil || len(o.Extents) == 0 {
		return err
	}
	in, err := reader.OpenSnapshotIn(g.fsys, o.Source, o.Snapshot)
	if err != nil {
		return err
	}
	defer in.Close()
	return g.fillShare(ctx, in, &o)
}

// fillShare fills this rank's share. It opens the file after the barrier that announces the task, and
// closes it before the last one. Each rank of a team syncs its own writes, which its host may have cached.
func (g *rankGroup) fillShare(ctx context.Context, in *reader.File, o *fillTask) error {
	file, err := g.fsys.Open(o.Target)
	if err != nil {
		return err
	}
	rank, size := g.rankAndSize()
	if err = fill(ctx, in, file, o.Extents, rank, size, g.progress); err == nil && !o.NoSync && size > 1 {
		err = file.Sync()
	}
	err = cmp.Or(err, file.Close())
	if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == o.Target {
		return pathErr.Err // the temporary's name would tell nobody anything
	}
	return err
}
