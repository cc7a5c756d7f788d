package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/raw"
	"github.com/sheaf/sheaf/internal/sysmem"
	"github.com/sheaf/sheaf/partition"
)

// chunkBytes is small, since a fetch inflates a chunk of each array that it touches.
const chunkBytes = 32 << 10

// A block is a partition: a box, and its place in its parent as "I_J".
type block struct {
	partition.Box
	place string
}

// block returns the i-th, in row-major order, of those that a parent is cut into.
func (b *builder) block(parent partition.Box, level, i int) block {
	nest := b.nest()
	across := nest.Grid(parent, level)[1]
	box, _ := nest.Block(parent, level, i/across, i%across)
	return block{box, fmt.Sprintf("%d_%d", i/across, i%across)}
}

func (b *builder) write(blocks []pile) error {
	var total, done, nnz int64
	var filled []int
	for i, p := range blocks {
		if total += int64(p.n); p.n > 0 {
			filled = append(filled, i)
		}
	}
	// The largest go first, so that the cores end together.
	slices.SortStableFunc(filled, func(i, j int) int { return cmp.Compare(blocks[j].n, blocks[i].n) })
	var counting sync.Mutex
	err := b.share(len(filled), func(s *sorter, i int) error {
		at, p := b.block(b.whole(), 0, filled[i]), blocks[filled[i]]
		unique, err := b.combine(s, p, at.Box)
		if err == nil {
			err = b.writeBlock(s, "", at, 0, unique)
		}
		counting.Lock()
		defer counting.Unlock()
		if done, nnz = done+int64(p.n), nnz+int64(unique.n); b.opts.Progress != nil {
			b.opts.Progress(done, total)
		}
		return err
	})
	for axis, l := range b.labels {
		if l.offsets == nil {
			l.offsets = []uint64{0}
		}
		name := "/" + axisNames[axis]
		err = cmp.Or(err,
			b.file.WriteArray(name+"_labels", b.plan(unsigned(1), len(l.text)), hdf5.Cells{Data: l.text}),
			b.file.WriteArray(name+"_offsets", b.plan(unsigned(8), len(l.offsets)), hdf5.Cells{Data: raw.Bytes(l.offsets)}))
	}
	shapes := hdf5.Shaped{Values: int64s(slices.Concat(b.nest()...)), Shape: []int{len(b.BlockShapes), 2}}
	return cmp.Or(err, b.describe("/", "format", format, "format_version", int64(formatVersion), "shape", int64s(b.whole().Count),
		"nnz", nnz, "dtype", b.DType, "order", b.Order, "duplicates", b.Duplicates, "block_shapes", shapes))
}

func unsigned(size int) hdf5.Type { return hdf5.Type{Class: hdf5.Unsigned, Size: size} }

func int64s(list []int) []int64 { return raw.View[int64](raw.Bytes(list)) }

func (b *builder) plan(t hdf5.Type, shape ...int) hdf5.Plan {
	plan := hdf5.Plan{Type: t, Shape: shape}
	if b.Gzip > 0 {
		plan.Chunk, plan.Filters = max(1, chunkBytes/plan.RowSize()), hdf5.Filters{Shuffle: true, Gzip: b.Gzip}
	}
	return plan
}

// describe sets attributes, given as names and values in turn.
func (b *builder) describe(path string, attributes ...any) (err error) {
	for i := 0; i < len(attributes) && err == nil; i += 2 {
		err = b.file.SetAttribute(path, attributes[i].(string), attributes[i+1])
	}
	return err
}

func (b *builder) group(path string, attributes ...any) error {
	if err := b.file.CreateGroup(path); err != nil {
		return err
	}
	return b.describe(path, attributes...)
}

// writeBlock uses up a block's entries, which are unique and in row-major order.
func (b *builder) writeBlock(s *sorter, parent string, at block, level int, p pile) error {
	if sysmem.Tidy(); p.n == 0 {
		return nil
	}
	path := parent + "/partition" + at.place
	if err := b.group(path, "origin", int64s(at.Start), "shape", int64s(at.Count), "nnz", int64(p.n)); err != nil {
		return err
	}
	var forms []form
	sparse := 0
	for axis := range 2 {
		if f := formOf(at.Box, p.n, axis, b.dtype); b.wants(axis) {
			forms, sparse = append(forms, f), sparse+f.bytes
		}
	}
	leaf := path + "/representation" + at.place
	if dense, ok := partition.Size(at.Count, b.dtype.size()); ok && dense <= sparse {
		return b.writeDense(s, leaf, at.Box, p)
	} else if p.n <= b.SplitAbove || level+1 == len(b.BlockShapes) {
		return b.writeSparse(s, leaf, at.Box, p, forms)
	}
	children, err := s.split(p, at.Box, b.nest()[level+1], nil)
	for i := 0; i < len(children) && err == nil; i++ {
		if children[i].n > 0 {
			err = b.writeBlock(s, path, b.block(at.Box, level+1, i), level+1, children[i])
		}
	}
	return err
}
