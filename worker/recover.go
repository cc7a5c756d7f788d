package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/reader"
)

// RecoverOptions adjust a recovery. The zero value verifies and keeps every step.
type RecoverOptions struct {
	// KeepSteps, if set, drops all but so many steps, from a finished output too.
	KeepSteps *int
	// SkipVerify writes the footer without reading the blocks.
	SkipVerify bool
	// Progress is told how many bytes have been verified.
	Progress func(done, total int64)
	// Waiting is called before the wait for a job that has not given the output
	// up, and is not provably dead. That takes the job's lease if it is dead, and
	// fails sooner if it lives.
	Waiting func()
}

// A Recovery says what a recovery did.
type Recovery struct {
	// Steps is how many the output has now, and Dropped how many more it had.
	Steps, Dropped int
	// Changed is false for an output that was finished and is left alone.
	Changed bool
}

// Recover gives a crashed output the indexes and footer that ADIOS's readers need. Sheaf's own
// reader needs neither. It is a call for one process, not for every rank.
//
// It fails with [ErrBusy] while a job is writing the output, and changes nothing if a step that
// it would keep is damaged. It writes only as a job of one rank that appends no step, so it is
// fenced like any other job, and may be cut short at any point.
func Recover(ctx context.Context, path string, opts RecoverOptions) (Recovery, error) {
	holders, err := findHolders(path)
	if err != nil {
		return Recovery{}, err
	}
	found, err := survey(ctx, path, holders, opts)
	if err != nil || !found.Changed {
		return found, err
	}
	mem.Collect() // the job needs the memory of the reader's lists of blocks
	if !holders.areGone() && opts.Waiting != nil {
		opts.Waiting()
	}
	steps, err := runEmptyJob(ctx, path, opts.KeepSteps)
	if err != nil {
		return Recovery{}, err
	}
	if steps > found.Steps && !opts.SkipVerify {
		// The job committed more after the look at its journal, and then ended.
		err = verifyAgain(ctx, path, opts.Progress)
	}
	return Recovery{Steps: steps, Dropped: found.Dropped, Changed: true}, err
}

// survey checks that an output can be recovered, and returns what a recovery would do.
func survey(ctx context.Context, path string, holders holders, opts RecoverOptions) (Recovery, error) {
	f, err := reader.Open(path)
	if err != nil {
		return Recovery{}, err
	}
	defer f.Close()
	if !f.Checksummed() {
		return Recovery{}, fmt.Errorf("%s: cannot recover: %w", path, adios.ErrReadOnly)
	}
	if err := f.Stranded(); err != nil {
		return Recovery{}, fmt.Errorf("%s: cannot recover: %w", path, err)
	}
	keep := f.Steps()
	if opts.KeepSteps != nil {
		keep = *opts.KeepSteps
	}
	if keep < 0 || keep > f.Steps() {
		return Recovery{}, fmt.Errorf("%s: cannot keep %d steps: it has %d", path, keep, f.Steps())
	}
	if f.Finished() && keep == f.Steps() {
		return Recovery{Steps: keep}, nil
	}

	if err := holders.refuseStopped(); err != nil {
		return Recovery{}, fmt.Errorf("%s: %w", path, err)
	}
	if !opts.SkipVerify {
		// Verifying may take hours, so it stops as soon as the job proves to be alive.
		watched, stop := holders.watch(ctx)
		err := verifySteps(watched, f, path, keep, opts.Progress)
		stop()
		if errors.Is(err, ErrBusy) {
			return Recovery{}, fmt.Errorf("%s: %w", path, err)
		} else if err != nil {
			return Recovery{}, err
		}
	}
	return Recovery{Steps: keep, Dropped: f.Steps() - keep, Changed: true}, nil
}

// runEmptyJob runs a job that writes no step, and returns the output's steps.
func runEmptyJob(ctx context.Context, path string, keep *int) (int, error) {
	// The explicit job keeps a launcher's environment from making this one rank of many.
	// SHEAF_EXPORT is meant for the program's own job.
	opts := Options{Job: &Job{Size: 1}, Scratch: true, OnLoss: Abort, Logger: slog.New(slog.DiscardHandler)}
	var w *Writer
	var err error
	if keep == nil {
		w, err = Append(ctx, path, opts)
	} else {
		w, err = Rewind(ctx, path, *keep, opts)
	}
	if err != nil {
		return 0, err
	}
	return w.Steps(), w.Close(ctx)
}

// A damageError means that an output was left unfinished because it is damaged. ADIOS's readers
// check nothing, and would return wrong values from it.
type damageError struct {
	first reader.Damage // that in the earliest step, which is -1 for the index
	count int           // of the damaged parts
	path  string
}

func (e *damageError) Unwrap() error { return e.first.Err }

func (e *damageError) Error() string {
	text := e.first.Err.Error()
	if e.count > 1 {
		text += fmt.Sprintf(" (and %d more, which sheaf verify lists)", e.count-1)
	}
	text += fmt.Sprintf("\n%s is not recovered, because other readers would not notice the damage: ", e.path)
	switch e.first.Step {
	case -1:
		return text + "its index cannot be copied"
	case 0:
		return text + "it begins in the first step, so --keep-steps saves none"
	}
	return text + fmt.Sprintf("--keep-steps %d saves the intact steps before it", e.first.Step)
}

// verifySteps reports damage that the first keep steps depend on.
func verifySteps(ctx context.Context, f *reader.File, path string, keep int, progress func(done, total int64)) error {
	refusal := &damageError{path: path}
	_, err := f.Verify(ctx, func(d reader.Damage) {
		if d.Step >= keep {
			return
		}
		refusal.count++
		if refusal.count == 1 || d.Step < refusal.first.Step {
			refusal.first = d
		}
	}, progress)
	if err == nil && refusal.count > 0 {
		return refusal
	}
	return err
}

func verifyAgain(ctx context.Context, path string, progress func(done, total int64)) error {
	f, err := reader.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	err = verifySteps(ctx, f, path, f.Steps(), progress)
	if damage, ok := errors.AsType[*damageError](err); ok {
		return fmt.Errorf("%w (its job added steps during the recovery, and they have the footer too)", damage.first.Err)
	}
	return err
}

// holders are the generations that no job has given up, each with the state of its lease.
type holders map[paths.Generation]fence.LeaseState

func findHolders(path string) (holders, error) {
	resolved, err := paths.Resolve(storage.OS, path)
	if err != nil {
		return nil, err
	}
	generations, err := paths.Generations(storage.OS, resolved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	h := holders{}
	for _, g := range generations {
		if !g.Ended {
			h[g], _ = fence.ReadLease(storage.OS, g) // the claim is what judges a lease that cannot be read
		}
	}
	return h, nil
}

// refuseStopped returns [ErrBusy] for a holder that is stopped, which watch would miss.
func (h holders) refuseStopped() error {
	for g, pulse := range h {
		if pulse.Job(storage.OS, g) == process.Stopped {
			return pulse.Busy()
		}
	}
	return nil
}

// areGone reports whether every holder is provably dead, so that no lease must run out.
func (h holders) areGone() bool {
	for g, pulse := range h {
		if pulse.Job(storage.OS, g) != process.Gone {
			return false
		}
	}
	return true
}

// watch returns a context that ends with [ErrBusy] once a holder beats.
func (h holders) watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			for g, before := range h {
				if now, err := fence.ReadLease(storage.OS, g); err == nil && before != "" && now != before {
					cancel(ErrBusy)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
