package bench

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/run"
	"github.com/sheaf/sheaf/partition"
)

// commands has the workloads that time a whole command on an output. Each returns the size of what it made.
var commands = map[string]func(*Workload, context.Context, run.Job) (figures, int64, error){
	"export": (*Workload).export, "export-gzip": (*Workload).export, "export-link": (*Workload).export,
	"copy": (*Workload).copy, "copy-small": (*Workload).copy, "diff": (*Workload).diff, "diff-close": (*Workload).diff,
}

// warmBytes is how much memory is warmed up for a command, and by measure.py for its peers. It is more
// than the command fills, since a virtual machine may give some back to its host meanwhile.
func (w *Workload) warmBytes() int { return max(w.totalBytes()*7/4, w.totalBytes()+256*mib) }

// timeCommand runs sheaf with some arguments on all ranks. Its inputs are read into the page cache first, as the peers' are.
func (w *Workload) timeCommand(ctx context.Context, job run.Job, inputs []string, args ...string) (f figures, err error) {
	job.Command, job.Quiet = append(job.Command[:1:1], args...), true
	job.Ranks, job.Peak = w.Ranks, func(bytes int64) { f.PeakMiB = max(f.PeakMiB, float64(bytes)/mib) }
	syscall.Sync()
	cache := func() (err error) {
		for i := 0; i < len(inputs) && err == nil; i++ {
			err = eachFile(inputs[i], cacheFile)
		}
		return err
	}
	if w.Cold {
		err = cache()
	} else {
		err = warmUp(w.warmBytes(), cache)
	}
	if err != nil {
		return f, err
	}
	began := time.Now()
	err = run.Run(ctx, job)
	f.Seconds = time.Since(began).Seconds()
	f.Blocked = f.Seconds
	return f, err
}

// second returns the workload with its output in a new folder beside w's.
func (w *Workload) second() (Workload, error) {
	other := *w
	other.Path = filepath.Join(filepath.Dir(w.Path), "second", "out.bp")
	return other, os.Mkdir(filepath.Dir(other.Path), 0o777)
}

// copy times the command, unsynced, and then reads every value of the copy.
func (w *Workload) copy(ctx context.Context, job run.Job) (f figures, size int64, err error) {
	target, err := w.second()
	if err == nil {
		f, err = w.timeCommand(ctx, job, []string{w.Path}, "copy", "--no-sync", w.Path, target.Path)
	}
	if err != nil {
		return f, 0, err
	}
	for rank := range w.Writers {
		box := partition.Block(w.shape(), []int{w.Writers, 1, 1}, rank)
		data := make([]float64, w.Variables*box.Cells())
		if err := errors.Join(w.fill(data, box), target.readBack(ctx, data, box)); err != nil {
			return f, 0, err
		}
	}
	size, err = treeSize(filepath.Dir(target.Path))
	return f, size, err
}

// diff writes a second output, and times the command, which fails unless the two agree.
func (w *Workload) diff(ctx context.Context, job run.Job) (f figures, size int64, err error) {
	other, err := w.second()
	if err != nil {
		return f, 0, err
	}
	other.Name, other.Ranks, other.Cold, other.Profile = "bulk", w.Writers, true, ""
	other.Unchecked = true
	args := []string{"diff", w.Path, other.Path}
	if w.Name == "diff-close" {
		other.Nudge, args = 1e-9, append(args, "--atol", "1e-8")
	}
	if _, err := runRanks(ctx, &other, job); err != nil {
		return f, 0, err
	}
	f, err = w.timeCommand(ctx, job, []string{w.Path, other.Path}, args...)
	return f, 0, err
}
