package parquet

import (
	"context"
	"errors"
	"fmt"
	"math"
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

	columns []*column
	parts   []part
}

// Survey is the first pass, which decodes and checks every cell that the hints ask for. Every rank
// must call it with the same hints. Without a Kind, a column keeps its type, but integers with
// nulls become float64, and bools with nulls a Category. Any flat column can be asked for as Text.
func (f *File) Survey(ctx context.Context, crew *table.Crew, hints []csv.Hint) (*Table, error) {
	t, rows := &Table{Table: &table.Table{Name: f.Name}, File: f}, 0
	for _, g := range f.groups {
		rows += g.rows
	}
	for _, h := range hints {
		if h.Skip {
			continue
		}
		c, err := f.newColumn(h, rows)
		if err != nil {
			return nil, err
		}
		t.columns = append(t.columns, c)
	}
	cuts, err := table.Map(ctx, crew, len(f.groups), func(i int) (parts []part, err error) {
		err = f.groups[i].with(func(r *storage.File) error {
			parts, err = f.groups[i].cut(r, i, t.columns)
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
	all, err := t.collect(ctx, crew)
	if err != nil {
		return nil, err
	}
	for i, c := range t.columns {
		if err := c.settle(&all[i], rows); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		if from := &f.members[0].fields[c.hint.Column]; c.Kind == table.Time && from.zoneless && from.unit != day && f.opts.Zone == nil {
			crew.Remarkf("%s: column %s states no zone, so it is read as UTC; --zone names another", f.Name, c.Name)
		}
		t.Columns, t.Facts = append(t.Columns, c.Column), append(t.Facts, all[i].facts(c))
	}
	return t, nil
}

var converters = sync.Pool{New: func() any { return new(converter) }}

// eachColumn decodes a part's columns in turn, and has use convert them.
func (t *Table) eachColumn(index int, use func(i int, c *converter) error) error {
	p, c := &t.parts[index], converters.Get().(*converter)
	defer converters.Put(c)
	g := &t.File.groups[p.Group]
	return g.with(func(r *storage.File) error {
		for i, column := range t.columns {
			c.column, c.from = column, &g.fields[column.hint.Column]
			err := c.read(r, g, c.from, p, p.Spans[i])
			if err == nil {
				err = use(i, c)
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

// CountTime makes a Number column a Time or a Duration, as [csv.Table.CountTime] does.
func (t *Table) CountTime(column int, kind table.Kind, unit time.Duration, origin int64) error {
	c, facts := t.columns[column], &t.Facts[column]
	for _, x := range []float64{facts.Min, facts.Max} {
		if span := x * float64(unit); facts.Min <= facts.Max && max(math.Abs(span), math.Abs(span+float64(origin))) > 9.22e18 {
			return fmt.Errorf("%s: column %s: %g times %v is out of range, which is 292 years around 1970: is the unit a smaller one?", t.File.Name, c.Name, x, unit)
		}
	}
	c.Kind, c.unit, c.origin = kind, unit, origin
	t.Columns[column].Kind, t.Columns[column].Type = kind, 0
	return nil
}

// stats are what the first pass has seen of a column. They are sent to other ranks.
type stats struct {
	Rows, Missing, Numbers   int
	Min, Max                 float64
	Fraction                 bool
	Shortest, Longest, Total int64
	// Labels are the distinct texts, unless those are Over the column's limits.
	Labels map[string]bool
	Over   bool

	labelBytes int
}

func (t *Table) collect(ctx context.Context, crew *table.Crew) ([]stats, error) {
	type sums struct {
		Columns []stats
		values  table.Values
	}
	of := func(s *sums) []stats {
		if s.Columns == nil {
			s.Columns = make([]stats, len(t.columns))
		}
		return s.Columns
	}
	sum, err := table.Fold(ctx, crew, len(t.parts), func(s *sums, part int) error {
		return t.eachColumn(part, func(i int, c *converter) error {
			s.values = table.Values{Data: s.values.Data[:0], Ends: s.values.Ends[:0]}
			err := c.convert(&s.values)
			if err == nil {
				of(s)[i].add(c.column, &s.values, c.null)
			}
			return err
		})
	}, func(into, from *sums) {
		for i := range from.Columns {
			of(into)[i].merge(t.columns[i], &from.Columns[i])
		}
	})
	return of(&sum), err
}

func (s *stats) add(c *column, v *table.Values, nulls []bool) {
	size := c.Element().Size()
	for row, null := range nulls {
		switch {
		case null:
			s.Missing++
		case c.Kind == table.Number && !s.addNumber(load(c.Type, v.Data[row*size:]).float()):
			s.Missing++
		case c.Kind == table.Text && c.mostLevels > 0 && !s.Over && !s.Labels[string(v.Row(row))]:
			s.addLabel(c, string(v.Row(row)))
		}
		if c.Kind == table.List {
			n := int64(len(v.Row(row)) / size)
			s.addLists(row+s.Rows, n, n, n)
			for cell := range slices.Chunk(v.Row(row), size) {
				s.addNumber(load(c.Type, cell).float())
			}
		}
	}
	s.Rows += len(nulls)
}

// addNumber reports whether x is one, and not NaN.
func (s *stats) addNumber(x float64) bool {
	if math.IsNaN(x) {
		return false
	}
	if x < s.Min || s.Numbers == 0 {
		s.Min = x
	}
	if x > s.Max || s.Numbers == 0 {
		s.Max = x
	}
	s.Numbers++
	s.Fraction = s.Fraction || x != math.Trunc(x)
	return true
}

// addLists counts lists that follow so many others.
func (s *stats) addLists(before int, shortest, longest, total int64) {
	if before == 0 || shortest < s.Shortest {
		s.Shortest = shortest
	}
	s.Longest, s.Total = max(s.Longest, longest), s.Total+total
}

func (s *stats) addLabel(c *column, label string) {
	if s.Labels == nil {
		s.Labels = map[string]bool{}
	}
	s.Labels[label], s.labelBytes = true, s.labelBytes+len(label)
	if len(s.Labels) > c.mostLevels || s.labelBytes > c.mostBytes {
		s.Labels, s.Over = nil, true
	}
}

func (s *stats) merge(c *column, other *stats) {
	if other.Numbers > 0 {
		s.addNumber(other.Min)
		s.addNumber(other.Max)
	}
	if other.Rows > 0 {
		s.addLists(s.Rows, other.Shortest, other.Longest, other.Total)
	}
	s.Rows, s.Missing, s.Fraction = s.Rows+other.Rows, s.Missing+other.Missing, s.Fraction || other.Fraction
	if other.Over {
		s.Labels, s.Over = nil, true
	}
	for label := range other.Labels {
		if !s.Over && !s.Labels[label] {
			s.addLabel(c, label)
		}
	}
}

func (s *stats) facts(c *column) csv.Facts {
	facts := csv.Facts{Column: c.hint.Column, Missing: s.Missing, Min: math.Inf(1), Max: math.Inf(-1), Distinct: -1}
	if s.Numbers > 0 {
		facts.Min, facts.Max, facts.Whole = s.Min, s.Max, !s.Fraction
	}
	if c.Kind == table.Category {
		facts.Distinct = len(c.Levels)
	}
	return facts
}
