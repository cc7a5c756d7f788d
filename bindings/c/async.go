//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"
	"time"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/worker"
)

// A pending is a step that was ended without waiting. Closing it only forgets it.
type pending struct{ *worker.Pending }

func (pending) close(context.Context) error { return nil }
func (pending) kind() string                { return "a pending step" }

// A stage holds copies of the large blocks that an open step got with SHEAF_NOW.
// Writing them instead would mean waiting for the disk and for the pending steps. The stage is
// apart from the writer's buffer, so that a put need not wait while pending steps fill that.
type stage struct {
	active bool
	pool   mem.Pool
	memory mem.Span // all of the pool, from the first copy on
	used   int
}

// keep returns a copy of cells and true, or else cells.
func (s *stage) keep(cells []byte) (_ []byte, copied bool) {
	if s.active && s.memory.Bytes == nil {
		s.memory, _, _ = s.pool.Take(s.pool.Limit) // without the memory, writing at once does as well
	}
	free, aligned := s.memory.Bytes[s.used:], (len(cells)+63)&^63
	if !s.active || aligned > len(free) {
		return cells, false
	}
	s.used += aligned
	return free[:copy(free, cells)], true
}

//export goEndStepAsync
func goEndStepAsync(id C.sheaf_handle, result *C.sheaf_handle) C.int {
	return inStep(id, func(ctx context.Context, w *writer) error {
		give(result, 0)
		var p *worker.Pending
		err := waiting(func() (err error) {
			p, err = w.step.CloseAsync(ctx)
			return err
		})
		if err != nil {
			if ctx.Err() == nil {
				w.step = nil
			}
			return err
		}
		w.step = nil
		w.last.Store(p)
		if result != nil {
			*result = register(pending{p})
		}
		return nil
	})
}

// within bounds ctx by so many seconds, unless that is negative.
func within(ctx context.Context, seconds C.double, cause error) (context.Context, context.CancelFunc) {
	if seconds >= 0 && seconds < 1e9 {
		return context.WithTimeoutCause(ctx, time.Duration(float64(seconds)*1e9), cause)
	}
	return ctx, func() {}
}

//export goWait
func goWait(id C.sheaf_handle, seconds C.double) C.int {
	return use(id, alone, func(ctx context.Context, w *writer) error {
		ctx, cancel := within(ctx, seconds, errPending)
		defer cancel()
		return w.Wait(ctx)
	})
}

//export goWaitStep
func goWaitStep(id C.sheaf_handle, seconds C.double) C.int {
	return use(id, shared, func(ctx context.Context, p pending) error {
		ctx, cancel := within(ctx, seconds, errPending)
		defer cancel()
		return p.Wait(ctx)
	})
}

//export goStepDone
func goStepDone(id C.sheaf_handle, done *C.int) C.int {
	return briefly(id, shared, func(_ context.Context, p pending) error {
		select {
		case <-p.Done():
			*need(done, "the result's address") = 1
		default:
			*need(done, "the result's address") = 0
		}
		return nil
	})
}
