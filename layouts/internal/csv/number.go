package csv

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/internal/fit"
)

// A number is a cell's digits, times ten to the exponent.
type number struct {
	digits         uint64
	exponent       int
	negative, plus bool
	long           bool // it has more digits than those
	marked         bool // it has a point or a comma, so the decimal mark matters
	fraction       bool // it has the decimal mark
	scientific     bool // it is written with an exponent
	grouped        bool // its thousands are separated
	padded         bool // as in 007
	special        bool // NaN or infinity
	mark           byte
	text           []byte // without the sign
}

func (n *number) integer() bool { return !n.fraction && !n.scientific && !n.special }

// parse reads a cell whose decimal mark is given.
func (n *number) parse(cell []byte, mark byte) bool {
	*n = number{mark: mark}
	if len(cell) > 1 && cell[0] == '-' && isDigit(cell[len(cell)-1]) {
		n.negative, cell = true, cell[1:]
	} else if len(cell) > 0 && (!isDigit(cell[0]) || !isDigit(cell[len(cell)-1])) {
		text := bytes.TrimSpace(cell)
		cell = bytes.TrimLeft(text, "+-\u2212")
		sign := view(text[:len(text)-len(cell)])
		n.negative, n.plus, n.special = sign == "-" || sign == "\u2212", sign == "+", isAny(cell, "nan", "inf", "infinity")
		if sign != "" && !n.negative && !n.plus {
			return false
		}
	}
	at := n.push(cell)
	n.text, n.padded = cell, at > 1 && cell[0] == '0'
	if at > 0 && at <= 3 && at < len(cell) && cell[at] != mark && cell[0] != '0' {
		at = n.groups(at)
	}
	count := at
	if at < len(cell) && cell[at] == mark {
		decimals := n.push(cell[at+1:])
		n.marked, n.fraction, n.exponent = true, true, n.exponent-decimals
		at, count = at+1+decimals, count+decimals
	}
	if count == 0 || at == len(cell) {
		return count > 0 || n.special
	} else if cell[at]|0x20 != 'e' || len(cell)-at > 7 {
		return false
	}
	exponent, err := strconv.Atoi(view(cell[at+1:]))
	n.scientific, n.exponent = true, n.exponent+exponent
	return err == nil
}

// push takes the digits that text begins with, and returns how many they are.
func (n *number) push(text []byte) (count int) {
	digits := n.digits
	for ; count < len(text) && isDigit(text[count]); count++ {
		if d := uint64(text[count] - '0'); digits < 1e18 || !n.long && digits <= (math.MaxUint64-d)/10 {
			digits = digits*10 + d
		} else {
			n.exponent, n.long = n.exponent+1, n.long || d != 0
		}
	}
	n.digits = digits
	return count
}

var separators = [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}

// groups reads on in groups of three digits, or as in India, of two and then three. It returns where
// they end, or 0 if they are no such groups.
func (n *number) groups(at int) int {
	run := 3
	for _, s := range separators {
		for ; strings.HasPrefix(view(n.text[at:]), s) && s[0] != n.mark; at += len(s) + run {
			n.grouped, n.marked = true, s == "," || s == "."
			if run = n.push(n.text[at+len(s):]); run != 3 && (run != 2 || s != ",") {
				return 0
			}
		}
		if run != 3 {
			return 0
		} else if n.grouped {
			break
		}
	}
	return at
}

// parseShort reads the commonest cell: a sign, up to 15 digits that do not begin 00 to 09,
// and perhaps the mark among them. It is what [number.parse] and [number.float] would give.
func parseShort(cell []byte, mark byte) (x float64, decimals int, ok bool) {
	negative := cell[0] == '-'
	if negative {
		cell = cell[1:]
	}
	var digits int64
	whole := 0
	for ; whole < len(cell) && isDigit(cell[whole]); whole++ {
		digits = digits*10 + int64(cell[whole]-'0')
	}
	if whole == 0 || len(cell) > 15 || whole > 1 && cell[0] == '0' {
		return 0, 0, false
	}
	x = float64(digits)
	if whole < len(cell) {
		decimals = len(cell) - whole - 1
		if cell[whole] != mark || decimals == 0 {
			return 0, 0, false
		}
		for _, c := range cell[whole+1:] {
			digits = digits*10 + int64(c-'0')
			if !isDigit(c) {
				return 0, 0, false
			}
		}
		x = float64(digits) / powers[decimals]
	}
	if negative {
		x = -x
	}
	return x, decimals, true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func isAny(cell []byte, words ...string) bool {
	for _, word := range words {
		if len(word) == len(cell) && strings.EqualFold(view(cell), word) {
			return true
		}
	}
	return false
}

// float returns the nearest float of 32 or 64 bits, which is infinite if it is too large.
func (n *number) float(size int) (x float64) {
	if size == 64 && n.digits < 1<<53 && n.exponent == 0 && !n.special {
		x = float64(int64(n.digits))
	} else if size == 64 && n.digits < 1<<53 && n.exponent < 0 && n.exponent >= -22 {
		x = float64(int64(n.digits)) / powers[-n.exponent] // both are exact, so this rounds once
	} else if n.mark == '.' && !n.grouped {
		x, _ = strconv.ParseFloat(view(n.text), size)
	} else {
		plain := make([]byte, 0, 32)
		for _, c := range n.text {
			if c == n.mark {
				plain = append(plain, '.')
			} else if isDigit(c) || c == '-' || c >= 'A' && c <= 'z' {
				plain = append(plain, c)
			}
		}
		x, _ = strconv.ParseFloat(string(plain), size)
	}
	if n.negative {
		return -x
	}
	return x
}

var powers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

var (
	errNotNumber = errors.New("is not a number")
	errRange     = errors.New("is outside the range of float64")
)

// scaled returns the number's magnitude times a factor, rounded to the nearest integer.
func (n *number) scaled(factor uint64) (size uint64, exact, fits bool) {
	high, low := bits.Mul64(n.digits, factor)
	var rest uint64
	exact = !n.long
	for e := n.exponent; e < 0; {
		if high|low == 0 {
			return 0, exact, !n.special
		}
		step := min(-e, 19)
		divisor := uint64(powers[step])
		if high == 0 {
			low, rest = low/divisor, low%divisor
		} else {
			low, rest = bits.Div64(high%divisor, low, divisor)
			high /= divisor
		}
		e, exact = e+step, exact && rest == 0
		if e == 0 && rest >= divisor/2 {
			low, rest = bits.Add64(low, 1, 0)
			high += rest
		}
	}
	for e := n.exponent; e > 0 && high == 0 && low != 0; e-- {
		high, low = bits.Mul64(low, 10)
	}
	return low, exact, high == 0 && !n.special
}

// nanoseconds returns the number times a unit that is given in nanoseconds.
func (n *number) nanoseconds(unit int64) (int64, bool) {
	size, _, fits := n.scaled(uint64(unit))
	if n.negative {
		return -int64(size), fits && size <= math.MaxInt64
	}
	return int64(size), fits && size <= math.MaxInt64
}

// fitted returns it as a float of that type, under the rule of [fit.Float].
func (n *number) fitted(t bpindex.Type) (float64, error) {
	x := n.float(64)
	size := math.Abs(x)
	if n.digits != 0 && (x == 0 || size > math.MaxFloat64) {
		return x, errRange
	} else if t == bpindex.Float64 && size < 1<<53 {
		return x, nil
	} else if math.Float64bits(x)<<35 == 1<<63 && t == bpindex.Float32 {
		x = n.float(32) // it was halfway between two float32, and rounding twice could choose the wrong one
	}
	if size >= 1<<24 && !n.scientific {
		whole, exact, fits := n.scaled(1)
		if _, err := fit.Float(whole, t); fits && exact && err != nil {
			return x, err
		} else if rounded, _ := fit.Float(size, t); (!fits || !exact) && n.integer() && strconv.FormatFloat(rounded, 'f', 0, 64) != view(n.text) {
			return x, fmt.Errorf("%w than %v keeps", fit.ErrInexact, t)
		}
	}
	return fit.Float(x, t)
}

// survivesFloat32 reports whether a float32 holds it exactly, or is printed with its digits.
func (n *number) survivesFloat32() bool {
	if n.special || n.digits < 1e6 && n.exponent <= 0 && n.exponent > -30 {
		return true
	}
	_, err := n.fitted(bpindex.Float32)
	return err == nil && fit.SurvivesFloat32(n.float(64))
}

// appendAs appends it as an element, provided that this keeps its value.
func (n *number) appendAs(data []byte, t bpindex.Type) ([]byte, error) {
	size := t.Size()
	if t == bpindex.Float32 || t == bpindex.Float64 {
		x, err := n.fitted(t)
		if t == bpindex.Float32 {
			return mem.Append(data, float32(x)), err
		}
		return mem.Append(data, x), err
	}
	value, exact, fits := n.digits, true, true
	if n.exponent != 0 || n.special {
		value, exact, fits = n.scaled(1)
	}
	if n.special || fits && !exact {
		return data, fmt.Errorf("is not a whole number, as %v must be", t)
	}
	least, most := uint64(0), uint64(math.MaxUint64)>>(64-8*size)
	if t < bpindex.Uint8 {
		least, most = most/2+1, most/2
	}
	if !fits || n.negative && value > least || !n.negative && value > most {
		return data, fmt.Errorf("is outside the range of %v, %d to %d", t, -int64(least), most)
	} else if n.negative {
		value = -value
	}
	return mem.Append(data, value)[:len(data)+size], nil
}

// IsNumber reports whether a cell is a number, with either decimal mark.
func IsNumber(cell []byte) bool {
	var n number
	return n.parse(cell, '.') || n.parse(cell, ',')
}

// IsNumberOrMissing reports whether a cell could stand in a column of numbers.
func IsNumberOrMissing(cell []byte) bool { return IsNumber(cell) || isMissingWord(cell) }

// isMissingWord reports whether a cell among numbers or times says that there is none.
func isMissingWord(cell []byte) bool {
	return len(cell) == 0 || len(cell) <= 8 && !isDigit(cell[len(cell)-1]) && isAny(bytes.TrimSpace(cell), "", "na", "n/a", "nan", "nat", "null", "none", "nil", "#n/a", "#na", "<na>", "n.a.", `\n`, "-", "--", "\u2013", "\u2014", "?", ".")
}

// parseBool reads true and false as spreadsheets spell them, and if loose, as people do.
func parseBool(cell []byte, loose bool) (value, ok bool) {
	cell = bytes.TrimSpace(cell)
	if isAny(cell, "true", "wahr", "vrai", "verdadero") || loose && isAny(cell, "1", "yes", "y", "t", "on") {
		return true, true
	}
	return false, isAny(cell, "false", "falsch", "faux", "falso") || loose && isAny(cell, "0", "no", "n", "f", "off")
}
