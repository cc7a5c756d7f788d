package bpindex

import (
	"bufio"
	"context"
	"io"

	"github.com/sheaf/sheaf/internal/adios"
	"github.com/sheaf/sheaf/internal/checksum"
	"github.com/sheaf/sheaf/internal/sysmem"
)

// An assembly turns an index that is stored step by step into BP's, which is
// stored variable by variable. The catalog says where every byte will go, so one
// pass over the steps is enough, with bounded memory.
type assembly struct {
	*Index
	layout     layout
	directory  []byte
	attributes []byte

	file                   io.WriterAt
	groupNotes, groupIndex stream
	blockNotes, sets       []stream // by variable
	buffered               int
	out                    *bufio.Writer
}

// A stream is bytes that wait to be written at offset.
type stream struct {
	offset int64
	b      []byte
}

// assemblyBuffer is how much all streams together hold before they are written.
const assemblyBuffer = 2 << 20

func (x *Index) plan(offset int64) *assembly {
	dir := directory{Setup: x.setup, failure: x.failure, nextFile: x.granted.NextFile, catalog: x.catalog}
	a := &assembly{Index: x, directory: dir.encode()}
	a.attributes = appendAttributeIndex(nil, x.setup.Group, x.Attributes(), len(x.catalog.variables)+1)
	guarded := newLayout(&dir, 0, int64(len(a.directory))).attributes + int64(len(a.attributes))
	a.layout = newLayout(&dir, offset+checksum.Size(guarded), int64(len(a.directory)))
	a.layout.end = a.layout.notes + guarded
	return a
}

// Size returns the number of bytes that Write writes.
func (x *Index) Size() int64 { return x.plan(0).layout.end + footerSize }

// Write writes the private table, the three indexes and, last of all, the footer
// to a main file, from offset on. The same steps always give the same bytes, so
// a deposed leader that is still writing does no harm.
func (x *Index) Write(ctx context.Context, file File, offset int64) error {
	if x.foreign != nil {
		return adios.ErrReadOnly
	}
	a := x.plan(offset)
	a.begin(file)
	if err := a.copyBase(ctx); err != nil {
		return err
	}
	var (
		step   Step
		lists  arena
		buffer []byte
	)
	for i, record := range x.records {
		buffer = resize(buffer, record.length)
		lists.reset()
		if err := record.readInto(&step, buffer, &lists); err != nil {
			return err
		}
		a.addStep(x.baseSteps()+i, &step)
		if err := a.flushIfFull(ctx); err != nil {
			return err
		}
	}
	if err := a.flush(); err != nil {
		return err
	}
	return a.seal(ctx, file)
}

// begin starts each stream at its place, with its header.
func (a *assembly) begin(file io.WriterAt) {
	l, c := &a.layout, &a.catalog
	a.file, a.out = file, bufio.NewWriterSize(nil, 256<<10)
	a.groupNotes.offset = l.notes
	a.groupIndex = stream{l.groups, appendU64(appendU64(nil, c.groups), l.variables-l.groups-groupIndexHeaderSize)}
	a.blockNotes, a.sets = make([]stream, len(c.variables)), make([]stream, len(c.variables))
	for id, s := range c.variables {
		if total := s.total(); total.blocks > 0 {
			header := appendIndexEntryHeader(nil, id+1, a.setup.Group, s.Name, s.Type, total)
			a.blockNotes[id].offset = l.perVariable[id].notes
			a.sets[id] = stream{l.perVariable[id].sets - int64(len(header)), header}
		}
	}
}

// copyBase takes over the steps from before an append. Sets and notes do not
// depend on where they lie, so they are copied as they are.
func (a *assembly) copyBase(ctx context.Context) error {
	steps := a.baseSteps()
	if steps == 0 {
		return nil
	}
	err := a.base.eachGroup(steps, func(step int, g Group) error {
		a.addGroup(step, g)
		return a.flushIfFull(ctx)
	})
	copyTo := func(to *stream, offset, length int64) {
		if err == nil {
			err = a.base.eachPiece(offset, length, 1, func(_ int64, b []byte) error {
				to.b, a.buffered = append(to.b, b...), a.buffered+len(b)
				return a.flushIfFull(ctx)
			})
		}
	}
	for _, kept := range a.base.catalog.prefix(steps).variables {
		from, id := a.base.layout.perVariable[a.base.catalog.byName[kept.Name].id], a.catalog.byName[kept.Name].id
		copyTo(&a.blockNotes[id], from.notes, blockNoteSize*int64(kept.total().blocks))
		copyTo(&a.sets[id], from.sets, kept.total().bytes)
	}
	return err
}

func (a *assembly) addGroup(step int, g Group) {
	a.groupNotes.b = appendU32(a.groupNotes.b, g.File)
	a.groupIndex.b = appendGroupEntry(a.groupIndex.b, a.setup.Group, step, g.Rank, g.Offset+a.layout.groupShift())
	a.buffered += int(groupEntrySize(a.setup.Group))
}

func (a *assembly) addStep(n int, step *Step) {
	for _, g := range step.Groups {
		a.addGroup(n, g)
	}
	for i := range step.Variables {
		v := &step.Variables[i]
		id := a.catalog.byName[v.Name].id
		notes, sets := &a.blockNotes[id], &a.sets[id]
		for j := range v.Blocks {
			block := &v.Blocks[j]
			notes.b = appendBool(appendU32(notes.b, block.Rank), block.Range.nan)
			sets.b = appendBlockSet(sets.b, n, v, block)
		}
		a.buffered += int(setsSize(v))
	}
}

func (a *assembly) flushIfFull(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil || a.buffered < assemblyBuffer {
		return err
	}
	return a.flush()
}

// flush writes the streams in file order, joining those that touch: an output
// may have very many variables, each with little index.
func (a *assembly) flush() error {
	out, next, kept := a.out, int64(-1), 0
	write := func(s *stream) (err error) {
		if len(s.b) == 0 {
			s.b = nil
			return nil
		}
		if s.offset != next {
			if err := out.Flush(); err != nil {
				return err
			}
			out.Reset(io.NewOffsetWriter(a.file, s.offset))
		}
		_, err = out.Write(s.b)
		next = s.offset + int64(len(s.b))
		// The streams that are in use keep their memory, within bounds.
		if kept += cap(s.b); kept > 2*assemblyBuffer {
			s.b = nil
		}
		*s = stream{next, s.b[:0]}
		return err
	}
	streams := []*stream{&a.groupNotes}
	for i := range a.blockNotes {
		streams = append(streams, &a.blockNotes[i])
	}
	streams = append(streams, &a.groupIndex)
	for i := range a.sets {
		streams = append(streams, &a.sets[i])
	}
	for _, s := range streams {
		if err := write(s); err != nil {
			return err
		}
	}
	a.buffered = 0
	sysmem.Tidy()
	return out.Flush()
}

// seal writes the remaining parts, then the checksums over all, then the footer.
func (a *assembly) seal(ctx context.Context, file File) error {
	l := &a.layout
	tail := label{Identity: a.id, kind: tableLabel, fields: [3]uint64{uint64(l.notes), uint64(l.directory), uint64(l.end)}}
	tail.compressed = a.catalog.compressed()
	for _, s := range []stream{
		{l.directory, append(a.directory, tail.encode()...)},
		{l.variables, appendSectionHeader(nil, l.indexed, l.attributes-l.variables-indexHeaderSize)},
		{l.attributes, a.attributes},
	} {
		if _, err := file.WriteAt(s.b, s.offset); err != nil {
			return err
		}
	}
	seed, sums := a.id.seed(indexFile), []byte(nil)
	tile := make([]byte, min(tileSize, l.end-l.notes))
	for at := l.notes; at < l.end; at += tileSize {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		tile = tile[:min(tileSize, l.end-at)]
		if err := checksum.ReadFull(file, tile, at); err != nil {
			return err
		}
		sums = seed.Append(sums, at, tile)
	}
	for _, s := range []stream{{l.sums(), sums}, {l.end, l.encode()}} {
		if _, err := file.WriteAt(s.b, s.offset); err != nil {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return nil
}
