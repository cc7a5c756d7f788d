// Package interrupt catches SIGINT and SIGTERM, the signals that ask a process to end.
package interrupt

import (
	"os"
	"os/signal"
	"syscall"
)

// A catcher sends those of the two signals that are not ignored to a channel, from
// Notify until Stop. After Stop they act as they did before.
type catcher interface {
	Notify(chan<- os.Signal)
	Stop(chan<- os.Signal)
}

// Process is this process's catcher. The C library replaces it as it starts, since the
// signals there are its host's.
var Process catcher = standard{}

type standard struct{}

func (standard) Notify(to chan<- os.Signal) {
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if !signal.Ignored(sig) {
			signal.Notify(to, sig)
		}
	}
}

func (standard) Stop(to chan<- os.Signal) { signal.Stop(to) }
