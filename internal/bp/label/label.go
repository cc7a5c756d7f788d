// Package label encodes the 64 bytes that tie a file to one job of one output. A label
// begins each data file and each journal segment, and ends the private index.
package label

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

// FormatVersion is the version of the labels, private index and journal that this
// release writes. It reads all earlier ones.
const FormatVersion = 3

// Size is the length of a label.
const Size = 64

var le = binary.LittleEndian

// Seed returns the seed for the checksums that a job stores in a file.
func Seed(job bpindex.Identity, file uint64) checksum.Seed {
	return checksum.NewSeed(job.Output, job.Generation, file) ^ checksum.Seed(job.Salt)
}

// A Label is stored as
//
//	0  "\x89SHEAF", kind, "\n"     16  output UUID    56  u32 salt
//	8  u32 format version          32  3 x u64        60  u32 CRC32C of the rest
//	12 u32 generation
type Label struct {
	bpindex.Identity
	Kind   byte
	Fields [3]uint64
	// Legacy means a version before 3, which has no salts, and whose attributes do not belong to steps.
	Legacy bool
}

// The kinds of label, and what their fields hold.
const (
	Data    = 'D' // the file's number, and the job's series
	Segment = 'J' // the leader's term
	Index   = 'T' // the offsets of the notes, the directory and the footer
)

// ErrMissing means that there is no label of the wanted kind.
var ErrMissing = fmt.Errorf("%w: Sheaf's label is missing", bpindex.ErrDamaged)

// Magic returns the first 8 bytes of a label.
func Magic(kind byte) string { return "\x89SHEAF" + string(rune(kind)) + "\n" }

// Encode returns the label in the present format version.
func (l Label) Encode() []byte {
	b := append(make([]byte, 0, Size), Magic(l.Kind)...)
	b = append(field.AppendU32(field.AppendU32(b, FormatVersion), l.Generation), l.Output[:]...)
	for _, value := range l.Fields {
		b = field.AppendU64(b, value)
	}
	b = field.AppendU32(b, l.Salt)
	return field.AppendU32(b, checksum.Plain(b))
}

// Read reads and checks the label of that kind at offset.
func Read(r io.ReaderAt, offset int64, kind byte) (Label, error) {
	b := make([]byte, Size)
	if err := checksum.ReadFull(r, b, offset); errors.Is(err, bpindex.ErrDamaged) {
		return Label{}, ErrMissing
	} else if err != nil {
		return Label{}, err
	}
	if string(b[:8]) != Magic(kind) {
		return Label{}, ErrMissing
	}
	if checksum.Plain(b[:60]) != le.Uint32(b[60:]) {
		return Label{}, field.Damaged("the label at offset %d fails its checksum", offset)
	}
	version := le.Uint32(b[8:])
	if version < 1 || version > FormatVersion {
		return Label{}, codec.Unsupported("it has format version %d, and this release of Sheaf reads up to %d", version, FormatVersion)
	}
	return Label{
		Identity: bpindex.Identity{Output: uuid.UUID(b[16:32]), Generation: le.Uint32(b[12:]), Salt: le.Uint32(b[56:])},
		Legacy:   version < 3,
		Kind:     kind,
		Fields:   [3]uint64{le.Uint64(b[32:]), le.Uint64(b[40:]), le.Uint64(b[48:])},
	}, nil
}
