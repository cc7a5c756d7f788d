package matrix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Triple is one entry, by its labels.
type Triple[T Number] struct {
	Row, Col string
	Value    T
}

// Build writes a matrix of a stream of triples, which it reads once. It works alone,
// even under a launcher.
func Build[T Number](ctx context.Context, triples iter.Seq[Triple[T]], target string, s Settings, opts table.Options) error {
	b, err := newBuilder(ctx, target, s, opts)
	if err != nil {
		return err
	}
	return buildFrom(ctx, b, triples, target)
}

func buildFrom[T Number](ctx context.Context, b *builder, triples iter.Seq[Triple[T]], target string) error {
	defer b.store.close()
	var batch []entry
	for t := range triples {
		var e entry
		var err error
		e.value, err = wordOf(b.dtype, t.Value)
		for axis, label := range [2]string{t.Row, t.Col} {
			if err == nil {
				e.id[axis], err = b.internLabel(axis, []byte(label))
			}
		}
		if err != nil {
			return fmt.Errorf("triple %d: %w", b.taken.n+len(batch)+1, err)
		}
		batch = append(batch, e)
		if len(batch) == batchEntries {
			if err := cmp.Or(context.Cause(ctx), b.store.appendTo(&b.taken, batch)); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	if err := b.store.appendTo(&b.taken, batch); err != nil {
		return err
	}
	return b.finish(ctx, target)
}

// internLabel returns a label's id, and checks it if it is new.
func (b *builder) internLabel(axis int, label []byte) (uint32, error) {
	d := &b.known[axis]
	before := d.len()
	switch id := d.add(label); {
	case d.len() == before:
		return id, nil
	case len(label) == 0:
		return 0, fmt.Errorf("the %s's label is empty", axisNouns[axis])
	case !utf8.Valid(label):
		return 0, fmt.Errorf("the %s's label %.40q is not UTF-8", axisNouns[axis], label)
	case d.len() == maxLabels:
		return 0, fmt.Errorf("there are more than the limit of %d %ss", maxLabels-1, axisNouns[axis])
	default:
		return id, nil
	}
}

// Write is the [table.Layout]. It takes the table "triples", or the only one: labels of rows
// and of columns, which are texts, categories or integers, and then numbers. The tables
// "row_labels" and "col_labels", if any, have labels that come first, with or without entries.
func Write(ctx context.Context, set *table.Set, target string, opts table.Options) error {
	_, err := writeSet(ctx, set, target, opts)
	return err
}

func writeSet(ctx context.Context, set *table.Set, target string, opts table.Options) (Report, error) {
	t := set.Table(triplesTable)
	if t == nil && len(set.Tables) == 1 {
		t = set.Tables[0]
	}
	if t == nil || len(t.Columns) != 3 || t.Columns[2].Kind != table.Number || converters[t.Columns[2].Type] == nil {
		return Report{}, errors.New(`a matrix needs a table "triples" with three columns: row label, column label and a real number`)
	}
	var s Settings
	if text, given := set.Meta[layoutName]; given {
		if err := json.Unmarshal([]byte(text), &s); err != nil {
			return Report{}, fmt.Errorf("the matrix's settings: %w", err)
		}
	} else if name := t.Columns[2].Type.String(); valueTypes[name] == t.Columns[2].Type {
		s.DType = name
	}
	b, err := newBuilder(ctx, target, s, opts)
	if err != nil {
		return Report{}, err
	}
	defer b.store.close()
	for axis, name := range axisNames {
		if given := set.Table(name + "_labels"); given != nil && err == nil {
			err = b.takeLabels(ctx, given, axis)
		}
	}
	if err == nil {
		err = table.Scan(ctx, t, b.scanOptions(t), func(in *inputBatch, batch *table.Batch) error { return b.lookUp(in, t, batch) }, b.take)
	}
	if err == nil {
		err = b.finish(ctx, target)
	}
	return Report{Merged: b.merged.Load()}, err
}

// A row of an input batch takes about rowMemory. All batches together get a share of the memory limit.
const (
	rowMemory    = 100
	batchesShare = 0.2
)

// scanOptions reduces the workers if a table's parts have many rows, as in a file with short lines. A
// parallel scan holds one batch for each worker, and one more.
func (b *builder) scanOptions(t *table.Table) table.Options {
	opts, most := b.opts, slices.Max(append([]int{1}, t.Parts...))
	opts.Workers = min(opts.Workers, max(1, int(float64(b.Memory)*batchesShare/rowMemory)/most-1))
	return opts
}

func (b *builder) takeLabels(ctx context.Context, t *table.Table, axis int) error {
	return table.Scan(ctx, t, table.Options{Workers: b.opts.Workers}, nil, func(spare *table.Values, batch *table.Batch) error {
		texts, err := asTexts(&t.Columns[0], batch.Columns[0], spare)
		for row := 0; row < batch.Rows && err == nil; row++ {
			_, err = b.internLabel(axis, texts.Row(row))
		}
		return err
	})
}

// An inputBatch is a batch of rows that is being turned into entries. Known labels are looked up in
// parallel. New labels are added in the order of the rows, so that ids do not depend on the workers.
type inputBatch struct {
	entries      []entry
	texts, spare [2]table.Values
	unknown      [2][]int // rows
}

func (b *builder) lookUp(in *inputBatch, t *table.Table, batch *table.Batch) (err error) {
	in.entries = slices.Grow(in.entries[:0], batch.Rows)[:batch.Rows]
	if row, err := converters[t.Columns[2].Type](b.dtype, in.entries, batch.Columns[2].Data); err != nil {
		return fmt.Errorf("triple %d: %w", batch.First+row+1, err)
	}
	for axis := range 2 {
		if in.texts[axis], err = asTexts(&t.Columns[axis], batch.Columns[axis], &in.spare[axis]); err != nil {
			return err
		}
		// The read lock is released now and then, so that another worker can add labels.
		in.unknown[axis] = in.unknown[axis][:0]
		for row := 0; row < batch.Rows; row += 2048 {
			b.knownMu.RLock()
			in.unknown[axis] = b.known[axis].findAll(&in.texts[axis], in.entries[:min(row+2048, batch.Rows)], axis, row, in.unknown[axis])
			b.knownMu.RUnlock()
		}
	}
	return nil
}

func (b *builder) take(in *inputBatch, batch *table.Batch) (err error) {
	b.knownMu.Lock()
	for axis, rows := range in.unknown {
		for i := 0; i < len(rows) && err == nil; i++ {
			if in.entries[rows[i]].id[axis], err = b.internLabel(axis, in.texts[axis].Row(rows[i])); err != nil {
				err = fmt.Errorf("triple %d: %w", batch.First+rows[i]+1, err)
			}
		}
	}
	b.knownMu.Unlock()
	if err != nil {
		return err
	}
	mem.Tidy()
	return b.store.appendTo(&b.taken, in.entries)
}

// asTexts returns a column of labels as text. If that needs a conversion, the result uses spare's memory.
func asTexts(c *table.Column, v table.Values, spare *table.Values) (table.Values, error) {
	*spare = table.Values{Data: spare.Data[:0], Ends: spare.Ends[:0]}
	switch {
	case c.Kind == table.Text:
		return v, nil
	case c.Kind == table.Category:
		for _, code := range mem.View[int32](v.Data) {
			if code >= 0 {
				spare.Data = append(spare.Data, c.Levels[code]...)
			}
			spare.EndRow()
		}
	case c.Kind == table.Number && spellers[c.Type] != nil:
		spellers[c.Type](spare, v.Data)
	default:
		return v, fmt.Errorf("column %s cannot be labels, which are texts, categories or integers", c.Name)
	}
	return *spare, nil
}

var spellers = map[bpindex.Type]func(*table.Values, []byte){
	bpindex.Int8: appendDecimal[int8], bpindex.Int16: appendDecimal[int16], bpindex.Int32: appendDecimal[int32], bpindex.Int64: appendDecimal[int64],
	bpindex.Uint8: appendDecimal[uint8], bpindex.Uint16: appendDecimal[uint16], bpindex.Uint32: appendDecimal[uint32], bpindex.Uint64: appendDecimal[uint64],
}

// appendDecimal appends integers as texts.
func appendDecimal[T kernel.Ordered](texts *table.Values, data []byte) {
	numbers := mem.View[T](data)
	texts.Ends = slices.Grow(texts.Ends, len(numbers))
	for _, n := range numbers {
		if n < 0 {
			texts.Data = strconv.AppendInt(texts.Data, int64(n), 10)
		} else {
			texts.Data = strconv.AppendUint(texts.Data, uint64(n), 10)
		}
		texts.EndRow()
	}
}

var converters = map[bpindex.Type]func(dtype, []entry, []byte) (int, error){
	bpindex.Int8: convert[int8], bpindex.Int16: convert[int16], bpindex.Int32: convert[int32], bpindex.Int64: convert[int64],
	bpindex.Uint8: convert[uint8], bpindex.Uint16: convert[uint16], bpindex.Uint32: convert[uint32], bpindex.Uint64: convert[uint64],
	bpindex.Float32: convert[float32], bpindex.Float64: convert[float64],
}

// convert gives entries their values, or returns the row of one that does not fit.
func convert[T kernel.Ordered](t dtype, entries []entry, data []byte) (row int, err error) {
	values := mem.View[T](data)
	if bpindex.TypeOf[T]() == bpindex.Type(t) { // all fit
		for row, v := range values {
			entries[row].value = math.Float64bits(float64(v))
			if t.integer() {
				entries[row].value = word(v)
			}
		}
		return 0, nil
	}
	for row, v := range values {
		if entries[row].value, err = wordOf(t, v); err != nil {
			return row, err
		}
	}
	return 0, nil
}
