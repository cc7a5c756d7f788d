//go:build cgo

package main

// #include "internal.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/sheaf/sheaf/internal/cluster/collective"
	"github.com/sheaf/sheaf/worker"
)

// These do not compile unless internal.h agrees with package collective.
var (
	_ [collective.RoundBytes]byte = [C.ROUND_BYTES]byte{}
	_ [collective.FlagUnable]byte = [C.FLAG_UNABLE]byte{}
)

// collectively runs the body of a function that takes a communicator. If the body fails before
// it has used that, the other ranks still hear of it.
func collectively(given *C.const_communicator, body func(*worker.Communicator) error) error {
	thread := make(caller)
	return thread.waiting(func() error {
		c := *need(given, "the communicator")
		if c.size == 0 {
			refuse("the communicator has no ranks: MPI is not running, or it is null or an intercommunicator")
		}
		if c.world_size == 1 {
			if err := environment().CheckWorldOfOne(); err != nil {
				refuse("%v", err)
			}
		}
		used := false
		communicator := worker.Communicator{Rank: int(c.rank), Size: int(c.size)}
		if c.allreduce_or != nil {
			communicator.AllreduceOr = func(_ context.Context, data []byte) error {
				used = true
				var code C.int
				thread.run(func() { code = C.call_allreduce(given, unsafe.Pointer(&data[0]), C.int(len(data))) })
				if code != 0 {
					return fmt.Errorf("its allreduce returned the error code %d", code)
				}
				return nil
			}
		}
		if err := collective.Communicator(communicator).Check(); err != nil {
			refuse("%v", err)
		}
		err := catch(func() error { return body(&communicator) })
		if err != nil && !used {
			return collective.NewExchange(collective.Communicator(communicator)).Agree(context.Background(), err)
		}
		return err
	})
}

func openOn(given *C.const_communicator, id C.sheaf_handle, result *C.sheaf_handle, body opener) C.int {
	return report(collectively(given, func(communicator *worker.Communicator) error {
		return opener(func(ctx context.Context, o options) (object, error) {
			o.Communicator = communicator
			return body(ctx, o)
		}).makeHandle(id, result)
	}))
}

//export goOpenWriterOn
func goOpenWriterOn(given *C.const_communicator, path *C.const_char, mode C.int, opts C.sheaf_handle, result *C.sheaf_handle) C.int {
	return openOn(given, opts, result, writerOpener(path, mode))
}

//export goOpenReaderOn
func goOpenReaderOn(given *C.const_communicator, path *C.const_char, opts C.sheaf_handle, result *C.sheaf_handle) C.int {
	return openOn(given, opts, result, togetherOpener(path))
}

type declined struct{ error }

//export goDeclineOpen
func goDeclineOpen(given *C.const_communicator, why *C.const_char) C.int {
	err := collectively(given, func(*worker.Communicator) error { return declined{errors.New(text(why, "the reason"))} })
	if _, told := errors.AsType[declined](err); told {
		return C.SHEAF_OK
	}
	return report(err)
}
