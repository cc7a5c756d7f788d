package csv

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Hint asks for a column. With only Column set, its kind is inferred.
type Hint struct {
	// Column is its position in the file, and Name, if set, replaces its name there.
	Column int
	Name   string
	Skip   bool
	// Kind is what every cell must be. Text is never made a Category.
	Kind table.Kind
	// Guessed says that the user did not ask for the Kind, so cells that may be codes are refused.
	Guessed bool
	// Type is that of a Number or of a List's elements, and every value must fit it. It
	// counts only with Typed, since its zero value is int8; otherwise it is inferred.
	Type  bpindex.Type
	Typed bool
	// OrNumbers lets a Time or Duration be all numbers instead. It is then a Number,
	// until [Table.CountTime] says what they count.
	OrNumbers bool
	// Levels are all that a Category may have, in order. Without them they are collected,
	// and with WholeLevels, if all are integers, the column's Type says so and they sort by value.
	Levels      []string
	WholeLevels bool
	// OrList lets an inferred column be a List, if all its cells are like [1, 2].
	OrList bool
	// Narrow asks for [Facts.Narrowest], which takes time.
	Narrow bool
	// TimesAsText leaves the times and durations of an inferred column as text, so nothing is asked about them.
	TimesAsText bool
	// Required refuses empty cells, and among numbers and times, words such as NA. NaN is a float.
	Required bool
	// Advice follows the message about a column whose very first value is not of the Kind, and IfMissing
	// the one about a missing value in a Required column.
	Advice, IfMissing string
}

// Hints returns one for each column, which infers it.
func (f *File) Hints() []Hint {
	hints := make([]Hint, len(f.Columns))
	for i := range hints {
		hints[i].Column = i
	}
	return hints
}

// Facts are what the first pass saw in a column. The lengths of lists are in the table's Column.
type Facts struct {
	// Column is its position in the file.
	Column int
	// Missing counts the cells that are empty or stand for that. If all are, an inferred
	// column is float64.
	Missing int
	// Min and Max bound a Number or a List's elements, without NaN, and Whole says that all
	// are written as integers. If there are none, Min is above Max.
	Min, Max float64
	Whole    bool
	// Narrowest, given [Hint.Narrow], is the first of int8, int16, int32, int64, uint64, float32 and
	// float64 that gives back the digits of all those numbers. It is an integer type if they are Whole.
	Narrowest bpindex.Type
	// Distinct counts the values of a Category or of inferred Text, without the missing
	// one. It is -1 for other columns, and may be for Text with over 1024.
	Distinct int
}

// A Table is a file that has been surveyed. Its Name is the file's, and may be changed,
// as may the names and Meta of its columns. Inferred numbers are int64, uint64 or float64.
type Table struct {
	*table.Table
	File *File
	// Facts has one for each of the table's columns.
	Facts []Facts
	// Settled is the file's options, with the decimal mark, date order and zone that its cells were read
	// with, where they needed one and all columns agree, and with each time format under its column's name.
	Settled table.CSV

	columns []*column
	// date and clock are the places in the file of two columns that make one time, or -1.
	date, clock int
	formatted   bool // a column has the time format that names no column
}

// Survey is the first pass over files. Every rank must call it with the same arguments. hints has, for each
// file, the columns to make of it. Assumptions are reported through the crew's Remark. The files must stay
// open while the tables are read.
func Survey(ctx context.Context, crew *table.Crew, files []*File, hints [][]Hint) ([]*Table, error) {
	tables := make([]*Table, len(files))
	for i, f := range files {
		t, err := plan(f, hints[i])
		if err != nil {
			return nil, err
		}
		tables[i] = t
	}
	if err := checkNames(tables); err != nil {
		return nil, err
	}
	all, err := collectStats(ctx, crew, tables, false)
	if err == nil && findBareNAs(tables, all) {
		all, err = collectStats(ctx, crew, tables, false)
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tables[i].inferColumns(all[i])
	}
	// Values are not collected while a column looks like numbers, so the rare one that needs them is read again.
	if err == nil && slices.ContainsFunc(tables, (*Table).uncounted) {
		all, err = collectStats(ctx, crew, tables, true)
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tables[i].finish(all[i], crew)
	}
	if err != nil {
		return nil, err
	}
	return tables, nil
}

func (t *Table) uncounted() bool {
	return slices.ContainsFunc(t.columns, func(c *column) bool { return c.recount })
}

// Survey is the function [Survey] for one file.
func (f *File) Survey(ctx context.Context, crew *table.Crew, hints []Hint) (*Table, error) {
	tables, err := Survey(ctx, crew, []*File{f}, [][]Hint{hints})
	if err != nil {
		return nil, err
	}
	return tables[0], nil
}

// fileStats describe some parts of a file.
type fileStats struct {
	Rows    map[int]int // by part
	Columns []*columnStats
}

type sums struct {
	Files map[int]*fileStats
	block Block
}

// collectStats goes over all tables in one Fold, or again over the columns that are to be recounted.
func collectStats(ctx context.Context, crew *table.Crew, tables []*Table, again bool) ([]*fileStats, error) {
	firsts := make([]int, len(tables)+1)
	for i, t := range tables {
		firsts[i+1] = firsts[i]
		if !again || t.uncounted() {
			firsts[i+1] += t.File.Parts()
		}
	}
	of := func(s *sums, i int) *fileStats {
		if s.Files == nil {
			s.Files = map[int]*fileStats{}
		}
		if s.Files[i] == nil {
			s.Files[i] = &fileStats{Rows: map[int]int{}}
			for _, c := range tables[i].columns {
				s.Files[i].Columns = append(s.Files[i].Columns, newStats(c))
			}
		}
		return s.Files[i]
	}
	sum, err := table.Fold(ctx, crew, firsts[len(tables)], func(s *sums, part int) error {
		i := sort.SearchInts(firsts, part+1) - 1
		if err := tables[i].readPart(part-firsts[i], &s.block); err != nil {
			return err
		}
		own := of(s, i)
		own.Rows[part-firsts[i]] = s.block.Rows()
		for k, c := range tables[i].columns {
			if !again || c.recount {
				own.Columns[k].add(c, &s.block)
			}
		}
		return nil
	}, func(into, from *sums) {
		for i, other := range from.Files {
			own := of(into, i)
			maps.Copy(own.Rows, other.Rows)
			for k, c := range tables[i].columns {
				own.Columns[k].merge(c, other.Columns[k])
			}
			delete(from.Files, i)
		}
	})
	all := make([]*fileStats, len(tables))
	for i := range all {
		all[i] = of(&sum, i)
	}
	return all, err
}

// inferColumns decides how each column is read. The error is that of the earliest line.
func (t *Table) inferColumns(sum *fileStats) error {
	for part := range t.Parts {
		t.Parts[part] = sum.Rows[part]
	}
	firsts := t.FirstRows()
	t.File.firsts = firsts

	var shown readings
	for k, c := range t.columns {
		c.stats, c.rows = sum.Columns[k], firsts[len(t.Parts)]
		shown |= c.provenFormat()
	}
	var first *cellError
	for _, c := range t.columns {
		if r := c.infer(shown); r != nil && (first == nil || r.Line < first.Line) {
			first = r
		}
		c.tried, c.recount = 0, c.uncounted()
	}
	if first != nil {
		return first
	}
	return nil
}

// finish gives the table its columns, their facts, and what was settled.
func (t *Table) finish(recounted *fileStats, crew *table.Crew) (err error) {
	var used readings
	remarks, kept := slices.Clone(t.File.Remarks), t.columns[:0]
	for k, c := range t.columns {
		// A spreadsheet saves the empty columns to the left of a table too.
		if t.File.unnamed[c.hint.Column] && c.hint.Kind == "" && c.hint.Name == "" && c.rows > 0 && c.stats.Empty == c.rows && len(t.File.unnamed) < t.File.width {
			continue
		} else if c.recount {
			c.stats.Labels = recounted.Columns[k].Labels
		}
		if c.recount && c.reading != asText {
			c.keepCodes()
		}
		c.facts.Missing = c.stats.Empty + c.stats.Words + c.stats.Results[min(c.reading, asList)].Sentinels
		if c.reading == asText {
			c.Kind, c.Type = table.Text, 0
			c.facts = Facts{Column: c.hint.Column, Missing: c.stats.Empty, Min: math.Inf(1), Max: math.Inf(-1), Distinct: -1}
			err = c.inferLevels()
		} else if len(c.stats.Repeats) > 0 {
			err = c.orderRepeats(t)
		}
		if err != nil {
			return err
		} else if c.remark != "" {
			remarks = append(remarks, c.remark)
		}
		if c.stats.Sights[markedNumber] != nil || c.stats.Sights[ambiguousDate] != nil {
			used |= 1 << c.reading
		}
		if c.Kind == table.Time && c.stats.Sights[zonelessTime] != nil {
			t.Settled.Zone = cmp.Or(t.Settled.Zone, time.UTC)
		}
		kept, t.Columns, t.Facts, c.stats = append(kept, c), append(t.Columns, c.Column), append(t.Facts, c.facts), nil
	}
	t.columns = kept
	if r := (used & asNumbers).first(); used&asNumbers == 1<<r {
		t.Settled.Decimal = r.mark()
	}
	for name, r := range orders {
		if used&asTimes == 1<<r {
			t.Settled.DateOrder = name
		}
	}
	for _, remark := range remarks {
		crew.Remarkf("%s", remark)
	}
	return nil
}

// Errorf returns an error that names the file, a row of the table (given from 0, and
// shown from 1) and its line, and a column of the table unless that is negative.
func (t *Table) Errorf(row, column int, format string, args ...any) error {
	if column >= 0 {
		column = t.columns[column].hint.Column
	}
	var b Block
	firsts := t.File.firsts
	if part := sort.SearchInts(firsts, row+1) - 1; part >= 0 && part < t.File.Parts() && t.File.ReadPart(part, &b) == nil && row-firsts[part] < b.Rows() {
		return b.Errorf(row-firsts[part], column, format, args...)
	}
	return fmt.Errorf("%s: row %d: %w", t.File.Name, row+1, fmt.Errorf(format, args...))
}
