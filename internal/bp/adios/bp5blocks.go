package adios

import (
	"bytes"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios/ffs"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/partition"
)

// A contribution is what one rank wrote of one variable in one step.
type contribution struct {
	form
	shape  []int           // as the rank states it, with 0 for a joined axis
	blocks []bpindex.Block // those that have cells; a joined block is not placed yet
	ints   []int           // holds the boxes
	// withEmpty asks for the blocks without cells too.
	withEmpty bool
}

// pad gives the blocks the axes that they lack, unless one has a transform. See [form.padsTo].
func (c *contribution) pad(first form) {
	if !c.padsTo(first) || slices.ContainsFunc(c.blocks, func(b bpindex.Block) bool { return b.Transform != nil }) {
		return
	}
	for i := range c.blocks {
		count := slices.Repeat([]int{1}, first.Dims)
		copy(count, c.blocks[i].Box.Count)
		c.blocks[i].Box = partition.Whole(count)
	}
	c.form = first
}

// decode reads a field that a rank has written into c, whose slices it uses again.
func (f *bp5) decode(c *contribution, rec *record, r *ffs.Reader, v *variableField) error {
	*c = contribution{form: form{Type: v.typ, joined: -1}, shape: c.shape[:0], blocks: c.blocks[:0], ints: c.ints[:0], withEmpty: c.withEmpty}
	var err error
	switch {
	case v.err != nil:
		return v.err
	case v.isValue():
		f.decodeValue(c, rec, r, v)
	default:
		err = f.decodeArray(c, rec, r, v)
	}
	if r.Err != nil {
		return r.Err
	}
	return err
}

// decodeValue makes a block of a scalar, or of a local value, which is the rank's cell of an array.
func (f *bp5) decodeValue(c *contribution, rec *record, r *ffs.Reader, v *variableField) {
	b := bpindex.Block{Rank: rec.rank, File: uint32(rec.step.files.at(rec.rank))}
	if v.typ == bpindex.String {
		b.Value = r.String(v.Offset)
	} else {
		b.Value = f.littleEndian(r.Bytes(v.Offset, v.Size), v.typ)
	}
	b.Range = v.typ.RangeOfValue(b.Value)
	if v.kind == 'l' && v.typ != bpindex.String {
		c.Kind, c.Dims, c.shape, c.ints = bpindex.Global, 1, append(c.shape, rec.step.files.len()), append(c.ints, rec.rank, 1)
		b.Box = partition.Box{Start: c.ints[:1:1], Count: c.ints[1:]}
	}
	c.blocks = append(c.blocks, b)
}

// littleEndian returns stored elements in Sheaf's byte order. The caller must not change them.
func (o *output) littleEndian(stored []byte, t bpindex.Type) []byte {
	if o.bigEndian {
		stored = bytes.Clone(stored)
		swap(stored, wordSize(t))
	}
	return stored
}

// noData is the position of a block of which only the statistics were written.
const noData = math.MaxUint64

func (f *bp5) decodeArray(c *contribution, rec *record, r *ffs.Reader, v *variableField) error {
	m := &v.members
	axes, n := r.Count(v.Offset, m.axes), r.Count(v.Offset, m.blocks)
	if axes == 0 || axes > bpindex.MaxDims {
		return codec.Unsupported("it has %d dimensions, and Sheaf reads from 1 to %d", axes, bpindex.MaxDims)
	}
	list := func(member *ffs.Field, count uint64) ffs.List { return r.List(v.Offset, member, count, member.Size) }
	positions := list(m.positions, n)
	shape, counts, starts := list(m.shape, axes), list(m.counts, n*axes), list(m.starts, n*axes)
	var stored, bounds ffs.List
	if m.stored != nil {
		stored = list(m.stored, n)
	}
	if m.bounds != nil && v.typ.Ordered() {
		bounds = r.List(v.Offset, m.bounds, n, 2*v.typ.Size())
	}
	c.Kind, c.Dims, c.ColumnMajor = bpindex.Local, int(axes), f.columnMajor
	if shape.Len > 0 && v.kind != 'L' {
		c.Kind = bpindex.Global
	}
	placed := c.Kind == bpindex.Global && v.kind == 'G'
	if uint64(positions.Len) != n || counts.Len != positions.Len*c.Dims || placed && starts.Len != counts.Len || m.stored != nil && stored.Len != positions.Len {
		return field.Damaged("the lists of its %d blocks are incomplete", n)
	}

	// length reads along row-major axes, and turns what is impossible into -1.
	length := func(l ffs.List, block, d int) int {
		if f.columnMajor {
			d = c.Dims - 1 - d
		}
		if x := r.Item(l, block*c.Dims+d); x <= bpindex.MaxBytes || x == sizeJoined {
			return int(x)
		}
		return -1
	}
	for d := 0; d < c.Dims && c.Kind == bpindex.Global; d++ {
		size := length(shape, 0, d)
		if v.kind == 'J' && c.joined < 0 && uint64(size) == sizeJoined {
			c.joined, size = d, 0
		}
		c.shape = append(c.shape, size)
	}
	if v.kind == 'J' && c.joined < 0 {
		return field.Damaged("it is a joined array with no axis to join")
	}
	c.ints = slices.Grow(c.ints, 2*counts.Len)[:2*counts.Len]
	clear(c.ints)
	for i := range positions.Len {
		ints := c.ints[2*c.Dims*i:]
		b := bpindex.Block{Rank: rec.rank, File: uint32(rec.step.files.at(rec.rank)), Range: bpindex.UnknownRange()}
		b.Box = partition.Box{Start: ints[:c.Dims:c.Dims], Count: ints[c.Dims : 2*c.Dims : 2*c.Dims]}
		for d := range c.Dims {
			b.Box.Count[d] = length(counts, i, d)
			if placed {
				b.Box.Start[d] = length(starts, i, d)
			}
		}
		if slices.Contains(b.Box.Count, 0) {
			if c.withEmpty && plausible(b.Box, v.typ) {
				c.blocks = append(c.blocks, b)
			}
			continue
		}
		position := r.Item(positions, i)
		if position == noData {
			return codec.Unsupported("only its statistics or its formula are stored, and Sheaf does not derive variables")
		}
		size, sized := partition.Size(b.Box.Count, v.typ.Size())
		offset, located := rec.step.locate(rec.rank, position)
		if !sized || size > bpindex.MaxBytes || slices.Min(ints[:2*c.Dims]) < 0 || !located {
			return field.Damaged("rank %d has the impossible block %v at %d", rec.rank, b.Box, position)
		}
		b.Payload = offset
		if m.stored != nil {
			length := r.Item(stored, i)
			if length < operatorHead || length > bpindex.MaxBytes || !codec.Blosc.CanHold(length, uint64(size)) {
				return field.Damaged("a block of %d bytes is stored in %d", size, length)
			}
			b.Transform = &bpindex.Transform{Method: uint8(namedInBlock), Stored: int64(length)}
		}
		if bounds.Len > 0 {
			both, size := r.Bytes(bounds.At(i), 2*v.typ.Size()), v.typ.Size()
			if r.Err == nil {
				b.Range = v.typ.RangeBetween(number(both[:size], f.bigEndian), number(both[size:], f.bigEndian))
			}
		}
		c.blocks = append(c.blocks, b)
	}
	return nil
}

// storedSize returns the length of an array block in its data file.
func storedSize(b *bpindex.Block, t bpindex.Type) int64 {
	if b.Transform != nil {
		return b.Transform.Stored
	}
	return int64(b.Box.Cells() * t.Size())
}

// Blocks returns the blocks of a variable in a step, by rank and then in the order written.
func (f *bp5) Blocks(summary *bpindex.Summary, step int) ([]bpindex.Block, error) {
	if !summary.In(step) {
		return nil, nil
	}
	records, err := f.recordsOf(step)
	if err != nil {
		return nil, err
	}
	v, stacked := f.byName[summary.Name], 0
	inStep := bpindex.Variable{Definition: summary.Definition, Shape: summary.Shape(step)}
	for i := range records {
		if inStep.Blocks, err = f.appendBlocks(inStep.Blocks, &records[i], v); err != nil {
			return nil, err
		}
	}
	// Each append chooses its operator anew, and the open has looked only at the first and the last.
	lossy := v.lossy
	if first := slices.IndexFunc(inStep.Blocks, hasCells); !lossy && first >= 0 && inStep.Blocks[first].Transform != nil {
		lossy, _ = f.checkOperator(&inStep.Blocks[first]) // a read will name an operator that Sheaf lacks
	}
	for i := range inStep.Blocks {
		b := &inStep.Blocks[i]
		if b.Box.Empty() {
			continue
		}
		if v.joined >= 0 {
			b.Box.Start[v.joined], stacked = stacked, stacked+b.Box.Count[v.joined]
		}
		if lossy {
			b.Range = bpindex.UnknownRange()
		}
		if err := f.checkRoom(b, storedSize(b, v.Type)); err != nil {
			return nil, err
		}
	}
	if err := inStep.CheckBlocks(); err != nil {
		return nil, field.Damaged("index: %v", err)
	}
	return inStep.Blocks, nil
}

// appendBlocks appends the blocks that one rank wrote of a variable.
func (f *bp5) appendBlocks(blocks []bpindex.Block, rec *record, v *variable5) ([]bpindex.Block, error) {
	r := rec.format.Reader(rec.bytes)
	for _, n := range rec.format.byName[v.name] {
		if !rec.wrote(&r, n) {
			continue
		}
		c := contribution{withEmpty: v.Kind == bpindex.Local}
		if err := f.decode(&c, rec, &r, &rec.format.fields[n]); err != nil {
			return nil, err
		}
		c.pad(v.form)
		if c.form == v.form {
			blocks = append(blocks, c.blocks...)
		} else if slices.ContainsFunc(c.blocks, hasCells) {
			return nil, errChanged
		}
	}
	return blocks, nil
}

func hasCells(b bpindex.Block) bool { return !b.Box.Empty() }

// keptRecords bounds the bytes of the steps that recordsOf keeps, unless they are fewer than three.
const keptRecords = 32 << 20

// recordsOf returns the records of a step's variables. It keeps those of the latest steps, since
// each variable needs them all.
func (f *bp5) recordsOf(step int) ([]record, error) {
	f.mu.Lock()
	records := f.kept[step]
	f.mu.Unlock()
	if records != nil {
		return records, nil
	}
	entries, size := f.entriesOf(step), int64(0)
	for i := range entries {
		variables, _, err := f.readStep(&entries[i], new([]byte))
		if err != nil {
			return nil, err
		}
		records, size = append(records, variables...), size+entries[i].length
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.keptBytes+size > keptRecords && len(f.kept) >= 2 {
		clear(f.kept)
		f.keptBytes = 0
	}
	f.kept[step], f.keptBytes = records, f.keptBytes+size
	return records, nil
}
