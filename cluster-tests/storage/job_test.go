package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/worker"
)

// The ways to open an output.
const (
	create    = "create"
	replace   = "replace"
	appending = "append"
	rewind    = "rewind"
	// These are no jobs, but a call of one process.
	moving   = "move"
	removing = "remove"
)

const exported = "out.h5"

// A job is one run, with goroutines for ranks. Unlike those of package jobtest,
// it expects to fail anywhere, and says how far it came.
type job struct {
	mode         string
	name         string // of the output, unless that is out.bp
	keep         int    // steps, with rewind
	last         int    // outputs to keep, with replace
	run, steps   int
	ranks, files int
	cells        int
	durable      bool
	export       bool
	// padded gives the index an attribute so large that later appends reuse its space.
	padded bool
	// crash has the job change nothing after its last step, as if it were killed.
	crash bool
}

// progress is what the ranks of a job have been told, any one of them being enough.
type progress struct {
	opened, closed bool
	begun, acked   int
}

// A witness follows a job's progress, for hooks to look at.
type witness struct {
	now  atomic.Pointer[progress]
	dead atomic.Bool
	// between, if set, is called whenever all ranks have returned from a call.
	between func()
}

func (w *witness) progress() progress { return *cmp.Or(w.now.Load(), new(progress)) }

func (w *witness) note(change func(*progress)) {
	p := w.progress()
	change(&p)
	w.now.Store(&p)
}

func (j job) open(ctx context.Context, path string, opts worker.Options) (*worker.Writer, error) {
	opts.Files, opts.Durable, opts.Replace, opts.Keep = j.files, j.durable, j.mode == replace, j.last
	opts.Logger = slog.New(slog.DiscardHandler)
	if j.export {
		opts.Export = filepath.Join(filepath.Dir(path), exported)
		opts.Exporter = func(ctx context.Context, source, target string, replace bool) error {
			return export.HDF5(ctx, source, target, export.Options{FS: opts.FS, Replace: replace, Update: true})
		}
	}
	switch j.mode {
	case appending:
		return worker.Append(ctx, path, opts)
	case rewind:
		return worker.Rewind(ctx, path, j.keep, opts)
	}
	return worker.Create(ctx, path, opts)
}

var errHung = errors.New("THE JOB HUNG")

// play runs the job in dir, with hook seeing its changes, and returns the ranks' errors.
func (j job) play(dir string, w *witness, hook func(faultfs.Op) error) error {
	fsys, stop := intercept(dir, func(op faultfs.Op) error {
		if w.dead.Load() {
			return syscall.EIO
		} else if hook == nil {
			return nil
		}
		return hook(op)
	})
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), rig.DefaultDeadline)
	defer cancel()
	if j.mode == moving || j.mode == removing {
		err := j.shift(ctx, fsys, dir)
		w.note(func(p *progress) { p.closed = err == nil })
		return err
	}
	writers := make([]*worker.Writer, cmp.Or(j.ranks, 2))
	var mu sync.Mutex
	all := func(do func(rank int) error, told func(*progress)) (failures error) {
		var ranks sync.WaitGroup
		for rank := range writers {
			ranks.Go(func() {
				err := do(rank)
				mu.Lock()
				defer mu.Unlock()
				failures = errors.Join(failures, err)
				if err == nil {
					w.note(told)
				}
			})
		}
		ranks.Wait()
		if w.between != nil {
			w.between()
		}
		return failures
	}

	// As a launcher would, this spares the others the wait for a rank 0 that has gone.
	joining, giveUp := context.WithCancel(ctx)
	defer giveUp()
	id := rand.Text()
	err := all(func(rank int) (err error) {
		opts := worker.Options{FS: fsys, Job: &worker.Job{Rank: rank, Size: len(writers), ID: id}}
		if writers[rank], err = j.open(joining, filepath.Join(dir, cmp.Or(j.name, output)), opts); err != nil && rank == 0 {
			giveUp()
		}
		return err
	}, func(p *progress) { p.opened = true })
	if j.padded && err == nil {
		err = writers[0].SetAttribute("padding", make([]float64, 40_000))
	}
	for step := 1; step <= j.steps && err == nil; step++ {
		w.note(func(p *progress) { p.begun = step })
		err = all(func(rank int) error { return writeStep(ctx, writers[rank], j.run, cmp.Or(j.cells, smallCells)) },
			func(p *progress) { p.acked = step })
	}
	w.dead.Store(j.crash)
	healthy := err == nil
	closeErr := all(func(rank int) error {
		if writers[rank] == nil {
			return nil
		}
		return writers[rank].Close(ctx)
	}, func(p *progress) { p.closed = healthy })
	switch {
	case ctx.Err() != nil:
		return errors.Join(errHung, err, closeErr)
	case j.crash:
		return err
	}
	return cmp.Or(err, closeErr)
}

// write plays jobs that must succeed in a new folder, and returns that.
func write(t *testing.T, jobs ...job) string {
	t.Helper()
	dir := folder(t)
	playIn(t, dir, jobs...)
	return dir
}

// playIn is write for a folder that exists.
func playIn(t *testing.T, dir string, jobs ...job) {
	t.Helper()
	for _, j := range jobs {
		must(t, j.play(dir, new(witness), nil), expireLeases(dir))
	}
}

// expireLeases shortens the leases of dead jobs. The next job still has to take
// their generations over, but need not wait 10 s first.
func expireLeases(dir string) error {
	var generations []paths.Generation
	journals, err := filepath.Glob(paths.Journal(filepath.Join(dir, "*")))
	for _, journal := range journals {
		more, listErr := paths.Generations(storage.OS, strings.TrimSuffix(journal, paths.Journal("")))
		generations, err = append(generations, more...), errors.Join(err, listErr)
	}
	for _, g := range generations {
		if g.Ended {
			continue
		}
		name := "dead.lease"
		entries, listErr := os.ReadDir(g.Dir())
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".lease") {
				name = entry.Name()
			}
		}
		err = errors.Join(err, listErr, os.WriteFile(filepath.Join(g.Dir(), name), []byte("lease_ms 1\nbeat 0\n"), 0o666))
	}
	return err
}

// goOn appends a step to whatever a fault left in dir, which has the steps h.
func goOn(dir string, h history, j job) error {
	const run = 9
	if err := expireLeases(dir); err != nil {
		return err
	}
	next := job{mode: appending, run: run, steps: 1, ranks: 1, files: j.files}
	if err := next.play(dir, new(witness), nil); err != nil {
		return fmt.Errorf("the next append: %w", err)
	}
	path := filepath.Join(dir, output)
	if err := expect(path, h.plus(run, 1), true); err != nil {
		return fmt.Errorf("after the next append: %w", err)
	}
	if entries, err := os.ReadDir(paths.Journal(path)); err == nil {
		return fmt.Errorf("the next append left a journal, with %v", entries)
	}
	if staged, _ := filepath.Glob(path + "~*"); staged != nil {
		return fmt.Errorf("the next append left %v", staged)
	}
	return nil
}

// filesIn lists the regular files under dir, relative to it, with their contents.
func filesIn(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	must(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[strings.TrimPrefix(path, dir+"/")], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}
