package adios

import (
	"bytes"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/partition"
)

// A bareZfp describes a zfp block of ADIOS 1, or of ADIOS2 before 2.8. Its payload is
// zfp's stream alone, and the metadata of its transform is
//
//	u64 size | u64 stored size | u32 mode | 256 bytes: the mode's number, as text | 256 bytes: name
type bareZfp struct {
	typ        bpindex.Type
	shape      []int
	parameters map[string]string
	// maybeSqueezed is whether the writer may have dropped the axes of one cell. The
	// snapshots between ADIOS2 2.7.1 and 2.8 do so, and sign as 2.7.1, which does not.
	maybeSqueezed bool
}

var zfpModes = [...]string{"accuracy", "precision", "rate"}

func (f *File) bareZfp(s *set) (*bareZfp, error) {
	switch {
	case f.bigEndian:
		return nil, codec.Unsupported(`it is compressed with "zfp" in big-endian words, whose size the file does not give`)
	case len(s.metadata) != 20+2*256 || len(s.counts) > 3 || wordSize(s.typ) < s.typ.Size():
		return nil, codec.Unsupported(`it is compressed with "zfp" in a form that Sheaf cannot read`)
	}
	mode := number(s.metadata[16:20], false)
	if mode >= uint64(len(zfpModes)) {
		return nil, field.Damaged("a zfp block has the mode %d", mode)
	}
	text, _, _ := bytes.Cut(s.metadata[20:][:256], []byte{0})
	return &bareZfp{
		typ: s.typ, shape: slices.Clone(s.counts), parameters: map[string]string{zfpModes[mode]: string(text)},
		maybeSqueezed: f.release == [2]int{2, 7} && slices.Contains(s.counts, 1),
	}, nil
}

func (z *bareZfp) decode(dst, src []byte) error {
	if size, ok := partition.Size(z.shape, z.typ.Size()); !ok || size != len(dst) {
		return field.Damaged("the dimensions of a zfp block do not fit its array")
	}
	err := zfpDecoder.Decode(dst, src, z.typ, z.shape, z.parameters)
	if !z.maybeSqueezed {
		return err
	}
	// Only the length of the stream tells the two shapes apart, and a very short one can fit both.
	other := make([]byte, len(dst))
	fits := zfpDecoder.Decode(other, src, z.typ, squeeze(slices.Clone(z.shape)), z.parameters) == nil
	if fits && (err != nil || !bytes.Equal(other, dst)) {
		return codec.Unsupported("builds of ADIOS2 2.7 differ in how zfp takes the shape %v, and this block may not be from a release", z.shape)
	}
	return err
}

// squeeze drops the axes of one cell in place, but leaves at least one axis.
func squeeze(shape []int) []int {
	shape = slices.DeleteFunc(shape, func(n int) bool { return n == 1 })
	if len(shape) == 0 {
		return []int{1}
	}
	return shape
}
