package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Table is a file that has been surveyed. Its Name is the file's, and may be changed, as may the
// names and Meta of its columns. An ordered Category has "ordered" in its Meta.
type Table struct {
	*table.Table
	File *File
	// Facts has one for each of the table's columns.
	Facts []csv.Facts
	// Settled is the file's options, with each time format under its column's name.
	// Where times needed a zone and none was given, it is UTC.
	Settled table.CSV

	columns []*column
	decoded []*column // the columns, after the dates that one of them is joined to, if any
	parts   []part
	firsts  []int
}

// Survey is the first pass, which decodes and checks every cell that the hints ask for. Every rank
// must call it with the same hints. Without a Kind, a column keeps its type, but integers with
// nulls become float64, and bools with nulls a Category. Any flat column can be asked for as Text.
func (f *File) Survey(ctx context.Context, crew *table.Crew, hints []csv.Hint) (*Table, error) {
	t, rows := &Table{Table: &table.Table{Name: f.Name}, File: f}, 0
	for _, g := range f.groups {
		rows += g.rows
	}
	if err := t.plan(hints, rows); err != nil {
		return nil, err
	}
	cuts, err := table.Map(ctx, crew, len(f.groups), func(i int) (parts []part, err error) {
		err = f.groups[i].with(func(r *storage.File) error {
			parts, err = f.groups[i].cut(r, i, t.decoded)
			return err
		})
		return parts, err
	})
	if err != nil {
		return nil, err
	}
	t.parts, t.Read = slices.Concat(cuts...), t.read
	for _, p := range t.parts {
		t.Parts = append(t.Parts, p.Rows)
	}
	t.firsts = t.FirstRows()
	all, err := t.collect(ctx, crew)
	if err != nil {
		return nil, err
	}
	for i, c := range t.columns {
		if err := c.settle(&all[i], rows); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		if len(all[i].Repeats) > 0 {
			if err := t.orderRepeats(ctx, i, all[i].Repeats); err != nil {
				return nil, err
			}
		}
		if all[i].Zoneless {
			t.Settled.Zone = cmp.Or(f.opts.Zone, time.UTC)
		}
		if all[i].Zoneless && f.opts.Zone == nil {
			crew.Remarkf("%s: column %s states no zone, so it is read as UTC; --zone names another", f.Name, c.Name)
		}
		t.Columns, t.Facts = append(t.Columns, c.Column), append(t.Facts, all[i].facts(c))
		t.Columns[i].Name = cmp.Or(c.hint.Name, c.Name)
	}
	if f.staleIndex != "" {
		crew.Remarkf("%s: pandas' index %s is left out, as pandas does: the file has only its range, which is that of other rows", f.Name, f.staleIndex)
	}
	return t, nil
}

// plan makes the columns that the hints ask for. Where a hint leaves the kind open, or expects times, the options may set it.
func (t *Table) plan(hints []csv.Hint, rows int) error {
	f, o, place := t.File, &t.File.opts, t.File.Header().Place
	t.Settled = *o
	t.Settled.TimeFormats = map[string]string{}
	kinds, formats := map[int]table.Kind{}, map[int]string{}
	for name, format := range o.TimeFormats {
		kinds[place(name)], formats[place(name)] = table.Time, format
	}
	for _, name := range o.Numbers {
		kinds[place(name)] = table.Number
	}
	for _, name := range o.Text {
		kinds[place(name)] = table.Text
	}
	date, clock := place(o.DateTime[0]), place(o.DateTime[1])
	if date >= 0 && clock >= 0 {
		c, err := f.newColumn(csv.Hint{Column: date, Kind: table.Text}, "", false, rows)
		if err != nil {
			return err
		}
		t.decoded, kinds[clock] = []*column{c}, table.Time
	}
	for _, h := range hints {
		if h.Skip || t.decoded != nil && h.Column == date && h.Kind == "" {
			continue
		} else if h.Kind == "" && !h.Typed && h.Levels == nil || h.Kind == table.Time {
			h.Kind = cmp.Or(kinds[h.Column], h.Kind)
		}
		var format string
		if h.Kind == table.Time {
			format = cmp.Or(formats[h.Column], o.TimeFormats[""])
		}
		c, err := f.newColumn(h, format, t.decoded != nil && h.Column == clock && h.Kind == table.Time, rows)
		if err != nil {
			return err
		}
		if format != "" {
			t.Settled.TimeFormats[c.Name] = format
		}
		t.columns = append(t.columns, c)
	}
	t.decoded = append(t.decoded, t.columns...)
	if format := o.TimeFormats[""]; format != "" && len(t.Settled.TimeFormats) == 0 {
		return fmt.Errorf("%s: no column is expected to hold times in the format %q: name one, as in --time-format COLUMN=%[2]s", f.Name, format)
	}
	return nil
}

var converters = sync.Pool{New: func() any { return new(converter) }}

// eachColumn decodes a part's columns in turn, and has use convert them.
func (t *Table) eachColumn(index int, use func(i int, c *converter) error) error {
	p, c := &t.parts[index], converters.Get().(*converter)
	defer converters.Put(c)
	g := &t.File.groups[p.Group]
	return g.with(func(r *storage.File) error {
		for i, column := range t.decoded {
			c.column, c.from, c.first = column, &g.fields[column.hint.Column], t.firsts[index]
			err := c.read(r, g, c.from, p, p.Spans[i], &column.shared)
			if own := i - len(t.decoded) + len(t.columns); err == nil && own >= 0 {
				err = use(own, c)
			} else if err == nil {
				c.dates = table.Values{}
				err = c.convert(&c.dates)
			}
			if cell, ok := errors.AsType[cellError](err); ok {
				return fmt.Errorf("row %d, column %s: %w", g.first+p.First+cell.row+1, column.Name, cell.error)
			} else if err != nil {
				return fmt.Errorf("column %s: %w", column.Name, err)
			}
		}
		return nil
	})
}

// read is the second pass.
func (t *Table) read(_ context.Context, part int, into []table.Values) error {
	return t.eachColumn(part, func(i int, c *converter) error { return c.convert(&into[i]) })
}

// Errorf returns an error that names the file, a row of the table (given from 0, and shown from 1
// within its file), and a column of the table unless that is negative.
func (t *Table) Errorf(row, column int, format string, args ...any) error {
	place := fmt.Sprintf("%s: row %d", t.File.Name, row+1)
	for _, g := range t.File.groups {
		if row < g.rows {
			place = fmt.Sprintf("%s: row %d", g.path, g.first+row+1)
			break
		}
		row -= g.rows
	}
	if column >= 0 {
		place += ", column " + t.columns[column].Name
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}
