package audata

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
)

// A File is an audata file, or any HDF5 file, that is open for reading.
type File struct {
	// Meta is the root's JSON, with its numbers as json.Number.
	Meta map[string]any
	// Origin is what times count from, unless a group has its own. It is zero if the file leaves its zone open.
	Origin time.Time
	// Zone may be set to the place where the file was written. That settles an origin without a
	// zone, or with an abbreviation such as CST, whose times are otherwise an error.
	Zone *time.Location

	path   string
	hdf    *hdf5.File
	remark func(string)
	said   map[string]bool
}

// Open opens a file. What is assumed about it, now or later, goes to remark, which may be nil.
func Open(path string, remark func(string)) (*File, error) {
	if err := hdf5.Available(); err != nil {
		return nil, err
	}
	hdf, err := hdf5.Open(path)
	if errors.Is(err, hdf5.ErrAccess) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is not an HDF5 file that can be read: %w", path, err)
	}
	f := &File{path: path, hdf: hdf, remark: remark, said: map[string]bool{}, Origin: unixEpoch}
	if f.Meta, err = readMeta(hdf, "/"); err == nil && f.Meta[originKey] != nil {
		f.Origin, err = parseOrigin(f.Meta[originKey], nil, f.remarkf)
	}
	if errors.Is(err, errOriginZone) {
		f.Origin = time.Time{}
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), hdf.Close())
	}
	return f, nil
}

// Close ends the use of the file, and of the tables that were selected from it.
func (f *File) Close() error { return f.hdf.Close() }

// remarkf reports a remark, unless the same one has been made before.
func (f *File) remarkf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); f.remark != nil && !f.said[text] {
		f.said[text] = true
		f.remark(text)
	}
}

// originOf returns the time origin of the nearest enclosing group that has one.
func (f *File) originOf(path string, place *time.Location) (time.Time, error) {
	for _, group := range slices.Backward(groupsOf(path)) {
		if !f.hdf.Has(group) {
			continue
		}
		meta, err := readMeta(f.hdf, group)
		if err != nil {
			return time.Time{}, err
		} else if meta[originKey] == nil {
			continue
		}
		origin, err := parseOrigin(meta[originKey], place, f.remarkf)
		if err == nil && !origin.Equal(f.Origin) {
			f.remarkf("times in %s count from that group's origin, %s, which audata itself ignores", group, origin.Format(originLayout))
		}
		return origin, err
	}
	if f.Meta[originKey] == nil {
		f.remarkf("it has no time origin, so times count from 1970")
		return unixEpoch, nil
	}
	return parseOrigin(f.Meta[originKey], place, f.remarkf)
}

// An Entry is a group or a table.
type Entry struct {
	Path  string `json:"path"`
	Group bool   `json:"group,omitempty"`
	// Meta is its JSON.
	Meta    map[string]any `json:"meta,omitempty"`
	Rows    int            `json:"rows"`
	Columns []Column       `json:"columns,omitempty"`
	// Problem says why it cannot be read, if so.
	Problem string `json:"problem,omitempty"`
}

// A Column describes one of a table, or a time range, which stores nothing.
type Column struct {
	Name string `json:"name"`
	// Type is audata's name for it, and Stored is NumPy's for the member.
	Type    string   `json:"type"`
	Stored  string   `json:"stored,omitempty"`
	Levels  []string `json:"levels,omitempty"`
	Ordered bool     `json:"ordered,omitempty"`
	Start   string   `json:"start,omitempty"`
	End     string   `json:"end,omitempty"`
	Comment string   `json:"comment,omitempty"`
}

// These limits end a listing, since links can make a group contain itself or repeat another many times.
const (
	maxDepth   = 64
	maxEntries = 1 << 20
)

// List returns the groups and tables by path, but for those whose name begins with a dot.
func (f *File) List() ([]Entry, error) {
	entries := []Entry{}
	var walk func(group string, depth int) error
	walk = func(group string, depth int) error {
		if depth > maxDepth || len(entries) > maxEntries {
			return fmt.Errorf("%s: groups are more than %d deep or %d in all, as when one contains itself", f.path, maxDepth, maxEntries)
		}
		members, err := f.hdf.List(group + "/")
		for _, m := range members {
			if path := group + "/" + m.Name; err == nil && !strings.HasPrefix(m.Name, ".") && (m.Group || m.Array) {
				entries = append(entries, f.describe(path, m.Group))
				if m.Group {
					err = walk(path, depth+1)
				}
			}
		}
		return err
	}
	err := walk("", 0)
	return entries, err
}

func (f *File) describe(path string, group bool) Entry {
	e := Entry{Path: path, Group: group}
	var s *storedTable
	var err error
	if group {
		e.Meta, err = readMeta(f.hdf, path)
	} else if s, err = f.open(path); err == nil {
		e.Meta, e.Rows, e.Columns = s.meta, s.Rows(), s.describe()
		err = s.Close()
	}
	if err != nil {
		e.Problem = err.Error()
	}
	return e
}

// storedTable is a table in a file.
type storedTable struct {
	*hdf5.Array
	file   *File
	path   string
	meta   object
	fields []field
	kept   keptSettings
	origin time.Time // if it has times
	// noOrigin says why the origin's zone is not known. The times are then good only as seconds.
	noOrigin error
}

// maxMatrixColumns bounds the columns of an array that is not of records.
const maxMatrixColumns = 1 << 16

func (f *File) open(path string) (_ *storedTable, err error) {
	s := &storedTable{file: f, path: path}
	if !f.hdf.Has(path) {
		return nil, errors.New("there is no such table")
	} else if _, err := f.hdf.List(path); err == nil {
		return nil, errors.New("it is a group, not a table")
	} else if s.meta, err = readMeta(f.hdf, path); err != nil {
		return nil, err
	}
	if s.Array, err = f.hdf.OpenArray(path); err == nil {
		err = s.readFields()
	}
	if err == nil {
		s.kept, err = f.readKept(path)
	}
	if err == nil && slices.ContainsFunc(s.fields, func(f field) bool { return f.kind == kindTime }) {
		s.origin, err = f.originOf(path, cmp.Or(f.Zone, s.kept.zone()))
	}
	if errors.Is(err, errOriginZone) {
		s.noOrigin = err
	} else if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := checkRanges(s.meta, s.fields); err != nil {
		f.remarkf("%s: %v", path, err)
	}
	return s, nil
}

func (s *storedTable) readFields() error {
	members := s.Type.Members
	switch axes := len(s.Shape); {
	case s.Type.Class == hdf5.Record && axes == 1:
	case s.Type.Class != hdf5.Record && axes == 1:
		members = []hdf5.Member{{Name: "0", Type: s.Type}}
	case s.Type.Size > 0 && axes == 2 && s.Shape[1] > 0 && s.Shape[1] <= maxMatrixColumns:
		for i := range s.Shape[1] {
			members = append(members, hdf5.Member{Name: strconv.Itoa(i), Type: s.Type})
		}
	default:
		return fmt.Errorf("it is not a table: it has the shape %v, of %v", s.Shape, s.Type)
	}
	entries, _ := s.meta[columnsKey].(object)
	for _, m := range members {
		entry, _ := entries[m.Name].(object)
		f, err := storedField(m, entry)
		if err != nil {
			return err
		}
		s.fields = append(s.fields, f)
	}
	return nil
}

func (s *storedTable) describe() (columns []Column) {
	for _, f := range s.fields {
		c := Column{Name: f.Name, Type: f.kind, Stored: f.String(), Comment: textAt(f.entry, "comment")}
		if f.kind == kindFactor {
			c.Levels, c.Ordered = f.labels(), f.entry["ordered"] == true
		}
		columns = append(columns, c)
	}
	ranges, _ := s.meta[metaColumnsKey].(object)
	for _, name := range keys(ranges) {
		entry, _ := ranges[name].(object)
		start, end, _ := timeRange(s.meta, name)
		columns = append(columns, Column{Name: name, Type: cmp.Or(textAt(entry, "type"), kindOther), Start: start, End: end, Comment: textAt(entry, "comment")})
	}
	return columns
}

// cells reads rows of some fields, given by their places, and returns them in that order.
func (s *storedTable) cells(first, count int, places []int) ([]hdf5.Cells, error) {
	sorted, names := slices.Compact(slices.Sorted(slices.Values(places))), []string(nil)
	for _, i := range sorted {
		names = append(names, s.fields[i].Name)
	}
	read, err := s.ReadMembers(first, count, names...)
	if err != nil {
		return nil, err
	}
	cells := make([]hdf5.Cells, len(places))
	for k, i := range places {
		if len(s.Shape) == 1 {
			at, _ := slices.BinarySearch(sorted, i)
			cells[k] = read[at]
			continue
		}
		for row := range count {
			cells[k].Data = append(cells[k].Data, read[0].Data[row*s.RowSize()+i*s.Type.Size:][:s.Type.Size]...)
		}
	}
	return cells, nil
}

// seconds reads rows of a time column. It may use the buffer's memory.
func (s *storedTable) seconds(first, count, place int, buffer []float64) ([]float64, error) {
	t := &s.fields[place].Type
	seconds := slices.Grow(buffer[:0], count)[:count]
	isFloat64 := t.Class == hdf5.Float && t.Size == 8
	if isFloat64 && s.ReadMember(mem.Bytes(seconds), first, s.fields[place].Name) {
		return seconds, nil
	}
	cells, err := s.cells(first, count, []int{place})
	if err != nil {
		return nil, err
	} else if isFloat64 {
		return mem.View[float64](cells[0].Data), nil
	}
	for i := range seconds {
		seconds[i] = load(t, cells[0].Data[i*t.Size:]).Float()
	}
	return seconds, nil
}
