package matrix

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/sysmem"
	"github.com/sheaf/sheaf/partition"
)

const (
	// batchEntries is how many are moved at a time, in the core's own cache.
	batchEntries = 1 << 15
	// fanOut is the pieces that a pile is cut into if it is too large to sort.
	fanOut = 16
	// maxGrid is the most blocks that one can be cut into.
	maxGrid = 1 << 22
)

// A sorter orders and splits piles of any size, in two buffers. Entries of one cell
// always keep their order, so the result does not depend on how the work was shared.
type sorter struct {
	ctx      context.Context
	store    *store
	capacity int
	buffers  [2][]entry
	keys     []uint32
	counts   []uint32
}

func (s *sorter) buffer(i, n int) []entry {
	if cap(s.buffers[i]) < n {
		// Only what is used becomes resident, so a large pile may as well have all at once.
		if n > 16*batchEntries {
			s.buffers[i] = sysmem.Huge[entry](max(n, min(8*n, s.capacity)))
		} else {
			s.buffers[i] = make([]entry, n)
		}
	}
	return s.buffers[i][:n]
}

// each visits a pile in batches of up to size, which it may change. With drop it uses the pile up.
func (s *sorter) each(p pile, size int, drop bool, visit func([]entry) error) error {
	p.extents = slices.Clone(p.extents)
	for next := (pile{}); p.n > 0; next = (pile{extents: next.extents[:0]}) {
		p.move(&next, min(size, s.capacity))
		entries, err := s.store.load(s.buffer(0, next.n), next)
		if drop {
			s.store.drop(next)
		}
		if err = cmp.Or(err, context.Cause(s.ctx)); err == nil {
			err = visit(entries)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// counters returns n counters, zeroed.
func (s *sorter) counters(n int) []uint32 {
	s.counts = slices.Grow(s.counts[:0], n)[:n]
	clear(s.counts)
	return s.counts
}

// accumulate turns counts into where each begins.
func accumulate(counts []uint32) {
	var sum uint32
	for i, n := range counts {
		counts[i], sum = sum, sum+n
	}
}

// split uses up a pile within a box, for one for each block of a shape, in row-major
// order. It first gives each entry the ids that rename has for its own, if any.
func (s *sorter) split(p pile, box partition.Box, shape []int, rename *[2][]uint32) ([]pile, error) {
	grid := partition.Nest{shape}.Grid(box, 0)
	if grid[1] > 0 && grid[0] > maxGrid/grid[1] {
		return nil, fmt.Errorf("%d x %d cells in blocks of %d x %d are more than %d blocks: choose larger ones", box.Count[0], box.Count[1], shape[0], shape[1], maxGrid)
	}
	piles, across := make([]pile, grid[0]*grid[1]), uint32(grid[1])
	top, left := uint32(box.Start[0]), uint32(box.Start[1])
	height, width := uint32(min(shape[0], box.Count[0])), uint32(min(shape[1], box.Count[1]))
	return piles, s.each(p, max(batchEntries, 256*len(piles)), true, func(entries []entry) error {
		s.keys = slices.Grow(s.keys[:0], len(entries))[:len(entries)]
		keys, next, out := s.keys, s.counters(len(piles)), s.buffer(1, len(entries))
		for i := range entries {
			id := &entries[i].id
			if rename != nil {
				id[0], id[1] = rename[0][id[0]], rename[1][id[1]]
			}
			keys[i] = (id[0]-top)/height*across + (id[1]-left)/width
			next[keys[i]]++
		}
		accumulate(next)
		for i, key := range keys {
			out[next[key]] = entries[i]
			next[key]++
		}
		var kept pile
		err, start := s.store.keep(&kept, out), uint32(0)
		for key, end := range next {
			kept.move(&piles[key], int(end-start))
			start = end
		}
		return err
	})
}

// sort uses up a pile within a box, and visits its entries in the order of these axes.
func (s *sorter) sort(p pile, box partition.Box, axes []int, visit func([]entry) error) error {
	for len(axes) > 0 && box.Count[axes[0]] == 1 {
		axes = axes[1:]
	}
	if len(axes) == 0 {
		return s.each(p, batchEntries, true, visit)
	} else if p.n <= s.capacity {
		return s.each(p, p.n, true, func(entries []entry) error {
			spare := s.buffer(1, len(entries))
			for _, axis := range slices.Backward(axes) {
				s.order(spare, entries, axis, box)
				entries, spare = spare, entries
			}
			return visit(entries)
		})
	}
	shape, index := slices.Clone(box.Count), []int{0, 0}
	shape[axes[0]] = (shape[axes[0]] + fanOut - 1) / fanOut
	pieces, err := s.split(p, box, shape, nil)
	for i := 0; i < len(pieces) && err == nil; i++ {
		index[axes[0]] = i
		piece, _ := partition.Nest{shape}.Block(box, 0, index...)
		err = s.sort(pieces[i], piece, axes, visit)
	}
	return err
}

// order copies entries to out, sorted along one axis.
func (s *sorter) order(out, entries []entry, axis int, box partition.Box) {
	if axis &= 1; box.Count[axis] > 32*len(entries) {
		copy(out, entries)
		slices.SortStableFunc(out, func(a, b entry) int { return cmp.Compare(a.id[axis], b.id[axis]) })
		return
	}
	next, first := s.counters(box.Count[axis]), uint32(box.Start[axis])
	for i := range entries {
		next[entries[i].id[axis]-first]++
	}
	accumulate(next)
	for i := range entries {
		at := &next[entries[i].id[axis]-first]
		out[*at] = entries[i]
		*at++
	}
}
