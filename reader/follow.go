package reader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Why a [Follower] has no step to give.
var (
	// ErrNoStep means that there is none yet: the job lives, however slow, or has
	// not begun.
	ErrNoStep = errors.New("no step yet")
	// ErrFinished means that every rank has closed the output.
	ErrFinished = errors.New("finished")
	// ErrWritersGone means that the job has died, or has ended early.
	ErrWritersGone = errors.New("its writers are gone")
)

// A Follower goes through an output's steps as they are committed. It needs only
// the files, so it works from any host that sees them. It is for one goroutine.
type Follower struct {
	fsys       storage.FS
	name, path string
	file       *File
	next, end  int // the steps that are yet to be given
	watch      fence.Watch
	stamp      string    // summarises the files as they were at the last update
	stale      bool      // the output did not open at the last update
	failing    time.Time // since when the output has not opened, though a job holds it

	// A follower that finds a crashed output may have been launched together with a restart,
	// which may rewind. So it is undecided, and holds back all steps, until a job proves to be
	// alive or no job has held the output for the grace period.
	undecided bool
	warned    bool // it has logged why it waits
	grace     time.Duration
	held      time.Time // when a job last seemed to hold the output
}

// Follow begins at step 0 of an output, which need not exist yet.
func Follow(path string) (*Follower, error) { return FollowIn(storage.OS, path) }

// FollowIn is [Follow] on a given file system.
func FollowIn(fsys storage.FS, path string) (*Follower, error) {
	resolved, err := paths.Resolve(fsys, path)
	if err != nil {
		return nil, err
	}
	timeouts, err := launcher.Environ().Timeouts(0, 0)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	return &Follower{fsys: fsys, watch: fence.Watch{FS: fsys}, name: path, path: resolved, failing: now, undecided: true, grace: timeouts.Lease, held: now}, nil
}

// File returns the output as far as the follower has seen it, or nil if it has not.
// It and its variables may be used until the next call of Next, Poll or Close.
func (f *Follower) File() *File { return f.file }

// Close closes the output.
func (f *Follower) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

// Next is Poll that waits instead of returning [ErrNoStep]. If ctx ends first, the
// error matches both that and the context's.
func (f *Follower) Next(ctx context.Context) (step int, err error) {
	for pause := time.Millisecond; ; pause = min(pause+pause/4, 100*time.Millisecond) {
		began := time.Now()
		if step, err = f.Poll(); !errors.Is(err, ErrNoStep) {
			return step, err
		}
		// A slow poll means that the file server is busy. Waiting longer leaves it to the job.
		select {
		case <-time.After(max(pause, min(2*time.Since(began), time.Second))):
		case <-ctx.Done():
			return 0, fmt.Errorf("%w: %w", err, context.Cause(ctx))
		}
	}
}

// Poll returns the number of the next step, to be read from [Follower.File]. Once
// all committed steps have been given, the error says how the job stands. It takes
// two calls a lease apart to show that the job has died.
//
// No error is final: a later job may append. If that rewinds or replaces the
// output, the numbers go back to the first step that it changed. Steps that a live job is
// about to displace are held back. So are those of a job that had died before the first
// call, until it has been restarted or a lease has passed.
func (f *Follower) Poll() (step int, err error) {
	if stamp := f.stampNow(); f.next >= f.end || f.stamp != stamp {
		f.stamp = stamp
		// What is left of a replaced output's steps can no longer be read.
		err = f.update()
		if f.stale {
			return 0, err
		}
	}
	if f.next < f.end {
		f.next++
		return f.next - 1, nil
	}
	return 0, err
}

// openGrace is how long an output may fail to open while a job holds it, before that counts
// as damage. Until then the job may be creating or replacing it.
const openGrace = 2 * time.Second

// stampNow returns a text that changes when another job arrives. It is cheaper than opening the output.
func (f *Follower) stampNow() string {
	generations, _ := paths.Generations(f.fsys, f.path)
	info, err := f.fsys.Stat(f.path)
	if err != nil || len(generations) > 0 {
		return fmt.Sprint(generations)
	}
	return fmt.Sprint(info.ModTime(), info.Size())
}

// update brings the file up to date. It returns the error for Poll to give if there is no new step.
func (f *Follower) update() error {
	// The job is checked before the files are read, so that the last step of a dead job is not missed.
	holder, dead := f.watch.Holder(f.path)
	var err error
	if holder == 0 || f.file == nil || !refresh(f.file.index) {
		err = f.reopen()
	}
	f.stale = err != nil
	if f.stale {
		f.stamp = ""
	}
	if !f.stale || holder == 0 || errors.Is(err, fs.ErrNotExist) {
		f.failing = time.Now()
	}
	if holder == 0 {
		holder, _ = f.watch.Holder(f.path) // a job may have begun meanwhile
	}
	missing := errors.Is(err, fs.ErrNotExist)
	f.decide(holder, missing && !dead)
	f.end = f.settledSteps(holder)
	switch {
	case err != nil && holder != 0 && time.Since(f.failing) < openGrace:
	case f.undecided && (err == nil || missing):
	case missing && dead:
		return fmt.Errorf("%s: %w: they never opened it", f.name, ErrWritersGone)
	case missing && f.file == nil:
	case err != nil:
		return err
	case holder > f.file.index.Identity().Generation: // it is being appended to
	case f.file.Failure() != "":
		return fmt.Errorf("%s: %w: %s", f.name, ErrWritersGone, f.file.Failure())
	case f.file.Finished():
		return fmt.Errorf("%s: %w", f.name, ErrFinished)
	case holder == 0 && f.file.Checksummed(): // ADIOS leaves no sign of life
		return fmt.Errorf("%s: %w, and left it unfinished", f.name, ErrWritersGone)
	}
	return fmt.Errorf("%s: %w", f.name, ErrNoStep)
}

// decide ends the wait for a restart, if there is no more reason for it.
func (f *Follower) decide(holder uint32, unwritten bool) {
	var decided bool
	switch {
	case holder != 0:
		f.held, decided = time.Now(), f.watch.SeenAlive()
	case unwritten || time.Since(f.held) > f.grace:
		decided = true
	case f.file != nil:
		decided = !f.file.Checksummed() || f.file.Finished() && f.file.Failure() == ""
	}
	f.undecided = f.undecided && !decided
	if f.undecided && holder == 0 && f.file != nil && !f.warned {
		f.warned = true
		slog.Warn(fmt.Sprintf("%s: its writers are gone: waiting %v for a restart, which may drop steps (%s sets how long)", f.name, f.grace, launcher.EnvLease))
	}
}

// settledSteps returns how many of the file's steps no job is about to displace.
func (f *Follower) settledSteps(holder uint32) int {
	if f.file == nil || f.undecided {
		return 0
	}
	if index, ok := f.file.index.(*native.Index); ok {
		if generation, keep, pending := index.Pending(); pending && generation == holder {
			return keep
		}
	}
	if holder > f.file.index.Identity().Generation {
		return 0 // the job has yet to say what it keeps, or will replace what ADIOS wrote
	}
	return f.file.Steps()
}

// refresh has a source read the steps that were added since it was opened, if it is able to.
func refresh(source bpindex.Source) bool {
	live, ok := source.(interface{ Refresh() bool })
	return ok && live.Refresh()
}

func (f *Follower) reopen() error {
	if f.file == nil && adios.IsBeingCreated(f.fsys, f.path) {
		return fmt.Errorf("%s: %w", f.name, fs.ErrNotExist)
	}
	now, err := openResolved(f.fsys, f.name, f.path)
	if err != nil {
		return err
	}
	if old := f.file; old != nil {
		f.next = min(f.next, commonSteps(old.index, now.index))
		_ = old.Close() // it was only read
	}
	f.file = now
	return nil
}
