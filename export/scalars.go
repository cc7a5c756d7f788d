package export

import (
	"cmp"
	"context"
	"reflect"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// writeScalar writes the lowest rank's value of each step. If ranks ever
// disagree, it adds a table of what each of them wrote.
func (s *sink) writeScalar(ctx context.Context, v *plan.Variable, a *plan.Array) error {
	rows, agree := 0, true
	err := s.writeColumn(ctx, v, a.Path, a.Shape(), v.Fill(), func(c *column, step int, blocks []reader.BlockInfo) {
		value := v.Fill()
		if len(blocks) > 0 {
			value = blocks[0].Value
		}
		if a.Stacked || step == a.Steps[0] {
			c.add(value)
		}
		rows += len(blocks)
		agree = agree && !plan.RanksDiffer(blocks)
	})
	if err != nil || agree {
		return err
	}
	return s.writeRanks(ctx, v, ranksGroup+a.Path, rows)
}

// writeRanks writes a table with a row for each value that any rank wrote.
func (s *sink) writeRanks(ctx context.Context, v *plan.Variable, at string, rows int) error {
	if err := s.makeGroups(at); err != nil {
		return err
	}
	for _, field := range []struct {
		name string
		fill any
		of   func(step int, b reader.BlockInfo) any
	}{
		{"step", int64(0), func(step int, _ reader.BlockInfo) any { return int64(step) }},
		{"rank", int64(0), func(_ int, b reader.BlockInfo) any { return int64(b.Rank) }},
		{"value", v.Fill(), func(_ int, b reader.BlockInfo) any { return b.Value }},
	} {
		err := s.writeColumn(ctx, v, at+"/"+field.name, []int{rows}, field.fill, func(c *column, step int, blocks []reader.BlockInfo) {
			for _, b := range blocks {
				c.add(field.of(step, b))
			}
		})
		if err != nil {
			return err
		}
		s.attach(at+"/"+field.name, s.dimensions.OfColumn(rows))
	}
	return nil
}

// writeColumn writes a dataset of one axis, or of none, from what visit adds for each step
// of v, given that step's blocks in order of rank.
func (s *sink) writeColumn(ctx context.Context, v *plan.Variable, at string, shape []int, fill any,
	visit func(c *column, step int, blocks []reader.BlockInfo),
) error {
	return writeDataset(s.out, at, shape, fill, func(d *hdf5.Dataset) error {
		c := column{dataset: d, axes: len(shape), pending: reflect.Zero(reflect.SliceOf(reflect.TypeOf(fill)))}
		for _, step := range v.ChosenSteps {
			blocks, err := v.Blocks(step)
			if err = cmp.Or(err, context.Cause(ctx), c.err); err != nil {
				return err
			}
			visit(&c, step, blocks)
		}
		c.flush()
		return c.err
	})
}

// A column fills a dataset of one axis in batches, and keeps its first error.
type column struct {
	dataset *hdf5.Dataset
	pending reflect.Value // a slice of the dataset's type
	axes    int
	written int
	err     error
}

// columnBatch keeps a batch of the longest strings within 4 MiB.
const columnBatch = 4 << 20 / bpindex.MaxText

func (c *column) add(value any) {
	c.pending = reflect.Append(c.pending, reflect.ValueOf(plan.Storable(value)))
	if c.pending.Len() == columnBatch {
		c.flush()
	}
}

func (c *column) flush() {
	n := c.pending.Len()
	if c.err == nil {
		c.err = c.dataset.WriteValues(partition.Box{Start: []int{c.written}[:c.axes], Count: []int{n}[:c.axes]}, c.pending.Interface())
	}
	c.written, c.pending = c.written+n, c.pending.Slice(0, 0)
}
