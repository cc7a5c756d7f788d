package table

import (
	"cmp"
	"context"
	"fmt"
	"sync"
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
	firsts := make([]int, len(t.Parts)+1)
	for i, rows := range t.Parts {
		firsts[i+1] = firsts[i] + rows
	}
	codes := make([]map[string]int32, len(t.Columns))
	for i, c := range t.Columns {
		codes[i] = positions(c.Levels)
	}
	type state struct {
		Batch
		own S
	}
	return inOrder(ctx, len(t.Parts), opts.workers(), func(s *state, part int) error {
		s.First, s.Rows = firsts[part], t.Parts[part]
		if err := t.read(ctx, part, &s.Columns); err != nil {
			return err
		}
		for i := range s.Columns {
			if err := recode(&s.Columns[i], codes[i]); err != nil {
				return fmt.Errorf("table %s, column %s: %w", t.Name, t.Columns[i].Name, err)
			}
		}
		if prepare == nil {
			return nil
		}
		return prepare(&s.own, &s.Batch)
	}, func(s *state, part int) (err error) {
		if emit != nil {
			err = emit(&s.own, &s.Batch)
		}
		if err == nil && opts.Progress != nil {
			opts.Progress(int64(firsts[part+1]), int64(firsts[len(t.Parts)]))
		}
		return err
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

// inOrder calls work for n items on several goroutines, and then finish in order. It
// stops at the first item that fails.
func inOrder[S any](ctx context.Context, n, workers int, work, finish func(*S, int) error) error {
	var (
		mu         sync.Mutex
		turned     = sync.NewCond(&mu)
		next, turn int
		failure    error
		running    sync.WaitGroup
	)
	// One more than the cores keeps them busy while another waits for its turn.
	for range min(n, workers+min(workers-1, 1)) {
		running.Go(func() {
			var state S
			mu.Lock()
			defer mu.Unlock()
			for failure == nil && next < n {
				i := next
				next++
				mu.Unlock()
				err := context.Cause(ctx)
				if err == nil {
					err = work(&state, i)
				}
				for mu.Lock(); turn != i; {
					turned.Wait()
				}
				if err = cmp.Or(failure, err); err == nil {
					mu.Unlock()
					err = finish(&state, i)
					mu.Lock()
				}
				failure, turn = err, turn+1
				turned.Broadcast()
			}
		})
	}
	running.Wait()
	return cmp.Or(failure, context.Cause(ctx))
}
