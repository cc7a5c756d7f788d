package matrix

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/partition"
)

// A block is a partition: a box, and its place in its parent as "I_J".
type block struct {
	partition.Box
	place string
}

// A pendingBlock has not been written yet. Its entries are unique, and in row-major order.
type pendingBlock struct {
	block
	entryList
	path  string
	cut   bool           // it was split, and its children have its entries
	forms []sparseFormat // of a sparse leaf
}

// subdivide splits the top blocks level by level, until each is small enough. It returns the split blocks,
// each after its parent, and then the leaves. The largest leaves come first, so that the workers finish
// together.
func (b *builder) subdivide(ctx context.Context, top []entryList) ([]pendingBlock, error) {
	var parents, leaves []pendingBlock
	children := [][]pendingBlock{b.blocksOf("", b.whole(), 0, top)}
	for level := 1; len(children) > 0; level++ {
		first := len(parents)
		for _, at := range slices.Concat(children...) {
			if at.cut {
				parents = append(parents, at)
			} else {
				leaves = append(leaves, at)
			}
		}
		children = make([][]pendingBlock, len(parents)-first)
		err := b.forEach(ctx, len(children), func(s *sorter, i int) error {
			at := &parents[first+i]
			lists, err := s.split(at.entryList, at.Box, b.nest()[level], nil)
			at.extents, children[i] = nil, b.blocksOf(at.path, at.Box, level, lists)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(leaves, func(x, y pendingBlock) int { return cmp.Compare(y.n, x.n) })
	return append(parents, leaves...), nil
}

// blocksOf makes a block of each list that is not empty. The lists are the parent's entries, split by the
// grid of this level.
func (b *builder) blocksOf(path string, parent partition.Box, level int, lists []entryList) (blocks []pendingBlock) {
	nest := b.nest()
	across := nest.Grid(parent, level)[1]
	for i, p := range lists {
		if p.n > 0 {
			at := pendingBlock{entryList: p}
			at.Box, _ = nest.Block(parent, level, i/across, i%across)
			at.place = fmt.Sprintf("%d_%d", i/across, i%across)
			at.path = path + "/partition" + at.place
			at.forms, at.cut = b.choose(at.Box, p.n, level)
			blocks = append(blocks, at)
		}
	}
	return blocks
}

// choose decides how a block of n entries is stored: sparse in the returned formats, split further, or
// dense if it returns neither.
func (b *builder) choose(box partition.Box, n, level int) (forms []sparseFormat, cut bool) {
	sparse := 0
	for axis := range 2 {
		if f := cheapestFormat(box, n, axis, b.dtype); b.wants(axis) {
			forms, sparse = append(forms, f), sparse+f.bytes
		}
	}
	if dense, ok := partition.Size(box.Count, b.dtype.size()); ok && dense <= sparse {
		return nil, false
	} else if n > b.SplitAbove && level+1 < len(b.BlockShapes) {
		return nil, true
	}
	return forms, false
}

// A sparseFormat is how a sparse leaf is stored in one direction.
type sparseFormat struct {
	axis           int
	index, pointer int // sizes
	compressed     bool
	entries, lines int
	bytes          int
}

// cheapestFormat picks COO or CSR/CSC, whichever is smaller for n entries in a box.
func cheapestFormat(box partition.Box, n, axis int, t dtype) sparseFormat {
	f := sparseFormat{axis: axis, index: 2, pointer: 4, entries: n, lines: box.Count[axis]}
	if max(box.Count[0], box.Count[1]) > 1<<16 {
		f.index = 4
	}
	if n > math.MaxUint32 {
		f.pointer = 8
	}
	coordinates, compressed := n*(2*f.index+t.size()), (f.lines+1)*f.pointer+n*(f.index+t.size())
	f.compressed, f.bytes = compressed <= coordinates, min(compressed, coordinates)
	return f
}

func formatName(axis int, compressed bool) string {
	if compressed {
		return [2]string{"CSR", "CSC"}[axis]
	}
	return [2]string{"COOR", "COOC"}[axis]
}
