package reader

import (
	"fmt"
	"runtime/debug"
	"syscall"
)

// catchFault runs a task that fills the caller's array, and reports a bad address as a system call
// would. A C program may pass one, and cannot catch the fault on a goroutine that is not its own.
func catchFault(task func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("%w: the array cannot be written at %#x", syscall.EFAULT, cause.Addr())
		default:
			panic(cause)
		}
	}()
	return task()
}
