// Package jobtest runs a job inside a test. Its ranks are goroutines that go
// through the public worker API, with the real coordinator in rank 0.
package jobtest

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/worker"
)

// patience turns a hang into a failure that names what was waited for.
const patience = 2 * time.Minute

// A Job is the open writers of all ranks. They are idle between its calls, so a
// test can then look at the output or use a writer itself.
type Job struct {
	Path    string
	Writers []*worker.Writer // by rank
	t       rig.T
}

// Create is [worker.Create] on every rank. The job is closed with the test.
func Create(t rig.T, path string, ranks int, opts worker.Options) *Job {
	t.Helper()
	return start(t, path, ranks, opts, worker.Create)
}

// Append is [worker.Append] on every rank.
func Append(t rig.T, path string, ranks int, opts worker.Options) *Job {
	t.Helper()
	return start(t, path, ranks, opts, worker.Append)
}

// Rewind is [worker.Rewind] on every rank.
func Rewind(t rig.T, path string, ranks, steps int, opts worker.Options) *Job {
	t.Helper()
	return start(t, path, ranks, opts, func(ctx context.Context, path string, opts worker.Options) (*worker.Writer, error) {
		return worker.Rewind(ctx, path, steps, opts)
	})
}

func start(t rig.T, path string, ranks int, opts worker.Options, open func(context.Context, string, worker.Options) (*worker.Writer, error)) *Job {
	t.Helper()
	j, id := &Job{Path: path, Writers: make([]*worker.Writer, ranks), t: t}, rand.Text()
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	t.Cleanup(func() { j.TryClose() })
	rig.Must(t, j.each(func(ctx context.Context, rank int) (err error) {
		own := opts
		own.Job = &worker.Job{Rank: rank, Size: ranks, ID: id}
		j.Writers[rank], err = open(ctx, path, own)
		return err
	})...)
	return j
}

func (j *Job) each(do func(ctx context.Context, rank int) error) []error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	errs := make([]error, len(j.Writers))
	var wg sync.WaitGroup
	for rank := range errs {
		wg.Go(func() { errs[rank] = do(ctx, rank) })
	}
	wg.Wait()
	return errs
}

// TryStep has all ranks fill a step and close it, and returns their errors by rank.
func (j *Job) TryStep(put func(s *worker.Step, rank int) error) []error {
	return j.each(func(ctx context.Context, rank int) error {
		s := j.Writers[rank].BeginStep()
		return errors.Join(put(s, rank), s.Close(ctx))
	})
}

// Step is TryStep for a step that must be acknowledged.
func (j *Job) Step(put func(s *worker.Step, rank int) error) {
	j.t.Helper()
	rig.Must(j.t, j.TryStep(put)...)
}

// TryClose closes all writers, and returns their errors by rank.
func (j *Job) TryClose() []error {
	return j.each(func(ctx context.Context, rank int) error {
		if j.Writers[rank] == nil {
			return nil
		}
		return j.Writers[rank].Close(ctx)
	})
}

// Close is TryClose for an output that must be finished.
func (j *Job) Close() {
	j.t.Helper()
	rig.Must(j.t, j.TryClose()...)
}

// CopyUnfinished copies the open output into dir as a crash would leave it, and
// returns the copy's path. Its generation has ended, so no job waits for a lease.
func (j *Job) CopyUnfinished(dir string) string {
	j.t.Helper()
	path := filepath.Join(dir, filepath.Base(j.Path))
	files, err := paths.Subfiles(storage.OS, j.Path)
	rig.Must(j.t, err)
	for _, file := range files {
		j.copy(file, filepath.Join(paths.SubfileDir(path), filepath.Base(file)))
	}
	if _, err := os.Stat(j.Path); !errors.Is(err, fs.ErrNotExist) {
		j.copy(j.Path, path)
	}
	generations, err := paths.Generations(storage.OS, j.Path)
	rig.Must(j.t, err)
	for _, g := range generations {
		terms, err := g.Terms(storage.OS)
		rig.Must(j.t, err)
		ended := paths.Generation{Output: path, Number: g.Number, Ended: true}
		for _, term := range terms {
			j.copy(g.Segment(term), ended.Segment(term))
		}
		offset, saved, err := g.SavedOffset(storage.OS)
		rig.Must(j.t, err)
		if saved {
			j.copy(g.SavedIndex(offset), ended.SavedIndex(offset))
		}
	}
	return path
}

func (j *Job) copy(from, to string) {
	j.t.Helper()
	data, err := os.ReadFile(from)
	rig.Must(j.t, err, os.MkdirAll(filepath.Dir(to), 0o777))
	rig.Must(j.t, os.WriteFile(to, data, 0o666))
}
