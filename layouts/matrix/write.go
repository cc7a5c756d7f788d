package matrix

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/raw"
	"github.com/sheaf/sheaf/internal/sysmem"
	"github.com/sheaf/sheaf/partition"
)

// chunkBytes is small, since a fetch inflates a chunk of each array that it touches.
const chunkBytes = 32 << 10

// columnBytes is how much of an array is written at a time.
const columnBytes = 256 << 10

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

// A form is how a sparse leaf is stored in one direction.
type form struct {
	axis           int
	index, pointer int // sizes
	compressed     bool
	entries, lines int
	bytes          int
}

// formOf takes the cheaper of coordinates and compressed lines for n entries in a box.
func formOf(box partition.Box, n, axis int, t dtype) form {
	f := form{axis: axis, index: 2, pointer: 4, entries: n, lines: box.Count[axis]}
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

// A column is an array that is being written from front to back. It keeps its first error.
type column struct {
	array  *hdf5.Array
	writer *hdf5.Writer
	buffer []byte
	err    error
}

func (b *builder) newColumn(path string, t hdf5.Type, shape ...int) *column {
	c := &column{buffer: make([]byte, 0, min(columnBytes, t.Size*partition.Whole(shape).Cells()))}
	if c.array, c.err = b.file.NewArray(path, b.plan(t, shape...)); c.err == nil {
		c.writer = c.array.NewWriter(0)
	}
	return c
}

// next returns room for the next bytes, which are zeros.
func (c *column) next(n int) []byte {
	if len(c.buffer)+n > columnBytes {
		c.flush()
	}
	c.buffer = append(c.buffer, make([]byte, n)...)
	return c.buffer[len(c.buffer)-n:]
}

func (c *column) flush() {
	if c.err == nil {
		_, c.err = c.writer.Write(c.buffer)
	}
	c.buffer = c.buffer[:0]
}

func (c *column) close() error {
	if c.flush(); c.writer == nil {
		return c.err
	}
	return cmp.Or(c.err, c.writer.Close(), c.array.Close())
}

func (b *builder) writeDense(s *sorter, path string, box partition.Box, p pile) error {
	out, size := b.newColumn(path, b.dtype.stored(), box.Count...), b.dtype.size()
	var row []byte
	next := box.Start[byRow]
	err := s.each(p, batchEntries, true, func(entries []entry) error {
		for _, e := range entries {
			for ; next <= int(e.id[byRow]); next++ {
				row = out.next(box.Count[byCol] * size)
			}
			b.dtype.put(row[(int(e.id[byCol])-box.Start[byCol])*size:], e.value)
		}
		return out.err
	})
	for ; err == nil && next < box.Start[byRow]+box.Count[byRow]; next++ {
		out.next(box.Count[byCol] * size)
	}
	return cmp.Or(err, out.close(), b.describe(path, "kind", "dense"))
}

func (b *builder) writeSparse(s *sorter, path string, box partition.Box, p pile, forms []form) error {
	err := b.group(path, "kind", "sparse")
	for i := 0; i < len(forms) && err == nil; i++ {
		err = b.writeForm(path+"/by_"+axisNames[forms[i].axis], box, forms[i], func(visit func([]entry) error) error {
			if forms[i].axis == byCol {
				return s.sort(p, box, []int{byCol}, visit)
			}
			return s.each(p, batchEntries, len(forms) == 1, visit)
		})
	}
	return err
}

// writeForm writes the entries that each gives, which are in the order of the form's axis.
func (b *builder) writeForm(path string, box partition.Box, f form, each func(func([]entry) error) error) error {
	major, majorSize, length := "indices_0", f.index, f.entries
	if f.compressed {
		major, majorSize, length = "pointers_to_1", f.pointer, f.lines+1
	}
	err := b.group(path, "binsparse", fmt.Sprintf(
		`{"binsparse":{"version":"0.1","format":%q,"shape":[%d,%d],"number_of_stored_values":%d,"data_types":{%q:"%v","indices_1":"%v","values":"%v"}}}`,
		formatName(f.axis, f.compressed), box.Count[0], box.Count[1], f.entries, major, unsigned(majorSize), unsigned(f.index), b.dtype))
	if err != nil {
		return err
	}
	majors := b.newColumn(path+"/"+major, unsigned(majorSize), length)
	minors := b.newColumn(path+"/indices_1", unsigned(f.index), f.entries)
	values := b.newColumn(path+"/values", b.dtype.stored(), f.entries)
	line, written, size := 0, 0, b.dtype.size()
	pointUpTo := func(last, n int) {
		for ; line <= last; line++ {
			putUnsigned(majors.next(majorSize), uint64(n))
		}
	}
	err = each(func(all []entry) error {
		for entries := range slices.Chunk(all, batchEntries) {
			if !f.compressed {
				putIndices(majors.next(f.index*len(entries)), entries, f.axis, box)
			}
			putIndices(minors.next(f.index*len(entries)), entries, 1-f.axis, box)
			out := values.next(size * len(entries))
			for i := range entries {
				if b.dtype.put(out[i*size:], entries[i].value); f.compressed {
					pointUpTo(int(entries[i].id[f.axis&1])-box.Start[f.axis], written+i)
				}
			}
			written += len(entries)
		}
		return cmp.Or(majors.err, minors.err, values.err)
	})
	if f.compressed {
		pointUpTo(f.lines, written)
	}
	return cmp.Or(err, majors.close(), minors.close(), values.close())
}

func putUnsigned(b []byte, n uint64) {
	if len(b) == 4 {
		le.PutUint32(b, uint32(n))
	} else {
		le.PutUint64(b, n)
	}
}

// putIndices fills b with the entries' positions in a box along one axis.
func putIndices(b []byte, entries []entry, axis int, box partition.Box) {
	first := uint32(box.Start[axis])
	if len(b) == 2*len(entries) {
		for i := range entries {
			le.PutUint16(b[2*i:], uint16(entries[i].id[axis&1]-first))
		}
		return
	}
	for i := range entries {
		le.PutUint32(b[4*i:], entries[i].id[axis&1]-first)
	}
}
