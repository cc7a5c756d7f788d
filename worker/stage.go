package worker

import (
	"slices"
	"unsafe"

	"github.com/sheaf/sheaf/internal/mem"
)

// staged is the blocks of a step that [Step.Stage] has copied.
type staged struct {
	leases []mem.Span
	size   int // of those blocks that are not written yet
}

// Stage copies the block that was put last, so that its slice may be reused at once.
// [Step.CloseAsync] does not copy that block again. Stage never waits for pending steps, so
// a rank may hold one step more than [Options.Buffer]. It returns false if the step's copies
// would not fit in that many bytes: call [Step.Flush] then.
//
// It fails only for a block at a bad address, and then takes that block out of the step.
func (s *Step) Stage() (bool, error) {
	if s.usable() != nil {
		return false, nil
	}
	q, d := &s.w.queue, s.w.buffered
	last := d.payloads[max(len(d.payloads)-1, 0):]
	if len(last) == 0 || q.stage.Holds(last[0].Data) {
		return true, nil
	}
	staged, err := s.StageWith(d.arraySize(&last[0]), func(memory []byte) error {
		return mem.CatchFault(func() error {
			d.copyPayloadsTo(memory[:cap(memory)], last, &q.stage)
			return nil
		})
	})
	if err != nil {
		name := d.fragment.Variables[last[0].Variable].Name
		s.w.withdrawLast()
		return false, s.errorf("%s: %w", brief(name), err)
	}
	return staged, nil
}

// withdrawLast undoes the last Put, whose block must be among the payloads.
func (w *Writer) withdrawLast() {
	d := w.buffered
	d.payloads = slices.Delete(d.payloads, len(d.payloads)-1, len(d.payloads))
	if d.addedVariable {
		w.names.n--
		d.fragment.Variables = d.fragment.Variables[:w.names.n]
	}
	d.addedVariable = false
}

// StageWith is Stage for a block that must first be computed or rearranged. It calls put with
// size bytes of the stage, which put fills and passes to one [Put]. If put fails, it must have added no block.
// If there is no room, StageWith returns false and does not call put.
func (s *Step) StageWith(size int, put func(memory []byte) error) (bool, error) {
	q, d := &s.w.queue, s.w.buffered
	padded := int(pad(int64(size)))
	if s.usable() != nil || size < 0 || max(size, padded) > q.buffer.Limit-d.staged.size {
		return false, nil
	}
	q.mu.Lock()
	q.stage.Limit = 2 * q.buffer.Limit   // for the pending steps, and for the open one
	lease, ok, _ := q.stage.Take(padded) // without the memory, a flush does as well
	q.mu.Unlock()
	if !ok {
		return false, nil
	}
	// This frees the lease after an error or a panic. The step takes it over otherwise.
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.stage.Give(&lease)
	}()
	if err := put(lease.Bytes[:size]); err != nil {
		return true, err
	}
	if n := len(d.payloads); n > 0 && unsafe.SliceData(d.payloads[n-1].Data) == unsafe.SliceData(lease.Bytes) {
		d.staged.size += int(pad(int64(d.arraySize(&d.payloads[n-1]))))
	}
	d.staged.leases = append(d.staged.leases, lease)
	lease = mem.Span{}
	return true, nil
}

// recountStaged follows a flush of the open step, and frees its copies if all are written.
func (q *queue) recountStaged(d *stepBuffer) {
	if len(d.staged.leases) == 0 {
		return
	}
	d.staged.size = 0
	for i := range d.payloads {
		if p := &d.payloads[i]; q.stage.Holds(p.Data) {
			d.staged.size += int(pad(int64(d.arraySize(p))))
		}
	}
	if d.staged.size == 0 {
		q.free(d)
	}
}

// giveBack frees all the copies of a step. It needs the queue's lock.
func (q *queue) giveBack(d *stepBuffer) {
	q.buffer.Give(&d.lease)
	for i := range d.staged.leases {
		q.stage.Give(&d.staged.leases[i])
	}
	q.held -= d.held
	d.staged, d.held = staged{leases: d.staged.leases[:0]}, 0
}
