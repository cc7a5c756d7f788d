package parallel

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MostBrief is the most goroutines that one call of Brief keeps busy.
	MostBrief = 4
	// pollTime is how long a goroutine polls before it sleeps or ends. It outlasts the
	// usual difference between two short items, and the caller's work between two calls.
	pollTime = 200 * time.Microsecond
	// mostPolls ends the polling under a test's clock, which stands still.
	mostPolls = 50_000
)

// Brief calls work for the items 0 to items-1, on the caller's goroutine and a few others. It suits items
// that take little longer than waking a thread: the caller does any item that no other goroutine has
// started, and the others stay awake for a moment, in case a further call follows.
//
// Items start in rising order, and none starts after a failure. Brief waits for those that have started,
// and returns the error of the lowest that failed.
func Brief(items int, work func(item int) error) error {
	b := &batch{work: work, errs: make([]error, items)}
	for i := range min(items, MostBrief) - 1 {
		if !mailboxes[i].CompareAndSwap(empty, b) {
			go help(b, &mailboxes[i])
		}
	}
	b.run()
	b.wait()
	return cmp.Or(b.errs...)
}

// A batch is the items of one call of Brief.
type batch struct {
	work    func(item int) error
	next    atomic.Int64 // the first item that has not started
	running sync.RWMutex // each goroutine holds it for reading while it takes items
	errs    []error      // by item
}

// run does items until none is left.
func (b *batch) run() {
	b.running.RLock()
	defer b.running.RUnlock()
	for {
		item := int(b.next.Add(1) - 1)
		if item >= len(b.errs) {
			return
		}
		b.errs[item] = b.work(item)
		if b.errs[item] != nil {
			b.next.Store(int64(len(b.errs)))
		}
	}
}

// wait returns once no item is running.
func (b *batch) wait() {
	if !poll(b.running.TryLock) {
		b.running.Lock()
	}
	b.running.Unlock()
}

// A mailbox is nil unless a goroutine polls it. It then holds empty, or that goroutine's next batch.
var (
	mailboxes [MostBrief - 1]atomic.Pointer[batch]
	empty     = new(batch)
)

// help works on a batch, and on those that follow it closely.
func help(b *batch, mailbox *atomic.Pointer[batch]) {
	for b != empty {
		b.run()
		if !mailbox.CompareAndSwap(nil, empty) {
			return
		}
		poll(func() bool { return mailbox.Load() != empty })
		b = mailbox.Swap(nil)
	}
}

// poll reports whether a condition soon holds. It does not yield, since on a busy
// core that would give away a whole time slice.
func poll(holds func() bool) bool {
	began := time.Now()
	for i := 0; !holds(); i++ {
		if i == mostPolls || time.Since(began) > pollTime {
			return false
		}
	}
	return true
}
