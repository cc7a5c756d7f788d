package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/table"
)

// A converter turns a part's cells into a column's values, in memory that it uses again.
type converter struct {
	cells
	*column
	from *field
	text []byte
	// first is the part's first row in the table. dates are its cells that a joined column takes, as text.
	first int
	dates table.Values
	times csv.TimeReader
	// repeated says that some time came twice, as the clocks went back.
	repeated bool
}

// convert appends the cells to out.
func (c *converter) convert(out *table.Values) error {
	c.times, c.repeated = csv.NewTimeReader(c.opts), false
	hasNulls := c.markMissing()
	same := c.from.Kind == c.Kind && (c.Kind == table.Text || c.Kind == table.Bool || c.Type == c.from.Type && (c.Kind == table.Number || c.Kind == table.List))
	if same && !hasNulls && (c.Kind != table.Text || isASCII(c.Data)) {
		out.Data, out.Ends = append(out.Data, c.Data...), append(out.Ends, c.Ends...)
		return nil
	}
	for row, null := range c.null {
		var err error
		if null && c.joined && len(c.dates.Row(row)) > 0 {
			err = errors.New("the time of day is null, and its date is not")
		} else if null {
			out.Data, err = c.appendMissing(out.Data)
		} else {
			out.Data, err = c.appendCell(out.Data, row)
		}
		if err != nil {
			return cellError{row, err}
		} else if c.Kind == table.Text || c.Kind == table.List {
			out.EndRow()
		}
	}
	return nil
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

func (c *converter) appendMissing(data []byte) ([]byte, error) {
	switch {
	case c.hint.Required:
		return nil, advise(errors.New("the cell is null or empty, and the column must have a value in every row"), c.hint.IfMissing)
	case c.Kind == table.Text || c.Kind == table.List:
		return data, nil
	case c.Kind == table.Category:
		return mem.Append(data, int32(-1)), nil
	case c.Kind == table.Time || c.Kind == table.Duration:
		return mem.Append(data, table.Missing), nil
	case c.Kind == table.Number && fit.IsFloat(c.Type):
		data, _ = fit.NaN.AppendAs(data, c.Type)
		return data, nil
	case c.open:
		return append(data, make([]byte, c.Element().Size())...), nil
	case c.Kind == table.Bool:
		return nil, errors.New("the cell is null, which true and false cannot express")
	}
	return nil, fmt.Errorf("the cell is null, which %v cannot express", c.Type)
}

func (c *converter) appendCell(data []byte, row int) ([]byte, error) {
	switch c.Kind {
	case table.Text:
		if text := c.spell(row); utf8.Valid(text) {
			return append(data, text...), nil
		} else if c.hint.Kind == "" {
			return nil, fmt.Errorf("%.40q is not UTF-8 text: --type %s=skip leaves the column out", text, c.Name)
		}
		return nil, fmt.Errorf("%.40q is not UTF-8 text", c.spell(row))
	case table.Category:
		if code := c.codes.Code(string(c.spell(row))); code >= 0 {
			return le.AppendUint32(data, uint32(code)), nil
		}
		return nil, fmt.Errorf("%.60q is not one of the levels %.30q", c.spell(row), c.column.Levels[:min(len(c.column.Levels), 20)])
	case table.Time, table.Duration:
		ns, err := c.nanoseconds(row)
		return le.AppendUint64(data, uint64(ns)), err
	case table.Bool:
		flag, err := strconv.ParseBool(string(c.spell(row)))
		if err != nil {
			return nil, fmt.Errorf("%.60q is neither true nor false", c.spell(row))
		}
		return mem.Append(data, flag), nil
	case table.List:
		var err error
		for cells := c.Row(row); len(cells) > 0 && err == nil; cells = cells[c.from.Type.Size():] {
			data, err = c.appendNumber(data, fit.Load(c.from.Type, cells))
		}
		return data, err
	}
	n, err := c.number(row)
	if err != nil {
		return nil, err
	}
	return c.appendNumber(data, n)
}

func (c *converter) appendNumber(data []byte, n fit.Number) ([]byte, error) {
	data, fits := n.AppendAs(data, c.Type)
	if !fits && c.hint.Kind == "" {
		return nil, fmt.Errorf("%s does not fit %v: --type %s=string keeps its digits", n.Spell(nil), c.Type, c.Name)
	} else if !fits {
		return nil, fmt.Errorf("%s does not fit %v", n.Spell(nil), c.Type)
	}
	return data, nil
}

func (c *converter) count(row int) int64 { return int64(le.Uint64(c.Data[8*row:])) }

// spell returns a cell as text, which is valid until the next call.
func (c *converter) spell(row int) []byte {
	switch c.from.Kind {
	case table.Text:
		return c.Row(row)
	case table.Bool:
		c.text = strconv.AppendBool(c.text[:0], c.Data[row] != 0)
	case table.Time:
		count, unit, layout := c.count(row), c.from.unit, time.RFC3339Nano
		if unit == day {
			count, unit, layout = count*int64(day/time.Second), time.Second, time.DateOnly
		} else if c.from.zoneless {
			layout = "2006-01-02T15:04:05.999999999"
		}
		each := int64(time.Second / unit)
		c.text = time.Unix(count/each, count%each*int64(unit)).UTC().AppendFormat(c.text[:0], layout)
	default:
		n, _ := c.number(row) // only text can fail to be one
		c.text = n.Spell(c.text[:0])
	}
	return c.text
}

// number returns a cell as one. A duration gives its seconds.
func (c *converter) number(row int) (fit.Number, error) {
	switch f := c.from; f.Kind {
	case table.Number:
		return fit.Load(f.Type, c.Data[row*f.Type.Size():]), nil
	case table.Bool:
		return fit.Number{Type: bpindex.Uint8, Bits: uint64(c.Data[row])}, nil
	case table.Duration:
		return fit.FromFloat(float64(c.count(row)) / float64(time.Second/f.unit)), nil
	}
	text := c.Row(row)
	if c.from.scale > 0 {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte{'.'})
	}
	if bytes.IndexByte(c.Row(row), '.') < 0 || !fit.IsFloat(c.Type) {
		if n, ok := parseInteger(string(text)); ok {
			return n, nil
		}
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return fit.Number{}, advise(fmt.Errorf("%.60q is not a number", text), c.hint.Advice)
	}
	// A float64 gives back any 15 digits.
	if c.from.form == decimal && len(text) > 15 && (c.hint.Kind == "" || c.hint.Guessed && c.hint.Kind == table.Number || !fit.IsFloat(c.Type)) && strconv.FormatFloat(x, 'f', -1, 64) != string(text) {
		return fit.Number{}, fmt.Errorf("the decimal %s has more digits than %v holds: --type %s=string keeps them, and --type %[3]s=real rounds them", text, c.Type, c.Name)
	}
	return fit.FromFloat(x), nil
}

func parseInteger(text string) (fit.Number, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return fit.Number{Type: bpindex.Int64, Bits: uint64(n)}, true
	}
	n, err := strconv.ParseUint(text, 10, 64)
	return fit.Number{Type: bpindex.Uint64, Bits: n}, err == nil
}
