package worker

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
)

// A Pending is a step on its way to being acknowledged. It is safe for concurrent
// use, and may be dropped: [Writer.Wait] and [Writer.Close] report what goes wrong.
type Pending struct {
	done     chan struct{}
	err      error
	reported atomic.Bool
}

// Done returns a channel that is closed once Wait would not wait.
func (p *Pending) Done() <-chan struct{} { return p.done }

// Wait returns what [Step.Close] would have: nil means that the step is acknowledged.
// If ctx ends first it returns its cause, and the step goes on.
func (p *Pending) Wait(ctx context.Context) error {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	if !isClosed(p.done) {
		return context.Cause(ctx)
	}
	p.reported.Store(true)
	return p.err
}

// CloseAsync is Close that leaves the writing and the waiting to the background. It
// copies the blocks, so the caller may reuse their slices at once. The step is not
// safe from a crash until its handle says so.
//
// It blocks only while the buffer is full: while pending steps hold [Options.Buffer]
// bytes, or number 128, or are two or more and have some 65,000 blocks. If ctx ends
// meanwhile, the step stays open. Of a step that is larger than the whole buffer it
// first writes what does not fit, as Flush does.
//
// Steps are committed in order. If one is refused, the later ones take its number.
// Ranks need not agree on which steps they close in this way.
func (s *Step) CloseAsync(ctx context.Context) (*Pending, error) {
	if err := s.usable(); err != nil {
		return nil, err
	}
	w, d := s.w, s.w.buffered
	excess, size := d.fit(w.queue.buffer.Limit)
	if excess == 0 && d.backlog.borrowed <= w.queue.buffer.Limit-size {
		size += d.backlog.borrowed
	} else {
		// flush would wait for the queue too, but would end the writer if ctx ended meanwhile.
		if err := w.queue.await(ctx, w.queue.idle); err != nil {
			return nil, s.errorf("%w", err)
		}
		if err := s.flush(ctx, excess); err != nil {
			return nil, err
		}
	}
	memory, err := w.queue.awaitRoom(ctx, d, size)
	w.failure = w.queue.failed()
	if w.failure != nil {
		return nil, s.usable()
	} else if err != nil {
		return nil, s.errorf("%w", err)
	}
	if err := s.end().copyTo(memory, &w.queue.stage); err != nil {
		w.queue.free(d)
		w.drain(ctx)
		if w.failure != nil {
			return nil, s.usable()
		}
		return nil, s.errorf("%w", w.fail(ctx, err))
	}
	w.measureRest(d)
	pending := &Pending{done: make(chan struct{})}
	d.number, d.pending = s.number, pending
	w.enqueue(ctx)
	mem.Tidy()
	return pending, nil
}

// Wait waits until no step is pending. It returns the error that ended the writer, if
// one has, and those of the refused steps that nobody has waited for. If ctx ends
// first it returns its cause, and the steps go on.
func (w *Writer) Wait(ctx context.Context) error {
	if w.closed && w.failure == nil {
		return nil
	}
	if err := w.queue.await(ctx, w.queue.idle); err != nil {
		return w.errorf("%w", err)
	}
	w.drain(ctx)
	return errors.Join(w.usable(), w.queue.refusals())
}

// arraySize returns the bytes that a payload borrows from the caller.
func (d *stepBuffer) arraySize(p *native.Payload) int {
	switch v := &d.fragment.Variables[p.Variable]; {
	case v.Kind == bpindex.Scalar:
		return 0
	case p.Memory.Count != nil:
		return p.Box.Cells() * v.Type.Size()
	}
	return len(p.Data)
}

// overhead estimates the memory that a closed step takes outside the buffer. Its
// scalars and strings are held twice, the second time in the encoded fragment.
func (d *stepBuffer) overhead() int {
	return blockOverhead*max(len(d.payloads), len(d.fragment.Variables)) + blockOverhead*batchBlocks*len(d.backlog.batches) + 2*len(d.values)
}

// fit returns how many of the first payloads must go for the rest to fit in limit
// bytes, and the size of that rest.
func (d *stepBuffer) fit(limit int) (excess, size int) {
	for excess = len(d.payloads); excess > 0; excess-- {
		more := int(pad(int64(d.arraySize(&d.payloads[excess-1]))))
		if more > limit-size {
			break
		}
		size += more
	}
	return excess, size
}

// copyTo moves the payloads out of the caller's slices, without their ghost cells.
// Those that are in the stage stay there. It fails only for a bad address.
func (d *stepBuffer) copyTo(memory []byte, stage *mem.Pool) error {
	return mem.CatchFault(func() error {
		d.copyPayloadsTo(d.copyBacklogTo(memory, stage), d.payloads, stage)
		return nil
	})
}

// copyPayloadsTo is copyTo for some payloads. It returns the memory that is left.
func (d *stepBuffer) copyPayloadsTo(memory []byte, payloads []native.Payload, stage *mem.Pool) []byte {
	for i := range payloads {
		p := &payloads[i]
		size := d.arraySize(p)
		switch {
		case size == 0 || stage.Holds(p.Data):
			continue
		case p.Memory.Count != nil:
			partition.Copy(memory[:size], p.Box, p.Data, p.Memory, d.fragment.Variables[p.Variable].Type.Size())
		default:
			copy(memory, p.Data)
		}
		p.Data, p.Memory, memory = memory[:size], partition.Box{}, memory[pad(int64(size)):]
	}
	return memory
}
