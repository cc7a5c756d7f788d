package audata

import (
	"bytes"
	"context"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// A Format says how [Print] spells a table. The zero value is CSV, with times in UTC.
type Format struct {
	// JSON prints an object on a line for each row, with null for what is missing or not finite.
	JSON bool
	Zone *time.Location
}

// Print writes a table as text that [Import] reads back: times as RFC 3339, durations
// as seconds, and what is missing as an empty cell.
func Print(ctx context.Context, w io.Writer, t *table.Table, format Format, opts table.Options) error {
	var header []byte
	printers, names := make([]printer, len(t.Columns)), make([][]byte, len(t.Columns))
	for i := range t.Columns {
		c := &t.Columns[i]
		printers[i] = printer{c, numberTypes[c.Element()], format}
		header, names[i] = csv.AppendText(header, c.Name), []byte(text.JSONString(c.Name)+":")
	}
	if !format.JSON {
		if _, err := w.Write(csv.EndRow(header, 0)); err != nil {
			return err
		}
	}
	return table.Scan(ctx, t, opts, func(text *[]byte, b *table.Batch) error {
		out := slices.Grow((*text)[:0], 16*b.Rows*len(printers))
		for row := range b.Rows {
			start := len(out)
			if format.JSON {
				out = append(out, '{')
			}
			for i := range printers {
				if format.JSON {
					out = append(out, names[i]...)
				}
				out = printers[i].cell(out, &b.Columns[i], row)
			}
			if format.JSON {
				out = append(out[:len(out)-1], "}\n"...)
			} else {
				out = csv.EndRow(out, start)
			}
		}
		*text = out
		return nil
	}, func(text *[]byte, _ *table.Batch) error {
		_, err := w.Write(*text)
		return err
	})
}

// A printer appends cells of one column, each with a comma.
type printer struct {
	*table.Column
	element hdf5.Type
	Format
}

func (p *printer) cell(out []byte, v *table.Values, row int) []byte {
	switch p.Kind {
	case table.Bool:
		return csv.AppendBool(out, v.Data[row] != 0)
	case table.Text:
		return appendText(out, v.Row(row), p.JSON)
	case table.Category:
		if code := mem.View[int32](v.Data)[row]; code >= 0 {
			return appendText(out, p.Levels[code], p.JSON)
		}
	case table.Time, table.Duration:
		switch ns := mem.View[int64](v.Data)[row]; {
		case ns == table.Missing:
		case p.Kind == table.Duration:
			return csv.AppendFloat(out, secondsSince(unixEpoch, ns), 64)
		case p.JSON:
			out = csv.AppendTime(append(out, '"'), ns, p.Zone)
			return append(out[:len(out)-1], `",`...)
		default:
			return csv.AppendTime(out, ns, p.Zone)
		}
	case table.List:
		list := []byte{'['}
		for cells := v.Row(row); len(cells) > 0; cells = cells[p.element.Stored():] {
			list = p.number(list, cells)
		}
		list = append(bytes.TrimSuffix(list, []byte{','}), ']')
		if p.JSON {
			return append(append(out, list...), ',')
		}
		return csv.AppendText(out, list)
	case table.Number:
		cell := v.Data[row*p.element.Stored():]
		if p.element.Class != hdf5.Float || !math.IsNaN(load(&p.element, cell).float()) {
			return p.number(out, cell)
		}
	}
	if p.JSON {
		return append(out, "null,"...)
	}
	return csv.AppendMissing(out)
}

func appendText[T string | []byte](out []byte, cell T, asJSON bool) []byte {
	if asJSON {
		return append(append(out, text.JSONString(string(cell))...), ',')
	}
	return csv.AppendText(out, cell)
}

func (p *printer) number(out, cell []byte) []byte {
	if p.element.Class == hdf5.Record {
		part := &p.element.Members[0].Type
		// Python's spelling, whose bracket also keeps a spreadsheet from taking the sign for a formula.
		text := strconv.FormatComplex(complex(load(part, cell).float(), load(part, cell[part.Size:]).float()), 'g', -1, 16*part.Size)
		return appendText(out, text[:len(text)-2]+"j)", p.JSON)
	}
	switch n := load(&p.element, cell); {
	case n.class == hdf5.Signed:
		return csv.AppendInt(out, int64(n.bits))
	case n.class == hdf5.Unsigned:
		return csv.AppendUint(out, n.bits)
	case p.JSON && (math.IsInf(n.float(), 0) || math.IsNaN(n.float())):
		return append(out, "null,"...)
	default:
		return csv.AppendFloat(out, n.float(), 8*p.element.Size)
	}
}
