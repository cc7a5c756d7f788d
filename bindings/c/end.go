//go:build cgo

package main

// #include "internal.h"
import "C"

import "context"

//export goEndStep
func goEndStep(id C.sheaf_handle) C.int {
	return inStep(id, func(ctx context.Context, w *writer) error {
		return waiting(func() error { return w.end(ctx) })
	})
}

//export goEndStepWithin
func goEndStepWithin(id C.sheaf_handle, seconds C.double, result *C.sheaf_handle) C.int {
	return report(catch(func() error {
		*need(result, "the pending step's address") = 0
		e := startEnding(id)
		ctx, cancel := within(context.Background(), seconds, errPending)
		defer cancel()
		_ = patiently(func() error { return e.Wait(ctx) }) // the outcome is taken below
		// The caller's next call must find the writer's turn taken, and be able to cancel this one.
		select {
		case <-e.begun:
		case <-e.done:
		}
		if isDone(e) {
			return e.err
		}
		*result = register(pending{e})
		return errPending
	}))
}

func (w *writer) end(ctx context.Context) error {
	step := w.step
	w.step = nil
	return step.Close(ctx)
}

// An ending is a call of sheaf_end_step that runs in a goroutine of its own.
type ending struct {
	begun chan struct{} // closed once it has the writer's turn
	done  chan struct{}
	err   error
}

func startEnding(id C.sheaf_handle) *ending {
	e := &ending{begun: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(e.done)
		e.err = catch(func() error {
			return withStep(id, func(ctx context.Context, w *writer) error {
				close(e.begun)
				return w.end(ctx)
			})
		})
	}()
	return e
}

func (e *ending) Done() <-chan struct{} { return e.done }

func (e *ending) Wait(ctx context.Context) error {
	select {
	case <-e.done:
	case <-ctx.Done():
	}
	if !isDone(e) {
		return context.Cause(ctx)
	}
	return e.err
}
