// Package process asks the kernel about other processes on this host: whether one
// still exists, and who its relatives are. It needs Linux's /proc. Without that,
// every answer is "unknown".
package process

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"strconv"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
)

// An ID names a process in a way that no other process shares, on any host or at any
// later time. The zero value names none.
type ID struct {
	// Scope stands for the boot and the namespaces in which PID and Start have meaning.
	Scope uint64
	PID   int
	// Start is when the process began, in clock ticks since boot. It tells the process
	// from a later one with the same PID.
	Start uint64
}

// Self returns the ID of this process.
var Self = sync.OnceValue(func() ID {
	// A /proc that was mounted for another PID namespace shows other processes.
	if link, err := os.Readlink("/proc/self"); err != nil || link != strconv.Itoa(os.Getpid()) {
		return ID{}
	}
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	pids, pidsErr := os.Readlink("/proc/self/ns/pid")
	clocks, _ := os.Readlink("/proc/self/ns/time") // older kernels have no time namespaces
	stat, statErr := statOf(os.Getpid())
	if errors.Join(bootErr, pidsErr, statErr) != nil {
		return ID{}
	}
	scope := fnv.New64a()
	fmt.Fprintf(scope, "%s %s %s", boot, pids, clocks)
	return ID{Scope: scope.Sum64(), PID: os.Getpid(), Start: stat.Starttime}
})

// Of returns the ID of a process that this one can see, or else the zero value.
func Of(pid int) ID {
	stat, err := statOf(pid)
	if err != nil || hasExited(stat) || Self() == (ID{}) {
		return ID{}
	}
	return relative(stat).ID
}

// A State is what can be proved about a process.
type State int

// The states.
const (
	Unknown State = iota // it is on another host or in another container, or is hidden
	Gone
	Running
	Stopped // by a signal or a debugger
)

// Exists reports whether the process is known to be there, running or not.
func (s State) Exists() bool { return s == Running || s == Stopped }

// State returns how the process stands now.
func (id ID) State() State {
	if id.PID <= 0 || id.Scope != Self().Scope || id.Scope == 0 {
		return Unknown
	}
	stat, err := statOf(id.PID)
	switch {
	case err != nil && errors.Is(syscall.Kill(id.PID, 0), syscall.ESRCH):
		return Gone
	case err != nil: // /proc may hide the processes of other users
		return Unknown
	case stat.Starttime != id.Start, hasExited(stat):
		return Gone
	case stat.State == "T", stat.State == "t":
		return Stopped
	}
	return Running
}

// hasExited reports a zombie. A process whose first thread alone has ended looks like
// one too, but has further threads.
func hasExited(stat procfs.ProcStat) bool {
	return (stat.State == "Z" || stat.State == "X") && stat.NumThreads <= 1
}

func statOf(pid int) (procfs.ProcStat, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return p.Stat()
}
