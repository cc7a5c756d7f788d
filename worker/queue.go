package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/internal/mem"
)

const (
	// These bound the memory that the descriptions of pending steps take. Two steps
	// may always be pending, so that one is written while the other is committed.
	maxPending    = 128
	maxOverhead   = 32 << 20
	blockOverhead = 512
	// maxRefusals is how many refusals one error spells out.
	maxRefusals = 8
)

// A queue is the pending steps. The caller adds to its end, and a goroutine, which
// runs for as long as there are any, takes from its front.
type queue struct {
	mu        sync.Mutex
	steps     []*stepBuffer
	committed int // the number of steps before those
	overhead  int // the estimated memory of those, outside the buffer
	held      int // the bytes of their copies, in buffer and in stage
	buffer    mem.Pool
	stage     mem.Pool // for the copies of Step.Stage
	spare     []*stepBuffer
	cancel    context.CancelCauseFunc // of the goroutine
	changed   chan struct{}           // tells the caller to look again
	failure   error
	refused   []*Pending
	pruneAt   int // the length of refused at which the reported ones are dropped
}

func (q *queue) idle() bool { return len(q.steps) == 0 }

// await waits until ready, which it calls with the lock held.
func (q *queue) await(ctx context.Context, ready func() bool) error {
	for {
		q.mu.Lock()
		ok := ready()
		if !ok && q.changed == nil {
			q.changed = make(chan struct{})
		}
		changed := q.changed
		q.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// change runs fn with the lock held, and wakes the caller.
func (q *queue) change(fn func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	fn()
	q.wake()
}

func (q *queue) wake() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

// awaitRoom waits for a place in the queue, and for size bytes of the buffer. It returns
// the memory for those that are not staged.
func (q *queue) awaitRoom(ctx context.Context, d *stepBuffer, size int) (memory []byte, err error) {
	d.weight = d.overhead()
	interrupted := q.await(ctx, func() (ok bool) {
		if q.failure != nil || len(q.steps) >= maxPending || len(q.steps) >= 2 && q.overhead+d.weight > maxOverhead {
			return q.failure != nil
		}
		if size > q.buffer.Limit-q.held {
			return false
		}
		d.lease, ok, err = q.buffer.Take(size - d.staged.size)
		if ok {
			d.held = size
			q.held += size
		}
		return ok || err != nil
	})
	return d.lease.Bytes, errors.Join(interrupted, err)
}

func (q *queue) failed() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.failure
}

// refusals returns, once, the errors that no Wait has reported. The queue must be idle.
func (q *queue) refusals() (err error) {
	q.prune()
	for _, p := range q.refused[:min(len(q.refused), maxRefusals)] {
		err = errors.Join(err, p.err)
	}
	if more := len(q.refused) - maxRefusals; more > 0 {
		err = errors.Join(err, fmt.Errorf("and %d more", more))
	}
	q.refused = nil
	return err
}

func (q *queue) prune() {
	q.refused = slices.DeleteFunc(q.refused, func(p *Pending) bool { return p.reported.Load() })
	q.pruneAt = 2 * len(q.refused)
}

// release frees the memory of a queue that is idle for good.
func (q *queue) release() {
	q.buffer.Close()
	q.stage.Close()
	q.spare = nil
}

// drain waits for the background goroutine to commit all queued steps. Only then may the
// caller use the file and the link. If ctx ends first, the writer fails.
func (w *Writer) drain(ctx context.Context) {
	q := &w.queue
	if err := q.await(ctx, q.idle); err != nil {
		q.cancel(err)
		_ = q.await(context.WithoutCancel(ctx), q.idle) // leave has a deadline of its own
	}
	if w.failure == nil {
		w.failure = q.failure
	}
}

// enqueue hands the closed step to the background goroutine, and gives the writer an empty stepBuffer.
func (w *Writer) enqueue(ctx context.Context) {
	q, d := &w.queue, w.buffered
	q.mu.Lock()
	defer q.mu.Unlock()
	if last := len(q.spare) - 1; last >= 0 {
		w.buffered, q.spare = q.spare[last], q.spare[:last]
	} else {
		w.buffered = newStepBuffer(d)
	}
	q.overhead += d.weight
	if q.failure != nil {
		w.resolve(d, q.failure)
		return
	}
	q.steps = append(q.steps, d)
	if len(q.steps) == 1 {
		background, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
		q.cancel = cancel
		go func() {
			defer cancel(nil)
			w.deliver(background)
		}()
	}
}

// free gives back the buffer of a step that has been written.
func (q *queue) free(d *stepBuffer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// Only if the caller is waiting for bytes is it worth waking.
	q.giveBack(d)
	if len(q.steps) < maxPending {
		q.wake()
	}
}

// pop ends the first n steps with err. It and the functions below need the queue's lock.
func (w *Writer) pop(n int, err error) {
	for _, d := range w.queue.steps[:n] {
		w.resolve(d, err)
	}
	w.queue.steps = slices.Delete(w.queue.steps, 0, n)
}

func (w *Writer) resolve(d *stepBuffer, err error) {
	if err != nil {
		d.pending.err = w.errorf("step %d: %w", d.number, err)
	}
	close(d.pending.done)
	w.queue.giveBack(d)
	w.queue.overhead -= d.weight
	d.pending, w.queue.spare = nil, append(w.queue.spare, d)
}

func (q *queue) noteRefusal(p *Pending) {
	q.refused = append(q.refused, p)
	if len(q.refused) > q.pruneAt {
		q.prune()
	}
}
