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
	digits   uint64
	exponent int
	negative bool
	long     bool // it has more digits than those
	integer  bool // it is written without a decimal mark or an exponent
	marked   bool // it has a point or a comma, so the decimal mark matters
	fraction bool // it has the decimal mark
	grouped  bool // its thousands are separated
	padded   bool // as in 007
	special  bool // NaN or infinity
	mark     byte
	text     []byte // without the sign
}

// parse reads a cell whose decimal mark is given.
func (n *number) parse(cell []byte, mark byte) bool {
	*n = number{mark: mark}
	if len(cell) > 0 && cell[0] == '-' {
		n.negative, cell = true, cell[1:]
	}
	// Most are a few digits with one mark at most.
	var digits uint64
	at := -1
	for i, c := range cell {
		if c-'0' <= 9 {
			digits = digits*10 + uint64(c-'0')
		} else if c == mark && at < 0 && i > 0 {
			at = i
		} else {
			return n.parseAny(cell)
		}
	}
	if len(cell) == 0 || len(cell) > 19 {
		return n.parseAny(cell)
	}
	n.digits, n.text, n.integer = digits, cell, at < 0
	n.padded = cell[0] == '0' && len(cell) > 1 && at != 1
	if at >= 0 {
		n.exponent, n.marked, n.fraction = at+1-len(cell), true, true
	}
	return true
}

// parseShort reads the commonest cell: a sign, up to 15 digits that do not begin 00 to 09,
// and perhaps the mark among them. It is what [number.parse] and [number.float] would give.
func parseShort(cell []byte, mark byte) (x float64, fraction, ok bool) {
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
		return 0, false, false
	}
	x, fraction = float64(digits), whole < len(cell)
	if fraction {
		if cell[whole] != mark {
			return 0, false, false
		}
		for _, c := range cell[whole+1:] {
			digits = digits*10 + int64(c-'0')
			if !isDigit(c) {
				return 0, false, false
			}
		}
		x = float64(digits) / powers[len(cell)-whole-1]
	}
	if negative {
		x = -x
	}
	return x, fraction, true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (n *number) parseAny(cell []byte) bool {
	if !n.negative {
		cell = bytes.TrimSpace(cell)
		for _, sign := range [...]string{"-", "\u2212", "+"} {
			if rest, found := bytes.CutPrefix(cell, []byte(sign)); found {
				n.negative, cell = sign != "+", rest
				break
			}
		}
	}
	cell = bytes.TrimRight(cell, " ")
	n.text = cell
	if len(cell) == 0 {
		return false
	} else if c := cell[0] | 0x20; c == 'n' || c == 'i' {
		n.special = isAny(cell, "nan", "inf", "infinity")
		return n.special
	}
	at, ok := n.wholePart(cell)
	count := at
	if ok && at < len(cell) && cell[at] == n.mark {
		n.marked, n.fraction = true, true
		for at++; at < len(cell) && isDigit(cell[at]); at++ {
			n.push(cell[at])
			n.exponent--
			count++
		}
	}
	n.integer = !n.fraction && at == len(cell)
	if !ok || count == 0 || at == len(cell) {
		return ok && count > 0
	} else if cell[at]|0x20 != 'e' || at+1 == len(cell) || len(cell)-at > 7 {
		return false
	}
	exponent, err := strconv.Atoi(view(cell[at+1:]))
	n.exponent += exponent
	return err == nil
}

var separators = [...]string{",", ".", " ", "'", noBreakSpace, "\u202f", "\u2009", "\u2019"}

// wholePart reads digits in groups of three, or as in India, of two and then three.
func (n *number) wholePart(cell []byte) (at int, ok bool) {
	var separator string
	for run, groups := 0, 0; ; groups++ {
		for run = 0; at < len(cell) && isDigit(cell[at]); at, run = at+1, run+1 {
			n.push(cell[at])
		}
		if groups == 0 {
			n.padded = run > 1 && cell[0] == '0'
			for _, s := range separators {
				if run > 0 && run <= 3 && cell[0] != '0' && s[0] != n.mark && bytes.HasPrefix(cell[at:], []byte(s)) {
					separator, n.grouped, n.marked = s, true, s == "," || s == "."
				}
			}
		}
		if separator == "" || !bytes.HasPrefix(cell[at:], []byte(separator)) {
			return at, groups == 0 || run == 3
		} else if groups > 0 && run != 3 && (run != 2 || separator != ",") {
			return at, false
		}
		at += len(separator)
	}
}

func (n *number) push(c byte) {
	high, low := bits.Mul64(n.digits, 10)
	low, carry := bits.Add64(low, uint64(c-'0'), 0)
	if high+carry == 0 && !n.long {
		n.digits = low
		return
	}
	n.exponent++
	n.long = n.long || c != '0'
}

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
	if n.exponent == 0 && n.digits < 1<<24 && !n.special {
		x = float64(int64(n.digits))
	} else if size == 64 && n.digits < 1<<53 && n.exponent <= 0 && n.exponent >= -22 && !n.special {
		x = float64(int64(n.digits)) / powers[-n.exponent] // both are exact, so this rounds once
	} else if size == 32 && n.digits < 1<<24 && n.exponent <= 0 && n.exponent >= -10 && !n.special {
		x = float64(float32(int32(n.digits)) / float32(powers[-n.exponent]))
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

// rounds reports whether it is written as an integer that a float64 cannot hold.
func (n *number) rounds() bool {
	if !n.integer || n.digits < 1<<53 {
		return false
	} else if n.exponent == 0 {
		return bits.Len64(n.digits)-bits.TrailingZeros64(n.digits) > 53
	}
	exact := strconv.FormatFloat(math.Abs(n.float(64)), 'f', 0, 64)
	return exact != strings.TrimLeft(view(n.text), "0")
}

var (
	errNotNumber = errors.New("is not a number")
	errNotWhole  = errors.New("is not a whole number")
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
func (n *number) fitted(t bpindex.Type) (x float64, err error) {
	x = n.float(8 * t.Size())
	switch size := math.Abs(x); {
	case n.special || n.digits == 0 || size > 0 && size < 1<<24:
	case size == 0:
		err = fmt.Errorf("%w for %v, and would become 0", fit.ErrUnderflow, t)
	case math.IsInf(x, 0):
		err = fmt.Errorf("%w for %v", fit.ErrOverflow, t)
	case n.integer && n.exponent == 0:
		_, err = fit.Float(n.digits, t)
	}
	return x, err
}

// survivesFloat32 reports whether a float32 holds it exactly, or is printed with its digits.
func (n *number) survivesFloat32() bool {
	if n.special || n.digits < 1e6 && n.exponent <= 0 && n.exponent > -30 {
		return true
	}
	x := n.float(64)
	narrow, err := n.fitted(bpindex.Float32)
	printed, _ := strconv.ParseFloat(strconv.FormatFloat(narrow, 'e', -1, 32), 64)
	return err == nil && (narrow == x || printed == x)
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
		return data, fmt.Errorf("%w, as %v must be", errNotWhole, t)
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
