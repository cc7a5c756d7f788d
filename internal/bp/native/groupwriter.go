package native

import (
	"context"
	"io"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/partition"
)

const (
	// tileSize is how much of a large block is scanned and then written while
	// it is still in cache, so that the block crosses the memory bus once. It is a huge
	// page, which the page cache then takes without splitting one.
	tileSize = 2 << 20
	// largeBlock is the size from which writing a block directly is cheaper than
	// copying it into the buffer.
	largeBlock = 128 << 10
	// gatherSize is how much of smaller blocks is written at once. It fits the core's own cache.
	gatherSize = 256 << 10
)

// gatherBuffers outlive their writers, since a job may open an output for each checkpoint. Each
// has room for a block and its header beyond gatherSize.
var gatherBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, gatherSize+largeBlock+4<<10)) }}

// A Payload is a block that waits to be written.
type Payload struct {
	// Variable is a position in the fragment's Variables.
	Variable int
	Box      partition.Box
	// Data holds the elements, aligned for their type.
	Data []byte
	// Memory is set when Data is a larger array around the block. It is the
	// box that Data covers, in the coordinates of Box.
	Memory partition.Box
	// Level, from 1 to 9, has an array compressed.
	Level int
	// Rounding, if set, is applied to an array that is stored compressed.
	Rounding *rounding.Rule
	// Origin is set for a block that is copied from another output.
	Origin *Origin
}

func (p *Payload) size(v *bpindex.Variable) int64 {
	if p.Memory.Count == nil && !p.streamed() {
		return int64(len(p.Data))
	}
	return int64(p.Box.Cells() * v.Type.Size())
}

// A Batch is the content of one process group.
type Batch struct {
	Step       int
	Payloads   []Payload
	Attributes []bpindex.Attribute

	measures []measure // by payload, after Measure
}

// A GroupWriter writes one rank's process groups to one data file. It keeps a
// few MiB of buffers, whatever the size of the blocks. It is not safe for
// concurrent use.
type GroupWriter struct {
	out  io.WriterAt
	name string
	seed checksum.Seed
	from bpindex.Group // the rank and file

	gather   []byte // headers and small blocks that are yet to be written at offset
	offset   int64
	tile     []byte // cells packed from between ghost cells
	pageSums []byte

	streams [maxStreams]streamedTile

	pipeline   compressPipeline
	pieceTable []byte // of the block that is being compressed
	held       []byte // frames, from Measure to Write
	measures   []measure
}

// NewGroupWriter returns a writer for rank's process groups in the data file out.
func NewGroupWriter(out io.WriterAt, id bpindex.Identity, group string, rank int, file uint32) *GroupWriter {
	return &GroupWriter{out: out, name: group, seed: label.Seed(id, uint64(file)), from: bpindex.Group{Rank: rank, File: file}}
}

// Release leaves the writer's buffer to another writer.
func (w *GroupWriter) Release() {
	if w.gather != nil {
		gatherBuffers.Put(new(w.gather))
	}
	w.gather = nil
}

// Size returns the length of the process group that Write makes of batch, or the
// most that it can be if the batch [Batch.Compresses].
func (w *GroupWriter) Size(fragment *bpindex.Step, batch Batch) int64 {
	_, end := w.layout(fragment, batch)
	return end
}

// layout returns where the variables section and the process group end.
func (w *GroupWriter) layout(fragment *bpindex.Step, batch Batch) (variablesEnd, end int64) {
	variablesEnd = groupHeaderSize(w.name) + sectionHeaderSize
	for i := range batch.Payloads {
		p := &batch.Payloads[i]
		v := &fragment.Variables[p.Variable]
		if p.Level > 0 && p.compressible(v) {
			variablesEnd = batch.compressedEnd(i, v, variablesEnd)
		} else {
			_, variablesEnd = entryLayout(&v.Definition, variablesEnd, p.size(v))
		}
	}
	end = variablesEnd + sectionHeaderSize
	for i := range batch.Attributes {
		end += attributeEntrySize(&batch.Attributes[i])
	}
	return variablesEnd, end
}

// Write writes batch as a process group at offset, a multiple of [Alignment],
// and adds the group, its blocks and its attributes to fragment. The fragment
// refers to the payloads' boxes and to the data of scalars.
func (w *GroupWriter) Write(ctx context.Context, offset int64, fragment *bpindex.Step, batch Batch) error {
	variablesEnd, end := w.layout(fragment, batch)
	if w.gather == nil {
		w.gather = *gatherBuffers.Get().(*[]byte)
	}
	w.offset = offset
	w.gather = w.appendHeaders(w.gather[:0], &batch, variablesEnd, end)
	if err := w.writeEntries(ctx, fragment, &batch); err != nil {
		return err
	}
	if saved := offset + variablesEnd - w.position(); saved != 0 {
		variablesEnd, end = variablesEnd-saved, end-saved
		w.pieceTable = w.appendHeaders(w.pieceTable[:0], &batch, variablesEnd, end)
		if err := w.patch(offset, w.pieceTable); err != nil {
			return err
		}
	}
	w.gather = appendSectionHeader(w.gather, len(batch.Attributes), end-variablesEnd)
	for i, a := range batch.Attributes {
		var body int
		a.File, a.Entry = w.from.File, w.position()
		w.gather, body = appendAttributeEntry(w.gather, len(fragment.Variables)+i+1, &a)
		a.Payload = w.offset + int64(body)
		fragment.Attributes = append(fragment.Attributes, a)
	}
	fragment.Groups = append(fragment.Groups, bpindex.Group{Rank: w.from.Rank, File: w.from.File, Offset: offset})
	return w.flush()
}

func (w *GroupWriter) appendHeaders(b []byte, batch *Batch, variablesEnd, end int64) []byte {
	b = appendGroupHeader(b, end, w.name, batch.Step)
	return appendSectionHeader(b, len(batch.Payloads), variablesEnd-groupHeaderSize(w.name))
}

func (w *GroupWriter) writeEntries(ctx context.Context, fragment *bpindex.Step, batch *Batch) (err error) {
	if batch.measures == nil && batch.Compresses(fragment) {
		w.pipeline.begin(fragment, batch.Payloads, 0)
		defer w.pipeline.stop()
	}
	for i := 0; i < len(batch.Payloads) && err == nil; i++ {
		p, written := &batch.Payloads[i], false
		v := &fragment.Variables[p.Variable]
		if p.Level > 0 && p.compressible(v) {
			written, err = w.writeCompressed(ctx, fragment, batch, i)
		}
		if err == nil && !written {
			err = w.writeEntry(ctx, v, p)
		}
	}
	return err
}

// Renumber changes the step of the process groups in a fragment that w wrote. That is
// needed when an earlier step has been refused.
func (w *GroupWriter) Renumber(fragment *bpindex.Step, step int) error {
	for _, g := range fragment.Groups {
		// Only the header's one method follows the time index.
		if _, err := w.out.WriteAt(field.AppendU32(nil, step+1), g.Offset+groupHeaderSize(w.name)-6-4); err != nil {
			return err
		}
	}
	return nil
}

func (w *GroupWriter) position() int64 { return w.offset + int64(len(w.gather)) }

func (w *GroupWriter) flush() error {
	_, err := w.out.WriteAt(w.gather, w.offset)
	w.offset, w.gather = w.position(), w.gather[:0]
	return err
}

// spill writes a full buffer up to a multiple of gatherSize in the file, which lets the page cache
// take it in large folios.
func (w *GroupWriter) spill() error {
	if len(w.gather) < gatherSize {
		return nil
	}
	n := int64(len(w.gather)) - w.position()%gatherSize
	_, err := w.out.WriteAt(w.gather[:n], w.offset)
	w.offset, w.gather = w.offset+n, append(w.gather[:0], w.gather[n:]...)
	return err
}

// newBlock describes a payload whose entry is the next to be written.
func (w *GroupWriter) newBlock(p *Payload) bpindex.Block {
	block := bpindex.Block{Rank: w.from.Rank, File: w.from.File, Entry: w.position(), Box: p.Box}
	if p.Origin != nil {
		block.Rank = p.Origin.Rank
	}
	return block
}

func (w *GroupWriter) writeEntry(ctx context.Context, v *bpindex.Variable, p *Payload) error {
	if err := w.spill(); err != nil {
		return err
	}
	v.Blocks = append(v.Blocks, w.newBlock(p))
	block := &v.Blocks[len(v.Blocks)-1]
	size := p.size(v)
	var end int64
	block.Payload, end = entryLayout(&v.Definition, block.Entry, size)

	switch {
	case v.Kind == bpindex.Scalar:
		block.Value = p.Data
		w.gather = append(appendEntryHeader(w.gather, p.Variable+1, v, block, end), p.Data...)
	case size < largeBlock && !p.streamed():
		data := p.Data
		if p.Memory.Count != nil {
			data = w.tileBuffer()[:size]
			partition.Copy(data, p.Box, p.Data, p.Memory, v.Type.Size())
		}
		block.Range = v.Type.RangeOf(data)
		w.gather = append(appendEntryHeader(w.gather, p.Variable+1, v, block, end), data...)
		w.gather = w.seed.Append(w.gather, block.Payload, data)
	default:
		// The header holds the min and max, so it is written after the payload.
		if err := w.writeLarge(ctx, v.Type, p, block, size); err != nil {
			return err
		}
		w.gather = appendEntryHeader(w.gather, p.Variable+1, v, block, end)
		if err := w.flush(); err != nil {
			return err
		}
		w.offset, w.gather = end-int64(len(w.pageSums)), append(w.gather, w.pageSums...)
	}
	return nil
}

// writeLarge writes a payload tile by tile and sets its range. It leaves the
// last of the checksums in pageSums, to go out with what follows them.
func (w *GroupWriter) writeLarge(ctx context.Context, t bpindex.Type, p *Payload, block *bpindex.Block, size int64) error {
	offset, sumsAt := block.Payload, block.Payload+size
	block.Range, w.pageSums = t.RangeOf(nil), w.pageSums[:0]
	write := func(tile []byte) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if _, err := w.out.WriteAt(tile, offset); err != nil {
			return err
		}
		offset += int64(len(tile))
		if len(w.pageSums) < tileSize {
			return nil
		}
		_, err := w.out.WriteAt(w.pageSums, sumsAt)
		sumsAt, w.pageSums = sumsAt+int64(len(w.pageSums)), w.pageSums[:0]
		return err
	}
	if p.streamed() {
		return w.streamTiles(ctx, t, p.Origin, offset, size, func(tile *streamedTile) error {
			block.Range, w.pageSums = t.Union(block.Range, tile.found), append(w.pageSums, tile.sums...)
			return write(tile.data)
		})
	}
	scan := w.newScanner(t, offset)
	err := w.eachTile(p, t.Size(), offset, func(tile []byte) error {
		w.pageSums = scan.add(w.pageSums, tile)
		return write(tile)
	})
	block.Range, w.pageSums = scan.found, scan.pages.Finish(w.pageSums)
	return err
}

// eachTile visits a payload that goes to offset. The tiles are the caller's own
// memory, unless ghost cells lie between the block's. They end on multiples of
// tileSize in the file, which lets the page cache take them in large folios.
func (w *GroupWriter) eachTile(p *Payload, cellSize int, offset int64, visit func([]byte) error) error {
	room := int(tileSize - offset%tileSize)
	if p.Memory.Count == nil {
		for rest := p.Data; len(rest) > 0; room = tileSize {
			tile := rest[:min(room, len(rest))]
			if err := visit(tile); err != nil {
				return err
			}
			rest = rest[len(tile):]
		}
		return nil
	}
	tile, filled := w.tileBuffer(), 0
	for run := range partition.Runs(p.Box, p.Memory) {
		for cells := p.Data[run.Src*cellSize:][:run.Len*cellSize]; len(cells) > 0; {
			if filled == room {
				if err := visit(tile[:filled]); err != nil {
					return err
				}
				filled, room = 0, tileSize
			}
			n := copy(tile[filled:room], cells)
			cells, filled = cells[n:], filled+n
		}
	}
	return visit(tile[:filled])
}

func (w *GroupWriter) tileBuffer() []byte {
	if w.tile == nil {
		w.tile = make([]byte, tileSize)
	}
	return w.tile
}
