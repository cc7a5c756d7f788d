package h5ad

import (
	"io"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/layouts/table"
)

const (
	binBytes = 2 << 20
	// From goodWrite bytes on, a longer write costs about the same for each byte.
	goodWrite = 64 << 10
)

// A target is a file or an array that lists are written to and read back from.
type target interface {
	io.ReaderAt
	io.WriterAt
}

// A bin collects the lists that begin in one range of the target.
type bin struct {
	sync.Mutex
	start, size int64 // in bytes
	// Its lists are kept in order of arrival: first the spilled bytes, in its range of the target, and then buffer.
	arrived []int32
	spilled int64
	buffer  []byte
}

// bins avoid one small write for each list when lists arrive far out of order. A list is appended to its
// bin, which spills to its own range of the target when memory is short. A full bin is sorted and written
// at once.
type bins struct {
	to    target
	slots []slot
	all   []bin
	width int64 // the bytes of the target that a bin covers
	share int64 // of memory, for each bin that is partly filled
	spare sync.Pool
}

// newBins returns nil if it is faster to write each list straight to its place. The bins' buffers together
// take about memory bytes.
func (r *rawPlan) newBins(lists *table.Table, to target, width, memory int64) *bins {
	near, writes, total := int32(len(r.slots)/len(lists.Parts)), int64(1), int64(0)
	for k, i := range r.order {
		// Neighbours in the target share a write only if they are in one part.
		total += 4 * int64(r.slots[i].length)
		if k > 0 && max(i-r.order[k-1], r.order[k-1]-i) > near/2+1 {
			writes++
		}
	}
	if total/writes >= goodWrite {
		return nil
	}
	b := &bins{to: to, slots: r.slots, all: make([]bin, total/width+1), width: width}
	for _, i := range slices.Backward(r.order) {
		s := &r.slots[i]
		own := &b.all[4*s.at/width]
		own.start, own.size = 4*s.at, own.size+4*int64(s.length)
	}
	b.share = min(width, memory/b.mostOpen())
	if b.share < 4*total/writes {
		return nil
	}
	return b
}

// mostOpen returns how many bins are partly filled at once, and at least 1.
func (b *bins) mostOpen() int64 {
	filled, open, most := make([]int64, len(b.all)), int64(0), int64(1)
	for _, s := range b.slots {
		if s.row < 0 || s.length == 0 {
			continue
		}
		k := 4 * s.at / b.width
		if filled[k] == 0 {
			open++
		}
		filled[k] += 4 * int64(s.length)
		if filled[k] == b.all[k].size {
			open--
		}
		most = max(most, open)
	}
	return most
}

// put takes the list of the i-th slot, which is not empty.
func (b *bins) put(g *gatherBuffer, i int, data []byte) error {
	own := &b.all[4*b.slots[i].at/b.width]
	if int64(len(data)) == own.size {
		_, err := b.to.WriteAt(data, own.start)
		return err
	}
	own.Lock()
	defer own.Unlock()
	if own.buffer == nil {
		if spare, ok := b.spare.Get().(*[]byte); ok {
			own.buffer = *spare
		} else {
			own.buffer = make([]byte, 0, b.share)
		}
	}
	for own.arrived = append(own.arrived, int32(i)); len(data) > 0; {
		if len(own.buffer) == cap(own.buffer) {
			if _, err := b.to.WriteAt(own.buffer, own.start+own.spilled); err != nil {
				return err
			}
			own.spilled, own.buffer = own.spilled+int64(len(own.buffer)), own.buffer[:0]
		}
		n := min(len(data), cap(own.buffer)-len(own.buffer))
		own.buffer, data = append(own.buffer, data[:n]...), data[n:]
	}
	if own.spilled+int64(len(own.buffer)) < own.size {
		return nil
	}
	return b.flush(g, own)
}

// flush writes a full bin in order, and lets go of its memory.
func (b *bins) flush(g *gatherBuffer, own *bin) error {
	g.joined = slices.Grow(g.joined[:0], int(2*own.size))[:2*own.size]
	mixed, sorted := g.joined[:own.size], g.joined[own.size:]
	if _, err := b.to.ReadAt(mixed[:own.spilled], own.start); err != nil {
		return err
	}
	copy(mixed[own.spilled:], own.buffer)
	for _, i := range own.arrived {
		s := &b.slots[i]
		mixed = mixed[copy(sorted[4*s.at-own.start:], mixed[:4*int(s.length)]):]
	}
	b.spare.Put(new(own.buffer[:0]))
	own.arrived, own.buffer = nil, nil
	_, err := b.to.WriteAt(sorted, own.start)
	return err
}
