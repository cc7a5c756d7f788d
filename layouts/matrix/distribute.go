package matrix

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
)

const (
	// stripEntries is about as many entries as can be sorted within a core's cache.
	stripEntries = 1 << 15
	// maxStrips keeps each strip's writes large, since they may go to disk.
	maxStrips = 512
)

// distribute renumbers the labels by order, if that is given, and returns the entries of each top block.
// They are in row-major order, with duplicates combined and zeros dropped.
func (b *builder) distribute(ctx context.Context, all entryList, order [2][]uint32) ([]entryList, error) {
	defer mem.Tidy()
	mem.Collect()
	var rename *[2][]uint32
	if order[byRow] != nil {
		rename = new([2][]uint32)
		err := b.forEach(ctx, len(order), func(_ *sorter, axis int) error {
			b.labels[axis], rename[axis] = b.labels[axis].permuted(order[axis]), make([]uint32, len(order[axis]))
			for to, from := range order[axis] {
				rename[axis][from] = uint32(to)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	shape, each := b.stripShape(all.n)
	shares, byWorker := make([]entryList, len(b.sorters)), make([][]entryList, len(b.sorters))
	for i := range shares {
		all.moveTo(&shares[i], all.n/(len(shares)-i))
	}
	err := b.forEach(ctx, len(shares), func(s *sorter, i int) (err error) {
		byWorker[i], err = s.split(shares[i], b.whole(), shape, rename)
		return err
	})
	if err != nil {
		return nil, err
	}
	strips, nest := byWorker[0], partition.Nest{shape}
	grid := b.nest().Grid(b.whole(), 0)
	across := grid[byCol]
	err = b.forEach(ctx, len(strips), func(s *sorter, i int) (err error) {
		for _, more := range byWorker[1:] {
			strips[i].add(more[i])
		}
		mem.Tidy()
		if strips[i].n > 0 {
			box, _ := nest.Block(b.whole(), 0, i/across, i%across)
			strips[i], err = b.combine(s, strips[i], box)
		}
		return err
	})
	blocks := make([]entryList, grid[byRow]*across)
	for i, strip := range strips {
		blocks[i/across/each*across+i%across].add(strip)
	}
	return blocks, err
}

// stripShape returns the shape of a strip of whole rows, and the number of strips in each top block.
// Strips are small enough to sort in the cache, and keep all cores busy even if there is only one block.
func (b *builder) stripShape(entries int) (shape []int, each int) {
	shape, each = slices.Clone(b.nest()[0]), 1
	most := float64(min(stripEntries, 4*b.sorters[0].capacity))
	for shape[byRow] > 1 && (shape[byRow]%2 == 0 || shape[byRow] >= b.labels[byRow].len()) {
		grid := partition.Nest{shape}.Grid(b.whole(), 0)
		if strips := float64(grid[byRow]) * float64(grid[byCol]); 2*strips > maxStrips || strips*most >= float64(entries) {
			break
		}
		shape[byRow], each = (shape[byRow]-1)/2+1, 2*each
	}
	return shape, each
}

// byDegree distributes the entries again, with the labels that have most entries first.
func (b *builder) byDegree(ctx context.Context, blocks []entryList) ([]entryList, error) {
	var all entryList
	for _, block := range blocks {
		all.add(block)
	}
	var order [2][]uint32
	err := b.forEach(ctx, len(order), func(s *sorter, axis int) error {
		degree := make([]uint32, b.labels[axis].len())
		err := s.each(all, batchEntries, false, func(entries []entry) error {
			for i := range entries {
				degree[entries[i].id[axis&1]]++
			}
			return nil
		})
		order[axis] = make([]uint32, len(degree))
		for id := range degree {
			order[axis][id] = uint32(id)
		}
		slices.SortFunc(order[axis], func(x, y uint32) int { return cmp.Or(cmp.Compare(degree[y], degree[x]), cmp.Compare(x, y)) })
		return err
	})
	if err != nil {
		return nil, err
	}
	return b.distribute(ctx, all, order)
}

// combine consumes a list, and returns its entries in row-major order, with duplicates combined and zeros
// dropped.
func (b *builder) combine(s *sorter, p entryList, box partition.Box) (unique entryList, err error) {
	merge, nonzero := b.dtype.combiner(b.Duplicates), b.dtype.nonzeroBits()
	// The next batch may have more entries of the last cell, so that cell is held back.
	var last entry
	var begun, merged bool
	var duplicates int64
	end := func() (fits bool) {
		last.value, fits = b.dtype.fitSum(last.value)
		return fits
	}
	err = s.sort(p, box, []int{byRow, byCol}, func(entries []entry) error {
		out := entries[:0]
		for _, e := range entries {
			if begun && e.id == last.id {
				last.value, merged = merge(last.value, e.value)
				if !merged {
					return b.cellError(last)
				}
				duplicates++
				continue
			} else if merged && !end() {
				return b.cellError(last)
			} else if last.value&nonzero != 0 {
				out = append(out, last)
			}
			last, begun, merged = e, true, false
		}
		return b.store.appendTo(&unique, out)
	})
	if err == nil && !end() {
		err = b.cellError(last)
	} else if err == nil && last.value&nonzero != 0 {
		err = b.store.appendTo(&unique, []entry{last})
	}
	b.merged.Add(duplicates)
	return unique, err
}

func (b *builder) cellError(e entry) error {
	cell := fmt.Sprintf("row %.100q, column %.100q", b.labels[byRow].at(int(e.id[byRow])), b.labels[byCol].at(int(e.id[byCol])))
	if b.Duplicates == "error" {
		return fmt.Errorf("%s: the cell has more than one entry", cell)
	}
	return fmt.Errorf("%s: the sum of its entries does not fit %v: choose another --dtype", cell, b.dtype)
}
