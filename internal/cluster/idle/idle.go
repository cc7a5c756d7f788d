package idle

import (
	"sync"
	"time"
)

// Timeout is how long a thing is kept. After a longer pause, starting anew adds about 1% to it.
const Timeout = 250 * time.Millisecond

// A Mark is a moment, as far as it tells which calls of [Discard] came later.
type Mark uint64

type entry struct {
	value any
	close func()
	timer *time.Timer
}

var (
	mu      sync.Mutex
	now     Mark
	entries = map[any]*entry{}
)

// Keep holds a value under a key, which must be comparable. Unless [Take] returns the value,
// closeValue is called: after [Timeout], or at once if the key is in use or the value was made
// before a [Discard].
func Keep(key, value any, made Mark, closeValue func()) {
	mu.Lock()
	if made != now || entries[key] != nil {
		mu.Unlock()
		closeValue()
		return
	}
	defer mu.Unlock()
	e := &entry{value: value, close: closeValue}
	entries[key] = e
	e.timer = time.AfterFunc(Timeout, func() {
		mu.Lock()
		expired := entries[key] == e
		if expired {
			delete(entries, key)
		}
		mu.Unlock()
		if expired {
			closeValue()
		}
	})
}

// Take returns the value under a key, or nil. The mark is for that value, or for one that the
// caller makes in its place.
func Take(key any) (value any, made Mark) {
	mu.Lock()
	defer mu.Unlock()
	e := entries[key]
	if e == nil {
		return nil, now
	}
	delete(entries, key)
	e.timer.Stop()
	return e.value, now
}

// Discard closes all that is kept. Nothing that exists now will be kept later.
func Discard() {
	mu.Lock()
	discarded := entries
	entries = map[any]*entry{}
	now++
	mu.Unlock()
	for _, e := range discarded {
		e.timer.Stop()
		e.close()
	}
}
