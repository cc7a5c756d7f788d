package worker

import (
	"context"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/interrupt"
)

// guarded has the links of the outputs that are to be finished before a signal ends the process.
var guarded struct {
	sync.Mutex
	links   map[*client.Link]bool
	signals chan os.Signal // nil while there are none
}

// guard has l's job stopped by SIGINT or SIGTERM, for as long as l lives.
func guard(l *client.Link) {
	guarded.Lock()
	defer guarded.Unlock()
	if guarded.signals == nil {
		guarded.links, guarded.signals = map[*client.Link]bool{}, make(chan os.Signal, 1)
		interrupt.Process.Notify(guarded.signals)
		go awaitSignal(guarded.signals)
	}
	guarded.links[l] = true
	context.AfterFunc(l.Alive(), func() { unguard(l) })
}

// unguard waits, after a signal, so that a program which hears that one job has
// ended does not exit while another of its outputs is being finished.
func unguard(l *client.Link) {
	guarded.Lock()
	defer guarded.Unlock()
	delete(guarded.links, l)
	if len(guarded.links) == 0 && guarded.signals != nil {
		interrupt.Process.Stop(guarded.signals)
		close(guarded.signals)
		guarded.signals = nil
	}
}

func awaitSignal(signals chan os.Signal) {
	received, ok := <-signals
	if !ok {
		return
	}
	sig := received.(syscall.Signal)
	interrupt.Process.Stop(signals) // a second one ends the process at once
	guarded.Lock()
	defer guarded.Unlock()
	for l := range guarded.links {
		l.Stop("was stopped by " + unix.SignalName(sig))
	}
	for l := range guarded.links {
		<-l.Alive().Done()
	}
	// The signal now does what it would have: it ends the process, or runs the program's handler.
	_ = syscall.Kill(os.Getpid(), sig) // a process may always signal itself
}
