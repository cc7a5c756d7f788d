package table

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/worker"
)

// Options are what all conversions take. The zero value works.
type Options struct {
	// Workers is the number of goroutines in each process. The default is one for
	// each core, up to 16.
	Workers int
	// Replace lets the result take the place of an existing file.
	Replace bool
	// NoSync returns without waiting for storage, so a power loss soon after may
	// damage the result.
	NoSync bool
	// NoGuard writes text to CSV as it is, without the apostrophe that keeps a
	// spreadsheet from running it as a formula.
	NoGuard bool
	// Job gives this rank's place, instead of the launcher's environment. With a
	// Size of 1 the process works alone, even under a launcher.
	Job *worker.Job
	// Progress, if set, is told how many rows of a table are done. Calls never overlap.
	Progress func(done, total int64)
	// Remark, if set, is told what the user should know. Only rank 0 calls either.
	Remark func(string)
	// FS is for Sheaf's own tests, which put faults between it and the files.
	FS storage.FS
}

func (o *Options) workers() int { return cmp.Or(max(o.Workers, 0), parallel.Default()) }

// pipelineWorkers adds a goroutine that keeps the cores busy while another waits for its turn to emit.
func (o *Options) pipelineWorkers() int {
	if n := o.workers(); n > 1 {
		return n + 1
	}
	return 1
}

// Remarkf formats a remark, if anybody listens.
func (o *Options) Remarkf(format string, args ...any) {
	if o.Remark != nil {
		o.Remark(fmt.Sprintf(format, args...))
	}
}

// Counter returns a function that adds rows to those that are done, of so many in all, and tells Progress.
// Several goroutines may call it at once.
func (o *Options) Counter(total int) (advance func(rows int)) {
	var mu sync.Mutex
	var done int64
	return func(rows int) {
		mu.Lock()
		defer mu.Unlock()
		done += int64(rows)
		if o.Progress != nil {
			o.Progress(done, int64(total))
		}
	}
}

// A Source checks and counts its input, with [Fold], and returns tables that read it again.
type Source func(context.Context, *Crew) (*Set, error)

// A Layout writes tables to target, which appears all at once or not at all.
type Layout func(ctx context.Context, set *Set, target string, opts Options) error

// Convert takes a source's tables to a layout. If target ends in .bp it stops at the
// BP file, which [Open] reads.
//
// Under a launcher every rank must call it. They share both passes, and write a hidden
// BP file beside the target; rank 0 then runs the layout, and the others return at once.
func Convert(ctx context.Context, source Source, layout Layout, target string, opts Options) error {
	if opts.Job == nil {
		place, err := launcher.Environ().Place()
		if err != nil {
			return err
		}
		opts.Job = &worker.Job{Rank: place.Rank, Size: place.Size, ID: place.Job}
	}
	if opts.Job.Rank > 0 {
		opts.Progress, opts.Remark = nil, nil
	}
	if err := publish.Check(opts.FS, target, opts.Replace); err != nil {
		return err
	}
	toBP := IsBP(target)
	if toBP && !opts.Replace && outputExists(opts.FS, target) {
		return fmt.Errorf("%s: %w", target, fs.ErrExist)
	}
	crew := &Crew{Options: opts}
	if opts.Job.Size == 1 && !toBP {
		return withTables(ctx, source, crew, func(set *Set) error { return layout(ctx, set, target, opts) })
	}
	writeRows := func(w *worker.Writer) (err error) {
		if w.Size() > 1 {
			if crew.team, err = w.Team(ctx); err != nil {
				return err
			}
			// Once its ranks have met, a team can tell one that is stopped from one that is slow.
			if err := crew.team.Barrier(ctx, nil); err != nil {
				return err
			}
		}
		return withTables(ctx, source, crew, func(set *Set) error { return putAll(ctx, w, set, opts) })
	}
	return inScratch(ctx, target, opts, writeRows, func(path string) error {
		if toBP {
			return publishBP(ctx, path, target, opts)
		}
		rows, err := openIn(ctx, opts.FS, path)
		if err != nil {
			return err
		}
		return cmp.Or(layout(ctx, rows, target, opts), rows.close())
	})
}

// IsBP reports whether a target's name ends in .bp, in any letter case, so that [Convert] stops at the BP file.
func IsBP(target string) bool { return strings.EqualFold(filepath.Ext(target), ".bp") }

// CheckName refuses a target for [Convert] whose name stands neither for a BP file
// nor for one of the formats that the layout's files go by.
func CheckName(target string, formats ...publish.Format) error {
	if IsBP(target) {
		return nil
	}
	return publish.CheckFormat(target, formats...)
}

// withTables runs a source's first pass, and then use on the tables that it has found.
func withTables(ctx context.Context, source Source, crew *Crew, use func(*Set) error) error {
	set, err := source(ctx, crew)
	if err != nil {
		return err
	}
	if err = set.check(); err == nil {
		err = use(set)
	}
	return cmp.Or(err, set.close())
}

// inScratch has all ranks write a hidden output beside target. Rank 0 then uses it, and removes it.
func inScratch(ctx context.Context, target string, opts Options, write func(*worker.Writer) error, use func(string) error) error {
	// The ranks must arrive at one name, and a run that follows a crash at the same.
	folder, name := filepath.Split(target)
	path := fmt.Sprintf("%s.sheaf-%.8x-rows.tmp", folder, sha256.Sum256([]byte(name)))
	w, err := worker.Create(ctx, path, worker.Options{Files: 1, Replace: true, Scratch: true, Job: opts.Job, OnLoss: worker.Abort, FS: opts.FS})
	if err != nil {
		return fmt.Errorf("%s: %w", target, err)
	}
	if err = write(w); err != nil {
		w.Abort(ctx, err)
	} else if err = w.Close(ctx); err == nil && w.Rank() == 0 {
		err = use(path)
	}
	if w.Rank() > 0 {
		return err
	}
	removal := opts.FS.Remove(path)
	if errors.Is(removal, fs.ErrNotExist) {
		removal = nil
	}
	return cmp.Or(err, removal, opts.FS.RemoveAll(paths.Journal(path)))
}

func publishBP(ctx context.Context, path, target string, opts Options) error {
	if !opts.NoSync {
		if err := opts.FS.SyncFile(path); err != nil {
			return err
		}
	}
	if outputExists(opts.FS, target) {
		// The old output may have subfiles, a journal or a live job.
		return worker.Move(ctx, path, target, worker.Options{FS: opts.FS, Replace: opts.Replace})
	}
	return publish.Move(path, target, publish.Options{FS: opts.FS, NoSync: opts.NoSync})
}

// outputExists also finds an unfinished output, which may have no file of its own name yet.
func outputExists(fsys storage.FS, path string) bool {
	return errors.Is(fence.Preflight(fsys, path, wire.Settings{}), fs.ErrExist)
}

// putAll writes the parts round-robin over the ranks, so that the order of steps and ranks
// is the order of the parts. Each rank puts one part in each step, whatever its number of workers.
func putAll(ctx context.Context, w *worker.Writer, set *Set, opts Options) error {
	if w.Rank() == 0 {
		if err := Describe(w, set); err != nil {
			return err
		}
	}
	for _, t := range set.Tables {
		rows, steps := int64(t.Rows()), (len(t.Parts)+w.Size()-1)/w.Size()
		batches := make([][]Values, opts.pipelineWorkers())
		err := parallel.Ordered(ctx, steps, len(batches), func(worker, i int) error {
			if part := i*w.Size() + w.Rank(); part < len(t.Parts) {
				return t.read(ctx, part, &batches[worker])
			}
			batches[worker] = make([]Values, len(t.Columns))
			return nil
		}, func(worker, i int) error {
			step := w.BeginStep()
			if err := Put(step, t, batches[worker]...); err != nil {
				return err
			}
			if opts.Progress != nil {
				opts.Progress(rows*int64(i+1)/int64(steps), rows)
			}
			return step.Close(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
