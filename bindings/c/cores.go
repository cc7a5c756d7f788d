//go:build cgo

package main

// #include <unistd.h>
import "C"

import (
	"runtime"
	"sync"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
)

// sharing counts the writers for which the runtime keeps to its rank's share of the cores.
var sharing struct {
	sync.Mutex
	writers int
	before  int // the runtime's limit without them
}

// shareCores limits the runtime to this rank's share of the host's cores, until the function that it
// returns is first called. A launcher that binds each rank to its cores has done that already.
func shareCores(env launcher.Env) (stop func()) {
	share := env.CoreShare(int(C.sysconf(C._SC_NPROCESSORS_ONLN)))
	if share < 1 {
		return func() {}
	}
	sharing.Lock()
	defer sharing.Unlock()
	if sharing.writers == 0 {
		sharing.before = runtime.GOMAXPROCS(0)
		runtime.GOMAXPROCS(min(share, sharing.before))
	}
	sharing.writers++
	return sync.OnceFunc(func() {
		sharing.Lock()
		defer sharing.Unlock()
		sharing.writers--
		if sharing.writers == 0 {
			runtime.GOMAXPROCS(sharing.before)
		}
	})
}
