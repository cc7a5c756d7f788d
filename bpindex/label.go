package bpindex

import (
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/checksum"
)

// FormatVersion is the highest version of the labels, table and journal that this
// release reads and writes. An output with no compressed block has version 1.
const FormatVersion = 2

// LabelSize is the length of the label at the start of a data file.
const LabelSize = 64

// An Identity says whose bytes these are.
type Identity struct {
	// Output is drawn when an output is created, and kept by appends.
	Output uuid.UUID
	// Generation counts the jobs that have held the output's name.
	Generation uint32
}

func (id Identity) seed(file uint64) checksum.Seed {
	return checksum.NewSeed(id.Output, id.Generation, file)
}

// A label begins each data file and journal segment, and ends the table:
//
//	0  "\x89SHEAF", kind, "\n"     16  output UUID    56  u32 0
//	8  u32 format version          32  3 x u64        60  u32 CRC32C of the rest
//	12 u32 generation
type label struct {
	Identity
	kind   byte
	fields [3]uint64
	// compressed means version 2, which differs in nothing else.
	compressed bool
}

// The kinds of label, and what their fields hold.
const (
	dataLabel    = 'D' // the file's number
	segmentLabel = 'J' // the leader's term
	tableLabel   = 'T' // the offsets of the notes, the directory and the footer
)

var errNoLabel = fmt.Errorf("%w: Sheaf's label is missing", ErrDamaged)

func labelMagic(kind byte) string { return "\x89SHEAF" + string(rune(kind)) + "\n" }

func (l label) encode() []byte {
	b := append(make([]byte, 0, LabelSize), labelMagic(l.kind)...)
	version := 1
	if l.compressed {
		version = 2
	}
	b = append(appendU32(appendU32(b, version), l.Generation), l.Output[:]...)
	for _, field := range l.fields {
		b = appendU64(b, field)
	}
	b = appendU32(b, 0)
	return appendU32(b, checksum.Plain(b))
}

func readLabel(r io.ReaderAt, offset int64, kind byte) (label, error) {
	b := make([]byte, LabelSize)
	if err := checksum.ReadFull(r, b, offset); errors.Is(err, ErrDamaged) {
		return label{}, errNoLabel
	} else if err != nil {
		return label{}, err
	}
	if string(b[:8]) != labelMagic(kind) {
		return label{}, errNoLabel
	}
	if checksum.Plain(b[:60]) != le.Uint32(b[60:]) {
		return label{}, damaged("the label at offset %d fails its checksum", offset)
	}
	if version := le.Uint32(b[8:]); version < 1 || version > FormatVersion {
		return label{}, unsupported("it has format version %d, and this release of Sheaf reads up to %d", version, FormatVersion)
	}
	return label{
		Identity: Identity{Output: uuid.UUID(b[16:32]), Generation: le.Uint32(b[12:])},
		kind:     kind,
		fields:   [3]uint64{le.Uint64(b[32:]), le.Uint64(b[40:]), le.Uint64(b[48:])},
	}, nil
}

// DataLabel returns the bytes with which a new data file begins.
func DataLabel(id Identity, file uint32) []byte {
	return label{Identity: id, kind: dataLabel, fields: [3]uint64{uint64(file)}}.encode()
}

// CheckDataLabel reports whether r is the given data file of an output. The nil
// UUID is that of a file that ADIOS wrote, which has no label to check.
func CheckDataLabel(r io.ReaderAt, output uuid.UUID, file uint32) error {
	if output == uuid.Nil {
		return nil
	}
	l, err := readLabel(r, 0, dataLabel)
	switch {
	case err != nil:
		return err
	case l.Output != output:
		return damaged("it belongs to another output")
	case l.fields[0] != uint64(file):
		return damaged("it was written as subfile %d", l.fields[0])
	}
	return nil
}

type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return errors.ErrUnsupported }

func unsupported(format string, args ...any) error {
	return unsupportedError(fmt.Sprintf(format, args...))
}
