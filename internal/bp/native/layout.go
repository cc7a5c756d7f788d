package native

import (
	"encoding/binary"

	"github.com/sheaf/sheaf/internal/bp/checksum"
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
