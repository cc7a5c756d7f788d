//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/sheaf/sheaf/internal/cluster/idle"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/worker"
)

type writer struct {
	*worker.Writer
	step *worker.Step // nil between steps
	last atomic.Pointer[worker.Pending]

	detached  bool     // the call in progress is a detachedCall
	async     bool     // the step began with sheaf_begin_step_async
	buffer    int      // the bytes that pending steps may hold
	unwritten int      // at least the bytes that the step's blocks would take of those
	copies    arena    // of the step's small blocks with SHEAF_NOW
	names     nameList // of the step's puts
	scratch   mem.Pool // for a strided block, while it is written

	path              string
	returnDescriptors func()
	stopSharingCores  func()
}

func (*writer) kind() string { return "a writer" }

func (w *writer) close(ctx context.Context) error {
	defer w.release()
	w.stopSharingCores() // the other ranks are idle while rank 0 writes the index
	return w.Close(ctx)
}

func (w *writer) release() {
	w.scratch.Close()
	w.untrack()
	w.returnDescriptors()
	w.stopSharingCores()
}

//export goOpenWriter
func goOpenWriter(path *C.const_char, mode C.int, opts C.sheaf_handle, result *C.sheaf_handle) C.int {
	return open(opts, result, writerOpener(path, mode))
}

func writerOpener(path *C.const_char, mode C.int) opener {
	return func(ctx context.Context, given options) (_ object, err error) {
		path, w, o := text(path, "the path"), new(writer), given.complete()
		if o.Keep > 0 && mode != C.SHEAF_REPLACE {
			refuse(`the option keep is for replacing an output: open it with SHEAF_REPLACE, or in Python with the mode "w"`)
		}
		w.buffer, _ = o.env.Buffer(o.Buffer) // opening refuses a bad size
		if cmp.Or(o.Export, o.env[launcher.EnvExport]) != "" && o.env[launcher.EnvCoordinator] == "" {
			if o.Exporter, err = findExporter(o.env); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		// A child holds copies of the sockets, and would hide this process's death from the next job.
		if C.has_forked() != 0 {
			idle.Discard()
		}
		w.path, w.returnDescriptors, w.stopSharingCores = path, borrowDescriptors(o), func() {}
		defer func() {
			if w.Writer == nil {
				w.release()
			}
		}()
		switch o.Replace = mode == C.SHEAF_REPLACE; {
		case mode == C.SHEAF_APPEND && o.keepSteps >= 0:
			w.Writer, err = worker.Rewind(ctx, path, o.keepSteps, o.Options)
		case mode == C.SHEAF_APPEND:
			w.Writer, err = worker.Append(ctx, path, o.Options)
		case o.keepSteps >= 0:
			refuse("the option keep_steps is for appending")
		case mode == C.SHEAF_CREATE || o.Replace:
			w.Writer, err = worker.Create(ctx, path, o.Options)
		default:
			refuse("%d is not a mode", mode)
		}
		// A rank that writes for all the others may use their cores.
		if err == nil && w.Size() > 1 {
			w.stopSharingCores = shareCores(o.env)
		}
		return w, err
	}
}

//export goBeginStep
func goBeginStep(id C.sheaf_handle, async C.int) C.int {
	return briefly(id, alone, func(_ context.Context, w *writer) error {
		if w.step != nil {
			return mistaken{fmt.Errorf("step %d has begun already", w.Steps())}
		}
		w.step = w.BeginStep()
		w.async, w.unwritten, w.names.next = async != 0, 0, 0
		w.copies.reset()
		return nil
	})
}

// inStep is briefly for a call within a step.
func inStep(id C.sheaf_handle, body stepCall) C.int {
	return report(catch(func() error { return withStep(id, body) }))
}

func withStep(id C.sheaf_handle, body stepCall) error {
	return with(id, alone, func(ctx context.Context, w *writer) error {
		if w.step == nil {
			return mistaken{errors.New("no step has begun")}
		}
		return body(ctx, w)
	})
}

func (w *writer) flush(ctx context.Context) error {
	err := w.waiting(func() error { return w.step.Flush(ctx) })
	if err == nil {
		w.unwritten = 0
		w.copies.reset()
	}
	return err
}

//export goPutString
func goPutString(id C.sheaf_handle, name, value *C.const_char) C.int {
	return inStep(id, func(_ context.Context, w *writer) error {
		return mistake(worker.PutString(w.step, text(name, "the name"), text(value, "the value")))
	})
}

//export goFlush
func goFlush(id C.sheaf_handle) C.int {
	return inStep(id, func(ctx context.Context, w *writer) error { return w.flush(ctx) })
}

//export goEndStep
func goEndStep(id C.sheaf_handle) C.int { return inStep(id, endStep) }

//export goEndStepWithin
func goEndStepWithin(id C.sheaf_handle, seconds C.double, result *C.sheaf_handle) C.int {
	return inStepWithin(id, seconds, result, endStep)
}

func endStep(ctx context.Context, w *writer) error {
	step := w.step
	w.step = nil
	return w.waiting(func() error { return step.Close(ctx) })
}

//export goSetAttribute
func goSetAttribute(id C.sheaf_handle, name *C.const_char, code C.int, data C.const_pointer, count C.int64_t) C.int {
	return briefly(id, alone, func(_ context.Context, w *writer) error {
		name := text(name, "the name")
		switch code {
		case C.SHEAF_STRING:
			return mistake(w.SetAttribute(name, text((*C.const_char)(data), "the data")))
		case C.SHEAF_STRING_ARRAY:
			var list []string
			for _, p := range span((**C.const_char)(data), int(count), "the data") {
				list = append(list, text(p, "a string"))
			}
			return mistake(w.SetAttribute(name, list))
		}
		e := elementOf(code)
		cells := e.view(unsafe.Pointer(data), int(count))
		if count == 1 {
			return mistake(w.SetAttribute(name, e.number(cells)))
		}
		return mistake(w.SetAttribute(name, e.slice(cells)))
	})
}

//export goSetAttributeList
func goSetAttributeList(id C.sheaf_handle, name *C.const_char, code C.int, data C.const_pointer, count C.int64_t) C.int {
	return briefly(id, alone, func(_ context.Context, w *writer) error {
		e := elementOf(code)
		return mistake(w.SetAttribute(text(name, "the name"), e.slice(e.view(unsafe.Pointer(data), int(count)))))
	})
}

//export goSetFill
func goSetFill(id C.sheaf_handle, name *C.const_char, code C.int, fill C.const_pointer) C.int {
	return briefly(id, alone, func(_ context.Context, w *writer) error {
		e := elementOf(code)
		return mistake(e.setFill(w.Writer, text(name, "the name"), e.view(unsafe.Pointer(fill))))
	})
}

//export goSetCompression
func goSetCompression(id C.sheaf_handle, name *C.const_char, level C.int) C.int {
	return briefly(id, alone, func(_ context.Context, w *writer) error {
		return mistake(w.SetCompression(text(name, "the name"), int(level)))
	})
}

//export goSetLossyCompression
func goSetLossyCompression(id C.sheaf_handle, name *C.const_char, level C.int, tolerance C.double, digits C.int) C.int {
	return briefly(id, alone, func(_ context.Context, w *writer) error {
		bound := worker.Bound{Tolerance: float64(tolerance), Digits: int(digits)}
		return mistake(w.SetLossyCompression(text(name, "the name"), int(level), bound))
	})
}

//export goAbort
func goAbort(id C.sheaf_handle, why *C.const_char) C.int {
	if h, err := find(id); err == nil {
		h.cancel() // another thread may be waiting in a step
	}
	return end(id, func(ctx context.Context, w *writer) error {
		defer w.release()
		w.Abort(ctx, errors.New(cmp.Or(C.GoString(why), "it gave no reason")))
		return nil
	})
}
