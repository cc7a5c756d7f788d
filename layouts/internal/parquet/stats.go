package parquet

import (
	"context"
	"math"
	"slices"

	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// stats are what the first pass has seen of a column. They are sent to other ranks.
type stats struct {
	Rows, Missing, Numbers   int
	Min, Max                 float64
	Fraction                 bool
	Shortest, Longest, Total int64
	// Labels are the distinct texts, unless those are Over the column's limits.
	Labels map[string]bool
	Over   bool
	// Some times are Zoned or Zoneless. Repeats has the parts in which one came twice.
	Zoned, Zoneless bool
	Repeats         map[int]bool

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
				own := &of(s)[i]
				own.add(c.column, &s.values, c.null)
				own.Zoned, own.Zoneless = own.Zoned || c.times.Zoned, own.Zoneless || c.times.Zoneless
				if c.repeated {
					own.addRepeat(part)
				}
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
		case c.Kind == table.Number && !s.addNumber(fit.Load(c.Type, v.Data[row*size:]).Float()):
			s.Missing++
		case c.Kind == table.Text && c.mostLevels > 0 && !s.Over && !s.Labels[string(v.Row(row))]:
			s.addLabel(c, string(v.Row(row)))
		}
		if c.Kind == table.List {
			n := int64(len(v.Row(row)) / size)
			s.addLists(row+s.Rows, n, n, n)
			for cell := range slices.Chunk(v.Row(row), size) {
				s.addNumber(fit.Load(c.Type, cell).Float())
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

func (s *stats) addRepeat(part int) {
	if s.Repeats == nil {
		s.Repeats = map[int]bool{}
	}
	s.Repeats[part] = true
}

func (s *stats) merge(c *column, other *stats) {
	s.Zoned, s.Zoneless = s.Zoned || other.Zoned, s.Zoneless || other.Zoneless
	for part := range other.Repeats {
		s.addRepeat(part)
	}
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
