//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// The caller's goroutine is locked to its thread, so each time it blocks, one thread is put to
// sleep and another is woken. That is much of a small step's time. While steps end quickly, the
// next one therefore ends in an ordinary goroutine, and the caller polls for its outcome.
const quickEnd = time.Millisecond

// endsQuickly says whether the last step of this process ended within quickEnd.
var endsQuickly atomic.Bool

// worthPolling also requires that Go can run the step while the caller polls.
func worthPolling() bool { return endsQuickly.Load() && runtime.GOMAXPROCS(0) > 1 }

//export goEndStep
func goEndStep(id C.sheaf_handle) C.int {
	if worthPolling() {
		var never C.sheaf_handle
		return goEndStepWithin(id, -1, &never)
	}
	return inStep(id, func(ctx context.Context, w *writer) error {
		return waiting(func() error { return w.end(ctx) })
	})
}

//export goEndStepWithin
func goEndStepWithin(id C.sheaf_handle, seconds C.double, result *C.sheaf_handle) C.int {
	return report(catch(func() error {
		*need(result, "the pending step's address") = 0
		e := startEnding(id)
		if worthPolling() {
			e.poll()
		}
		if !isDone(e) {
			ctx, cancel := within(context.Background(), seconds, errPending)
			defer cancel()
			_ = patiently(func() error { return e.Wait(ctx) }) // the outcome is taken below
		}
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
	step, began := w.step, time.Now()
	w.step = nil
	err := step.Close(ctx)
	endsQuickly.Store(time.Since(began) < quickEnd)
	return err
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

// poll waits for at most quickEnd without blocking, and lets any thread that is ready have the core.
func (e *ending) poll() {
	// Go holds the newest goroutine back for the thread that started it. This one takes the
	// ending's place there, so that another thread runs the ending at once.
	go func() {}()
	for began := time.Now(); !isDone(e) && time.Since(began) < quickEnd; {
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // it cannot fail
	}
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
