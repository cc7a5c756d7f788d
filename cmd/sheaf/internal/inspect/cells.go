package inspect

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/printf"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/text"
)

// An appender appends the text of one stored cell. It is picked once for each
// variable, so that a cell costs neither reflection nor an allocation.
type appender func(dst, cell []byte) []byte

// A style spells each kind of value. Bits are those of the stored number, or of
// each part of a complex one.
type style struct {
	signed   func(dst []byte, n int64, bits int) []byte
	unsigned func(dst []byte, n uint64) []byte
	real     func(dst []byte, x float64, bits int) []byte
	complex  func(dst []byte, re, im float64, bits int) []byte
	text     func(dst []byte, s string) []byte
}

func (s style) appender(t bpindex.Type) appender {
	switch bits := 8 * t.Size(); t {
	case bpindex.Int8, bpindex.Int16, bpindex.Int32, bpindex.Int64:
		// The shifts extend the sign.
		return func(dst, cell []byte) []byte {
			return s.signed(dst, mem.Load[int64](cell)<<(64-bits)>>(64-bits), bits)
		}
	case bpindex.Uint8, bpindex.Uint16, bpindex.Uint32, bpindex.Uint64:
		return func(dst, cell []byte) []byte { return s.unsigned(dst, mem.Load[uint64](cell)) }
	case bpindex.Float32, bpindex.Float64:
		return func(dst, cell []byte) []byte { return s.real(dst, loadFloat(cell), bits) }
	case bpindex.Complex64, bpindex.Complex128:
		return func(dst, cell []byte) []byte {
			return s.complex(dst, loadFloat(cell[:len(cell)/2]), loadFloat(cell[len(cell)/2:]), bits/2)
		}
	}
	return func(dst, cell []byte) []byte { return s.text(dst, string(cell)) }
}

func loadFloat(cell []byte) float64 {
	if len(cell) == 4 {
		return float64(mem.Load[float32](cell))
	}
	return mem.Load[float64](cell)
}

func appendSigned(dst []byte, n int64, _ int) []byte { return strconv.AppendInt(dst, n, 10) }
func appendUnsigned(dst []byte, n uint64) []byte     { return strconv.AppendUint(dst, n, 10) }

// textStyle spells a cell as valueText does.
var textStyle = style{
	signed:   appendSigned,
	unsigned: appendUnsigned,
	real:     func(dst []byte, x float64, bits int) []byte { return strconv.AppendFloat(dst, x, 'g', -1, bits) },
	complex: func(dst []byte, re, im float64, bits int) []byte {
		dst = strconv.AppendFloat(append(dst, '('), re, 'g', -1, bits)
		if math.IsNaN(im) || !math.Signbit(im) && !math.IsInf(im, 1) {
			dst = append(dst, '+')
		}
		return append(strconv.AppendFloat(dst, im, 'g', -1, bits), "i)"...)
	},
	text: strconv.AppendQuote,
}

func printfStyle(f *printf.Format) style {
	return style{
		signed:   f.AppendInt,
		unsigned: f.AppendUint,
		real:     func(dst []byte, x float64, _ int) []byte { return f.AppendFloat(dst, x) },
		complex:  func(dst []byte, re, im float64, _ int) []byte { return f.AppendComplex(dst, re, im) },
		text:     func(dst []byte, s string) []byte { return f.AppendString(dst, text.Line(s)) },
	}
}

// exactFloats is the spelling of floats for programs. They parse doubles, so a
// float32 gets the digits of the double that equals it.
type exactFloats struct{ nan, above, below string }

var (
	jsonFloats = exactFloats{`"NaN"`, `"Infinity"`, `"-Infinity"`}
	csvFloats  = exactFloats{"NaN", "Inf", "-Inf"}

	jsonStyle = jsonFloats.style("[", "]", text.JSONString)
)

func (e *exactFloats) append(dst []byte, x float64) []byte {
	switch {
	case math.IsNaN(x):
		return append(dst, e.nan...)
	case math.IsInf(x, 1):
		return append(dst, e.above...)
	case math.IsInf(x, -1):
		return append(dst, e.below...)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, x, 'g', -1, 64)
	if x == math.Trunc(x) && bytes.IndexByte(dst[start:], 'e') < 0 {
		dst = append(dst, ".0"...) // or a parser may make it an integer, and lose the sign of zero
	}
	return dst
}

// style puts open and end around the two parts of a complex number.
func (e *exactFloats) style(open, end string, quote func(string) string) style {
	return style{
		signed:   appendSigned,
		unsigned: appendUnsigned,
		real:     func(dst []byte, x float64, _ int) []byte { return e.append(dst, x) },
		complex: func(dst []byte, re, im float64, _ int) []byte {
			return append(e.append(append(e.append(append(dst, open...), re), ','), im), end...)
		},
		text: func(dst []byte, s string) []byte { return append(dst, quote(s)...) },
	}
}

// valueText formats a number, a string or a slice of either. Numbers have the fewest
// digits that read back exactly, and strings cannot move the cursor.
func valueText(v any) string {
	switch x := reflect.ValueOf(v); x.Kind() {
	case reflect.Invalid:
		return "-"
	case reflect.String:
		return strconv.Quote(x.String())
	case reflect.Slice:
		return listText(x, valueText, ", ")
	}
	return fmt.Sprint(v)
}

// jsonValue is valueText for JSON. A complex number is [re, im], and the floats that
// JSON lacks are the strings "NaN", "Infinity" and "-Infinity".
func jsonValue(v any) string {
	switch x := reflect.ValueOf(v); x.Kind() {
	case reflect.Invalid:
		return "null"
	case reflect.String:
		return text.JSONString(x.String())
	case reflect.Float32, reflect.Float64:
		return string(jsonFloats.append(nil, x.Float()))
	case reflect.Complex64, reflect.Complex128:
		return string(jsonStyle.complex(nil, real(x.Complex()), imag(x.Complex()), 64))
	case reflect.Slice:
		return listText(x, jsonValue, ",")
	}
	return fmt.Sprint(v)
}

func listText(list reflect.Value, format func(any) string, separator string) string {
	items := make([]string, list.Len())
	for i := range items {
		items[i] = format(list.Index(i).Interface())
	}
	return "[" + strings.Join(items, separator) + "]"
}
