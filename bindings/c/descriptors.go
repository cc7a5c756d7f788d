//go:build cgo

package main

import (
	"sync"
	"syscall"

	"github.com/sheaf/sheaf/internal/cluster/idle"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/transport"
)

// descriptors accounts for the connections to the coordinators in this process.
var descriptors struct {
	sync.Mutex
	borrowed uint64
	// own is the program's soft limit on open files, and set is the one last put in its place.
	own, set uint64
}

// borrowDescriptors makes room for the other ranks' connections, if this rank is to be
// their coordinator, until the function that it returns is called.
func borrowDescriptors(o options) (giveBack func()) {
	place, _ := o.env.Place() // opening reports a failure
	if o.Job != nil {
		place.Rank, place.Size = o.Job.Rank, o.Job.Size
	} else if o.Communicator != nil {
		place.Rank, place.Size = o.Communicator.Rank, o.Communicator.Size
	}
	if place.Rank != 0 || place.Size < 2 || o.env[launcher.EnvCoordinator] != "" {
		return func() {}
	}
	connections := place.Size
	if place.Size <= transport.MaxUnixRanks {
		connections *= 2
	}
	adjustFileLimit(connections)
	return func() { adjustFileLimit(-connections) }
}

// adjustFileLimit leaves the limit on open files as the program has it, unless the
// connections would take over half. A large job could not run within it, so the limit
// is then higher by their number, for as long as they last.
func adjustFileLimit(change int) {
	d := &descriptors
	d.Lock()
	defer d.Unlock()
	d.borrowed += uint64(change)
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return
	}
	if limit.Cur != d.set {
		d.own = limit.Cur
	}
	d.set = d.own
	if d.borrowed > d.own/2 {
		d.set = min(d.own+d.borrowed, limit.Max)
	}
	if d.set < limit.Cur {
		idle.Discard() // its connections needed the higher limit
	}
	if limit.Cur != d.set {
		limit.Cur = d.set
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) // any soft limit up to the hard one is allowed
	}
}
