package parquet

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"sort"
	"strconv"
	"time"

	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// nanoseconds returns a cell as a Time or a Duration.
func (c *converter) nanoseconds(row int) (int64, error) {
	if c.unit != 0 {
		return c.counted(row)
	}
	at, gap, err := c.instant(row)
	if c.repeats != nil {
		c.repeats.Add(c.first+row, at, gap)
	}
	if gap > 0 {
		at, c.repeated = at+gap*int64(sort.SearchInts(c.second, c.first+row+1)%2), true
	}
	return at, err
}

// instant returns what a [csv.TimeReader] does.
func (c *converter) instant(row int) (at, gap int64, err error) {
	switch {
	case c.joined:
		return c.times.Parse(c.join(row), c.format)
	case c.from.Kind != c.Kind:
		at, gap, err = c.times.Parse(c.spell(row), c.format)
		return at, gap, advise(err, c.hint.Advice)
	}
	ns, ok := scale(c.count(row), c.from.unit, 0)
	switch {
	case !ok && c.Kind == table.Time:
		return 0, 0, fmt.Errorf("%s is outside the years 1678 to 2261: --type %s=string keeps it", c.spell(row), c.Name)
	case !ok:
		return 0, 0, fmt.Errorf("%s seconds are over 292 years: --type %s=real keeps them", c.spell(row), c.Name)
	case c.from.zoneless:
		return c.times.Wall(ns)
	}
	c.times.Zoned = c.Kind == table.Time
	return ns, 0, nil
}

// join spells a row's date and its time of day as one time. pandas stores a date as its midnight.
func (c *converter) join(row int) []byte {
	text := append(bytes.Clone(bytes.TrimSuffix(c.dates.Row(row), []byte("T00:00:00"))), ' ')
	if c.from.Kind == table.Duration {
		if ns, ok := scale(c.count(row), c.from.unit, 0); ok && ns >= 0 && ns < int64(day) {
			return time.Unix(0, ns).UTC().AppendFormat(text, "15:04:05.999999999")
		}
	}
	return append(text, c.spell(row)...)
}

// orderRepeats finds the rows of a column whose times are in the second of two hours with the same
// clock time. Every rank reads the parts near such times again, and so finds the same rows.
func (t *Table) orderRepeats(ctx context.Context, column int, near map[int]bool) error {
	c := t.columns[column]
	c.repeats = new(csv.Repeats)
	defer func() { c.repeats = nil }()
	for part := range t.parts {
		if !near[part-1] && !near[part] && !near[part+1] {
			continue
		} else if err := t.read(ctx, part, make([]table.Values, len(t.columns))); err != nil {
			return err
		}
	}
	second, row, err := c.repeats.Second(c.opts.RepeatedTime)
	if err != nil {
		return t.Errorf(row, column, "the time %w", err)
	}
	c.second = second
	return nil
}

// counted reads a number that counts the column's unit. A fraction is read from its shortest
// digits, so that 0.004 s is 4 ms even where a float64 is coarser than a nanosecond.
func (c *converter) counted(row int) (int64, error) {
	n, err := c.number(row)
	count, fraction := int64(n.Bits), 0.0
	if x := n.Float(); err != nil || math.IsNaN(x) {
		return table.Missing, err
	} else if fit.IsFloat(n.Type) {
		digits := strconv.AppendFloat(c.text[:0], x, 'f', -1, 8*n.Type.Size())
		if c.from.form == decimal {
			digits = append(digits[:0], c.Row(row)...)
		}
		c.text, count = digits, int64(x)
		if point := bytes.IndexByte(digits, '.'); point >= 0 {
			count, _ = strconv.ParseInt(string(digits[:point]), 10, 64) // CountTime has checked the range
			fraction, _ = strconv.ParseFloat(string(digits[point:]), 64)
			fraction = math.Copysign(fraction, x)
		}
	}
	return c.origin + count*int64(c.unit) + int64(math.Round(fraction*float64(c.unit))), nil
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
