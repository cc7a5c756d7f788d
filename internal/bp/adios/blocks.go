package adios

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/sheaf/sheaf/partition"
)

// A Block is one write of one variable by one rank.
type Block struct {
	Rank           int // or -1 if it cannot be told
	File           uint32
	Entry, Payload int64
	Box            partition.Box
	Bounds         Bounds
	// Value is that of a scalar or a local value, which the index holds.
	Value   []byte
	Packing *Packing // nil unless it is compressed
}

// Blocks returns the blocks of a variable in a step, in the order of the index.
// It is for the caller to check that they lie within the shape.
func (f *File) Blocks(v *Variable, number int) ([]Block, error) {
	i, ok := slices.BinarySearchFunc(v.Steps, number, func(s Step, n int) int { return cmp.Compare(s.Number, n) })
	if !ok {
		return nil, nil
	}
	var (
		blocks  []Block
		s       set
		stacked int
	)
	groups := f.groupsOf(number)
	for _, sets := range v.Steps[i].sets {
		d := f.decoder()
		for d.seek(sets.at, sets.end); d.at < d.end; {
			if err := cmp.Or(d.set(&s, v.stored, false), d.err); err != nil {
				return nil, err
			}
			shape, err := f.arrange(&s, v.dialect.columnMajor)
			if err == nil && s.empty() {
				continue
			} else if err != nil || shape != v.written {
				return nil, damaged("the index has changed since the file was opened")
			}
			b, err := f.block(&s, v.Dims, groups)
			if err == nil && v.Kind == Scalar && !s.hasValue {
				err = f.fetchValue(&b, v.Type)
			}
			if err != nil {
				return nil, err
			}
			if v.joined >= 0 {
				b.Box.Start[v.joined], stacked = stacked, stacked+b.Box.Count[v.joined]
			}
			blocks = append(blocks, b)
		}
	}
	return blocks, nil
}

// block makes a block of the last dims axes of a set.
func (f *File) block(s *set, dims int, groups []Group) (b Block, err error) {
	b = Block{Rank: -1, Entry: s.entry, Payload: s.payload, Bounds: s.valueBounds()}
	file := -1
	if f.Subfiles {
		b.File, file = s.file, int(s.file)
	}
	if g := holder(groups, file, s.entry); g != nil {
		b.Rank = g.Rank
	}
	if dims > 0 {
		ints := make([]int, 2*dims)
		b.Box = partition.Box{Start: ints[:dims:dims], Count: ints[dims:]}
	}
	for d, a := range s.axes[len(s.axes)-dims:] {
		b.Box.Start[d], b.Box.Count[d] = int(a.start), int(a.count)
	}
	if s.hasValue {
		b.Value = bytes.Clone(s.value)
		return b, nil
	}
	size, ok := partition.Size(b.Box.Count, s.typ.size())
	if !ok || size > maxBytes {
		return b, damaged("a block has the impossible size %v", b.Box.Count)
	}
	packing, err := f.packing(s)
	if err != nil {
		return b, err
	} else if packing != (Packing{}) {
		b.Packing, size = &packing, int(packing.stored)
	}
	if b.Payload == 0 {
		if b.Payload, err = f.findPayload(b.Entry, int64(size)); err != nil {
			return b, err
		}
	}
	return b, f.checkRoom(&b, int64(size))
}

// fetchValue serves a scalar that was written as an array with only a time
// dimension, whose value is not in the index.
func (f *File) fetchValue(b *Block, t Type) error {
	data := f.index
	if f.Subfiles {
		file, _, err := openPart(f.fsys, f.DataPath(b.File))
		if err != nil {
			return err
		}
		defer file.Close()
		data = file
	}
	b.Value = make([]byte, t.size())
	return f.Read(Payload{data, b.File, t, b.Payload, int64(t.size()), b.Packing}, b.Value, 0)
}

// findPayload serves early files, whose index gives only the offset of the entry.
// That begins with its length and ends with the payload.
func (f *File) findPayload(entry, size int64) (int64, error) {
	d := f.decoder()
	d.seek(entry, entry+8)
	length := d.offset()
	if d.err == nil && (f.Subfiles || length < 8+size || length > maxBytes) {
		return 0, damaged("the entry at offset %d cannot hold %d bytes", entry, size)
	}
	return entry + length - size, d.err
}

// checkRoom keeps a damaged count from having a reader allocate far more than the
// file holds. A smaller block, or a missing file, fails only when it is read, so
// that the other blocks of the step still can be.
func (f *File) checkRoom(b *Block, stored int64) error {
	if stored <= 16<<20 {
		return nil
	}
	path := f.DataPath(b.File)
	if info, err := f.fsys.Stat(path); err == nil && info.Size() < stored {
		return damaged("a block has %d bytes, and all of %s has %d", stored, path, info.Size())
	}
	return nil
}
