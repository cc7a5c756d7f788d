package native

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/mem"
)

const (
	// assemblyBuffer is how much all streams together hold before they are written.
	assemblyBuffer = 4 << 20
	// longStream is the length at which a stream is written by itself, while it is still in cache.
	longStream = 256 << 10
)

// An assemblyShard is one core's share of an assembly: what some consecutive steps add to
// the PG index, to each variable's sets, and to the notes on both.
type assemblyShard struct {
	*assembly
	groupNotes, groupIndex stream
	blockNotes, sets       []stream // by variable
	buffered, limit        int
	shards                 int // in the whole assembly
	out                    *bufio.Writer
	next                   int64 // the offset at which out goes on
	blocks                 bpindex.BlockReader
}

// A stream is bytes that wait to be written at offset.
type stream struct {
	offset int64
	b      []byte
}

// writeShard writes the steps of the records from first up to end. The shard that
// comes first also writes the headers, and the steps from before an append.
func (a *assembly) writeShard(ctx context.Context, first, end, shards int) error {
	p := &assemblyShard{assembly: a, shards: shards, next: -1, limit: assemblyBuffer / max(2, shards), out: bufio.NewWriterSize(nil, 32<<10)}
	p.begin(first)
	if first == 0 {
		if err := p.copyBase(ctx); err != nil {
			return err
		}
	}
	err := journal.ReadEach(a.records[first:end], func(i int, step *bpindex.EncodedStep) error {
		return p.addStep(ctx, a.baseSteps()+first+i, step)
	})
	if err != nil {
		return err
	}
	return p.flush()
}

// begin starts each stream at its place.
func (p *assemblyShard) begin(first int) {
	l, c := &p.layout, &p.Catalog
	p.blockNotes, p.sets = make([]stream, len(c.ByID())), make([]stream, len(c.ByID()))
	step, groups := 0, int64(0)
	if first > 0 {
		step, groups = p.baseSteps()+first, int64(c.GroupCount)
		for _, r := range p.records[first:] {
			groups -= int64(r.Groups)
		}
	}
	p.groupNotes.offset = l.notes + groupNoteSize*groups
	p.groupIndex.offset = l.groups + groupIndexHeaderSize + p.indexes.GroupEntrySize()*groups
	for id, s := range c.ByID() {
		before := s.Before(step)
		p.blockNotes[id].offset = l.perVariable[id].notes + blockNoteSize*int64(before.Blocks)
		p.sets[id].offset = l.perVariable[id].sets + before.Bytes
	}
	if first > 0 {
		return
	}
	p.groupIndex = stream{l.groups, field.AppendU64(field.AppendU64(nil, c.GroupCount), l.variables-l.groups-groupIndexHeaderSize)}
	for id, s := range c.ByID() {
		if total := s.Total(); total.Blocks > 0 {
			header := p.indexes.AppendEntryHeader(nil, id+1, s.Name, s.Type, total)
			p.sets[id] = stream{l.perVariable[id].sets - int64(len(header)), header}
		}
	}
}

// copyBase takes over the steps from before an append. Sets and notes do not
// depend on where they lie, so they are copied as they are.
func (p *assemblyShard) copyBase(ctx context.Context) error {
	steps := p.baseSteps()
	if steps == 0 {
		return nil
	}
	err := p.base.eachGroup(0, steps, func(step int, g bpindex.Group) error {
		p.addGroup(step, g)
		return p.flushIfFull(ctx)
	})
	copyTo := func(to *stream, offset, length int64) {
		if err == nil {
			err = p.base.eachPiece(offset, length, 1, func(_ int64, b []byte) error {
				to.b, p.buffered = append(to.b, b...), p.buffered+len(b)
				return p.flushIfFull(ctx)
			})
		}
	}
	first := p.base.catalog.Prefix(steps)
	for _, kept := range first.ByID() {
		from, id := p.base.layout.perVariable[p.base.catalog.Variable(kept.Name).ID], p.Variable(kept.Name).ID
		copyTo(&p.blockNotes[id], from.notes, blockNoteSize*int64(kept.Total().Blocks))
		copyTo(&p.sets[id], from.sets, kept.Total().Bytes)
	}
	return err
}

func (p *assemblyShard) addGroup(step int, g bpindex.Group) {
	p.groupNotes.b = field.AppendU32(p.groupNotes.b, g.File)
	p.groupIndex.b = p.indexes.AppendGroupEntry(p.groupIndex.b, step, g.Rank, g.Offset+p.layout.groupShift())
	p.buffered += int(p.indexes.GroupEntrySize())
}

func (p *assemblyShard) addStep(ctx context.Context, n int, step *bpindex.EncodedStep) error {
	for _, g := range step.Groups {
		p.addGroup(n, g)
	}
	for i := range step.Variables {
		v := &step.Variables[i]
		if err := p.addVariable(ctx, n, v, p.Lookup(v.Name, i)); err != nil {
			return err
		}
	}
	return p.flushIfFull(ctx)
}

func (p *assemblyShard) addVariable(ctx context.Context, step int, v *bpindex.EncodedVariable, s *bpindex.Summary) error {
	notes, sets := &p.blockNotes[s.ID], &p.sets[s.ID]
	if cap(sets.b) < 256 {
		// Reserve the variable's share of the buffer at once, so that it need not grow bit by bit.
		share := min(1/float64(p.shards), float64(p.limit)/float64(p.layout.end-p.layout.notes)) * 1.2
		sets.b = slices.Grow(sets.b, min(int(share*float64(s.Total().Bytes)), longStream*9/8))
		notes.b = slices.Grow(notes.b, min(int(share*float64(blockNoteSize*s.Total().Blocks)), longStream/8))
	}
	p.buffered -= len(sets.b)
	for p.blocks.Reset(v); p.blocks.Next(); {
		block := &p.blocks.Block
		notes.b = field.AppendBool(field.AppendU32(notes.b, block.Rank), block.Range.HasNaN())
		sets.b = v.AppendSet(sets.b, step, block)
		if len(sets.b) < longStream {
			continue
		}
		if err := cmp.Or(context.Cause(ctx), p.write(notes), p.write(sets), p.out.Flush()); err != nil {
			return err
		}
	}
	p.buffered += len(sets.b)
	if err := p.blocks.Err(); err != nil {
		return err
	}
	// A step is written in parts only if it is large, since the streams of whole steps are joined best.
	if p.buffered < 2*p.limit {
		return nil
	}
	return p.flushIfFull(ctx)
}

func (p *assemblyShard) flushIfFull(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil || p.buffered < p.limit {
		return err
	}
	defer mem.Tidy()
	return p.flush()
}

// flush writes the streams in file order.
func (p *assemblyShard) flush() (err error) {
	kept := 0
	write := func(s *stream) {
		idle := len(s.b) == 0
		if err == nil {
			err = p.write(s)
		}
		// The streams that are in use keep their memory, within bounds.
		if !idle {
			kept += cap(s.b)
		}
		if idle || kept > 2*p.limit {
			s.b = nil
		}
	}
	write(&p.groupNotes)
	for i := range p.blockNotes {
		write(&p.blockNotes[i])
	}
	write(&p.groupIndex)
	for i := range p.sets {
		write(&p.sets[i])
	}
	p.buffered = 0
	if err != nil {
		return err
	}
	return p.out.Flush()
}

// write empties a stream into p.out. It joins streams that touch, because an output may have
// very many variables, each with little index.
func (p *assemblyShard) write(s *stream) error {
	if len(s.b) == 0 {
		return nil
	}
	if s.offset != p.next {
		if err := p.out.Flush(); err != nil {
			return err
		}
		p.out.Reset(io.NewOffsetWriter(p.file, s.offset))
	}
	p.sumPages(s)
	_, err := p.out.Write(s.b)
	p.next = s.offset + int64(len(s.b))
	*s = stream{p.next, s.b[:0]}
	return err
}
