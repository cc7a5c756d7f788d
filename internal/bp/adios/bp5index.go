package adios

import (
	"bytes"
	"io"
	"path/filepath"

	"github.com/sheaf/sheaf/internal/bp/field"
)

// BP5 is a directory. mmd.0 has the formats of the metadata records, md.0 the records of each
// step, and md.idx lists the steps:
//
//	0  text | 32  3 x u8 release | 36  u8 big-endian | u8 version | u8 | u8 active
//	40 u8 'y' if column-major | u8 not 0: the steps are to be shown as one
//	64 entries, each: u8 kind | u64 length | that many bytes, as u64s
//
//	kind 'w'   ranks | aggregators | data files | the data file of each rank
//	kind 's'   offset in md.0 | length there | flushes | the pieces of each rank
//
// A 'w' holds for the steps up to the next. An 's' is added after the metadata that it names.

// words is a list of u64s in a file's byte order.
type words struct {
	bytes     []byte
	bigEndian bool
}

func (w words) len() int        { return len(w.bytes) / 8 }
func (w words) at(i int) uint64 { return number(w.bytes[8*i:][:8], w.bigEndian) }
func (w words) from(i int) words {
	return words{w.bytes[8*i:], w.bigEndian}
}

// A stepEntry is what md.idx says about one step.
type stepEntry struct {
	offset, length int64 // in md.0
	files          words // by rank
	flushes        int
	// pieces has, for each rank, the offset and length of what it wrote at each flush within
	// the step, and then the offset of the rest.
	pieces words
}

// locate returns where a position in a rank's data of this step lies in the rank's data file.
func (s *stepEntry) locate(rank int, position uint64) (offset int64, ok bool) {
	pieces := s.pieces.from(rank * (2*s.flushes + 1))
	i := 0
	for ; i < s.flushes && position >= pieces.at(2*i+1); i++ {
		position -= pieces.at(2*i + 1)
	}
	start := pieces.at(2 * i)
	return int64(start + position), start <= field.MaxOffset && position <= field.MaxOffset
}

// parseSteps reads the entries of md.idx. With an error it returns the steps before that.
func parseSteps(entries []byte, bigEndian bool) (steps []stepEntry, err error) {
	const entryHead = 9
	var files words
	var end uint64
	for len(entries) > 0 {
		if len(entries) < entryHead || number(entries[1:entryHead], bigEndian) > uint64(len(entries)-entryHead) {
			return steps, errCutOff("md.idx")
		}
		kind, body := entries[0], words{entries[entryHead:][:number(entries[1:entryHead], bigEndian)], bigEndian}
		entries = entries[entryHead+len(body.bytes):]
		switch {
		case body.len() < 4:
			return steps, field.Damaged("md.idx has an entry of %d bytes", len(body.bytes))
		case kind == 'w' && body.at(0) == uint64(body.len()-3):
			files = body.from(3)
		case kind == 's' && files.len() > 0 && body.at(2) < uint64(body.len()) && uint64(files.len())*(2*body.at(2)+1) == uint64(body.len()-3):
			if body.at(0) < end || body.at(0) > field.MaxOffset || body.at(1) > field.MaxOffset {
				return steps, field.Damaged("md.idx has a step that is out of order")
			}
			end = body.at(0) + body.at(1)
			steps = append(steps, stepEntry{int64(body.at(0)), int64(body.at(1)), files, int(body.at(2)), body.from(3)})
		default:
			return steps, field.Damaged("md.idx has an entry of the kind %q that does not add up", kind)
		}
	}
	return steps, nil
}

// A cutOff is the error for a file that ends too early. While the writer lives, that is no damage.
type cutOff struct{ error }

func (c cutOff) Unwrap() error { return c.error }

func errCutOff(name string) error { return cutOff{field.Damaged("%s is cut off", name)} }

// readPart returns the whole of a small file in the directory.
func (o *output) readPart(name string) ([]byte, error) {
	file, size, err := openPart(o.fsys, filepath.Join(o.path, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A writer may add to the file or cut it meanwhile.
	var content bytes.Buffer
	content.Grow(int(size) + bytes.MinRead)
	_, err = content.ReadFrom(io.NewSectionReader(file, 0, field.MaxOffset))
	return content.Bytes(), err
}
