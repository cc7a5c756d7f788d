package h5pack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/text"
)

// pathSuffixes end the names of the members that hold an audio field's paths: today's, and that before 1.0.1.
var pathSuffixes = []string{"__filepath", "_filepaths"}

// maxOpenShards is how many partitions stay open when none is in use.
const maxOpenShards = 64

// A Reader reads the rows of a data set, or of a virtual file's partitions. It is safe
// for concurrent use, apart from Close.
type Reader struct {
	top     *shard
	shards  []*shard
	starts  []int // the first row of each shard
	members map[string]*memberInfo
	fields  []FieldInfo
	rows    int

	mu     sync.Mutex
	open   []*shard // oldest first
	closed bool
}

// A FieldInfo describes a field.
type FieldInfo struct {
	Name, Parser string
	// SampleRate and Channels are 0 unless the field is audio.
	SampleRate, Channels int
	// Categories are the strings or int64s that a categorical field's codes stand for.
	Categories []any

	paths string // the member that has them, if any
	flac  bool
}

// Open opens a file that h5pack or Sheaf wrote. If it is virtual, every partition is
// checked first, and the error for a bad one matches [ErrPartition].
func Open(path string) (*Reader, error) {
	top, links, err := inspectWhole(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{top: top, members: top.members}
	start := 0
	for _, l := range links {
		if l.err != nil {
			return nil, fmt.Errorf("%s: %w: %w", path, ErrPartition, l.err)
		}
		r.shards, r.starts, start = append(r.shards, l.shard), append(r.starts, start), start+l.rows
	}
	if links == nil {
		r.shards, r.starts = []*shard{top}, []int{0}
	} else if r.members, err = top.stacked(links); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.members)) {
		m := r.members[name]
		if len(m.Shape) == 0 || slices.ContainsFunc(pathSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			continue
		}
		field, err := r.describeField(name, m)
		if err != nil {
			return nil, fmt.Errorf("%s: field %s: %w", path, name, err)
		}
		if len(r.fields) == 0 || m.Rows() < r.rows {
			r.rows = m.Rows()
		}
		r.fields = append(r.fields, field)
	}
	return r, nil
}

func (r *Reader) describeField(name string, m *memberInfo) (f FieldInfo, err error) {
	f = FieldInfo{Name: name, Parser: m.text("parser")}
	if f.Parser == "as_categorical" {
		if len(m.Shape) != 1 || m.Type.Class != hdf5.Unsigned && m.Type.Class != hdf5.Signed {
			return f, fmt.Errorf("its codes are %s, not integers", m.rowType())
		}
		f.Categories, err = parseCategories(m.text("categories"))
		return f, err
	} else if !strings.HasPrefix(f.Parser, "as_audio") {
		return f, nil
	}
	f.flac = f.Parser == "as_audioflac"
	f.SampleRate, _ = strconv.Atoi(m.text("sample_rate"))
	if f.SampleRate < 1 {
		return f, fmt.Errorf("its sample_rate %.40q is not a positive whole number", m.text("sample_rate"))
	}
	f.Channels = m.channels()
	if len(m.Shape) == 3 && m.attributes["num_channels"] == nil {
		f.Channels = m.Shape[1]
	}
	if f.Channels < 1 || len(m.Shape) > 3 || len(m.Shape) == 3 && f.Channels != m.Shape[1] {
		return f, fmt.Errorf("its num_channels %.40q does not suit rows of %s", m.text("num_channels"), m.rowType())
	}
	for _, suffix := range slices.Backward(pathSuffixes) {
		if p := r.members[name+suffix]; p != nil && p.Type.Class == hdf5.Text && len(p.Shape) == 1 && p.Rows() >= m.Rows() {
			f.paths = name + suffix
		}
	}
	return f, nil
}

// Len returns the number of rows, which is that of the shortest field.
func (r *Reader) Len() int { return r.rows }

// Attributes returns those of the root.
func (r *Reader) Attributes() map[string]any { return maps.Clone(r.top.attributes) }

// Fields returns the fields, by name. The paths of audio are not among them: see [Reader.Path].
func (r *Reader) Fields() []FieldInfo { return slices.Clone(r.fields) }

// Field describes one field.
func (r *Reader) Field(name string) (FieldInfo, error) {
	if i, found := slices.BinarySearchFunc(r.fields, name, func(f FieldInfo, name string) int { return cmp.Compare(f.Name, name) }); found {
		return r.fields[i], nil
	}
	return FieldInfo{}, fmt.Errorf("%s has no field %q%s", r.top.path, name, text.Nearest(name, r.fieldNames()))
}

func (r *Reader) fieldNames() (names []string) {
	for _, f := range r.fields {
		names = append(names, f.Name)
	}
	return names
}

// Row returns what [Reader.Read] does for the named fields, or for all.
func (r *Reader) Row(row int, fields ...string) (map[string]any, error) {
	if len(fields) == 0 {
		fields = r.fieldNames()
	}
	values := make(map[string]any, len(fields))
	for _, name := range fields {
		value, err := r.Read(name, row)
		if err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}

// Read returns a decoded value: a number of the stored type, a slice of them for a list,
// a string, a category's string or int64, or a [Sound]. FLAC gives a Sound[float32].
// A negative row counts from the end, here and in the other methods.
func (r *Reader) Read(field string, row int) (any, error) {
	f, value, err := r.storedValue(field, row)
	if err != nil {
		return nil, err
	}
	value, err = f.decode(value)
	return value, r.inRow(field, row, err)
}

// Stored returns a value as the file has it: a category's code, the bytes of a FLAC
// file, or a slice of samples. Any other is as from [Reader.Read].
func (r *Reader) Stored(field string, row int) (any, error) {
	_, value, err := r.storedValue(field, row)
	return value, err
}

// Path returns the stored path of an audio field's row, or "" if there are none.
// It is whatever the file says, so check it before using it to name anything.
func (r *Reader) Path(field string, row int) (string, error) {
	f, row, err := r.locate(field, row)
	if err != nil || f.paths == "" {
		return "", err
	}
	values, err := r.values(f.paths, row, 1)
	if err != nil {
		return "", err
	}
	return values[0].(string), nil
}

// ReadSound is [Reader.Read] for an audio field, with samples of any type. Floats
// become int16 by scaling, rounding and clipping.
func ReadSound[T int16 | float32 | float64](r *Reader, field string, row int) (Sound[T], error) {
	f, value, err := r.storedValue(field, row)
	if err != nil {
		return Sound[T]{}, err
	} else if f.SampleRate == 0 {
		return Sound[T]{}, fmt.Errorf("%s: field %s is not audio", r.top.path, field)
	}
	sound, err := soundOf[T](f, value)
	return sound, r.inRow(field, row, err)
}

func (r *Reader) inRow(field string, row int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: field %s, row %d: %w", r.top.path, field, row, err)
}

func (r *Reader) index(row int) (int, error) {
	if row < -r.rows || row >= r.rows {
		return 0, fmt.Errorf("%s has %s, counted from 0, and no row %d", r.top.path, text.Counted(r.rows, "row"), row)
	} else if row < 0 {
		row += r.rows
	}
	return row, nil
}

// locate returns a field, and a row counted from the start.
func (r *Reader) locate(field string, row int) (f FieldInfo, _ int, err error) {
	if f, err = r.Field(field); err == nil {
		row, err = r.index(row)
	}
	return f, row, err
}

func (r *Reader) storedValue(field string, row int) (FieldInfo, any, error) {
	f, row, err := r.locate(field, row)
	if err != nil {
		return f, nil, err
	}
	values, err := r.values(field, row, 1)
	if err != nil {
		return f, nil, err
	}
	return f, values[0], nil
}

// values returns the stored values of rows that exist.
func (r *Reader) values(member string, first, count int) ([]any, error) {
	values := make([]any, 0, count)
	for len(values) < count {
		row := first + len(values)
		i, _ := slices.BinarySearch(r.starts, row+1)
		s, row := r.shards[i-1], row-r.starts[i-1]
		a, err := r.acquire(s, member)
		if err == nil {
			values, err = appendRows(values, a, row, min(count-len(values), a.Rows()-row))
			r.release(s)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.path, err)
		}
	}
	return values, nil
}

// acquire returns an array, which stays open until release.
func (r *Reader) acquire(s *shard, member string) (a *hdf5.Array, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, fs.ErrClosed
	}
	if s.file == nil {
		if i := slices.IndexFunc(r.open, func(s *shard) bool { return s.users == 0 }); i >= 0 && len(r.open) >= maxOpenShards {
			_ = r.open[i].file.Close() // it was only read
			r.open[i].file = nil
			r.open = slices.Delete(r.open, i, i+1)
		}
		if storage.OS.Changed(s.path, s.stat) {
			return nil, errors.New("the file has been changed or removed since the data set was opened")
		}
		if s.file, err = hdf5.Open(s.path); err != nil {
			return nil, err
		}
		s.arrays, r.open = map[string]*hdf5.Array{}, append(r.open, s)
	}
	a = s.arrays[member]
	if a == nil {
		if a, err = s.file.OpenArray("/data/" + member); err != nil {
			return nil, err
		}
		s.arrays[member] = a
	}
	s.users++
	return a, nil
}

func (r *Reader) release(s *shard) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.users--
}

// Close releases the files.
func (r *Reader) Close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.open {
		err = errors.Join(err, s.file.Close())
	}
	r.open, r.closed = nil, true
	return err
}

// Rows returns the rows that a text names: an index, which counts from the end if it is
// negative, or a slice as in Python, such as 10:20 or -5:. Commas separate several.
func (r *Reader) Rows(text string) (rows []int, _ error) {
	for item := range strings.SplitSeq(text, ",") {
		from, to, slice := strings.Cut(item, ":")
		bounds := [2]int{0, r.rows}
		for i, bound := range []string{from, to} {
			bound = strings.TrimSpace(bound)
			if bound == "" && (slice || i == 1) {
				continue
			}
			n, err := strconv.Atoi(bound)
			if err != nil {
				return nil, fmt.Errorf("%q names no rows: write 0, -1 or 10:20", item)
			} else if !slice {
				if n, err = r.index(n); err != nil {
					return nil, err
				}
				bounds[1] = n + 1
			} else if n < 0 {
				n += r.rows
			}
			bounds[i] = min(max(n, 0), r.rows)
		}
		if bounds[0] >= bounds[1] {
			return nil, fmt.Errorf("%s has no rows in %s: there are %d, counted from 0", r.top.path, item, r.rows)
		}
		for row := bounds[0]; row < bounds[1]; row++ {
			rows = append(rows, row)
		}
	}
	return rows, nil
}
