package audata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Query chooses rows and columns. The zero value takes all.
type Query struct {
	// The rows are those with From <= time < To. A nil end is open, and with either
	// one, a row whose time is missing is left out.
	From, To Moment
	// By names the time column, or a time range, which must then overlap the window.
	// The default is the first time column.
	By string
	// Scan looks at the time of every row, even where the table stores the bounds of its chunks.
	Scan bool
	// Sorted promises that the times rise, so that a table without such bounds is bisected instead of scanned.
	Sorted bool
	// Columns are those to return, in order.
	Columns []string
	// Seconds returns times and timedeltas as the numbers that the file has.
	Seconds bool
}

// A Moment is an end of a window, given the origin of the table.
type Moment func(origin time.Time) time.Time

// At returns the moment t.
func At(t time.Time) Moment { return func(time.Time) time.Time { return t } }

// After returns the moment that is d after the origin.
func After(d time.Duration) Moment { return func(origin time.Time) time.Time { return origin.Add(d) } }

// A block is rows of a table that are read together.
type block struct{ first, count int }

// Select returns rows of a table, in the file's order, for [table.Scan] or a layout to
// read while the file is open. In a table that Sheaf wrote, only chunks that can have
// such rows are decoded. In any other, the time of every row is read, unless the query says that they are sorted.
func (f *File) Select(ctx context.Context, name string, q Query) (*table.Table, error) {
	path, err := pathOf(name)
	if err != nil {
		return nil, err
	}
	s, err := f.open(path)
	var t *table.Table
	if err == nil {
		t, err = s.choose(ctx, q)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", f.path, path, err)
	}
	return t, nil
}

func (s *storedTable) place(name string) (int, error) {
	i := find(s.fields, name)
	if i >= 0 {
		return i, nil
	}
	var names []string
	for _, f := range s.fields[:min(len(s.fields), 20)] {
		names = append(names, f.Name)
	}
	return 0, fmt.Errorf("there is no column %q: it has %s", name, strings.Join(names, ", "))
}

func (s *storedTable) choose(ctx context.Context, q Query) (*table.Table, error) {
	var places []int
	for _, name := range q.Columns {
		i, err := s.place(name)
		if err != nil {
			return nil, err
		} else if slices.Contains(places, i) {
			return nil, fmt.Errorf("column %s was asked for twice", name)
		}
		places = append(places, i)
	}
	for i := 0; len(q.Columns) == 0 && i < len(s.fields); i++ {
		places = append(places, i)
	}
	fields := make([]field, len(places))
	for k, i := range places {
		fields[k] = s.fields[i]
		if fields[k].kind == kindOther {
			return nil, fmt.Errorf("column %s has %v; the others can be read by name", fields[k].Name, fields[k].Type)
		} else if q.Seconds && fields[k].kind != kindFactor {
			fields[k] = fields[k].plain()
		} else if fields[k].kind == kindTime && s.noOrigin != nil {
			return nil, s.noOrigin
		}
	}
	var w *window
	if q.From != nil || q.To != nil || q.By != "" {
		var err error
		if w, err = s.newWindow(q); err == nil {
			err = w.find(ctx, q)
		}
		if err != nil {
			return nil, err
		}
	}
	t := s.table(fields, places, w)
	for k, i := range places {
		if kind := s.fields[i].kind; kind != fields[k].kind {
			t.Columns[k].Meta["type"] = kind
		}
	}
	if len(q.Columns) == 0 {
		meta, err := json.Marshal(s.meta)
		t.Meta = map[string]string{metaName: string(meta)}
		return t, err
	}
	return t, nil
}

// table returns the members at those places, read as those fields, in a window or nil.
func (s *storedTable) table(fields []field, places []int, w *window) *table.Table {
	t := &table.Table{Name: s.path[1:]}
	for i := range fields {
		t.Columns = append(t.Columns, fields[i].column())
	}
	var blocks []block
	if w != nil {
		blocks, t.Parts = w.blocks, w.hits
	}
	for first, size := 0, s.blockRows(); w == nil && first < s.Rows(); first += size {
		count := min(size, s.Rows()-first)
		blocks, t.Parts = append(blocks, block{first, count}), append(t.Parts, count)
	}
	t.Read = func(_ context.Context, part int, into []table.Values) (err error) {
		b := blocks[part]
		var keep []bool
		if t.Parts[part] < b.count {
			keep, err = w.holds(b)
		}
		cells, failure := s.cells(b.first, b.count, places)
		if err = errors.Join(err, failure); err != nil {
			return fmt.Errorf("%s: %w", s.file.path, err)
		}
		for k := range fields {
			if row, err := s.decode(&fields[k], len(t.Columns[k].Levels), cells[k], b.count, keep, &into[k]); err != nil {
				return fmt.Errorf("%s: %s: row %d, column %s: %w", s.file.path, s.path, b.first+row+1, fields[k].Name, err)
			}
		}
		return nil
	}
	return t
}

// blockRows is whole chunks where those are of a useful size.
func (s *storedTable) blockRows() int {
	least := chunkRows(0, max(1, s.RowSize()))
	if s.Chunk == 0 {
		return least
	}
	return min(chunksOf(least, s.Chunk)*s.Chunk, max(1, 64<<20/max(1, s.RowSize())))
}

// decode appends the cells that are kept, or all. An error comes with its row.
func (s *storedTable) decode(f *field, levels int, cells hdf5.Cells, rows int, keep []bool, v *table.Values) (int, error) {
	size, read := f.Stored(), table.Values{Data: cells.Data, Ends: cells.Ends}
	if keep == nil && f.kind != kindFactor && f.kind != kindTime && f.kind != kindTimedelta {
		*v = read
		return 0, nil
	}
	v.Data = slices.Grow(v.Data, len(cells.Data))
	v.Ends = slices.Grow(v.Ends, len(cells.Ends))
	for i := range rows {
		if keep != nil && !keep[i] {
			continue
		}
		switch f.kind {
		case kindString, kindList:
			v.Data = append(v.Data, read.Row(i)...)
			v.EndRow()
		case kindFactor:
			code := load(&f.Type, cells.Data[i*size:])
			if x := code.Float(); x < -1 || x >= float64(levels) {
				return i, fmt.Errorf("it has the code %v, and there are %d levels", code, levels)
			}
			v.Data = mem.Append(v.Data, int32(code.Bits))
		case kindTime, kindTimedelta:
			origin, seconds := s.origin, load(&f.Type, cells.Data[i*size:]).Float()
			if f.kind == kindTimedelta {
				origin = unixEpoch
			}
			ns, ok := instant(origin, seconds)
			if !ok {
				return i, fmt.Errorf("%g seconds are beyond the years 1678 to 2261, and can be read only as seconds", seconds)
			}
			v.Data = le.AppendUint64(v.Data, uint64(ns))
		default:
			v.Data = append(v.Data, cells.Data[i*size:][:size]...)
		}
	}
	return 0, nil
}
