//go:build cgo

package main

// #cgo masked CFLAGS: -DFORCE_MASKED
// #include "internal.h"
import "C"

import (
	"time"

	"github.com/sheaf/sheaf/bindings/c/internal/stack"
)

// goAdoptThread is a thread's first call. The thread keeps its goroutine until it ends.
//
//export goAdoptThread
func goAdoptThread() {
	if C.MASKED == 0 {
		stack.Grow()
	}
}

// signalDelay is how long a signal may stay blocked in a call that waits.
const signalDelay = 5 * time.Millisecond

// waiting runs a part of a call that may take long or write to a socket, and turns its
// panic into an error. The program gets its signals meanwhile, but no SIGPIPE of ours.
// It must not be nested.
func waiting(body func() error) error { return caller(nil).waiting(body) }

// patiently is a cheaper waiting, for a body that writes to no socket.
func patiently(body func() error) error {
	if C.MASKED == 0 {
		return body()
	}
	return waiting(body)
}

// A caller takes work to the thread that made a call, while that thread is waiting.
type caller chan func()

// run is for the body of [caller.waiting].
func (c caller) run(work func()) {
	if C.MASKED == 0 {
		work()
		return
	}
	done := make(chan struct{})
	c <- func() {
		work()
		close(done)
	}
	<-done
}

func (c caller) waiting(body func() error) error {
	if C.MASKED == 0 {
		C.hold_sigpipe()
		defer C.release_sigpipe()
		return catch(body)
	}
	done := make(chan error, 1)
	go func() { done <- catch(body) }()
	ticker := time.NewTicker(signalDelay)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case work := <-c:
			work()
		case <-ticker.C:
			C.admit_signals()
		}
	}
}
