//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"
	"fmt"
	"time"
)

// A pending is a step that was ended without waiting. Closing it only forgets it.
type pending struct{ outcome }

// An outcome is a [worker.Pending] or a detachedCall.
type outcome interface {
	Done() <-chan struct{}
	Wait(context.Context) error
}

func (pending) close(context.Context) error { return nil }
func (pending) kind() string                { return "a pending step" }

func isDone(o outcome) bool {
	select {
	case <-o.Done():
		return true
	default:
		return false
	}
}

//export goEndStepAsync
func goEndStepAsync(id C.sheaf_handle, result *C.sheaf_handle) C.int {
	return inStep(id, func(ctx context.Context, w *writer) error {
		give(result, 0)
		return waiting(func() error { return w.endAsync(ctx, result) })
	})
}

//export goEndStepAsyncWithin
func goEndStepAsyncWithin(id C.sheaf_handle, seconds C.double, result *C.sheaf_handle) C.int {
	return inStep(id, func(ctx context.Context, w *writer) error {
		give(result, 0)
		// Such a step is partly written first, and a deadline in that would end the writer.
		if w.unwritten > w.buffer {
			return fmt.Errorf("%w: the step may not fit in the buffer", errPending)
		}
		ctx, cancel := within(ctx, seconds, errPending)
		defer cancel()
		return waiting(func() error { return w.endAsync(ctx, result) })
	})
}

// endAsync leaves the step open if ctx ends while it waits for room.
func (w *writer) endAsync(ctx context.Context, result *C.sheaf_handle) error {
	p, err := w.step.CloseAsync(ctx)
	if err == nil || ctx.Err() == nil {
		w.step = nil
	}
	if err != nil {
		return err
	}
	w.last.Store(p)
	if result != nil {
		*result = register(pending{p})
	}
	return nil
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
		*need(done, "the result's address") = C.int(flag(isDone(p)))
		return nil
	})
}
