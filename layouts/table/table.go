package table

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/internal/category"
)

// A Kind is what a column holds.
type Kind string

// The kinds, and how [Values] hold them.
const (
	Number   Kind = "number"   // elements of the column's Type
	Bool     Kind = "bool"     // a byte, 0 or 1
	Time     Kind = "time"     // int64 nanoseconds since 1970 UTC, or Missing
	Duration Kind = "duration" // int64 nanoseconds, or Missing
	Text     Kind = "text"     // UTF-8
	Category Kind = "category" // an int32 position among the levels, or -1 for none
	List     Kind = "list"     // any number of elements of the column's Type
)

// Missing is a time or a duration that is not known.
const Missing int64 = math.MinInt64

// A Column describes one column of a table.
type Column struct {
	Name string
	Kind Kind
	// Type is that of a Number, or of a List's elements. A Category whose levels are
	// whole numbers, written in decimal, says so with bpindex.Int64.
	Type bpindex.Type
	// Levels are a Category's values, in order. Those given to [Describe] keep their
	// order, and any others that the rows have follow them, sorted.
	Levels []string `json:",omitempty"`
	// Meta is for the layout.
	Meta map[string]string `json:",omitempty"`

	// Shortest, Longest and Total count the elements of a List's rows. A Source sets them.
	Shortest, Longest, Total int64 `json:"-"`
}

// Element returns the type of the elements in the column's [Values].
func (c *Column) Element() bpindex.Type {
	switch c.Kind {
	case Bool, Text:
		return bpindex.Uint8
	case Time, Duration:
		return bpindex.Int64
	case Category:
		return bpindex.Int32
	}
	return c.Type
}

func (c *Column) ragged() bool { return c.Kind == Text || c.Kind == List }

// A Table is columns, and rows that come in parts.
type Table struct {
	Name    string
	Columns []Column
	// Meta is for the layout.
	Meta map[string]string `json:",omitempty"`

	// Parts has the number of rows in each. A part should be a few MiB at most.
	Parts []int `json:"-"`
	// Read appends a part's rows to one empty Values for each column. It may be called
	// for any part, any number of times, and for several at once.
	Read func(ctx context.Context, part int, into []Values) error `json:"-"`
}

// Rows returns the number of rows in all parts.
func (t *Table) Rows() (rows int) {
	for _, n := range t.Parts {
		rows += n
	}
	return rows
}

// FirstRows returns the first row of each part, and then the number of rows.
func (t *Table) FirstRows() []int {
	firsts := make([]int, len(t.Parts)+1)
	for i, rows := range t.Parts {
		firsts[i+1] = firsts[i] + rows
	}
	return firsts
}

// A Set is the tables that make one file.
type Set struct {
	// Layout names the one that the tables are meant for, if any.
	Layout string `json:",omitempty"`
	// Meta is for the layout.
	Meta   map[string]string `json:",omitempty"`
	Tables []*Table
	// Inputs are files that the tables read from, which a layout must not replace.
	Inputs []string `json:"-"`
	// Close, if set, releases what the tables read from.
	Close func() error `json:"-"`
}

// Table returns the table of that name, or nil.
func (s *Set) Table(name string) *Table {
	for _, t := range s.Tables {
		if t.Name == name {
			return t
		}
	}
	return nil
}

func (s *Set) close() error {
	if s.Close == nil {
		return nil
	}
	return s.Close()
}

func (s *Set) check() error {
	tables := map[string]bool{}
	for _, t := range s.Tables {
		if t == nil || t.Name == "" {
			return errors.New("a table has no name")
		} else if tables[t.Name] {
			return fmt.Errorf("two tables are called %q", t.Name)
		}
		tables[t.Name] = true
		if err := t.check(); err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
	}
	return nil
}

func (t *Table) check() error {
	if len(t.Columns) == 0 {
		return errors.New("it has no columns")
	}
	names := map[string]bool{}
	for _, c := range t.Columns {
		if c.Name == "" {
			return errors.New("a column has no name")
		} else if names[c.Name] {
			return fmt.Errorf("two columns are called %q", c.Name)
		} else if err := bpindex.CheckText(c.Name); err != nil {
			return fmt.Errorf("a column's name %w", err)
		}
		names[c.Name] = true
		switch c.Kind {
		case Bool, Time, Duration, Text:
		case Category:
			if category.Of(c.Levels).HasDuplicates() {
				return fmt.Errorf("column %s has a level twice", c.Name)
			}
		case Number, List:
			if c.Type.Size() == 0 {
				return fmt.Errorf("column %s has the type %v, which is not a number's", c.Name, c.Type)
			}
		default:
			return fmt.Errorf("column %s is of the unknown kind %q", c.Name, c.Kind)
		}
	}
	return nil
}
