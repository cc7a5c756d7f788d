package launcher

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/process"
)

// alone is the setting that overrides every launcher.
const alone = EnvRank + "=0 " + EnvSize + "=1"

// In a job of up to this many ranks, all may say the same thing without flooding its log.
const fewRanks = 64

// hasExplained is set once this process has said why it takes itself for a rank.
var hasExplained atomic.Bool

// Explain is for the wait in which a job's ranks first meet, which never ends for a serial
// program that has inherited a rank's variables. Unless stop is called first, it says which
// variables were believed, and how to run alone. That takes a second, or five in a process
// that the launcher itself has started, where a late rank is the likelier cause. That
// time begins anew whenever awaitsLease reports that an earlier job keeps the ranks waiting.
func (env Env) Explain(place Place, awaitsLease func() bool, say func(text string)) (stop func()) {
	if own, err := env.Place(); err != nil || own != place || place.Size == 1 || hasExplained.Load() {
		return func() {}
	}
	l := env.current()
	size := l.sizeVariable(env)
	text := fmt.Sprintf("this process takes itself for rank %d of %d, because %s=%d and %s=%d, and needs the other ranks; to run it alone, set %s",
		place.Rank, place.Size, l.rank, place.Rank, size, place.Size, alone)
	var stopped atomic.Bool
	timer := time.AfterFunc(time.Second, func() {
		delay := firstMention
		if l.mayBeInherited(env) && (place.Size <= fewRanks || place.Speaks() || l.descendsFromRank(env)) {
			delay = time.Second
		} else if !place.Speaks() {
			return
		}
		for left := delay - time.Second; !stopped.Load(); left -= time.Second {
			if awaitsLease() {
				left = delay + time.Second // the lease may last until just before the next look
			} else if left <= 0 {
				break
			}
			time.Sleep(time.Second)
		}
		if !stopped.Load() && !hasExplained.Swap(true) {
			say(text)
		}
	})
	return func() {
		stopped.Store(true)
		timer.Stop()
	}
}

// mayBeInherited reports whether something other than a launcher is this process's parent.
func (l *launcher) mayBeInherited(env Env) bool {
	for parent := range process.Ancestors {
		if l.rank == EnvRank { // whoever sets this one for a child means it
			return l.hasSameRank(env, parent)
		}
		return !isDaemon(parent.Name)
	}
	return true
}

// descendsFromRank reports whether an ancestor is a parallel program with this same rank, and
// so no mere wrapper.
func (l *launcher) descendsFromRank(env Env) bool {
	for ancestor := range process.Ancestors {
		if l.hasSameRank(env, ancestor) && ancestor.HasLoaded("libmpi", "libsheaf", "libtorch") {
			return true
		}
	}
	return false
}

func (l *launcher) hasSameRank(env Env, other process.Relative) bool {
	return other.Getenv(l.rank) == env[l.rank]
}
