package native

import (
	"fmt"
	"io"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/label"
)

// A privateIndex reads the indexes of a finished output, by way of what Sheaf stores
// before them. It reads the directory at once and the rest on demand, and checks every byte.
type privateIndex struct {
	directory
	id     bpindex.Identity
	layout layout
	span   checksum.Span
	pages  checksum.PageCache
	saved  bool // it is read from the journal's copy
}

// A directory is the part of the private index that is read at open. With n for a varint:
//
//	setup | n next subfile | catalog | n length, and the history of the attributes | str failure, if there was one
type directory struct {
	bpindex.Setup
	failure  string
	nextFile uint32
	catalog  bpindex.Catalog
	history  []byte
	legacy   bool // it is from before format version 3, and has no salts and no history
}

func (dir *directory) indexes() bpindex.Indexes { return bpindex.Indexes{Group: dir.Group} }

func (dir *directory) encode() []byte {
	b := dir.catalog.AppendDirectory(field.AppendNum(journal.AppendSetup(nil, dir.Setup), dir.nextFile))
	b = append(field.AppendNum(b, len(dir.history)), dir.history...)
	if dir.failure != "" {
		b = field.AppendStr(b, dir.failure)
	}
	return b
}

// decode checks the counts against room, which is the length of the three indexes.
func (dir *directory) decode(b []byte, room int64) error {
	d := field.Decoder{Rest: b}
	dir.Setup, dir.nextFile = journal.DecodeSetup(&d), d.Num32()
	if d.Err == nil {
		d.Rest, d.Err = dir.catalog.DecodeDirectory(d.Rest, int(room/dir.indexes().GroupEntrySize()), dir.legacy)
	}
	if !dir.legacy {
		dir.history = d.Take(d.Count(1))
	}
	if len(d.Rest) > 0 {
		dir.failure = string(d.Str())
	}
	return d.Finish()
}

// readPrivateIndex reads the private index whose label is at labelAt in a file of that size.
func readPrivateIndex(file io.ReaderAt, size, labelAt int64) (*privateIndex, error) {
	l, err := label.Read(file, labelAt, label.Index)
	if err != nil {
		return nil, err
	}
	notes, directoryAt, end := int64(l.Fields[0]), int64(l.Fields[1]), int64(l.Fields[2])
	if notes < 0 || notes > directoryAt || directoryAt > labelAt || labelAt > end || checksum.Size(end-notes) > notes {
		return nil, field.Damaged("the parts of the index are out of order")
	}
	if end > size {
		return nil, field.Damaged("the index is cut off at %d of %d bytes", size, end)
	}
	t := &privateIndex{id: l.Identity, layout: layout{notes: notes, end: end}}
	t.span = checksum.Span{File: file, Seed: label.Seed(l.Identity, indexFile), Offset: notes, Length: end - notes, Sums: t.layout.sums()}
	b, err := t.read(directoryAt, labelAt-directoryAt)
	if err != nil {
		return nil, err
	}
	t.catalog, t.legacy = bpindex.NewCatalog(l.Output), l.Legacy
	if err := t.decode(b, end-labelAt); err != nil {
		return nil, fmt.Errorf("index: %w", err)
	}
	t.layout = newLayout(&t.directory, notes, labelAt-directoryAt)
	t.layout.end = end
	if t.layout.directory != directoryAt || t.layout.attributes+indexHeaderSize > end {
		return nil, field.Damaged("the index is not as long as its directory says")
	}
	return t, nil
}

func (t *privateIndex) read(offset, length int64) ([]byte, error) {
	b := make([]byte, length)
	if err := t.pages.Read(&t.span, b, offset-t.span.Offset); err != nil {
		return nil, fmt.Errorf("index: %w", err)
	}
	return b, nil
}

// eachPiece reads count items of one size from offset, a MiB or so at a time.
func (t *privateIndex) eachPiece(offset, count, size int64, visit func(first int64, items []byte) error) error {
	atOnce := 1<<20/size + 1
	for first := int64(0); first < count; first += atOnce {
		items, err := t.read(offset+first*size, min(atOnce, count-first)*size)
		if err != nil {
			return err
		}
		if err := visit(first, items); err != nil {
			return err
		}
	}
	return nil
}

func (t *privateIndex) readAttributes(into *bpindex.AttributeHistory) error {
	b, err := t.read(t.layout.attributes, t.layout.end-t.layout.attributes)
	if err != nil {
		return err
	}
	last, err := t.indexes().DecodeAttributes(b)
	if err != nil {
		return err
	} else if !t.legacy {
		return into.DecodeHistory(t.history, last, t.catalog.Steps())
	}
	for _, a := range last {
		into.SetAttribute(a, bpindex.Undated)
	}
	return nil
}

// blocks reads the sets and notes of a variable in a step that holds it.
func (t *privateIndex) blocks(name string, step int) ([]bpindex.Block, error) {
	s := t.catalog.Variable(name)
	at, from, to := t.layout.perVariable[s.ID], s.Before(step), s.Before(step+1)
	if from == to {
		return nil, nil
	}
	sets, err := t.read(at.sets+from.Bytes, to.Bytes-from.Bytes)
	if err != nil {
		return nil, err
	}
	notes, err := t.read(at.notes+blockNoteSize*int64(from.Blocks), blockNoteSize*int64(to.Blocks-from.Blocks))
	if err != nil {
		return nil, err
	}
	return s.DecodeSets(step, sets, func(block int) (rank int, nan bool) {
		note := notes[block*blockNoteSize:]
		return int(le.Uint32(note)), note[4]&noteNaN != 0
	})
}

// eachGroup visits the process groups of the steps from first up to end, in order.
func (t *privateIndex) eachGroup(first, end int, visit func(step int, g bpindex.Group) error) error {
	size := t.indexes().GroupEntrySize()
	return t.eachPiece(t.layout.groups+groupIndexHeaderSize, int64(t.catalog.GroupCount), size, func(done int64, entries []byte) error {
		notes, err := t.read(t.layout.notes+done*groupNoteSize, int64(len(entries))/size*groupNoteSize)
		for ; len(notes) > 0 && err == nil; notes, entries = notes[groupNoteSize:], entries[size:] {
			g, step := bpindex.Group{File: le.Uint32(notes)}, 0
			step, g.Rank, g.Offset, err = t.indexes().DecodeGroupEntry(entries[:size])
			g.Offset -= t.layout.groupShift()
			switch {
			case err != nil:
			case step < 0 || step >= t.catalog.Steps() || g.Offset < 0 || g.Offset > field.MaxOffset:
				err = field.Damaged("a process group of step %d at offset %d", step, g.Offset)
			case step >= first && step < end:
				err = visit(step, g)
			}
		}
		return err
	})
}

// firstSteps returns a new catalog of the first steps, with their own ranges and count of groups.
func (t *privateIndex) firstSteps(steps int) (bpindex.Catalog, error) {
	c := t.catalog.Prefix(steps)
	if steps == t.catalog.Steps() {
		return c, nil
	}
	for _, s := range c.ByID() {
		if s.Total() == t.catalog.Variable(s.Name).Total() {
			continue
		}
		s.Range = s.Type.RangeOf(nil)
		for _, step := range s.Steps() {
			blocks, err := t.blocks(s.Name, step)
			if err != nil {
				return c, err
			}
			s.Cover(blocks)
		}
	}
	c.GroupCount = 0
	err := t.eachGroup(0, steps, func(int, bpindex.Group) error { c.GroupCount++; return nil })
	if err == nil && c.GroupCount < steps {
		err = field.Damaged("index: %d steps have %d process groups", steps, c.GroupCount)
	}
	return c, err
}
