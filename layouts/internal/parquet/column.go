package parquet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
	"github.com/sheaf/sheaf/layouts/table"
)

// The limits on levels, which the first pass keeps in memory: of plain text, which
// becomes a Category by the same rule as in CSV, and of what is declared to be one.
const (
	maxInferredLevels, maxInferredBytes = 1 << 16, 4 << 20
	maxLevels, maxLevelBytes            = 1 << 20, 64 << 20
)

// A column says how one column of a table is made from the files' fields.
type column struct {
	table.Column
	hint csv.Hint
	opts *table.CSV
	// codes is set once the levels are known. Until then a Category is read as Text.
	codes                 *category.Dictionary[string]
	declared              bool // a hint or the file calls it a Category
	mostLevels, mostBytes int
	// open says that the first pass may yet change the type, so that it can hold a null.
	open bool
	// unit and origin are those of numbers that count time.
	unit   time.Duration
	origin int64
	// format is that of times which are stored as text or numbers. A joined column has times of day, which get their dates.
	format string
	joined bool
	// second has the bounds of the runs of rows whose times are in a repeated hour's second turn. repeats is set while those are sought.
	second  []int
	repeats *csv.Repeats
	shared  sharedPages
}

// newColumn decides what the first pass reads a column as.
func (f *File) newColumn(h csv.Hint, format string, joined bool, rows int) (*column, error) {
	c := &column{hint: h, opts: &f.opts, joined: joined}
	c.Name = f.Columns[h.Column] // for messages, whatever the hint calls it
	stored, err := f.commonType(h.Column, c)
	if err == nil && format != "" {
		c.format, err = csv.ExpandFormat(format)
	}
	if err != nil {
		return nil, err
	}
	if h.Kind == "" && h.Levels != nil {
		c.hint.Kind = table.Category
	} else if h.Kind == "" && h.Typed {
		c.hint.Kind = table.Number
	}
	c.Kind, c.Type = cmp.Or(c.hint.Kind, stored.Kind, table.Number), stored.Type
	numeric := stored.Kind == table.Number
	if h.Guessed && h.Kind == table.Number && !numeric && stored.Kind != "" {
		return nil, fmt.Errorf("%s: column %s has %v, where numbers are expected: --number %[2]s reads it as such", f.Name, c.Name, &stored)
	}
	switch {
	case h.OrNumbers && numeric && format == "" && !joined && (c.Kind == table.Time || c.Kind == table.Duration):
		c.Kind = table.Number
	case c.Kind == table.Category || c.hint.Kind == "" && stored.category:
		c.Kind, c.declared, c.mostLevels, c.mostBytes = table.Text, true, maxLevels, maxLevelBytes
	case c.hint.Kind == "" && c.Kind == table.Text:
		c.mostLevels, c.mostBytes = min(rows/10, maxInferredLevels), maxInferredBytes
	}
	switch {
	case c.Kind != table.Number && c.Kind != table.List:
		c.Type = 0
	case h.Typed:
		c.Type = h.Type
	case !numeric && stored.Kind != table.List:
		c.Type = bpindex.Float64
	}
	c.open = c.Kind == table.Number && !h.Typed || c.Kind == table.Bool && c.hint.Kind == ""
	c.hint.WholeLevels = h.WholeLevels || c.hint.Kind == "" && numeric
	for _, m := range f.members {
		if from := &m.fields[h.Column]; !c.takes(from) {
			return nil, advise(fmt.Errorf("%s: column %s has %v, which cannot be read as a %s", m.path, c.Name, from, c.Kind), h.Advice)
		}
	}
	if h.Levels != nil {
		c.Kind, c.Levels, c.codes, c.mostLevels = table.Category, slices.Clone(h.Levels), category.Of(h.Levels), 0
	} else if c.declared && stored.category {
		return c, f.declaredLevels(c, stored.ordered && stored.Kind == table.Text && c.hint.Kind == "")
	}
	return c, nil
}

func advise(err error, advice string) error {
	if err == nil || advice == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, advice)
}

// commonType returns the type that holds a column's values in all members.
func (f *File) commonType(index int, c *column) (common field, _ error) {
	var first *member
	for _, m := range f.members {
		own := m.fields[index]
		if own.problem != "" && c.hint.Kind == "" {
			return common, fmt.Errorf("%s: column %s has %s, which a table cannot hold: --type %[2]s=skip leaves it out", m.path, c.Name, own.problem)
		} else if own.problem != "" {
			return common, fmt.Errorf("%s: column %s has %s, which a table cannot hold", m.path, c.Name, own.problem)
		}
		switch {
		case own.form == decimal && own.scale > 0:
			own.Kind, own.Type = table.Number, bpindex.Float64
		case own.form == decimal:
			own.Kind, own.Type = table.Number, bpindex.Int64
		case own.form == constant && f.hasWholeKeys(index):
			own.Kind, own.Type, own.category = table.Number, bpindex.Int64, false
		}
		switch {
		case own.Kind == "":
		case first == nil:
			common, first = own, m
		case own.Kind != common.Kind && c.hint.Kind == "":
			return common, fmt.Errorf("%s: column %s has %v, and in %s it has %v: --type %[2]s=string keeps both", m.path, c.Name, &own, first.path, &common)
		case own.Type != common.Type && (fit.IsFloat(own.Type) || fit.IsFloat(common.Type)):
			common.Type = bpindex.Float64
		case own.Type != common.Type:
			common.Type = bpindex.Int64
		}
	}
	return common, nil
}

// hasWholeKeys reports whether all the folders' values of a column are integers or null.
func (f *File) hasWholeKeys(index int) bool {
	return !slices.ContainsFunc(f.members, func(m *member) bool {
		value := m.fields[index].value
		return value != "" && !isInteger(value)
	})
}

func isInteger(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == text
}

// takes reports whether a field's values can become the column's.
func (c *column) takes(f *field) bool {
	switch {
	case f.Kind == "" || f.Kind == c.Kind:
		return true
	case c.Kind == table.Text:
		return f.Kind != table.List
	case c.Kind == table.Number:
		return f.Kind == table.Bool || f.Kind == table.Text || f.Kind == table.Duration
	case c.Kind == table.Bool:
		return f.Kind == table.Number || f.Kind == table.Text
	}
	return c.Kind == table.Time && (f.Kind == table.Text || f.Kind == table.Number && c.format != "" || f.Kind == table.Duration && c.joined)
}

// declaredLevels takes a category's levels, used or not, from the dictionaries of its chunks, where
// Arrow's writers keep them in their order. Integers are not kept so: they are sorted later, and are not ordered.
func (f *File) declaredLevels(c *column, ordered bool) error {
	var levels category.Dictionary[string]
	for _, g := range f.groups {
		from := &g.fields[c.hint.Column]
		if from.leaf < 0 || from.Kind != table.Text || len(levels.Levels) > maxLevels {
			continue
		}
		err := g.with(func(r *storage.File) error {
			own, err := dictionaryOf(r, g.chunks[from.leaf])
			if err == nil && ordered && len(own) > 0 && len(levels.Levels) > 0 && !slices.Equal(own, levels.Levels) {
				return c.unknownOrder()
			}
			for _, level := range own {
				levels.Add(level)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	c.Levels = levels.Levels
	if ordered {
		c.Meta = map[string]string{"ordered": "true"}
	}
	return nil
}

func (c *column) unknownOrder() error {
	return fmt.Errorf("column %s is ordered, and the file does not keep the order of all its levels: give that with --levels %[1]s=A,B,... --ordered %[1]s", c.Name)
}

func dictionaryOf(r *storage.File, chunk page.Chunk) (levels []string, _ error) {
	p := page.NewReader(r, chunk)
	defer p.Release()
	n, _, err := p.DictionarySize()
	if err == nil && n > 0 {
		err = p.LoadDictionary()
	}
	for i := 0; i < n && err == nil; i++ {
		if level := appendValue(nil, p, &p.Dictionary, i); len(level) > 0 && utf8.Valid(level) {
			levels = append(levels, string(level))
		}
	}
	return levels, err
}

// settle gives the column its final kind and type, from what the first pass saw in so many rows.
func (c *column) settle(s *stats, rows int) error {
	open := c.open
	c.open = false
	switch {
	case s.Zoned && s.Zoneless && c.opts.Zone == nil:
		return fmt.Errorf("column %s has times that state a zone and times that do not: give the zone of those with --zone", c.Name)
	case c.Kind == table.List:
		c.Shortest, c.Longest, c.Total = s.Shortest, s.Longest, s.Total
	case open && c.Kind == table.Bool && s.Missing > 0:
		c.Kind, c.Levels = table.Category, []string{"false", "true"}
	case open && c.Kind == table.Number && s.Missing > 0 && !fit.IsFloat(c.Type):
		if max(s.Max, -s.Min) >= 1<<53 && c.hint.Kind == "" {
			return fmt.Errorf("column %s has nulls, which integers cannot express, and integers that a float64 would round: --type %[1]s=string keeps both", c.Name)
		}
		c.Type = bpindex.Float64
	case s.Over && c.hint.Kind == table.Category:
		return fmt.Errorf("column %s has more than the limit of %d levels, or %d MiB of them: store it as text", c.Name, maxLevels, maxLevelBytes>>20)
	case s.Over:
		c.Levels, c.Meta = nil, nil
	case c.declared || c.mostLevels > 0 && 10*(len(s.Labels)+min(s.Missing, 1)) <= rows:
		c.Kind = table.Category
		whole := c.hint.WholeLevels && len(c.Levels)+len(s.Labels) > 0 && !slices.ContainsFunc(c.Levels, func(level string) bool { return !isInteger(level) })
		for label := range s.Labels {
			whole = whole && isInteger(label)
		}
		if whole {
			c.Type = bpindex.Int64
		}
		known := len(c.Levels)
		c.AddLevels(s.Labels)
		if len(c.Levels) > known && c.Meta["ordered"] != "" {
			return c.unknownOrder()
		}
	}
	if c.Kind == table.Category {
		c.codes = category.Of(c.Levels)
	}
	return nil
}
