package parquet

import (
	"fmt"
	"io"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// A row group, which is held in memory, ends at either of these. Rows are added to it in steps.
const (
	groupRows  = 1 << 20
	groupBytes = 32 << 20
	stepRows   = 1 << 12
)

// A Writer writes one file. Times and durations are nanoseconds, and what is missing is null.
type Writer struct {
	file    *parquet.GenericWriter[any]
	columns []table.Column
	keepNaN bool
	values  []parquet.Value
	// Of the row group that is open.
	rows, size int
}

// NewWriter starts a file. Readers show its times in zone, or in UTC if that is nil. Unless keepNaN is set, NaN is null.
func NewWriter(out io.Writer, columns []table.Column, zone *time.Location, keepNaN bool) (*Writer, error) {
	var root orderedGroup
	for i := range columns {
		c := &columns[i]
		if c.Element() == bpindex.Complex64 || c.Element() == bpindex.Complex128 {
			return nil, fmt.Errorf("column %s has complex numbers, for which Parquet has no type: write CSV, or leave the column out", c.Name)
		}
		root.fields = append(root.fields, namedNode{parquet.Optional(nodeOf(c)), c.Name})
	}
	file := parquet.NewGenericWriter[any](out, parquet.NewSchema("schema", root), parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DefaultEncoding(&parquet.Plain), parquet.KeyValueMetadata(arrowKey, arrowSchema(columns, zone)))
	return &Writer{file: file, columns: columns, keepNaN: keepNaN}, nil
}

// An orderedGroup keeps its fields in order, whereas a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type namedNode struct {
	parquet.Node
	name string
}

func (n namedNode) Name() string                      { return n.name }
func (n namedNode) Value(reflect.Value) reflect.Value { return reflect.Value{} }

func nodeOf(c *table.Column) parquet.Node {
	switch c.Kind {
	case table.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case table.Time:
		return parquet.Timestamp(parquet.Nanosecond)
	case table.Duration:
		return parquet.Leaf(parquet.Int64Type)
	case table.Text:
		return parquet.String()
	case table.List:
		return parquet.List(numberNode(c.Type))
	case table.Category:
		t := levelsType{Type: parquet.String().Type()}
		if c.Type == bpindex.Int64 {
			t.Type = parquet.Int64Type
		}
		for _, level := range c.Levels {
			t.levels = append(t.levels, levelValue(c, level))
		}
		return parquet.Encoded(parquet.Leaf(t), &parquet.RLEDictionary)
	}
	return numberNode(c.Type)
}

func numberNode(t bpindex.Type) parquet.Node {
	switch {
	case t == bpindex.Float32:
		return parquet.Leaf(parquet.FloatType)
	case t == bpindex.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case fit.IsSigned(t):
		return parquet.Int(8 * t.Size())
	}
	return parquet.Uint(8 * t.Size())
}

// A levelsType makes dictionaries that begin with a category's levels. Readers take the levels,
// and their order, from there.
type levelsType struct {
	parquet.Type
	levels []parquet.Value
}

func (t levelsType) NewDictionary(column, values int, data encoding.Values) parquet.Dictionary {
	d := levelsDictionary{t.Type.NewDictionary(column, values, data), t.levels}
	d.Reset()
	return d
}

type levelsDictionary struct {
	parquet.Dictionary
	levels []parquet.Value
}

func (d levelsDictionary) Reset() {
	d.Dictionary.Reset()
	d.Insert(make([]int32, len(d.levels)), d.levels)
}

func levelValue(c *table.Column, level string) parquet.Value {
	if c.Type == bpindex.Int64 {
		n, _ := strconv.ParseInt(level, 10, 64) // the Type says that it is one
		return parquet.Int64Value(n)
	}
	return parquet.ValueOf(level)
}

// Write adds rows, which must be well formed.
func (w *Writer) Write(b *table.Batch) error {
	for first := 0; first < b.Rows; {
		end := min(b.Rows, first+stepRows-w.rows%stepRows)
		for i, out := range w.file.ColumnWriters() {
			w.values = w.values[:0]
			for row := first; row < end; row++ {
				w.add(i, &b.Columns[i], row)
			}
			if _, err := out.WriteRowValues(w.values); err != nil {
				return err
			}
		}
		w.rows, first = w.rows+end-first, end
		if w.rows >= groupRows || w.size >= groupBytes {
			w.rows, w.size = 0, 0
			if err := w.file.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// add appends the values of one cell.
func (w *Writer) add(column int, v *table.Values, row int) {
	c, value := &w.columns[column], parquet.NullValue()
	size := c.Element().Size()
	switch c.Kind {
	case table.Bool:
		value = parquet.BooleanValue(v.Data[row] != 0)
	case table.Text:
		value, size = parquet.ByteArrayValue(v.Row(row)), 4+len(v.Row(row))
	case table.Time, table.Duration:
		if ns := mem.View[int64](v.Data)[row]; ns != table.Missing {
			value = parquet.Int64Value(ns)
		}
	case table.Category:
		if code := mem.View[int32](v.Data)[row]; code >= 0 && v.Levels != nil {
			value = levelValue(c, v.Levels[code])
		} else if code >= 0 {
			value = levelValue(c, c.Levels[code])
		}
	case table.Number:
		if n := fit.Load(c.Type, v.Data[row*size:]); w.keepNaN || !math.IsNaN(n.Float()) {
			value = valueOf(n)
		}
	case table.List:
		list := v.Row(row)
		if len(list) == 0 {
			w.values = append(w.values, value.Level(0, 1, column))
		}
		for at := 0; at < len(list); at += size {
			w.values = append(w.values, valueOf(fit.Load(c.Type, list[at:])).Level(min(at, 1), 2, column))
		}
		w.size += len(list)
		return
	}
	defined := 1
	if value.IsNull() {
		defined = 0
	}
	w.values, w.size = append(w.values, value.Level(0, defined, column)), w.size+size
}

func valueOf(n fit.Number) parquet.Value {
	switch {
	case n.Type == bpindex.Float32:
		return parquet.FloatValue(float32(n.Float()))
	case n.Type == bpindex.Float64:
		return parquet.DoubleValue(n.Float())
	case n.Type.Size() == 8:
		return parquet.Int64Value(int64(n.Bits))
	}
	return parquet.Int32Value(int32(n.Bits))
}

// Close ends the file.
func (w *Writer) Close() error { return w.file.Close() }
