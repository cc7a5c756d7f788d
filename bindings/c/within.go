//go:build cgo

package main

// #include "internal.h"
import "C"

import "context"

// A stepCall is the body of a function that needs an open step.
type stepCall func(context.Context, *writer) error

// inStepWithin is inStep for a caller that waits only so many seconds. The body runs in a
// goroutine of its own. If it takes longer, result gets a handle for its outcome.
func inStepWithin(id C.sheaf_handle, seconds C.double, result *C.sheaf_handle, body stepCall) C.int {
	return report(catch(func() error {
		*need(result, "the pending step's address") = 0
		d := detach(id, body)
		ctx, cancel := within(context.Background(), seconds, errPending)
		defer cancel()
		_ = patiently(func() error { return d.Wait(ctx) }) // the outcome is taken below
		// The caller's next call must find the writer's turn taken, and be able to cancel this one.
		select {
		case <-d.begun:
		case <-d.done:
		}
		if isDone(d) {
			return d.err
		}
		*result = register(pending{d})
		return errPending
	}))
}

// A detachedCall runs on one of Go's threads.
type detachedCall struct {
	begun chan struct{} // closed once it has the writer's turn
	done  chan struct{}
	err   error
}

func detach(id C.sheaf_handle, body stepCall) *detachedCall {
	d := &detachedCall{begun: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(d.done)
		d.err = catch(func() error {
			return withStep(id, func(ctx context.Context, w *writer) error {
				close(d.begun)
				w.detached = true
				defer func() { w.detached = false }()
				return body(ctx, w)
			})
		})
	}()
	return d
}

func (d *detachedCall) Done() <-chan struct{} { return d.done }

func (d *detachedCall) Wait(ctx context.Context) error {
	select {
	case <-d.done:
	case <-ctx.Done():
	}
	if !isDone(d) {
		return context.Cause(ctx)
	}
	return d.err
}

// waiting is the function of that name, which a detached call does not need: Go's threads block all signals.
func (w *writer) waiting(body func() error) error {
	if w.detached {
		return catch(body)
	}
	return waiting(body)
}
