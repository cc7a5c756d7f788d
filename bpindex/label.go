package bpindex

import (
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/storage"
)

// FormatVersion is the version of the labels, table and journal that this release
// writes. It reads all earlier ones.
const FormatVersion = 3

// LabelSize is the length of the label at the start of a data file.
const LabelSize = 64

// An Identity says whose bytes these are.
type Identity struct {
	// Output is drawn when an output is created, and kept by appends.
	Output uuid.UUID
	// Generation counts the jobs that have held the output's name.
	Generation uint32
	// Salt is drawn by each job. It tells apart the jobs that append to two copies of
	// an output, which agree in the rest. Before format version 3 it is 0.
	Salt uint32
}

func (id Identity) seed(file uint64) checksum.Seed {
	return checksum.NewSeed(id.Output, id.Generation, file) ^ checksum.Seed(id.Salt)
}

// A label begins each data file and journal segment, and ends the table:
//
//	0  "\x89SHEAF", kind, "\n"     16  output UUID    56  u32 salt
//	8  u32 format version          32  3 x u64        60  u32 CRC32C of the rest
//	12 u32 generation
type label struct {
	Identity
	kind   byte
	fields [3]uint64
	// legacy means a version before 3, whose directories and heads have no salts.
	legacy bool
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
	b = append(appendU32(appendU32(b, FormatVersion), l.Generation), l.Output[:]...)
	for _, field := range l.fields {
		b = appendU64(b, field)
	}
	b = appendU32(b, l.Salt)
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
	version := le.Uint32(b[8:])
	if version < 1 || version > FormatVersion {
		return label{}, unsupported("it has format version %d, and this release of Sheaf reads up to %d", version, FormatVersion)
	}
	return label{
		Identity: Identity{Output: uuid.UUID(b[16:32]), Generation: le.Uint32(b[12:]), Salt: le.Uint32(b[56:])},
		legacy:   version < 3,
		kind:     kind,
		fields:   [3]uint64{le.Uint64(b[32:]), le.Uint64(b[40:]), le.Uint64(b[48:])},
	}, nil
}

// DataLabel returns the bytes with which a new data file begins.
func DataLabel(id Identity, file uint32) []byte {
	return Series{}.DataLabel(id, file)
}

// Creator returns the job that created the data file at path, and the file's number.
func Creator(fsys storage.FS, path string) (id Identity, file uint32, err error) {
	f, err := fsys.OpenToRead(path)
	if err != nil {
		return id, 0, err
	}
	defer f.Close()
	l, err := readLabel(f, 0, dataLabel)
	return l.Identity, uint32(l.fields[0]), err
}

// CheckDataLabel reports whether r is the given data file of an output, and returns the job that created it.
func CheckDataLabel(r io.ReaderAt, output uuid.UUID, file uint32) (creator Identity, err error) {
	l, err := readLabel(r, 0, dataLabel)
	switch {
	case err != nil:
	case l.Output != output:
		err = damaged("it belongs to another output")
	case l.fields[0] != uint64(file):
		err = damaged("it was written as subfile %d", l.fields[0])
	}
	return l.Identity, err
}

type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return errors.ErrUnsupported }

func unsupported(format string, args ...any) error {
	return unsupportedError(fmt.Sprintf(format, args...))
}
