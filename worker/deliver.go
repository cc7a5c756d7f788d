package worker

import (
	"cmp"
	"context"
	"errors"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

const (
	// maxGroup is the most steps in a commit, so that as many can be written meanwhile.
	maxGroup = 32
	// groupBytes is the most data that is written before a commit. Beside that much data a
	// commit costs little, and an early acknowledgement is worth more.
	groupBytes = 32 << 20
	// groupIndexBytes bounds the fragments that all ranks together send beyond their first steps.
	groupIndexBytes = 16 << 20
)

// deliver writes and commits pending steps until the queue is empty. More steps are queued
// while it writes and waits, so slower storage gives larger group commits.
func (w *Writer) deliver(ctx context.Context) {
	q := &w.queue
	var steps []*stepBuffer
	look := func() []*stepBuffer {
		q.mu.Lock()
		defer q.mu.Unlock()
		steps = append(steps[:0], q.steps...)
		return steps
	}
	for limit, idle := maxGroup, false; !idle; {
		var committed int
		var early error // in writing ahead
		w.out.Holding = true
		stored, err := w.storeSome(ctx, look(), limit, nil)
		if err == nil {
			committed, err = w.offer(ctx, w.group(steps[:min(stored, limit)]), func(answered <-chan struct{}) {
				_, early = w.storeSome(ctx, look(), maxPending, answered)
			})
		}
		// A rank that is ahead of the others would send the same steps again and again.
		limit = min(max(8, 2*committed), maxGroup)

		// Stop joining writes before renumber patches step numbers: the Joiner would take the
		// short gap between two patches for padding, and zero it.
		w.out.Holding = false
		var refusal error
		if errors.Is(err, wire.Refused) {
			refusal, err = err, w.renumber(steps[committed+1:])
		}
		if err = cmp.Or(early, err); err == nil {
			err = w.out.Flush()
		}
		if err != nil && !errors.Is(err, errAbandoned) {
			err = w.leave(ctx, err)
		}
		q.change(func() {
			w.pop(committed, nil)
			if refusal != nil {
				q.noteRefusal(q.steps[0].pending)
				w.pop(1, refusal)
			}
			q.failure = err
			if err != nil {
				w.pop(len(q.steps), err)
			}
			q.committed, idle = w.steps, q.idle()
		})
	}
}

// storeSome writes those of the first limit steps that are not stored yet, and returns how many
// now are. While a commit is in flight, it stops when answered is closed or the extent is full.
func (w *Writer) storeSome(ctx context.Context, steps []*stepBuffer, limit int, answered <-chan struct{}) (stored int, err error) {
	for stored < len(steps) && len(steps[stored].encoded) > 0 {
		stored++
	}
	s, end := &w.space, stored
	for s.wanted = 0; end < min(len(steps), limit) && s.wanted < groupBytes; end++ {
		if len(steps[end].backlog.batches) > 0 && (s.wanted > 0 || answered != nil) {
			break // it asks for space by itself
		}
		size := steps[end].restSize
		if s.wanted > 0 && steps[end].restCompresses {
			break // its size is only a bound, which the steps before must not ask for
		}
		// A large step would delay the acknowledgement of the steps in flight, and gain little.
		if answered != nil && (size > groupBytes || s.wanted+size > s.extent.End()-s.cursor) {
			break
		}
		s.wanted += size
	}
	for ; stored < end && !isClosed(answered); stored++ {
		d := steps[stored]
		if err := w.store(ctx, d, w.steps+stored); err != nil {
			return 0, err
		}
		w.queue.free(d)
	}
	s.wanted = 0
	return stored, nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// group returns the first steps that fit in one request.
func (w *Writer) group(steps []*stepBuffer) []*stepBuffer {
	room := min(wire.PageSize, groupIndexBytes/w.place.Size)
	for i, d := range steps {
		room -= len(d.encoded) + wire.OfferOverhead
		if room < 0 {
			return steps[:max(i, 1)]
		}
	}
	return steps
}

// renumber lowers by one the numbers of the steps that were written after a refused one.
func (w *Writer) renumber(steps []*stepBuffer) error {
	for i, d := range steps {
		w.unsynced = true
		if err := w.groups.Renumber(&d.fragment, w.steps+i); err != nil {
			return err
		}
	}
	return nil
}
