package vibframe

import (
	"bytes"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A Table is a small Parquet file of any columns, in memory.
type Table struct {
	Columns []Column
	// Rows have a cell for each column: nil, bool, int64, float64 or string, or for a
	// nested column []any or map[string]any. An integer keeps the unit that it has.
	Rows [][]any

	flat map[int]int // for each leaf of the schema that is a whole column, its place in Columns
}

// A Column has a name, and a type: bool, int32, int64, timestamp (in microseconds), float32,
// float64, string, null, nested, or words for one that is none of those.
type Column struct{ Name, Type string }

// maxEntries bounds the cells of a Table, which a few bytes can claim in any number.
const maxEntries = 1 << 26

// ParseTable reads the bytes of a Parquet file.
func ParseTable(data []byte) (_ *Table, err error) {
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
		c := Column{field.Name(), "nested"}
		if field.Leaf() && !field.Repeated() {
			c.Type, table.flat[field.Index()] = string(kindOf(&t.Leaves[field.Index()])), i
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
	return table, nil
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
	case parquet.Float:
		return float64(v.Float())
	case parquet.Double:
		return v.Double()
	}
	return string(v.Bytes())
}
