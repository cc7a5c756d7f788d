package native

import (
	"context"
	"fmt"
	"math"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/partition"
)

// leastCompressed is the smallest block that can gain more than its headers cost.
const leastCompressed = 256

func (p *Payload) compressible(v *bpindex.Variable) bool {
	return p.Level > 0 && v.Kind != bpindex.Scalar && p.size(v) >= leastCompressed
}

// Compresses reports whether a batch has a block to compress. [GroupWriter.Size] is
// then only a bound, unless the batch has been measured.
func (b Batch) Compresses(fragment *bpindex.Step) bool {
	for i := range b.Payloads {
		if p := &b.Payloads[i]; p.Level > 0 && p.compressible(&fragment.Variables[p.Variable]) {
			return true
		}
	}
	return false
}

// gains reports whether a block whose first frame is given should be compressed. A
// block of several pieces always is: its other pieces may shrink, and barely grow if they do not.
func gains(v *bpindex.Variable, size int64, frame []byte) bool {
	return size > codec.PieceSize || int64(codec.HeaderSize+len(frame)+v.TransformSize()) < size
}

// A measure is the result of compressing a payload in advance.
type measure struct {
	stored int64  // 0 if it is to be written as it is
	frames []byte // as many of its first frames as fit the buffer
	Range  bpindex.Range
}

// Measure compresses the first payloads of a batch, so that their size is known
// before space is taken for them. It returns a batch of those, to be written next,
// and a batch of the rest. It keeps at most limit compressed bytes. Any part of a block
// beyond that is compressed again when it is written.
func (w *GroupWriter) Measure(ctx context.Context, fragment *bpindex.Step, batch Batch, limit int) (first, rest Batch, err error) {
	w.held, w.measures = w.held[:0], w.measures[:0]
	if room := int(min(int64(limit), w.Size(fragment, batch))); cap(w.held) < room {
		w.held = make([]byte, 0, room)
	}
	w.pipeline.begin(fragment, batch.Payloads, 0)
	defer w.pipeline.stop()
	for i := range batch.Payloads {
		p, m := &batch.Payloads[i], measure{}
		if v := &fragment.Variables[p.Variable]; p.compressible(v) {
			if len(w.held) > 0 && codec.Bound(p.size(v)) > int64(cap(w.held)-len(w.held)) {
				first = Batch{Step: batch.Step, Payloads: batch.Payloads[:i], measures: w.measures}
				batch.Payloads = batch.Payloads[i:]
				return first, batch, nil
			}
			if m, err = w.measure(ctx, v, p.size(v)); err != nil {
				return first, rest, err
			}
		}
		w.measures = append(w.measures, m)
	}
	batch.measures = w.measures
	return batch, rest, nil
}

// measure takes the pieces of one block from the pipeline.
func (w *GroupWriter) measure(ctx context.Context, v *bpindex.Variable, size int64) (measure, error) {
	m, start, fits := measure{stored: codec.HeaderSize, Range: v.Type.RangeOf(nil)}, len(w.held), true
	for at := int64(0); at < size; at += codec.PieceSize {
		piece, err := w.pipeline.next(ctx)
		if err != nil || !gains(v, size, piece.frame) {
			return measure{}, err
		}
		m.stored, m.Range = m.stored+int64(len(piece.frame)), v.Type.Union(m.Range, piece.Range)
		if fits = fits && len(piece.frame) <= cap(w.held)-len(w.held); fits {
			w.held = append(w.held, piece.frame...)
		}
	}
	m.frames = w.held[start:]
	return m, nil
}

// opaque returns the definition that a compressed block has in its process group: a plain
// array of bytes. With the true one, bpdump would read as many bytes as the whole array has.
func opaque(name string) bpindex.Definition {
	return bpindex.Definition{Name: name, Type: bpindex.Uint8, Kind: bpindex.Local, Dims: 1}
}

// compressedEnd returns the furthest that the entry of a batch's i-th payload can
// reach from offset, if that is one to compress.
func (b *Batch) compressedEnd(i int, v *bpindex.Variable, offset int64) int64 {
	size, def := b.Payloads[i].size(v), opaque(v.Name)
	_, end := entryLayout(&v.Definition, offset, size)
	if b.measures == nil {
		_, bound := entryLayout(&def, offset, codec.Bound(size)+codec.TableSize(size))
		return max(end, bound)
	} else if stored := b.measures[i].stored; stored > 0 {
		_, end = entryLayout(&def, offset, stored+codec.TableSize(size))
	}
	return end
}

// writeCompressed writes the entry of a batch's i-th payload. It reports false, and
// writes nothing, if the block is better left as it is.
func (w *GroupWriter) writeCompressed(ctx context.Context, fragment *bpindex.Step, batch *Batch, i int) (written bool, err error) {
	p := &batch.Payloads[i]
	v := &fragment.Variables[p.Variable]
	size := p.size(v)
	m := measure{stored: codec.Bound(size), Range: v.Type.RangeOf(nil)}
	if batch.measures != nil {
		if m = batch.measures[i]; m.stored == 0 {
			return false, nil
		}
		defer w.pipeline.stop()
	}
	entry, block := bpindex.Variable{Definition: opaque(v.Name)}, w.newBlock(p)
	block.Payload, _ = entryLayout(&entry.Definition, block.Entry, 0)
	pages := w.seed.Pages(block.Payload)
	w.pageSums, w.pieceTable = w.pageSums[:0], w.pieceTable[:0]
	for at := int64(0); at < size; at += codec.PieceSize {
		var frame []byte
		if len(m.frames) > 0 {
			frame = m.frames[:codec.FrameSize(m.frames)]
			m.frames = m.frames[len(frame):]
		} else {
			if w.pipeline.fragment == nil {
				w.pipeline.begin(fragment, batch.Payloads[i:i+1], at)
			}
			piece, err := w.pipeline.next(ctx)
			if err != nil || batch.measures == nil && !gains(v, size, piece.frame) {
				return false, err
			}
			frame, m.Range = piece.frame, v.Type.Union(m.Range, piece.Range)
		}
		if at == 0 {
			// The entry's header holds the length, so it is filled in last.
			w.gather = codec.AppendHeader(append(w.gather, make([]byte, block.Payload-block.Entry)...), size)
			w.pageSums, block.Stored = pages.Add(w.pageSums, w.gather[len(w.gather)-codec.HeaderSize:]), codec.HeaderSize
		} else {
			w.pieceTable = field.AppendU64(w.pieceTable, block.Stored)
		}
		// Space was taken only for the measured size. The bytes after it may be another rank's.
		block.Stored += int64(len(frame))
		if block.Stored > m.stored {
			return false, fmt.Errorf("%s changed while it was being written", v.Name)
		}
		w.pageSums = pages.Add(w.pageSums, frame)
		if err := w.stream(frame); err != nil {
			return false, err
		}
	}
	w.pageSums = pages.Finish(pages.Add(w.pageSums, w.pieceTable))
	for _, b := range [...][]byte{w.pieceTable, w.pageSums} {
		if err := w.stream(b); err != nil {
			return false, err
		}
	}
	block.Range = m.Range
	v.Blocks = append(v.Blocks, block)

	start, count := [1]int{}, [1]int{int(block.Stored) + len(w.pieceTable)}
	bytes := bpindex.Block{Entry: block.Entry, Payload: block.Payload, Box: partition.Box{Start: start[:], Count: count[:]}, Range: bpindex.Uint8.RangeBetween(0, math.MaxUint8)}
	w.pieceTable = appendEntryHeader(w.pieceTable[:0], p.Variable+1, &entry, &bytes, w.position())
	return true, w.patch(block.Entry, w.pieceTable)
}

// stream adds b to what is written, in tiles that end where eachTile's do.
func (w *GroupWriter) stream(b []byte) error {
	for len(b) > 0 {
		n := min(len(b), int(tileSize-w.position()%tileSize))
		w.gather, b = append(w.gather, b[:n]...), b[n:]
		if w.position()%tileSize == 0 {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// patch replaces earlier bytes, whether they are in the file or still in the buffer.
func (w *GroupWriter) patch(offset int64, b []byte) (err error) {
	written := min(max(w.offset-offset, 0), int64(len(b)))
	if written > 0 {
		_, err = w.out.WriteAt(b[:written], offset)
	}
	if rest := b[written:]; len(rest) > 0 {
		copy(w.gather[offset+written-w.offset:], rest)
	}
	return err
}

// End returns the offset after the last process group that was written.
func (w *GroupWriter) End() int64 { return w.offset }
