package table

import (
	"context"
	"fmt"

	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/layouts/internal/category"
)

// A Batch is one part of a table.
type Batch struct {
	// First is the number of its first row in the table.
	First, Rows int
	// Columns refer to the table's own levels.
	Columns []Values
}

// Scan reads a table on several goroutines. Each has a state of type S, and calls
// prepare for a batch at the same time as the others, and then emit in the order of
// the rows. Either may be nil. A batch is valid until emit returns, and the error is
// that of the first part that has one.
func Scan[S any](ctx context.Context, t *Table, opts Options, prepare, emit func(*S, *Batch) error) error {
	firsts := t.FirstRows()
	levels := make([]*category.Dictionary[string], len(t.Columns))
	for i, c := range t.Columns {
		levels[i] = category.Of(c.Levels)
	}
	type state struct {
		Batch
		own S
	}
	states, advance := make([]state, opts.pipelineWorkers()), opts.Counter(t.Rows())
	return parallel.Ordered(ctx, len(t.Parts), len(states), func(worker, part int) error {
		s := &states[worker]
		s.First, s.Rows = firsts[part], t.Parts[part]
		if err := t.read(ctx, part, &s.Columns); err != nil {
			return err
		}
		for i := range s.Columns {
			if err := recode(&s.Columns[i], levels[i]); err != nil {
				return fmt.Errorf("table %s, column %s: %w", t.Name, t.Columns[i].Name, err)
			}
		}
		if prepare == nil {
			return nil
		}
		return prepare(&s.own, &s.Batch)
	}, func(worker, part int) error {
		s := &states[worker]
		defer advance(s.Rows)
		if emit == nil {
			return nil
		}
		return emit(&s.own, &s.Batch)
	})
}

// read fills a batch, in the memory that it had, and checks it.
func (t *Table) read(ctx context.Context, part int, batch *[]Values) error {
	if len(*batch) != len(t.Columns) {
		*batch = make([]Values, len(t.Columns))
	}
	for i, v := range *batch {
		(*batch)[i] = Values{Data: v.Data[:0], Ends: v.Ends[:0]}
	}
	if err := t.Read(ctx, part, *batch); err != nil {
		return err
	}
	rows, err := t.rows(*batch)
	if err == nil && rows != t.Parts[part] {
		err = fmt.Errorf("table %s: a part has %d rows, and had %d when the input was first read", t.Name, rows, t.Parts[part])
	}
	return err
}
