package mem

import (
	"fmt"
	"runtime/debug"
	"syscall"
)

// CatchFault runs a task that uses the caller's array, and reports a bad address as a system call
// would. A C program may pass one, and cannot catch the fault on a goroutine that is not its own.
func CatchFault(task func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("%w %#x: is an array smaller than its count?", syscall.EFAULT, cause.Addr())
		default:
			panic(cause)
		}
	}()
	return task()
}
