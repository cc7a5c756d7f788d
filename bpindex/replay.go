package bpindex

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// lastMark stands for the end of a segment that is still being written.
const lastMark = math.MaxInt64

// An openSegment is an open segment and how much of it counts.
type openSegment struct {
	*segment
	name      string
	info      os.FileInfo
	size, end int64
}

// newestSegment returns where a journal ends, or false
// if there is no segment.
func newestSegment(fsys storage.FS, generations []paths.Generation) (Position, bool, error) {
	for _, g := range slices.Backward(generations) {
		terms, err := g.Terms(fsys)
		if err != nil {
			return Position{}, false, err
		}
		if len(terms) > 0 {
			return Position{g.Number, slices.Max(terms), lastMark}, true, nil
		}
	}
	return Position{}, false, nil
}

// openSegmentAt opens the segment that at lies in, and reads its head.
func (x *Index) openSegmentAt(generations []paths.Generation, at Position) (openSegment, error) {
	var file *storage.File
	err := damaged("the journal's generation %d is missing", at.Generation)
	for _, g := range generations {
		if g.Number == at.Generation && file == nil {
			file, err = x.fsys.OpenToRead(g.Segment(at.Term))
		}
	}
	if err != nil {
		return openSegment{}, err
	}
	x.files = append(x.files, file)
	info, err := file.Stat()
	if err != nil {
		return openSegment{}, err
	}
	p := openSegment{name: file.Name(), info: info, size: info.Size(), end: at.End}
	if p.segment, err = readSegment(file, p.size, at); err != nil {
		return openSegment{}, fmt.Errorf("%s: %w", p.name, err)
	}
	return p, nil
}

func readSegment(file io.ReaderAt, size int64, at Position) (*segment, error) {
	l, err := readLabel(file, 0, segmentLabel)
	if err != nil {
		return nil, err
	}
	if l.Generation != at.Generation || l.fields[0] != at.Term {
		return nil, damaged("it was written as generation %d, term %d", l.Generation, l.fields[0])
	}
	s := &segment{file: file, id: l.Identity, term: at.Term, legacy: l.legacy}
	kind, body, err := s.scan(LabelSize, size).next()
	if err == nil && kind != headRecord || errors.Is(err, io.EOF) {
		return nil, damaged("its first record is missing")
	} else if err != nil {
		return nil, err
	}
	s.head, err = decodeHead(body, l.legacy)
	return s, err
}

// replay follows the chain of heads back from newest, then applies it forwards.
// It serves readers, new leaders, appends and recovery alike.
func (x *Index) replay(generations []paths.Generation, newest openSegment) error {
	chain := []openSegment{newest}
	for p := newest; p.head.previous.End != 0; chain = append(chain, p) {
		at := p.head.previous.Position
		if cmp.Or(cmp.Compare(at.Generation, p.id.Generation), cmp.Compare(at.Term, p.term)) >= 0 {
			return fmt.Errorf("%s: %w", p.name, damaged("it continues a later segment"))
		}
		salt := p.head.salt
		var err error
		if p, err = x.openSegmentAt(generations, at); err != nil {
			return err
		}
		if err := checkPredecessor(p.id, newest.id.Output, salt); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	slices.Reverse(chain)

	x.reset(newest.id, newest.head.Setup)
	x.replacing = chain[0].head.replacing
	if chain[0].head.previous.table != 0 {
		if err := x.loadBase(generations, chain[0].segment); err != nil {
			return fmt.Errorf("the index from before the last append: %w", err)
		}
	}
	for _, p := range chain {
		if err := x.replayPiece(p); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	x.newest = newest
	return nil
}

// checkPredecessor reports a segment or table that is not the one that a head continues.
func checkPredecessor(found Identity, output uuid.UUID, salt uint32) error {
	switch {
	case found.Output != output:
		return damaged("it belongs to another output")
	case found.Salt != salt:
		return errOtherCopy
	}
	return nil
}

func (x *Index) replayPiece(p openSegment) error {
	if p.head.steps > x.Steps() {
		return damaged("it continues %d steps, and only %d come before it", p.head.steps, x.Steps())
	}
	x.rewinding, x.keep = p.head.steps < x.Steps(), p.head.steps
	if p.legacy {
		if err := x.ApplyPending(); err != nil {
			return err
		}
	}
	if p.end != lastMark && p.end > p.size {
		return damaged("it is cut off at %d of %d bytes", p.size, p.end)
	}
	return x.replayRecords(p, LabelSize)
}

// replayRecords applies what counts of a piece from an offset on.
func (x *Index) replayRecords(p openSegment, from int64) error {
	var waiting []func() error // the records since the last mark
	commit := func(end int64) (err error) {
		for _, apply := range waiting {
			if err == nil {
				err = apply()
			}
		}
		waiting, x.end = waiting[:0], link{Position: p.position(end)}
		return err
	}
	records := p.scan(from, min(p.size, p.end))
	for {
		at := records.offset
		kind, body, err := records.next()
		if errors.Is(err, ErrDamaged) {
			if body = records.secondMark(); body != nil {
				kind, err = markRecord, nil
			}
		}
		switch {
		case errors.Is(err, io.EOF) && p.end != lastMark:
			return commit(p.end)
		case err != nil && p.end == lastMark:
			return x.checkTail(p, at, err)
		case err != nil:
			return err
		case kind == headRecord && at == LabelSize:
		case kind == stepRecord || kind == attributesRecord:
			step, where := new(Step), stored{segment: p.segment, offset: at, length: len(body) + recordOverhead}
			err = step.UnmarshalBinary(body)
			waiting = append(waiting, x.ApplyPending, func() error { return x.apply(kind, step, where) })
		case kind == markRecord:
			d := decoder{b: body}
			x.granted = d.granted()
			err = cmp.Or(d.finish(), commit(records.offset))
		default:
			err = damaged("it has a record of the unknown kind %q", kind)
		}
		if err != nil {
			return err
		}
	}
}

// checkTail judges why the newest segment stops making sense at offset. A crash
// leaves a torn record only after the last mark, so a later mark means damage. The
// exception is a sector that a job did not sync, and that a loss of power took.
func (x *Index) checkTail(p openSegment, offset int64, cause error) error {
	switch {
	case !errors.Is(cause, io.EOF) && !errors.Is(cause, ErrDamaged):
		return cause
	case x.end.Position != p.position(x.end.End):
		return damaged("its first mark is missing")
	case !p.head.Durable && p.lacksSector(offset):
		return nil
	}
	const size = markSize + recordOverhead
	header := append(appendU32(nil, markSize), markRecord)
	window := make([]byte, min(1<<20, p.size-offset))
	for ; offset+size <= p.size; offset += int64(len(window) - size + 1) {
		window = window[:min(int64(len(window)), p.size-offset)]
		if err := checksum.ReadFull(p.file, window, offset); err != nil {
			return err
		}
		for at := 0; ; at++ {
			skip := bytes.Index(window[at:], header)
			at += skip
			if skip < 0 || at+size > len(window) {
				break
			}
			if p.intact(window[at:at+size], offset+int64(at)) {
				return cause
			}
		}
	}
	return nil
}

// lacksSector reports whether the record at offset has zeros where a write to one
// sector never reached the disk: from its start, or from the start of a sector.
func (p openSegment) lacksSector(offset int64) bool {
	const sector = 512
	header := make([]byte, recordHeaderSize)
	if checksum.ReadFull(p.file, header, offset) != nil {
		return false
	}
	end := min(p.size, offset+recordOverhead+int64(le.Uint32(header)))
	in, part := bufio.NewReader(io.NewSectionReader(p.file, offset, end-offset)), make([]byte, sector)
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
	*segment
	in          *bufio.Reader
	offset, end int64
}

func (s *segment) scan(from, end int64) *scanner {
	return &scanner{s, bufio.NewReaderSize(io.NewSectionReader(s.file, from, end-from), int(min(64<<10, end-from))), from, end}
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
		return 0, nil, damaged("the record at offset %d is cut off", s.offset)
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
	if at+size != s.end || checksum.ReadFull(s.file, record, at) != nil || record[4] != markRecord {
		return nil
	}
	body, err := s.open(record, at)
	if err == nil {
		s.offset = s.end
	}
	return body
}

// open returns the body of a record that was stored at offset.
func (s *segment) open(record []byte, offset int64) ([]byte, error) {
	if !s.intact(record, offset) {
		return nil, damaged("the record at offset %d fails its checksum", offset)
	}
	return record[recordHeaderSize : len(record)-4], nil
}

// stored is where a step's record is.
type stored struct {
	segment *segment
	offset  int64
	length  int
	groups  int // process groups, once the step has been applied
}

func (r stored) read() (*Step, error) {
	step := new(Step)
	return step, r.readInto(step, make([]byte, r.length), new(arena))
}

// readInto reads the step with memory that is given. It refers to that.
func (r stored) readInto(step *Step, record []byte, lists *arena) error {
	if err := checksum.ReadFull(r.segment.file, record, r.offset); err != nil {
		return err
	}
	body, err := r.segment.open(record, r.offset)
	if err != nil {
		return err
	}
	return lists.decode(step, body)
}
