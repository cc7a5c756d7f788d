package journal

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
)

// A File is where a journal segment or an index is written. Sync may do
// nothing, if the output need not survive a loss of power.
type File interface {
	io.ReaderAt
	io.WriterAt
	Sync() error
}

// A Writer appends to one leader's segment. It is not safe for concurrent use.
type Writer struct {
	segment *Segment
	file    File
	end     int64
	buf     []byte
}

// Start writes the label, the head and the first mark of a segment to an empty file. The
// file must get its name only afterwards: readers trust the newest segment to have a head.
func Start(file File, job bpindex.Identity, term uint64, head Head, space AllocatedSpace) (*Writer, error) {
	w := &Writer{file: file, segment: newSegment(file, job, term)}
	w.segment.Head = head
	b := label.Label{Identity: job, Kind: label.Segment, Fields: [3]uint64{term}}.Encode()
	b = w.segment.seal(append(beginRecord(b, headRecord), head.encode()...), label.Size, 0)
	return w, w.write(w.segment.appendMarks(b, 0, space))
}

// Position returns the end of the last record.
func (w *Writer) Position() Position { return w.segment.Position(w.end) }

// Append makes a record of each step, with one write and one sync for all. Then it passes
// each to apply. A step with no process group holds attributes that were set after the last step.
func (w *Writer) Append(steps []*bpindex.EncodedStep, apply func(*bpindex.EncodedStep, Record) error) (err error) {
	at := w.end
	w.buf = w.buf[:0]
	for _, step := range steps {
		start, kind := len(w.buf), byte(stepRecord)
		if len(step.Groups) == 0 {
			kind = attributesRecord
		}
		if w.buf, err = step.AppendBinary(beginRecord(slices.Grow(w.buf, step.SizeHint()), kind)); err != nil {
			return err
		}
		if len(w.buf)-start > math.MaxInt32 {
			return errors.New("the index of one step is larger than 2 GiB")
		}
		w.buf = w.segment.seal(w.buf, start, at)
	}
	err = w.write(w.buf)
	for i, start := 0, 0; i < len(steps) && err == nil; i++ {
		length := int(le.Uint32(w.buf[start:])) + recordOverhead
		err = apply(steps[i], Record{w.segment, at + int64(start), length, int32(len(steps[i].Groups)), len(steps[i].Groups) > 0})
		start += length
	}
	return err
}

// Mark commits the records before it, and records the space that has been allocated.
func (w *Writer) Mark(space AllocatedSpace) error {
	w.buf = w.segment.appendMarks(w.buf[:0], w.end, space)
	return w.write(w.buf)
}

// write moves the end only on success, so that the next record overwrites a failed one.
func (w *Writer) write(records []byte) error {
	if _, err := w.file.WriteAt(records, w.end); err != nil {
		return err
	}
	if err := w.file.Sync(); err != nil {
		return err
	}
	w.end += int64(len(records))
	return nil
}

func beginRecord(b []byte, kind byte) []byte { return append(field.AppendU32(b, 0), kind) }

// seal completes the record b[start:], given that b will be stored at offset.
func (s *Segment) seal(b []byte, start int, offset int64) []byte {
	le.PutUint32(b[start:], uint32(len(b)-start-recordHeaderSize))
	return field.AppendU32(b, s.seed.Sum(offset+int64(start), b[start:]))
}

// appendMarks appends the mark twice. With one, a changed byte in the last mark
// would pass for a write that a crash cut short, and hide an acknowledged step.
func (s *Segment) appendMarks(b []byte, offset int64, space AllocatedSpace) []byte {
	for range 2 {
		start := len(b)
		b = field.AppendU32(field.AppendU64(beginRecord(b, markRecord), space.HighWater), space.NextFile)
		b = s.seal(b, start, offset)
	}
	return b
}
