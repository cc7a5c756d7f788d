// Package journal reads and writes one segment of a journal. Until an output has its
// footer, the journal describes its committed steps. The package opens no file: package
// native finds the segments and links them up.
//
// A journal is a chain of segments, one for each leader. A segment is a label and then records:
//
//	u32 length of the body | u8 kind | body | u32 checksum of all that
//
// A record is committed once a mark follows it, or once the head of a later segment
// says that this segment goes that far.
package journal

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/label"
)

const (
	headRecord       = 'H' // first in a segment; see Head
	stepRecord       = 'S' // a bpindex.Step
	attributesRecord = 'A' // a Step that has only attributes, and takes no time index
	markRecord       = 'M' // u64 high-water mark | u32 next subfile; written twice

	recordHeaderSize = 4 + 1
	recordOverhead   = recordHeaderSize + 4
	markSize         = 8 + 4
)

var le = binary.LittleEndian

// A Position is the end of a record in a journal.
type Position struct {
	Generation uint32
	Term       uint64
	End        int64
}

// LastMark, as the End of a position, stands for the last mark of a segment that is still being written.
const LastMark = math.MaxInt64

// AllocatedSpace bounds the space that has been given to workers. A later job keeps
// clear of it, because a worker that was taken for dead may still write there.
type AllocatedSpace struct {
	// HighWater is the end of the last extent in a single file.
	HighWater int64
	// NextFile is the first subfile number that has never been used.
	NextFile uint32
}

func decodeMark(body []byte) (AllocatedSpace, error) {
	d := field.Decoder{Rest: body}
	space := AllocatedSpace{int64(d.AtMost(d.Fixed(8), field.MaxOffset)), d.U32()}
	return space, d.Finish()
}

// A Head says what a segment continues. With n for a varint, it is stored as
//
//	setup | n steps kept | n footer link | n generation | u64 term | n end | u32 salt | u8 replacing
type Head struct {
	bpindex.Setup
	// Steps is how many of the earlier steps are kept. Keeping fewer than all is a rewind.
	Steps    int
	Previous Link
	Salt     uint32 // of the job that wrote what the segment continues
	// Replacing means that the output began as the replacement of another.
	Replacing bool
}

// A Link points to the end of what is known about an output: the private index of a
// finished output, or a position in its journal. The zero value stands for a new output.
type Link struct {
	IndexLabel int64 // the offset of the private index's label in the main file
	Position
}

func (h Head) encode() []byte {
	b := field.AppendNum(AppendSetup(nil, h.Setup), h.Steps)
	b = field.AppendNum(field.AppendNum(b, h.Previous.IndexLabel), h.Previous.Generation)
	b = field.AppendNum(field.AppendU64(b, h.Previous.Term), h.Previous.End)
	return field.AppendBool(field.AppendU32(b, h.Salt), h.Replacing)
}

func decodeHead(body []byte, legacy bool) (Head, error) {
	d := field.Decoder{Rest: body}
	h := Head{Setup: DecodeSetup(&d), Steps: d.Num(math.MaxInt32)}
	h.Previous = Link{d.Offset(), Position{d.Num32(), d.Fixed(8), d.Offset()}}
	if !legacy {
		h.Salt, h.Replacing = d.U32(), d.Bool()
	}
	return h, d.Finish()
}

// AppendSetup appends u8 subfiles | u8 durable | str group. The private index begins with it too.
func AppendSetup(b []byte, s bpindex.Setup) []byte {
	return field.AppendStr(field.AppendBool(field.AppendBool(b, s.Subfiles), s.Durable), s.Group)
}

// DecodeSetup is the inverse of AppendSetup.
func DecodeSetup(d *field.Decoder) bpindex.Setup {
	s := bpindex.Setup{Subfiles: d.Bool(), Durable: d.Bool(), Group: string(d.Str())}
	if err := bpindex.CheckName(s.Group); err != nil {
		d.Fail("%v", err)
	}
	return s
}

// A Segment is one file of a journal.
type Segment struct {
	File io.ReaderAt
	Job  bpindex.Identity
	Term uint64
	Head Head
	// Legacy means a format version before 3, in which a rewind takes effect with the head
	// and keeps the attributes.
	Legacy bool

	seed checksum.Seed
}

// Position returns the position of an offset in the segment.
func (s *Segment) Position(end int64) Position { return Position{s.Job.Generation, s.Term, end} }

func newSegment(file io.ReaderAt, job bpindex.Identity, term uint64) *Segment {
	return &Segment{File: file, Job: job, Term: term, seed: label.Seed(job, 1<<63|term)}
}

// open checks a record that was stored at offset, and returns its body.
func (s *Segment) open(record []byte, offset int64) ([]byte, error) {
	end := len(record) - 4
	if s.seed.Sum(offset, record[:end]) != le.Uint32(record[end:]) {
		return nil, field.Damaged("the record at offset %d fails its checksum", offset)
	}
	return record[recordHeaderSize:end], nil
}

// A Record says where a step or a set of attributes is stored.
type Record struct {
	Segment *Segment
	Offset  int64
	Length  int
	Groups  int32 // the number of process groups
	IsStep  bool
}

// Read reads the record again.
func (r Record) Read() (*bpindex.EncodedStep, error) {
	step, stored := new(bpindex.EncodedStep), make([]byte, r.Length)
	if err := checksum.ReadFull(r.Segment.File, stored, r.Offset); err != nil {
		return step, err
	}
	return step, r.decode(step, stored)
}

// decode checks the stored bytes of the record, and decodes them into step, which then refers to them.
func (r Record) decode(step *bpindex.EncodedStep, stored []byte) error {
	body, err := r.Segment.open(stored, r.Offset)
	if err != nil {
		return err
	}
	return step.Decode(body)
}

// readAhead is the most bytes of small records that are read with one call.
const readAhead = 256 << 10

// ReadEach reads records again, and visits each with its position in the list. A step is valid until the next.
func ReadEach(records []Record, visit func(i int, step *bpindex.EncodedStep) error) error {
	var (
		step   bpindex.EncodedStep
		buffer []byte
	)
	for i := 0; i < len(records); {
		first, end := records[i], i+1
		for end < len(records) && records[end].Segment == first.Segment && records[end].end()-first.Offset <= readAhead {
			end++
		}
		buffer = field.Resize(buffer, int(records[end-1].end()-first.Offset))
		if err := checksum.ReadFull(first.Segment.File, buffer, first.Offset); err != nil {
			return err
		}
		for ; i < end; i++ {
			r := records[i]
			if err := r.decode(&step, buffer[r.Offset-first.Offset:][:r.Length]); err != nil {
				return err
			}
			if err := visit(i, &step); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Record) end() int64 { return r.Offset + int64(r.Length) }
