//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"

	"github.com/sheaf/sheaf/worker"
)

//export goMove
func goMove(from, to *C.const_char, mode C.int, opts C.sheaf_handle) C.int {
	return withOptions(opts, func(ctx context.Context, o options) error {
		if mode != C.SHEAF_CREATE && mode != C.SHEAF_REPLACE {
			refuse("the mode of a move is SHEAF_CREATE or SHEAF_REPLACE, not %d", mode)
		}
		o.Replace = mode == C.SHEAF_REPLACE
		return worker.Move(ctx, text(from, "the old path"), text(to, "the new path"), o.complete().Options)
	})
}

//export goRemove
func goRemove(path *C.const_char, opts C.sheaf_handle) C.int {
	return withOptions(opts, func(ctx context.Context, o options) error {
		return worker.Remove(ctx, text(path, "the path"), o.complete().Options)
	})
}

//export goRecover
func goRecover(path *C.const_char, opts C.sheaf_handle) C.int {
	return withOptions(opts, func(ctx context.Context, o options) error {
		var wanted worker.RecoverOptions
		if o.keepSteps >= 0 {
			wanted.KeepSteps = &o.keepSteps
		}
		_, err := worker.Recover(ctx, text(path, "the path"), wanted)
		return err
	})
}
