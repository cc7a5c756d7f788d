package adios

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/partition"
)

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
				continue
			} else if err != nil || shape != v.written {
				return nil, field.Damaged("the index has changed since the file was opened")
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

// block makes a block of the last dims axes of a set.
func (f *File) block(s *set, dims int, groups []group) (b bpindex.Block, err error) {
	b = bpindex.Block{Rank: -1, Entry: s.entry, Payload: s.payload, Range: s.valueRange()}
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

// checkRoom keeps a damaged count from having a reader allocate far more than the
// file holds. A smaller block, or a missing file, fails only when it is read, so
// that the other blocks of the step still can be.
func (f *File) checkRoom(b *bpindex.Block, stored int64) error {
	if stored <= 16<<20 {
		return nil
	}
	path := f.DataPath(b.File)
	if info, err := f.fsys.Stat(path); err == nil && info.Size() < stored {
		return field.Damaged("a block has %d bytes, and all of %s has %d", stored, path, info.Size())
	}
	return nil
}

var methods = map[string]codec.Method{
	"identity": codec.Raw, "zlib": codec.Zlib, "bzip2": codec.Bzip2, "lz4": codec.LZ4, "blosc": codec.Blosc,
}

// transform reads the metadata of a set's transform, which is
//
//	ADIOS 1, zlib and bzip2    u64 size | u8 0 if it was stored as it is
//	ADIOS 1, lz4 and blosc     u32 full chunks | u32 stored size of the last; both 0 likewise
//	ADIOS2                     u64 size | u64 stored size
func (f *File) transform(s *set) (bpindex.Transform, error) {
	if len(s.method) == 0 || s.hasValue {
		return bpindex.Transform{}, nil
	}
	method, ok := methods[string(s.method)]
	if !ok || !f.adios1 && method != codec.Bzip2 && method != codec.Blosc {
		return bpindex.Transform{}, codec.Unsupported("it is compressed with %q, which Sheaf cannot read", s.method)
	}
	size, stored, meta := s.cells()*uint64(s.typ.Size()), s.stored, s.metadata
	sized := len(meta) >= 8 && number(meta[:8], f.bigEndian) == size
	chunked := (method == codec.LZ4 || method == codec.Blosc) && len(meta) >= 8
	switch {
	case !f.adios1 && sized && len(meta) >= 16:
		stored = number(meta[8:16], f.bigEndian)
	case !f.adios1:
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
	return bpindex.Transform{Method: uint8(method), Stored: int64(stored)}, nil
}

// Plain reports whether an array block's elements are stored just as Payload gives them.
func (f *File) Plain(b *bpindex.Block) bool {
	return b.Value == nil && b.Transform == nil && !f.bigEndian
}

// Payload reads the elements of an array block, little-endian.
func (f *File) Payload(data io.ReaderAt, s *bpindex.Summary, _ int, b *bpindex.Block, _ int64) (read func(p []byte, at int64) error, done func()) {
	return func(p []byte, at int64) error {
		if b.Value == nil {
			return f.read(data, s.Type, b, p, at)
		}
		// The block is one of ADIOS2's local values, which are in the index.
		if at < 0 || int64(len(p)) > int64(len(b.Value))-at {
			return fmt.Errorf("%d bytes at %d lie outside a value of %d", len(p), at, len(b.Value))
		}
		copy(p, b.Value[at:])
		return nil
	}, func() {}
}

func (f *File) read(data io.ReaderAt, t bpindex.Type, b *bpindex.Block, p []byte, at int64) error {
	size := int64(b.Box.Cells() * t.Size())
	s := codec.Stream{File: data, Number: b.File, Offset: b.Payload, Stored: size, Size: size}
	if b.Transform != nil {
		s.Method, s.Stored = codec.Method(b.Transform.Method), b.Transform.Stored
	}
	if b.Transform != nil && !f.adios1 {
		if err := f.unwrap(&s); err != nil {
			return err
		}
	}
	if !f.bigEndian {
		return f.cache.Read(s, p, at)
	}
	word := int64(wordSize(t))
	before, after := at%word, -(at+int64(len(p)))&(word-1)
	words := p
	if before > 0 || after > 0 {
		words = make([]byte, before+int64(len(p))+after)
	}
	if err := f.cache.Read(s, words, at-max(before, 0)); err != nil {
		return err
	}
	swap(words, int(word))
	if len(words) > len(p) {
		copy(p, words[before:])
	}
	return nil
}

// unwrap moves s past the headers that ADIOS2 puts before compressed data:
//
//	bzip2   u8 1 | u8 1 | u16 0 | u64 size | u64 streams | 16 bytes for each
//	blosc   u8 0 | u8 1 | u16 0 | u64 size | 3 x u8 | u32 0 | u32 frames, or 0 for the raw array
//
// Before release 2.8 bzip2 had none and blosc only the last two fields, and before
// 2.7 not those either. The first bytes tell these apart.
func (f *File) unwrap(s *codec.Stream) error {
	var buf [23]byte
	if err := checksum.ReadFull(s.File, buf[:min(int64(len(buf)), s.Stored)], s.Offset); err != nil {
		return err
	}
	var skip uint64
	head := buf[:]
	switch {
	case s.Method == codec.Bzip2 && bytes.HasPrefix(head, []byte{1, 1}):
		skip = 20 + 16*min(number(head[12:20], f.bigEndian), bpindex.MaxBytes/16)
	case s.Method == codec.Blosc && bytes.HasPrefix(head, []byte{0, 1}):
		skip, head = 15, head[15:]
	}
	if s.Method == codec.Blosc && number(head[:4], false) == 0 {
		skip += 8
		if number(head[4:8], false) == 0 {
			s.Method = codec.Raw
		}
	}
	if skip >= uint64(s.Stored) {
		return field.Damaged("the header of the compressed block at offset %d is longer than the block", s.Offset)
	}
	s.Offset, s.Stored = s.Offset+int64(skip), s.Stored-int64(skip)
	return nil
}
