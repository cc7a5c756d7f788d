package adios

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/partition"
)

var errChanged = field.Damaged("the index has changed since the file was opened")

// Blocks returns the blocks of a variable in a step, in the order of the index. The rank of
// a block is -1 if the index does not show it.
func (f *File) Blocks(summary *bpindex.Summary, number int) ([]bpindex.Block, error) {
	v := f.byName[summary.Name]
	i, ok := slices.BinarySearchFunc(v.steps, number, func(s variableStep, n int) int { return cmp.Compare(s.number, n) })
	if !ok {
		return nil, nil
	}
	var (
		blocks  []bpindex.Block
		s       set
		stacked int
	)
	groups := f.groupsOf(number)
	for _, sets := range v.steps[i].sets {
		d := f.decoder()
		for d.seek(sets.at, sets.end); d.at < d.end; {
			if err := cmp.Or(d.set(&s, v.stored, false), d.err); err != nil {
				return nil, err
			}
			shape, err := f.arrange(&s, v.dialect.columnMajor)
			if err == nil && s.empty() {
				if v.Kind == bpindex.Local && s.pad(shape, v.written) == v.written {
					if b := f.place(&s, v.Dims, groups); plausible(b.Box, v.Type) {
						blocks = append(blocks, b)
					}
				}
				continue
			} else if err != nil || s.pad(shape, v.written) != v.written {
				return nil, errChanged
			}
			b, err := f.block(&s, v.Dims, groups)
			if err == nil && v.Kind == bpindex.Scalar && !s.hasValue {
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
	inStep := bpindex.Variable{Definition: summary.Definition, Shape: v.steps[i].shape, Blocks: blocks}
	if err := inStep.CheckBlocks(); err != nil {
		return nil, field.Damaged("index: %v", err)
	}
	return blocks, nil
}

// plausible reports whether an empty block of a local array can be listed. Writers put anything in the rest of such a box.
func plausible(box partition.Box, t bpindex.Type) bool {
	size, ok := partition.Size(box.Count, t.Size())
	return ok && size == 0 && box.Within(box.Count)
}

// place makes a block of the last dims axes of a set, with only what the index says.
func (f *File) place(s *set, dims int, groups []group) bpindex.Block {
	b := bpindex.Block{Rank: -1, Entry: s.entry, Payload: s.payload, Range: s.valueRange()}
	file := -1
	if f.subfiles {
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
	return b
}

// block is place for a set that has cells, with its value or where its payload is.
func (f *File) block(s *set, dims int, groups []group) (b bpindex.Block, err error) {
	b = f.place(s, dims, groups)
	if s.hasValue {
		b.Value = bytes.Clone(s.value)
		return b, nil
	}
	size, ok := partition.Size(b.Box.Count, s.typ.Size())
	if !ok || size > bpindex.MaxBytes {
		return b, field.Damaged("a block has the impossible size %v", b.Box.Count)
	}
	transform, err := f.transform(s)
	if err != nil {
		return b, err
	} else if transform != (bpindex.Transform{}) {
		b.Transform, size = &transform, int(transform.Stored)
	}
	if b.Payload == 0 {
		if b.Payload, err = f.findPayload(b.Entry, int64(size)); err != nil {
			return b, err
		}
	}
	return b, f.checkRoom(&b, int64(size))
}

// fetchValue reads the value of a scalar that was written as an array with only a time
// dimension, and so has no value in the index.
func (f *File) fetchValue(b *bpindex.Block, t bpindex.Type) error {
	data := f.index
	if f.subfiles {
		file, _, err := openPart(f.fsys, f.DataPath(b.File))
		if err != nil {
			return err
		}
		defer file.Close()
		data = file
	}
	b.Value = make([]byte, t.Size())
	return f.read(data, t, b, b.Value, 0)
}

// findPayload locates a payload in an early file, whose index gives only the offset of the
// entry. An entry begins with its length and ends with the payload.
func (f *File) findPayload(entry, size int64) (int64, error) {
	d := f.decoder()
	d.seek(entry, entry+8)
	length := d.offset()
	if d.err == nil && (f.subfiles || length < 8+size || length > bpindex.MaxBytes) {
		return 0, field.Damaged("the entry at offset %d cannot hold %d bytes", entry, size)
	}
	return entry + length - size, d.err
}

var methods = map[string]codec.Method{
	"identity": codec.Raw, "zlib": codec.Zlib, "bzip2": codec.Bzip2, "lz4": codec.LZ4, "blosc": codec.Blosc, "zfp": codec.Zfp,
}

// transform reads the metadata of a set's transform, which is
//
//	ADIOS 1, zlib and bzip2    u64 size | u8 0 if it was stored as it is
//	ADIOS 1, lz4 and blosc     u32 full chunks | u32 stored size of the last; both 0 likewise
//	ADIOS2, and zfp            u64 size | u64 stored size | see bareZfp
func (f *File) transform(s *set) (bpindex.Transform, error) {
	if len(s.method) == 0 || s.hasValue {
		return bpindex.Transform{}, nil
	}
	method, ok := methods[string(s.method)]
	if method == codec.Zfp && zfpDecoder.Available() != nil {
		return bpindex.Transform{}, zfpDecoder.Available()
	}
	if !ok || !f.adios1 && method != codec.Bzip2 && method != codec.Blosc && method != codec.Zfp {
		return bpindex.Transform{}, codec.Unsupported("it is compressed with %q, which Sheaf cannot read", s.method)
	}
	size, stored, meta := s.cells()*uint64(s.typ.Size()), s.stored, s.metadata
	sized := len(meta) >= 8 && number(meta[:8], f.bigEndian) == size
	chunked := (method == codec.LZ4 || method == codec.Blosc) && len(meta) >= 8
	statesStored := !f.adios1 || method == codec.Zfp
	switch {
	case statesStored && sized && len(meta) >= 16:
		stored = number(meta[8:16], f.bigEndian)
	case statesStored:
		stored = 0
	case method == codec.Raw:
	case chunked && number(meta[:8], false) == 0, !chunked && sized && len(meta) > 8 && meta[8] == 0:
		method = codec.Raw
	case method == codec.LZ4 && chunked && number(meta[:4], false) != 0:
		return bpindex.Transform{}, codec.Unsupported("it has an lz4 block of about 2 GiB or more, which Sheaf cannot read")
	case !chunked && !sized:
		stored = 0
	}
	if stored == 0 || stored > bpindex.MaxBytes || !method.CanHold(stored, size) {
		return bpindex.Transform{}, field.Damaged("the sizes of a %s block do not agree", s.method)
	}
	transform := bpindex.Transform{Method: uint8(method), Stored: int64(stored)}
	var err error
	if method == codec.Zfp && (f.adios1 || len(meta) > 32) {
		transform.Detail, err = f.bareZfp(s)
	}
	return transform, err
}
