package adios

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/partition"
)

// From release 2.8 on, a block that one of ADIOS2's operators has compressed begins with
//
//	u8 operator | u8 1 | u16 0
const operatorHead = 4

// namedInBlock is the method of a block of BP5, whose index does not name the operator.
const namedInBlock codec.Method = 255

var (
	operators = map[byte]codec.Method{0: codec.Blosc, 1: codec.Bzip2, 7: codec.Zfp, 127: codec.Raw}
	// otherOperators are those that Sheaf can only name.
	otherOperators = map[byte]string{
		2: "libpressio", 3: "mgard", 4: "png", 5: "sirius", 6: "sz", 8: "mgardplus", 9: "bigwhoop", 10: "mgardcomplex",
		11: "sz3", 41: "mdr", 53: "plugin",
	}
)

// A ZfpDecoder decompresses zfp's streams. Package reader/zfp has one, and describes its functions.
type ZfpDecoder struct {
	Available func() error
	Decode    func(dst, src []byte, t bpindex.Type, shape []int, parameters map[string]string) error
}

var zfpDecoder = ZfpDecoder{Available: func() error {
	return codec.Unsupported(`it is compressed with "zfp", for which a Go program must import Sheaf's package reader/zfp`)
}}

// RegisterZfp is for an init function. The decoder needs cgo, on which reading must not depend.
func RegisterZfp(d ZfpDecoder) { zfpDecoder = d }

func methodOf(operator byte) (codec.Method, error) {
	method, known := operators[operator]
	if !known {
		return 0, codec.Unsupported("it is compressed with %q, which Sheaf cannot read", cmp.Or(otherOperators[operator], fmt.Sprint("operator ", operator)))
	} else if method == codec.Zfp {
		return method, zfpDecoder.Available()
	}
	return method, nil
}

// unwrap moves s past the headers that ADIOS2 puts before compressed data:
//
//	bzip2   u8 1 | u8 1 | u16 0 | u64 size | u64 streams | 16 bytes for each
//	blosc   u8 0 | u8 1 | u16 0 | u64 size | 3 x u8 | u32 0 | u32 frames, or 0 for the raw array
//	none    u8 127 | u8 1 | u16 0 | u64 size
//
// Before release 2.8 bzip2 had none and blosc only the last two fields, and before
// 2.7 not those either. The first bytes tell these apart.
func (o *output) unwrap(s *codec.Stream, t bpindex.Type) error {
	var buf [23]byte
	if err := checksum.ReadFull(s.File, buf[:min(int64(len(buf)), s.Stored)], s.Offset); err != nil {
		return err
	}
	var skip uint64
	head := buf[:]
	if s.Method == namedInBlock {
		method, err := methodOf(head[0])
		if err != nil {
			return err
		}
		s.Method = method
	}
	switch {
	case s.Method == codec.Raw:
		skip = 12
	case s.Method == codec.Zfp:
		s.Decode = func(dst, src []byte) error { return o.decodeZfp(dst, src, t) }
	case s.Method == codec.Bzip2 && bytes.HasPrefix(head, []byte{1, 1}):
		skip = 20 + 16*min(number(head[12:20], o.bigEndian), bpindex.MaxBytes/16)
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

// decodeZfp decompresses a block whose elements have the type t:
//
//	u8 7 | u8 1 | u16 0 | u64 axes | u64 for each | u32 type | 3 x u8 release of zfp
//	u8 parameters | for each: u8 length, key | u8 length, value | zfp's stream, with no header
func (o *output) decodeZfp(dst, src []byte, t bpindex.Type) error {
	if err := zfpDecoder.Available(); err != nil {
		return err
	}
	d := &decoder{bigEndian: o.bigEndian, window: src, end: int64(len(src))}
	if !bytes.HasPrefix(d.take(operatorHead), []byte{7, 1}) {
		return field.Damaged("a zfp block has no header")
	}
	var shape []int
	for axes := d.number(8); axes > 0 && d.has(axes, 8); axes-- {
		shape = append(shape, int(min(d.number(8), bpindex.MaxBytes)))
	}
	d.skip(4 + 3)
	parameters := map[string]string{}
	for range d.number(1) {
		key := string(d.take(int(d.number(1))))
		parameters[key] = string(d.take(int(d.number(1))))
	}
	if size, ok := partition.Size(shape, t.Size()); d.err != nil || !ok || size != len(dst) {
		return field.Damaged("the header of a zfp block does not fit its array")
	}

	// ADIOS2 drops the axes of one cell, and folds the first ones until zfp can take the rest.
	shape = squeeze(shape)
	most := 3
	if slices.Compare(o.release[:], []int{2, 11}) >= 0 {
		most = 4
	} else if o.release[0] == 0 && len(shape) > most {
		return codec.Unsupported("how zfp took its %d axes depends on the release of ADIOS2, which the output does not name", len(shape))
	}
	for len(shape) > most {
		shape[1] *= shape[0]
		shape = shape[1:]
	}
	if wordSize(t) < t.Size() {
		shape[len(shape)-1] *= 2 // the parts of a complex number are two cells
	}
	return zfpDecoder.Decode(dst, src[d.at:], t, shape, parameters)
}
