package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/mem"
)

// A Step collects one rank's blocks of one step.
type Step struct {
	w      *Writer
	number int
	err    error // why it could not begin
}

// BeginStep starts the next step. The one before must have been closed; if it has
// not, or the writer has ended, the step's methods say so.
func (w *Writer) BeginStep() *Step {
	s := &Step{w: w, number: w.Steps()}
	if w.open != nil {
		s.err = errors.New("it has been begun already, and not closed")
		return s
	}
	w.open, w.began, w.names.n = s, true, 0
	w.buffered.reset()
	w.queue.recountStaged(w.buffered)
	return s
}

// Flush writes the blocks so far, after which the caller may reuse their slices.
// They belong to the output only once the step is closed. It waits for pending steps.
func (s *Step) Flush(ctx context.Context) error {
	if err := s.usable(); err != nil {
		return err
	}
	return s.flush(ctx, len(s.w.buffered.payloads))
}

// flush writes the backlog, and the first n of the payloads.
func (s *Step) flush(ctx context.Context, n int) error {
	w, d := s.w, s.w.buffered
	if n == 0 && len(d.backlog.batches) == 0 {
		return nil
	}
	w.drain(ctx)
	if w.failure != nil {
		return s.usable()
	}
	err := w.writeBacklog(ctx, d, w.steps)
	if err == nil && n > 0 {
		err = w.write(ctx, d, native.Batch{Step: w.steps, Payloads: d.payloads[:n]})
	}
	d.packWritten(d.payloads[:n])
	d.payloads = slices.Delete(d.payloads, 0, n)
	w.queue.recountStaged(d)
	if err != nil {
		return s.errorf("%w", w.fail(ctx, err))
	}
	return nil
}

// Close writes the step's blocks and waits for all ranks to have done so. When it
// returns nil the step is acknowledged: it will be read back whichever processes
// die. Any error but [ErrRefused] ends the writer, and leaves it open whether the
// step is in the output; it is there whole or not at all.
func (s *Step) Close(ctx context.Context) error {
	w := s.w
	if s.usable() == nil {
		w.drain(ctx)
	}
	if err := s.usable(); err != nil {
		return err
	}
	defer mem.Tidy()
	steps := []*stepBuffer{s.end()}
	err := w.store(ctx, steps[0], w.steps)
	if err == nil {
		_, err = w.offer(ctx, steps, nil)
	}
	w.queue.committed = w.steps
	if err == nil {
		return nil
	} else if !errors.Is(err, wire.Refused) {
		err = w.fail(ctx, err)
	}
	return s.errorf("%w", err)
}

// end closes the step to the caller, and gives it the attributes that were set.
func (s *Step) end() *stepBuffer {
	w := s.w
	w.open, w.buffered.attributes, w.attributes = nil, w.attributes, nil
	return w.buffered
}

func (s *Step) usable() error {
	switch err := s.w.usable(); {
	case err != nil:
		return err
	case s.err != nil:
		return s.errorf("%w", s.err)
	case s.w.open != s:
		return s.errorf("it is closed")
	}
	return nil
}

func (s *Step) errorf(format string, args ...any) error {
	return s.w.errorf("step %d: %w", s.number, fmt.Errorf(format, args...))
}
