package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/category"
)

// Values are some rows of one column.
type Values struct {
	// Data is the elements, end to end.
	Data []byte
	// Ends is where in Data each row of a Text or List ends, in bytes.
	Ends []int64
	// Levels is what a Category's positions refer to. Nil means the column's own.
	Levels []string
}

// Numbers returns a Number column's values. They share the slice's memory.
func Numbers[T bpindex.Element](numbers []T) Values { return Values{Data: mem.Bytes(numbers)} }

// Bools returns a Bool column's values. They share the slice's memory.
func Bools(flags []bool) Values { return Values{Data: mem.Bytes(flags)} }

// Durations returns a Duration column's values. They share the slice's memory.
func Durations(durations []time.Duration) Values { return Numbers(durations) }

// Times returns a Time column's values. The zero time is missing, and so is any
// outside the years 1678 to 2261, which nanoseconds cannot count.
func Times(times []time.Time) Values {
	nanoseconds := make([]int64, len(times))
	for i, t := range times {
		nanoseconds[i] = t.UnixNano()
		if !time.Unix(0, nanoseconds[i]).Equal(t) {
			nanoseconds[i] = Missing
		}
	}
	return Numbers(nanoseconds)
}

// Texts returns a Text column's values.
func Texts(texts []string) (v Values) {
	for _, text := range texts {
		v.Data = append(v.Data, text...)
		v.EndRow()
	}
	return v
}

// Lists returns a List column's values.
func Lists[T bpindex.Element](lists [][]T) (v Values) {
	for _, list := range lists {
		v.Data = append(v.Data, mem.Bytes(list)...)
		v.EndRow()
	}
	return v
}

// Categories returns a Category column's values. An empty label is a missing one.
func Categories(labels []string) (v Values) {
	levels := category.Of([]string{}) // nil would stand for the column's levels
	for _, label := range labels {
		code := int32(-1)
		if label != "" {
			code = levels.Add(label)
		}
		v.Data = mem.Append(v.Data, code)
	}
	v.Levels = levels.Levels
	return v
}

// EndRow ends a row of a Text or List with what has been appended to Data.
func (v *Values) EndRow() { v.Ends = append(v.Ends, int64(len(v.Data))) }

// Row returns the bytes of one row of a Text or List.
func (v *Values) Row(i int) []byte { return v.Data[v.start(i):v.Ends[i]] }

func (v *Values) start(row int) int64 {
	if row == 0 {
		return 0
	}
	return v.Ends[row-1]
}

// rows returns how many rows of a column v has, provided that they are well formed.
func (c *Column) rows(v *Values) (int, error) {
	size := c.Element().Size()
	if len(v.Data)%size != 0 {
		return 0, fmt.Errorf("%d bytes are not elements of type %v", len(v.Data), c.Element())
	}
	if !c.ragged() && len(v.Ends) > 0 {
		return 0, fmt.Errorf("a %s column was given texts or lists", c.Kind)
	}
	switch c.Kind {
	case Text, List:
		return len(v.Ends), c.checkEnds(v, int64(size))
	case Bool:
		if slices.ContainsFunc(v.Data, func(b byte) bool { return b > 1 }) {
			return 0, errors.New("a bool is neither 0 nor 1")
		}
	case Category:
		levels := len(c.levelsOf(v))
		for _, code := range mem.View[int32](v.Data) {
			if code < -1 || int(code) >= levels {
				return 0, fmt.Errorf("there are %d levels, and a row has the code %d", levels, code)
			}
		}
		if slices.ContainsFunc(v.Levels, func(level string) bool { return !utf8.ValidString(level) }) {
			return 0, errors.New("a level is not UTF-8")
		}
	}
	return len(v.Data) / size, nil
}

func (c *Column) checkEnds(v *Values, size int64) error {
	// ASCII may be cut anywhere.
	data, start := v.Data, int64(0)
	wide := c.Kind == Text && kernel.TakeCensus(data, 0).Unusual
	for row, end := range v.Ends {
		if end < start || end > int64(len(data)) || end&(size-1) != 0 {
			return fmt.Errorf("row %d does not hold whole elements of type %v", row, c.Element())
		} else if wide && end < int64(len(data)) && !utf8.RuneStart(data[end]) {
			return errors.New("a text is not UTF-8")
		}
		start = end
	}
	if start != int64(len(data)) {
		return fmt.Errorf("a %s column was given elements that belong to no row", c.Kind)
	} else if wide && !utf8.Valid(data) {
		return errors.New("a text is not UTF-8")
	}
	return nil
}

// rows returns the number of rows that all columns of a batch have.
func (t *Table) rows(batch []Values) (rows int, err error) {
	if len(batch) != len(t.Columns) {
		return 0, fmt.Errorf("table %s has %d columns, and %d were given", t.Name, len(t.Columns), len(batch))
	}
	for i := range batch {
		c := &t.Columns[i]
		n, err := c.rows(&batch[i])
		if err == nil && i > 0 && n != rows {
			err = fmt.Errorf("it has %d rows, and %s has %d", n, t.Columns[0].Name, rows)
		}
		if err != nil {
			return 0, fmt.Errorf("table %s, column %s: %w", t.Name, c.Name, err)
		}
		rows = n
	}
	return rows, nil
}

// AddLevels gives a Category the labels that it lacks, after those that it has. They
// are sorted by code point, or by value if they are whole numbers, so the result is
// the same however the rows were shared out.
func (c *Column) AddLevels(labels map[string]bool) {
	known, all := len(c.Levels), category.Of(c.Levels)
	for label := range labels {
		all.Add(label)
	}
	c.Levels = all.Levels
	slices.SortFunc(c.Levels[known:], func(a, b string) int {
		var x, y int64
		if c.Type == bpindex.Int64 {
			x, _ = strconv.ParseInt(a, 10, 64)
			y, _ = strconv.ParseInt(b, 10, 64)
		}
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	})
}

func (c *Column) levelsOf(v *Values) []string {
	if v.Levels == nil {
		return c.Levels
	}
	return v.Levels
}

// recode replaces codes into a part's own levels with codes into its column's levels.
func recode(v *Values, levels *category.Dictionary[string]) error {
	if v.Levels == nil {
		return nil
	}
	own := make([]int32, len(v.Levels))
	for i, level := range v.Levels {
		own[i] = levels.Code(level)
		if own[i] < 0 {
			return fmt.Errorf("the level %.40q was not there when the input was first read", level)
		}
	}
	rows := mem.View[int32](v.Data)
	for i, code := range rows {
		if code >= 0 {
			rows[i] = own[code]
		}
	}
	v.Levels = nil
	return nil
}

// Check reports columns that cannot make a table, and otherwise returns the number of rows in
// a batch of one Values for each, provided that those are well formed.
func (t *Table) Check(batch ...Values) (rows int, err error) {
	if err := t.check(); err != nil {
		return 0, err
	}
	return t.rows(batch)
}
