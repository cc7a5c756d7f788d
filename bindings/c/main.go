//go:build cgo

// Command c is libsheaf, which scripts/library.sh builds and sheaf.h documents.
// entry.c has the public functions, each of which calls its namesake here. guest.h
// says how the Go runtime is kept from disturbing the program.
package main

// #cgo !amd64 LDFLAGS: -lm
// #include "internal.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"strings"
	"syscall"
	"unsafe"

	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func main() {}

var (
	errBadArgument = errors.New("bad argument")
	errBadHandle   = errors.New("bad handle")
	errCancelled   = errors.New("cancelled")
	errPending     = errors.New("a step is still pending")
)

// statuses is in order of precedence: a full disk also aborts the job.
var statuses = []struct {
	error
	status C.int
}{
	{errBadArgument, C.SHEAF_BAD_ARGUMENT}, {syscall.EFAULT, C.SHEAF_BAD_ARGUMENT},
	{errBadHandle, C.SHEAF_BAD_HANDLE}, {errCancelled, C.SHEAF_CANCELLED},
	{errPending, C.SHEAF_PENDING}, {reader.ErrNoStep, C.SHEAF_NO_STEP}, {reader.ErrFinished, C.SHEAF_FINISHED}, {reader.ErrWritersGone, C.SHEAF_WRITERS_GONE},
	{syscall.ENOSPC, C.SHEAF_NO_SPACE}, {syscall.EDQUOT, C.SHEAF_NO_SPACE}, {fs.ErrExist, C.SHEAF_EXISTS},
	{reader.ErrNotBP, C.SHEAF_NOT_BP}, {reader.ErrDamaged, C.SHEAF_DAMAGED},
	{reader.ErrNotFound, C.SHEAF_NOT_FOUND}, {fs.ErrNotExist, C.SHEAF_NOT_FOUND},
	{worker.ErrBusy, C.SHEAF_BUSY}, {worker.ErrRefused, C.SHEAF_REFUSED}, {worker.ErrAborted, C.SHEAF_ABORTED},
}

// A refusal is how the helpers that convert arguments end a call, so that each
// function need not check each of them.
type refusal struct{ error }

func refuse(format string, args ...any) {
	panic(refusal{fmt.Errorf("%w: %s", errBadArgument, fmt.Sprintf(format, args...))})
}

// guard runs the body of a public function. No panic gets past it.
func guard(body func() error) C.int { return report(waiting(body)) }

// catch turns a panic of body into an error.
func catch(body func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause.error
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("%w: the address %#x is not the program's: is an array smaller than its count?", errBadArgument, cause.Addr())
		default:
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return body()
}

// report keeps an error's message for the calling thread, and returns its status.
func report(err error) C.int {
	if err == nil {
		return C.SHEAF_OK
	}
	text := strings.ReplaceAll(err.Error(), "\x00", `\0`)
	C.set_message((*C.char)(unsafe.Pointer(unsafe.StringData(text))), C.int(min(len(text), 1<<20)))
	return statusOf(err)
}

func statusOf(err error) C.int {
	for _, s := range statuses {
		if errors.Is(err, s.error) {
			return s.status
		}
	}
	return C.SHEAF_FAILED
}

type mistaken struct{ error }

func (mistaken) Is(target error) bool { return target == errBadArgument }

// mistake is for a call that can fail only by the system's fault, the file's or the
// caller's. The first two have errors that say so.
func mistake(err error) error {
	if _, system := errors.AsType[syscall.Errno](err); err == nil || system || errors.Is(err, errors.ErrUnsupported) || statusOf(err) != C.SHEAF_FAILED {
		return err
	}
	return mistaken{err}
}

//export goClose
func goClose(id C.sheaf_handle) C.int {
	if h, err := find(id); err == nil && h.reads {
		h.closing.Store(true)
		h.cancel()
	}
	return end(id, func(ctx context.Context, o object) error { return o.close(ctx) })
}

//export goCancel
func goCancel(id C.sheaf_handle) C.int {
	return guard(func() error {
		h, err := find(id)
		if err == nil {
			h.cancel()
		}
		return err
	})
}
