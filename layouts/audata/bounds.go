package audata

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
)

// Rows need not be sorted, so a table has the least and greatest time of each chunk in
// an attribute that audata ignores. Other programs change rows without updating it, so
// each entry counts only while its chunk has the size and checksum that it had.
//
//	{"version": 1, "rows": N, "chunk": ROWS, "seals": BASE64, "columns": {NAME: BASE64}}
//
// A seal is a u64, and a column has two float64 for each chunk, all little-endian.
const (
	boundsName    = ".sheaf-bounds"
	boundsVersion = 1
)

type storedBounds struct {
	Version int               `json:"version"`
	Rows    int               `json:"rows"`
	Chunk   int               `json:"chunk"`
	Seals   []byte            `json:"seals"`
	Columns map[string][]byte `json:"columns"`
}

// A span is the least and the greatest of some times, in seconds.
type span struct{ least, most float64 }

var (
	noSpan      = span{math.Inf(1), math.Inf(-1)}
	unknownSpan = span{math.Inf(-1), math.Inf(1)}
)

// add widens the span to include a time. It ignores NaN.
func (s *span) add(seconds float64) {
	if seconds < s.least {
		s.least = seconds
	}
	if seconds > s.most {
		s.most = seconds
	}
}

func chunksOf(rows, chunk int) int { return (rows + chunk - 1) / chunk }

// readBounds returns, for the columns that have any, a span for each chunk of the
// table as it now is. That of a chunk which has changed is unknown.
func (s *storedTable) readBounds() (map[string][]span, error) {
	value, err := attribute(s.file.hdf, s.path, boundsName)
	text, _ := value.(string)
	var b storedBounds
	if err != nil || json.Unmarshal([]byte(text), &b) != nil || b.Version != boundsVersion || b.Chunk != s.Chunk || b.Chunk <= 0 {
		return nil, err
	}
	noted, chunks := len(b.Seals)/8, chunksOf(s.Rows(), s.Chunk)
	if b.Rows != s.Rows() {
		noted = min(noted, b.Rows/b.Chunk)
	}
	all := map[string][]span{}
	for name, data := range b.Columns {
		if len(data) == 2*len(b.Seals) {
			all[name] = slices.Repeat([]span{unknownSpan}, chunks)
		}
	}
	for chunk := range min(noted, chunks) {
		seal, err := s.Seal(chunk)
		if err != nil {
			return nil, err
		} else if seal == 0 || seal != le.Uint64(b.Seals[8*chunk:]) {
			continue
		}
		for name, spans := range all {
			spans[chunk] = mem.Load[span](b.Columns[name][16*chunk:])
		}
	}
	return all, nil
}

// A boundsTracker notes the bounds of the records that are written to an array.
type boundsTracker struct {
	array  *hdf5.Array
	fields []field
	row    int
	spans  map[string][]span
}

func newTracker(a *hdf5.Array, fields []field) *boundsTracker {
	t := &boundsTracker{array: a, fields: fields, spans: map[string][]span{}}
	for _, f := range fields {
		if f.kind == kindTime {
			t.spans[f.Name] = slices.Repeat([]span{noSpan}, chunksOf(a.Rows(), a.Chunk))
		}
	}
	return t
}

func (t *boundsTracker) observe(records []byte) {
	stride, chunk, offset := t.array.RowSize(), t.array.Chunk, 0
	rows := len(records) / stride
	for _, f := range t.fields {
		for i := 0; f.kind == kindTime && i < rows; {
			s := &t.spans[f.Name][(t.row+i)/chunk]
			for end := min(rows, i+chunk-(t.row+i)%chunk); i < end; i++ {
				s.add(load(&f.Type, records[i*stride+offset:]).Float())
			}
		}
		offset += f.Stored()
	}
	t.row += rows
}

// save stores the bounds in the table's attribute. It must be called after the last write.
func (t *boundsTracker) save(f *hdf5.File, path string) error {
	a := t.array
	if len(t.spans) == 0 || !a.Fletcher && a.Gzip == 0 {
		return f.DeleteAttribute(path, boundsName)
	}
	b := storedBounds{Version: boundsVersion, Rows: a.Rows(), Chunk: a.Chunk, Columns: map[string][]byte{}}
	for chunk := range chunksOf(a.Rows(), a.Chunk) {
		seal, err := a.Seal(chunk)
		if err != nil {
			return err
		}
		b.Seals = le.AppendUint64(b.Seals, seal)
	}
	for name, spans := range t.spans {
		b.Columns[name] = mem.Bytes(spans)
	}
	return setJSON(f, path, boundsName, b)
}
