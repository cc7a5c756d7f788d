package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
)

// A Reader replays the committed records of a segment.
type Reader struct {
	*Segment
	// Size is that of the file. Raise it to read on in a segment that has grown.
	Size int64
	// End is where the committed records are known to end, or else [LastMark].
	End int64

	// Committed is the end of the records that have been replayed, and Allocated is
	// what the last mark among them says.
	Committed int64
	Allocated AllocatedSpace
}

// NewReader reads the label and head of the segment in which a position lies.
func NewReader(file io.ReaderAt, size int64, at Position) (*Reader, error) {
	l, err := label.Read(file, 0, label.Segment)
	if err != nil {
		return nil, err
	}
	if l.Generation != at.Generation || l.Fields[0] != at.Term {
		return nil, field.Damaged("it was written as generation %d, term %d", l.Generation, l.Fields[0])
	}
	s := newSegment(file, l.Identity, at.Term)
	s.Legacy = l.Legacy
	kind, body, err := s.scan(label.Size, size).next()
	if err == nil && kind != headRecord || errors.Is(err, io.EOF) {
		return nil, field.Damaged("its first record is missing")
	} else if err != nil {
		return nil, err
	}
	s.Head, err = decodeHead(body, l.Legacy)
	return &Reader{Segment: s, Size: size, End: at.End}, err
}

// Replay passes to apply each committed record that no earlier call has passed. A step is valid until the next.
func (r *Reader) Replay(apply func(*bpindex.EncodedStep, Record) error) error {
	if r.End != LastMark && r.End > r.Size {
		return field.Damaged("it is cut off at %d of %d bytes", r.Size, r.End)
	}
	var unmarked []func() error
	step := new(bpindex.EncodedStep)
	commit := func(end int64) (err error) {
		for i := 0; i < len(unmarked) && err == nil; i++ {
			err = unmarked[i]()
		}
		clear(unmarked)
		unmarked, r.Committed = unmarked[:0], end
		return err
	}
	records := r.scan(max(label.Size, r.Committed), min(r.Size, r.End))
	for {
		at := records.offset
		kind, body, err := records.next()
		if errors.Is(err, bpindex.ErrDamaged) {
			if body = records.secondMark(); body != nil {
				kind, err = markRecord, nil
			}
		}
		switch {
		case errors.Is(err, io.EOF) && r.End != LastMark:
			return commit(r.End)
		case err != nil && r.End == LastMark:
			return r.checkTail(at, err)
		case err != nil:
			return err
		case kind == headRecord && at == label.Size:
		case kind == stepRecord || kind == attributesRecord:
			unmarked = append(unmarked, func() error {
				if err := step.Decode(body); err != nil {
					return err
				}
				return apply(step, Record{r.Segment, at, len(body) + recordOverhead, int32(len(step.Groups)), kind == stepRecord})
			})
		case kind == markRecord:
			r.Allocated, err = decodeMark(body)
			err = cmp.Or(err, commit(records.offset))
		default:
			err = field.Damaged("it has a record of the unknown kind %q", kind)
		}
		if err != nil {
			return err
		}
	}
}

// Idle reports whether the segment has no step, committed or not, and no bad record. Unless
// it finds a step, it also returns the high-water mark of the last mark.
func (r *Reader) Idle() (idle bool, highWater int64) {
	for records := r.scan(label.Size, r.Size); ; {
		switch kind, body, err := records.next(); {
		case err != nil:
			return errors.Is(err, io.EOF), highWater
		case kind == stepRecord:
			return false, 0
		case kind == markRecord:
			space, _ := decodeMark(body) // a bad mark gives 0
			highWater = space.HighWater
		}
	}
}

// checkTail decides whether a bad record at offset in the newest segment is damage. A crash
// leaves a torn record only after the last mark, so a later mark means damage. The
// exception is a sector that a job did not sync, and that a loss of power took.
func (r *Reader) checkTail(offset int64, cause error) error {
	switch {
	case !errors.Is(cause, io.EOF) && !errors.Is(cause, bpindex.ErrDamaged):
		return cause
	case r.Committed == 0:
		return field.Damaged("its first mark is missing")
	case !r.Head.Durable && r.lacksSector(offset):
		return nil
	}
	const size = markSize + recordOverhead
	header := append(field.AppendU32(nil, markSize), markRecord)
	window := make([]byte, min(1<<20, r.Size-offset))
	for ; offset+size <= r.Size; offset += int64(len(window) - size + 1) {
		window = window[:min(int64(len(window)), r.Size-offset)]
		if err := checksum.ReadFull(r.File, window, offset); err != nil {
			return err
		}
		for at := 0; ; at++ {
			skip := bytes.Index(window[at:], header)
			at += skip
			if skip < 0 || at+size > len(window) {
				break
			}
			if _, err := r.open(window[at:at+size], offset+int64(at)); err == nil {
				return cause
			}
		}
	}
	return nil
}

// lacksSector reports whether the record at offset has zeros where a write to one
// sector never reached the disk: from its start, or from the start of a sector.
func (r *Reader) lacksSector(offset int64) bool {
	const sector = 512
	header := make([]byte, recordHeaderSize)
	if checksum.ReadFull(r.File, header, offset) != nil {
		return false
	}
	end := min(r.Size, offset+recordOverhead+int64(le.Uint32(header)))
	in, part := bufio.NewReader(io.NewSectionReader(r.File, offset, end-offset)), make([]byte, sector)
	for at := offset; at < end; at += int64(len(part)) {
		part = part[:min(end-at, sector-at%sector)]
		if _, err := io.ReadFull(in, part); err != nil {
			return false
		}
		if at == offset && len(part) > recordHeaderSize {
			if isZero(header) {
				return true
			}
		} else if isZero(part) {
			return true
		}
	}
	return false
}

func isZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }

// A scanner reads the records of a segment in order.
type scanner struct {
	*Segment
	in          *bufio.Reader
	offset, end int64
}

func (s *Segment) scan(from, end int64) *scanner {
	return &scanner{s, bufio.NewReaderSize(io.NewSectionReader(s.File, from, end-from), int(min(64<<10, end-from))), from, end}
}

// next returns the next record, or io.EOF if the segment ends between records.
func (s *scanner) next() (kind byte, body []byte, err error) {
	if s.offset >= s.end {
		return 0, nil, io.EOF
	}
	length := int64(recordOverhead)
	if header, err := s.in.Peek(recordHeaderSize); err == nil {
		length += int64(le.Uint32(header))
	} else if !errors.Is(err, io.EOF) {
		return 0, nil, err
	}
	if length > s.end-s.offset {
		return 0, nil, field.Damaged("the record at offset %d is cut off", s.offset)
	}
	record := make([]byte, length)
	if _, err := io.ReadFull(s.in, record); err != nil {
		return 0, nil, err
	}
	if body, err = s.open(record, s.offset); err != nil {
		return 0, nil, err
	}
	s.offset += length
	return record[4], body, nil
}

// secondMark reads past a bad record if that is the first copy of the last mark,
// and returns the body of the second. A loss of power may store the later sector
// of a write and not the earlier.
func (s *scanner) secondMark() []byte {
	const size = markSize + recordOverhead
	record, at := make([]byte, size), s.offset+size
	if at+size != s.end || checksum.ReadFull(s.File, record, at) != nil || record[4] != markRecord {
		return nil
	}
	body, err := s.open(record, at)
	if err == nil {
		s.offset = s.end
	}
	return body
}
