package fence

import (
	"time"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A Watch tells a reader whether an output's job lives. It changes no file.
type Watch struct {
	FS storage.FS

	number uint32
	seen   LeaseState
	since  time.Time // when the lease was first seen so
	alive  bool
}

// Holder returns the generation that holds the output, or 0 if none does. A job whose
// process is on this host is judged by that at once, even if it is stopped. Any other is
// dead, and holds nothing, if its lease stood still between two calls a lease apart.
func (w *Watch) Holder(output string) (number uint32, dead bool) {
	generations, _ := paths.Generations(w.FS, output) // opening the output will say why
	for _, g := range generations {
		if !g.Ended {
			number = g.Number
		}
	}
	if number == 0 {
		return 0, false
	}
	before := time.Now()
	held := paths.Generation{Output: output, Number: number}
	seen, _ := ReadLease(w.FS, held)
	state := seen.Job(w.FS, held)
	beat := seen != w.seen && seen != "" && w.seen != ""
	w.alive = state.Exists() || seen.beatsHere(w.FS, held) || number == w.number && (w.alive || beat)
	if number != w.number || seen != w.seen {
		w.number, w.seen, w.since = number, seen, time.Now()
	}
	lease := seen.Lease()
	if seen == "" {
		lease = claimTime
	}
	if state == process.Gone || !state.Exists() && before.Sub(w.since) > lease {
		return 0, true
	}
	return number, false
}

// SeenAlive reports whether the last holder has shown a sign of life: its process was
// found on this host, or its lease has beaten.
func (w *Watch) SeenAlive() bool { return w.alive }

// claimTime is how long a reader lets a job take over its claim. Unlike bidTime it
// is generous, since the job cannot answer the verdict by trying again.
const claimTime = 10 * time.Second
