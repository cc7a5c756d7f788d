package csv

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf/sheaf/layouts/table"
)

// checkNames reports a column that the options name and no file has, and a time format that no column has.
func checkNames(tables []*Table) error {
	for _, t := range tables {
		o := &t.File.opts
		for _, name := range slices.Concat(o.Text, o.Numbers, o.DateTime[:], slices.Sorted(maps.Keys(o.TimeFormats))) {
			if _, err := t.File.Find(name); name != "" && !slices.ContainsFunc(tables, func(t *Table) bool { return t.File.Place(name) >= 0 }) {
				return err
			}
		}
		if format := o.TimeFormats[""]; format != "" && t.File.Parts() > 0 && !slices.ContainsFunc(tables, func(t *Table) bool { return t.formatted }) {
			return fmt.Errorf("%s: no column begins with a time in the format %q", t.File.Name, format)
		}
	}
	return nil
}

// plan makes the columns that the hints ask for. Where a hint leaves the kind open, or expects times,
// the file's options may set it.
func plan(f *File, hints []Hint) (_ *Table, err error) {
	t := &Table{Table: &table.Table{Name: f.Name, Parts: make([]int, f.Parts())}, File: f, Settled: f.opts}
	t.Read, t.date, t.clock = t.read, f.Place(f.opts.DateTime[0]), f.Place(f.opts.DateTime[1])
	t.Settled.TimeFormats = map[string]string{}
	kinds, formats, common := map[int]table.Kind{}, map[int]string{}, f.opts.TimeFormats[""]
	expanded := map[string]string{}
	for name, format := range f.opts.TimeFormats {
		if expanded[format], err = ExpandFormat(format); err != nil {
			return nil, err
		}
		kinds[f.Place(name)], formats[f.Place(name)] = table.Time, format
	}
	for _, name := range f.opts.Numbers {
		kinds[f.Place(name)] = table.Number
	}
	for _, name := range f.opts.Text {
		kinds[f.Place(name)] = table.Text
	}
	var start Block
	first := func(column int) []byte {
		if start.Rows() == 0 && f.Parts() > 0 {
			_ = t.readPart(0, &start) // the survey reports it
		}
		for row := range start.Rows() {
			if cell := start.Cell(row, column); !isMissingWord(cell) && !slices.Contains(f.opts.Missing, view(cell)) {
				return cell
			}
		}
		return nil
	}
	// Times of day, where times are expected, belong to the column that is called date.
	date := f.Place("date")
	if t.clock < 0 && slices.ContainsFunc(hints, func(h Hint) bool { return h.Column == date && h.Kind == "" && !h.Skip && kinds[date] == "" }) {
		for _, h := range hints {
			if t.clock < 0 && h.Kind == table.Time && kinds[h.Column] == "" && slices.Contains([]int{1, 2}, bytes.IndexByte(first(h.Column), ':')) {
				t.date, t.clock, start = date, h.Column, Block{}
			}
		}
	}
	if t.date < 0 || !slices.ContainsFunc(hints, func(h Hint) bool { return h.Column == t.clock && h.takesTimes() }) {
		t.date, t.clock = -1, -1
	}
	for _, h := range hints {
		if h.Skip || h.Column == t.date && t.date >= 0 && h.Kind == "" {
			continue
		}
		kind, format := kinds[h.Column], formats[h.Column]
		if common != "" && kind == "" && h.takesTimes() && new(timestamp).parseFormat(first(h.Column), expanded[common]) {
			kind, format, t.formatted = table.Time, common, true
		} else if kind == "" && h.Column == t.clock {
			kind = table.Time
		}
		if h.takesTimes() && kind != "" || h.inferred() && kind != table.Time {
			h.Kind = kind
		}
		c, err := newColumn(f, h, expanded[format])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		} else if format != "" {
			t.Settled.TimeFormats[f.Columns[h.Column]] = format
		}
		t.columns = append(t.columns, c)
	}
	return t, nil
}

func (h *Hint) inferred() bool   { return h.Kind == "" && !h.Typed && h.Levels == nil && !h.Skip }
func (h *Hint) takesTimes() bool { return h.Kind == table.Time || h.inferred() && !h.TimesAsText }

// readPart fills a block, and puts each row's date before its time of day. If only one of the two is
// missing, the result is no time, and will be refused.
func (t *Table) readPart(part int, b *Block) error {
	err := t.File.ReadPart(part, b)
	t.emptyBareNAs(b)
	for row := 0; t.date >= 0 && t.clock >= 0 && row < b.Rows(); row++ {
		date, clock, start := b.Cell(row, t.date), b.Cell(row, t.clock), len(b.data)
		if isMissingWord(date) && isMissingWord(clock) || bytes.Equal(date, clock) && slices.Contains(t.File.opts.Missing, view(date)) {
			continue
		} else if len(clock) == 0 {
			clock = []byte("?")
		}
		b.data = append(append(append(b.data, date...), ' '), clock...)
		b.cells[row*b.width+t.clock] = span{uint32(start), uint32(len(b.data))}
	}
	return err
}
