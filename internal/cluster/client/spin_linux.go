package client

import "golang.org/x/sys/unix"

// yield lets any other thread that is ready have this core.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) } // it cannot fail
