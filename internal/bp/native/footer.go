package native

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
)

// The end of a finished main file is
//
//	checksums | notes | directory | label | PG index | vars index | attributes index | footer
//	            ^------------------ what the checksums cover -------------------^
//
// The first four are Sheaf's private index, which the stock readers never see.
// The notes hold what BP has no field for: a u32 subfile for each process group,
// then, for each block in the order of the vars index, a u32 rank and u8 flags.
const (
	groupNoteSize = 4
	blockNoteSize = 4 + 1
	noteNaN       = 1

	groupIndexHeaderSize = 8 + 8
	indexHeaderSize      = 4 + 8

	// indexFile stands in for a file number in the seed of the index's checksums.
	indexFile = 1 << 32
)

var le = binary.LittleEndian

// A layout is the offsets of all those parts, which follow from the directory.
type layout struct {
	footer
	notes, directory, end int64
	perVariable           []place // by id
	indexed               int     // the variables that have blocks, and so an entry
}

// A place is where a variable's block notes and its sets begin.
type place struct{ notes, sets int64 }

// newLayout lays out everything from the notes to the attributes index.
func newLayout(dir *directory, notes, directorySize int64) layout {
	c := &dir.catalog
	l := layout{notes: notes, footer: footer{subfiles: dir.Subfiles}, perVariable: make([]place, len(c.ByID()))}
	l.directory = notes + groupNoteSize*int64(c.GroupCount)
	for id, s := range c.ByID() {
		l.perVariable[id].notes = l.directory
		l.directory += blockNoteSize * int64(s.Total().Blocks)
	}
	l.groups = l.directory + directorySize + label.Size
	l.variables = l.groups + groupIndexHeaderSize + int64(c.GroupCount)*dir.indexes().GroupEntrySize()
	l.attributes = l.variables + indexHeaderSize
	for id, s := range c.ByID() {
		if total := s.Total(); total.Blocks > 0 {
			l.perVariable[id].sets = l.attributes + dir.indexes().EntryHeaderSize(s.Name)
			l.attributes = l.perVariable[id].sets + total.Bytes
			l.indexed++
		}
	}
	return l
}

func (l *layout) sums() int64 { return l.notes - checksum.Size(l.end-l.notes) }

// groupShift is added to the offsets in the PG index. With subfiles it puts them
// past the main file's data, or bpdump would parse the private index as process groups.
// Neither ADIOS library uses those offsets.
func (l *layout) groupShift() int64 {
	if l.subfiles {
		return l.groups
	}
	return 0
}

// The footer is the last 56 bytes of a finished main file:
//
//	0  "ADIOS-BP v2.8.0\0"     28  u64 offset of the PG index      52  u8 0: little-endian
//	16 "SHEAF\0\0\0"           36  u64 offset of the vars index    53  u8 0
//	24 "280\0"                 44  u64 ... attributes index        54  u8 flags, u8 BP version
//
// It claims ADIOS2 2.8.0 because ADIOS2 picks its parsing rules by that number.
type footer struct {
	groups, variables, attributes int64
	subfiles                      bool
}

const (
	footerSize = 56
	footerTag  = "ADIOS-BP v2.8.0\x00SHEAF\x00\x00\x00280\x00"

	flagSubfiles  = 1
	flagTimeIndex = 2
	bpVersion     = 3
)

func (f footer) encode() []byte {
	flags := byte(flagTimeIndex)
	if f.subfiles {
		flags |= flagSubfiles
	}
	b := field.AppendU64(field.AppendU64(field.AppendU64([]byte(footerTag), f.groups), f.variables), f.attributes)
	return append(b, 0, 0, flags, bpVersion)
}

// readFooter returns the footer's bytes and the offset of the private index's label,
// or says what the file is if it does not end in a footer of Sheaf's.
func readFooter(r io.ReaderAt, size int64) (b []byte, labelAt int64, err error) {
	if size == 0 {
		return nil, 0, fmt.Errorf("%w: it is empty", bpindex.ErrNotBP)
	}
	b = make([]byte, min(size, footerSize))
	if err := checksum.ReadFull(r, b, size-int64(len(b))); err != nil {
		return nil, 0, err
	}
	if len(b) < footerSize {
		return nil, 0, explainNoFooter(r, false)
	}
	groups := le.Uint64(b[28:])
	if groups < uint64(size) && groups >= label.Size {
		labelAt = int64(groups) - label.Size
		if _, err := label.Read(r, labelAt, label.Index); !errors.Is(err, label.ErrMissing) {
			return b, labelAt, nil
		}
	}
	if bytes.HasPrefix(b, []byte(footerTag)) {
		return nil, 0, errLostIndex
	}
	if adios.HasFooter(r, size) {
		return nil, 0, adios.ErrReadOnly
	}
	return nil, 0, explainNoFooter(r, bytes.HasPrefix(b, []byte("ADIOS-BP")))
}

var errLostIndex = field.Damaged("the footer does not lead to the index")

func explainNoFooter(r io.ReaderAt, tagged bool) error {
	start := make([]byte, 8)
	n, _ := r.ReadAt(start, 0)
	switch start := string(start[:n]); {
	case start == label.Magic(label.Data):
		return field.Damaged("it has no footer and no journal: it was cut off, copied before it was finished, or is a subfile")
	case tagged:
		return errLostIndex
	case start == "ADIOS-BP":
		return fmt.Errorf("%w: it is one part of a BP4 or BP5 output: give the directory", bpindex.ErrNotBP)
	case start == "\x89HDF\r\n\x1a\n":
		return fmt.Errorf("%w: it is an HDF5 file", bpindex.ErrNotBP)
	}
	return fmt.Errorf("%w, or one that was cut off: it does not end in a BP footer", bpindex.ErrNotBP)
}
