package vibframe

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	columnar "github.com/sheaf/sheaf/layouts/internal/parquet"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A Table is a small Parquet file of any columns, in memory.
type Table struct {
	Columns []Column
	// Rows have a cell for each column: nil, bool, int64, float64 or string, or for a
	// nested column []any or map[string]any. Timestamps and snap_t are int64 microseconds.
	Rows [][]any

	flat map[int]int // for each leaf of the schema that is a whole column, its place in Columns
}

// A Column has a name, and a type: bool, int32, int64, timestamp, float32,
// float64, string, null, nested, or words for one that is none of those.
type Column struct {
	Name, Type string

	form Form
}

// maxEntries bounds the cells of a Table, which a few bytes can claim in any number.
const maxEntries = 1 << 26

// ParseTable reads the bytes of a Parquet file of labels, which has that path in its source.
func ParseTable(path string, data []byte, opts Options) (_ *Table, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = page.Damagedf("%v", cause)
		}
	}()
	r := bytes.NewReader(data)
	t, err := readFooter(&file{ReaderAt: r, size: r.Size()})
	if err != nil {
		return nil, err
	} else if err := t.checkPages(r); err != nil {
		return nil, err
	}
	f, err := parquet.OpenFile(r, r.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, page.Damagedf("%v", err)
	}
	table := &Table{flat: map[int]int{}}
	for i, field := range f.Root().Columns() {
		c := Column{Name: field.Name(), Type: "nested"}
		if field.Leaf() && !field.Repeated() {
			leaf := &t.Leaves[field.Index()]
			c.Type, c.form, table.flat[field.Index()] = string(kindOf(leaf)), formOf(leaf), i
		}
		table.Columns = append(table.Columns, c)
	}
	for _, group := range f.RowGroups() {
		if err := table.add(f.Schema(), group); err != nil {
			return nil, page.Damagedf("%v", err)
		}
	}
	if int64(len(table.Rows)) != t.NumRows {
		return nil, page.Damagedf("it has %d of its %d rows", len(table.Rows), t.NumRows)
	}
	if err := table.addKeys(path); err != nil {
		return nil, err
	}
	for i, c := range table.Columns {
		if c.Name == "snap_t" {
			err = cmp.Or(err, table.readSnapshotTimes(i, opts))
		} else if c.Type == "timestamp" || c.form.Unsigned {
			table.readIntegers(i, opts)
		}
	}
	return table, err
}

// addKeys adds the columns that partitioning has moved from the file to KEY=VALUE folders. A machine=ID
// folder is VibFrame's own, and no column.
func (t *Table) addKeys(path string) error {
	for _, key := range columnar.PartitionKeys(".", path) {
		if key[0] == "machine" || slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Name == key[0] }) {
			continue
		}
		c, cell := Column{Name: key[0], Type: string(texts)}, any(key[1])
		if key[1] == "" {
			c.Type, cell = string(nulls), nil
		} else if key[0] == "snap_t" {
			form, err := field{key[0], times, false}.constant(key[1])
			if err != nil {
				return err
			}
			c.Type, c.form, cell = "int64", form, form.Value
		}
		t.Columns = append(t.Columns, c)
		for row := range t.Rows {
			t.Rows[row] = append(t.Rows[row], cell)
		}
	}
	return nil
}

// readSnapshotTimes turns a column into microseconds, by the rules of the captures' times.
func (t *Table) readSnapshotTimes(column int, opts Options) error {
	c := &t.Columns[column]
	if k := kind(c.Type); k != nulls && !slices.Contains(accepted[times], k) {
		return contractErrorf("column %s is %s, and must be %s", c.Name, k, times)
	}
	for row, cells := range t.Rows {
		value, _ := cells[column].(int64)
		if number, ok := cells[column].(float64); ok {
			value = int64(math.Float64bits(number))
		}
		if cells[column] == nil || c.form.isNaT(value) {
			return contractErrorf("row %d: %s is null", row, c.Name)
		}
		at, err := opts.readTime(value, &c.form)
		if err != nil {
			return contractErrorf("row %d: %s %w", row, c.Name, err)
		}
		cells[column] = at.micros
	}
	return nil
}

// readIntegers turns timestamps into microseconds, and unsigned integers into int64. If that would change
// one, the column's type says why.
func (t *Table) readIntegers(column int, opts Options) {
	c := &t.Columns[column]
	for _, cells := range t.Rows {
		value, known := cells[column].(int64)
		if !known {
			continue
		}
		at := split(c.form.integer(value), cmp.Or(c.form.Unit, time.Microsecond))
		if at == never {
			c.Type = "too large for int64"
		} else if at.nanos != 0 && !opts.Lossy {
			c.Type = "a timestamp finer than microseconds, without --lossy"
		}
		cells[column] = at.micros
	}
}

// checkPages unpacks every page within its declared size, which parquet-go does not hold to.
func (t *footer) checkPages(r io.ReaderAt) error {
	left := int64(maxEntries)
	for group := range t.RowGroups {
		for column := 0; column < len(t.Leaves) && t.RowGroups[group].NumRows > 0; column++ {
			chunk, err := t.Chunk(group, column)
			left -= chunk.Entries
			if err == nil && left < 0 {
				return errors.New("it has too many cells for a table of labels")
			}
			p := &page.Reader{Chunk: chunk, File: r}
			for at, entries := p.Start, p.Entries; entries > 0 && err == nil; at, entries = p.Next, entries-int64(p.Count) {
				if err = p.Load(at); err == nil && p.Indexed() {
					err = p.DecodeIndexes(page.MaxSize)
				}
			}
			if err != nil {
				return inColumn(t.Leaves[column].Field, err)
			}
		}
	}
	return nil
}

func (t *Table) add(schema *parquet.Schema, group parquet.RowGroup) error {
	if group.NumRows() == 0 {
		return nil
	}
	r, rows := group.Rows(), make([]parquet.Row, 256)
	defer r.Close()
	for {
		n, err := r.ReadRows(rows)
		for _, row := range rows[:n] {
			cells, err := t.cells(schema, row.Clone())
			if err != nil {
				return err
			}
			t.Rows = append(t.Rows, cells)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || n == 0 {
			return err
		}
	}
}

func (t *Table) cells(schema *parquet.Schema, row parquet.Row) ([]any, error) {
	cells := make([]any, len(t.Columns))
	if len(t.flat) < len(cells) {
		nested := map[string]any{}
		if err := schema.Reconstruct(&nested, row); err != nil {
			return nil, err
		}
		for i, c := range t.Columns {
			cells[i] = nested[c.Name]
		}
	}
	for _, value := range row {
		if i, isFlat := t.flat[value.Column()]; isFlat {
			cells[i] = plain(value)
		}
	}
	return cells, nil
}

func plain(v parquet.Value) any {
	if v.IsNull() {
		return nil
	}
	switch v.Kind() {
	case parquet.Boolean:
		return v.Boolean()
	case parquet.Int32:
		return int64(v.Int32())
	case parquet.Int64:
		return v.Int64()
	case parquet.Int96:
		return fromInt96(v.Bytes())
	case parquet.Float:
		return float64(v.Float())
	case parquet.Double:
		return v.Double()
	}
	return string(v.Bytes())
}
