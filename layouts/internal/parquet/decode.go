package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/fit"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
	"github.com/sheaf/sheaf/layouts/table"
)

var le = binary.LittleEndian

// cells are a part's rows of one field, in its Kind and Type. Times and durations count the
// field's unit, as int64. A null has zeros, or no text, in its place.
type cells struct {
	table.Values
	null []bool
	// stored has the values as the pages do, on their way to Values.
	stored table.Values
}

// A cellError is about one row of a part.
type cellError struct {
	row int
	error
}

func cellErrorf(row int, format string, args ...any) error {
	return cellError{row, fmt.Errorf(format, args...)}
}

// read fills c with the rows of a part.
func (c *cells) read(r io.ReaderAt, g *group, f *field, p *part, s span, shared *sharedPages) error {
	c.Data, c.Ends, c.null = c.Data[:0], c.Ends[:0], page.Resize(c.null, p.Rows)
	clear(c.null)
	for row := 0; row < p.Rows && f.leaf < 0; row++ {
		if f.form == counter {
			c.Data = le.AppendUint64(c.Data, uint64(f.start+f.step*int64(g.first+p.First+row)))
		} else {
			c.Data, c.null[row] = append(c.Data, f.value...), f.value == ""
			c.EndRow()
		}
	}
	if f.leaf < 0 {
		return nil
	}
	pages := page.NewReader(r, g.chunks[f.leaf])
	defer pages.Release()
	err := c.gather(s, func(at int64) (loadedPage, error) {
		if s.Sharers > 0 && at == s.Page {
			return shared.take(pages, g, s).load()
		}
		return loadPage(pages, at)
	})
	if err != nil {
		return err
	}
	return c.interpret(f, int(pages.Width))
}

// gather collects a span's entries in c.stored.
func (c *cells) gather(s span, load func(at int64) (loadedPage, error)) error {
	out, row := &c.stored, -1
	out.Data, out.Ends = out.Data[:0], out.Ends[:0]
	for next, left := s.Place, int(s.Entries); left > 0; {
		place := next
		loaded, err := load(place.Page)
		if err != nil {
			return err
		}
		p, values := loaded.Reader, loaded.values
		next = page.Place{Page: p.Next}
		width, ragged := max(1, int(p.Width)), p.Type == format.ByteArray || p.Repeated > 0
		end, indexed := min(p.Count, place.Skip+left), p.Indexed()
		left -= end - place.Skip
		if !ragged && !indexed && p.Width > 0 && len(p.Nulls) == 0 {
			out.Data, row = append(out.Data, values.Data[place.Skip*width:end*width]...), row+end-place.Skip
			continue
		}
		null := p.NullsBefore(place.Skip)
		start, _ := slices.BinarySearch(p.Starts, int32(place.Skip))
		for at := place.Skip; at < end; at++ {
			if p.Repeated == 0 || start < len(p.Starts) && int(p.Starts[start]) == at {
				row, start = row+1, start+1
				if ragged {
					out.EndRow()
				}
			}
			if null < len(p.Nulls) && int(p.Nulls[null].At) == at {
				if err := c.addNull(p, p.Nulls[null].Level, row); err != nil {
					return err
				}
				null++
			} else if indexed {
				out.Data = appendValue(out.Data, p, values, int(p.Indexes[at-null]))
			} else {
				out.Data = appendValue(out.Data, p, values, at-null)
			}
			if ragged {
				out.Ends[row] = int64(len(out.Data))
			}
		}
	}
	return nil
}

func appendValue(data []byte, p *page.Reader, v *page.Values, i int) []byte {
	switch {
	case p.Width == 8:
		return le.AppendUint64(data, le.Uint64(v.Data[8*i:]))
	case p.Type == format.Boolean:
		return append(data, v.Data[i/8]>>(i%8)&1)
	case p.Type == format.ByteArray:
		return append(data, v.Data[v.Offsets[i]:v.Offsets[i+1]]...)
	}
	return append(data, v.Data[i*int(p.Width):][:p.Width]...)
}

func (c *cells) addNull(p *page.Reader, level uint8, row int) error {
	out := &c.stored
	switch {
	case p.Repeated == 0:
		c.null[row] = true
		if p.Type != format.ByteArray {
			out.Data = append(out.Data, make([]byte, max(1, p.Width))...)
		}
	case level < p.Listed:
		c.null[row] = level < p.Listed-1 // or else the list is empty
	case p.Type == format.Float:
		out.Data, _ = fit.NaN.AppendAs(out.Data, bpindex.Float32)
	case p.Type == format.Double:
		out.Data, _ = fit.NaN.AppendAs(out.Data, bpindex.Float64)
	default:
		return cellErrorf(row, "the list has a null, which its integers cannot express")
	}
	return nil
}

// interpret makes the cells from the stored values, which have so many bytes each, or 0 if that varies.
func (c *cells) interpret(f *field, width int) (err error) {
	in, size := &c.stored, f.Type.Size()
	switch {
	case f.Kind == "":
	case f.form == plain && (f.Kind == table.Bool || f.Kind == table.Text || f.unit != 0 && width == 8 || f.unit == 0 && width == size):
		c.Values, c.stored = c.stored, c.Values
	case f.form == plain:
		if f.unit != 0 {
			size = 8
		}
		for cell := range slices.Chunk(in.Data, width) {
			c.Data = le.AppendUint64(c.Data, uint64(signed(cell)))[:len(c.Data)+size]
		}
		for _, end := range in.Ends {
			c.Ends = append(c.Ends, end/int64(width)*int64(size))
		}
	default:
		for row, null := range c.null {
			cell := in.Data[row*width:][:width]
			if width == 0 {
				cell = in.Row(row)
			}
			if !null {
				c.Data, err = f.appendDecoded(c.Data, cell)
			} else if f.Kind != table.Text {
				c.Data = append(c.Data, make([]byte, (&table.Column{Kind: f.Kind, Type: f.Type}).Element().Size())...)
			}
			if err != nil {
				return cellError{row, err}
			} else if f.Kind == table.Text {
				c.EndRow()
			}
		}
	}
	return nil
}

// signed reads an int32 or an int64.
func signed(cell []byte) int64 {
	if len(cell) == 4 {
		return int64(int32(le.Uint32(cell)))
	}
	return int64(le.Uint64(cell))
}

var errYears = errors.New("the time is outside the years 1678 to 2261")

func (f *field) appendDecoded(data, cell []byte) ([]byte, error) {
	switch f.form {
	case uuid:
		return fmt.Appendf(data, "%x-%x-%x-%x-%x", cell[:4], cell[4:6], cell[6:8], cell[8:10], cell[10:]), nil
	case half:
		return mem.Append(data, fromHalf(le.Uint16(cell))), nil
	case int96:
		const julian1970 = 2440588
		ns, ok := scale(signed(cell[8:])-julian1970, day, signed(cell[:8]))
		if !ok {
			return nil, errYears
		}
		return mem.Append(data, ns), nil
	case interval:
		if le.Uint32(cell) != 0 {
			return nil, errors.New("the interval has months, whose length is not fixed")
		}
		return mem.Append(data, int64(le.Uint32(cell[4:]))*day.Milliseconds()+int64(le.Uint32(cell[8:]))), nil
	}
	return f.appendDecimal(data, cell), nil
}

// scale returns count*unit+offset, provided that a table can hold that.
func scale(count int64, unit time.Duration, offset int64) (int64, bool) {
	product := count * int64(unit)
	sum := product + offset
	return sum, (unit == 1 || product/int64(unit) == count) && (sum < product) == (offset < 0) && sum != table.Missing
}

func fromHalf(bits uint16) float32 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	x := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		x = math.Inf(1)
	case exponent == 31:
		x = fit.NaN.Float()
	}
	return float32(math.Copysign(x, float64(int16(bits))))
}

// appendDecimal appends a decimal's digits, with all those after the point that its scale gives it.
func (f *field) appendDecimal(text, cell []byte) []byte {
	var n big.Int
	if !f.bigEndian {
		n.SetInt64(signed(cell))
	} else if len(cell) > 0 && cell[0] >= 0x80 {
		n.Sub(n.SetBytes(cell), new(big.Int).Lsh(big.NewInt(1), uint(8*len(cell))))
	} else {
		n.SetBytes(cell)
	}
	if n.Sign() < 0 {
		text = append(text, '-')
	}
	digits := n.Abs(&n).String()
	if f.scale == 0 {
		return append(text, digits...)
	}
	digits = strings.Repeat("0", max(0, f.scale+1-len(digits))) + digits
	point := len(digits) - f.scale
	return append(append(append(text, digits[:point]...), '.'), digits[point:]...)
}
