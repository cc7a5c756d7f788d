package rows

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// A printer spells rows as text. Its methods that append a cell put a comma after it.
type printer struct {
	Format
	guard   text.Guard
	columns []table.Column
	keys    []string // for JSON
}

func newPrinter(columns []table.Column, format Format, guard text.Guard) *printer {
	p := &printer{Format: format, guard: guard, columns: columns}
	for _, c := range columns {
		p.keys = append(p.keys, text.JSONString(c.Name)+":")
	}
	return p
}

func (p *printer) header() []byte {
	if p.JSON {
		return nil
	}
	var out []byte
	for _, c := range p.columns {
		out = p.delimit(appendText(p, out, c.Name))
	}
	return p.endRow(out, 0)
}

func (p *printer) appendRows(out []byte, b *table.Batch) []byte {
	out = slices.Grow(out, 16*b.Rows*len(p.columns))
	for row := range b.Rows {
		start := len(out)
		if p.JSON {
			out = append(out, '{')
		}
		for i := range p.columns {
			if p.JSON {
				out = append(out, p.keys[i]...)
			}
			out = p.delimit(p.cell(out, &p.columns[i], &b.Columns[i], row))
		}
		out = p.endRow(out, start)
	}
	return out
}

// delimit replaces the comma after the last cell by a tab, if those are wanted.
func (p *printer) delimit(out []byte) []byte {
	if p.Tabs && !p.JSON {
		out[len(out)-1] = '\t'
	}
	return out
}

func (p *printer) endRow(out []byte, start int) []byte {
	switch {
	case p.JSON:
		return append(out[:len(out)-1], "}\n"...)
	case len(out)-start == len(p.columns): // without a quoted cell it would be skipped as an empty row
		return append(out[:len(out)-1], "\"\"\n"...)
	}
	out[len(out)-1] = '\n'
	return out
}

func (p *printer) cell(out []byte, c *table.Column, v *table.Values, row int) []byte {
	switch c.Kind {
	case table.Bool:
		return csv.AppendBool(out, v.Data[row] != 0)
	case table.Text:
		return appendText(p, out, v.Row(row))
	case table.Category:
		if code := mem.View[int32](v.Data)[row]; code >= 0 && v.Levels != nil {
			return appendText(p, out, v.Levels[code])
		} else if code >= 0 {
			return appendText(p, out, c.Levels[code])
		}
	case table.Time, table.Duration:
		switch ns := mem.View[int64](v.Data)[row]; {
		case ns == table.Missing:
		case c.Kind == table.Duration:
			return csv.AppendFloat(out, seconds(ns), 64)
		case p.JSON:
			out = csv.AppendTime(append(out, '"'), ns, p.Zone)
			return append(out[:len(out)-1], `",`...)
		default:
			return csv.AppendTime(out, ns, p.Zone)
		}
	case table.List:
		list := []byte{'['}
		for cell := range slices.Chunk(v.Row(row), c.Type.Size()) {
			list = p.number(list, c.Type, cell, true)
		}
		list = append(bytes.TrimSuffix(list, []byte{','}), ']')
		if p.JSON {
			return append(append(out, list...), ',')
		}
		return appendText(p, out, list)
	case table.Number:
		return p.number(out, c.Type, v.Data[row*c.Type.Size():], p.KeepNaN)
	}
	if p.JSON {
		return append(out, "null,"...)
	}
	return csv.AppendMissing(out)
}

// seconds returns the float64 that is nearest to a duration, whenever that is whole microseconds or under 104 days.
func seconds(ns int64) float64 {
	switch {
	case -1<<53 < ns && ns < 1<<53:
		return float64(ns) / 1e9
	case ns%1e3 == 0:
		return float64(ns/1e3) / 1e6
	}
	return float64(ns/1e9) + float64(ns%1e9)/1e9
}

func appendText[T string | []byte](p *printer, out []byte, cell T) []byte {
	if p.JSON {
		return append(append(out, text.JSONString(string(cell))...), ',')
	}
	return csv.AppendCell(out, cell, p.guard)
}

func (p *printer) number(out []byte, t bpindex.Type, cell []byte, keepNaN bool) []byte {
	switch t {
	case bpindex.Float32:
		return p.float(out, float64(mem.Load[float32](cell)), 32, keepNaN)
	case bpindex.Float64:
		return p.float(out, mem.Load[float64](cell), 64, keepNaN)
	case bpindex.Complex64:
		return p.complex(out, complex128(mem.Load[complex64](cell)), 64)
	case bpindex.Complex128:
		return p.complex(out, mem.Load[complex128](cell), 128)
	case bpindex.Int8, bpindex.Int16, bpindex.Int32, bpindex.Int64:
		spare := 64 - 8*t.Size()
		return csv.AppendInt(out, mem.Load[int64](cell[:t.Size()])<<spare>>spare)
	}
	return csv.AppendUint(out, mem.Load[uint64](cell[:t.Size()]))
}

func (p *printer) float(out []byte, x float64, bits int, keepNaN bool) []byte {
	switch {
	case p.JSON && (math.IsInf(x, 0) || math.IsNaN(x)):
		return append(out, "null,"...)
	case math.IsNaN(x) && !keepNaN:
		return csv.AppendMissing(out)
	}
	return csv.AppendFloat(out, x, bits)
}

// complex uses Python's spelling, whose bracket also keeps a spreadsheet from taking the sign for a formula.
func (p *printer) complex(out []byte, z complex128, bits int) []byte {
	spelled := strconv.FormatComplex(z, 'g', -1, bits)
	return appendText(p, out, spelled[:len(spelled)-2]+"j)")
}
