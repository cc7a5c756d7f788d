// Package printf formats values as C's printf does, which is what people type
// after -f. Go's verbs differ in their defaults, and know neither %lld nor %lf.
package printf

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
)

// A Format has one conversion, or two for the parts of a complex number.
type Format struct {
	source      string
	conversions []conversion
	after       string
}

type conversion struct {
	before                       string // the text
	left, plus, space, alt, zero bool
	width, precision             int // the precision is -1 if there is none
	verb                         byte
}

const (
	floatVerbs = "eEfFgG"
	// widest bounds a width or precision, so that a typing mistake cannot fill the memory.
	widest = 1000
)

// The length is skipped, since the variable's type says more.
var syntax = regexp.MustCompile(`^%([-+ #0]*)(\d*)(\.\d*)?(?:hh|ll|[hlLqjzt])?([diuoxXs` + floatVerbs + `])`)

// Parse reads a format.
func Parse(source string) (*Format, error) {
	f := &Format{source: source}
	for rest := source; rest != ""; {
		if rest[0] != '%' || strings.HasPrefix(rest, "%%") {
			f.after += rest[:1]
			rest = strings.TrimPrefix(rest, "%")[1:]
			continue
		}
		m := syntax.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("%q does not begin with a conversion such as %%d, %%x, %%8.3f, %%e, %%g or %%s", rest)
		}
		has := func(flag string) bool { return strings.Contains(m[1], flag) }
		c := conversion{before: f.after, left: has("-"), plus: has("+"), space: has(" "), alt: has("#"), zero: has("0"), precision: -1, verb: m[4][0]}
		// No digits give 0, and too many the largest int.
		c.width, _ = strconv.Atoi(m[2])
		if m[3] != "" {
			c.precision, _ = strconv.Atoi(m[3][1:])
		}
		if max(c.width, c.precision) > widest {
			return nil, fmt.Errorf("a width or precision may be %d at most", widest)
		}
		f.conversions, f.after, rest = append(f.conversions, c), "", rest[len(m[0]):]
	}
	if n := len(f.conversions); n < 1 || n > 2 {
		return nil, errors.New("it needs one conversion, such as %g, or two for complex numbers")
	}
	return f, nil
}

// Fits returns an error unless f can show values of type t.
func (f *Format) Fits(t bpindex.Type) error {
	verbs, examples, most := "dioxX", "%d or %x", 1
	switch t {
	case bpindex.Uint8, bpindex.Uint16, bpindex.Uint32, bpindex.Uint64:
		verbs, examples = verbs+"u", "%d, %u or %x"
	case bpindex.Float32, bpindex.Float64:
		verbs, examples = floatVerbs, "%f, %e or %g"
	case bpindex.Complex64, bpindex.Complex128:
		verbs, examples, most = floatVerbs, "%f, %e or %g", 2
	case bpindex.String:
		verbs, examples = "s", "%s"
	}
	for i, c := range f.conversions {
		if i >= most || !strings.ContainsRune(verbs, rune(c.verb)) {
			return fmt.Errorf("the format %q does not fit the type %s, which takes one %s", f.source, t, examples)
		}
	}
	return nil
}

// AppendInt appends a signed integer of so many bits. As in C, %x and %o show the
// two's complement of a negative one, in at least 32 bits.
func (f *Format) AppendInt(dst []byte, n int64, bits int) []byte {
	switch c := &f.conversions[0]; {
	case n < 0 && (c.verb == 'd' || c.verb == 'i'):
		return append(c.integer(dst, -uint64(n), true), f.after...)
	case n < 0 && bits <= 32:
		return f.AppendUint(dst, uint64(uint32(n)))
	}
	return f.AppendUint(dst, uint64(n))
}

// AppendUint appends an unsigned integer.
func (f *Format) AppendUint(dst []byte, n uint64) []byte {
	return append(f.conversions[0].integer(dst, n, false), f.after...)
}

// AppendFloat appends a real number.
func (f *Format) AppendFloat(dst []byte, x float64) []byte {
	return append(f.conversions[0].float(dst, x), f.after...)
}

// AppendComplex appends a complex number. With one conversion it is "(re,im)".
func (f *Format) AppendComplex(dst []byte, re, im float64) []byte {
	if len(f.conversions) == 2 {
		return append(f.conversions[1].float(f.conversions[0].float(dst, re), im), f.after...)
	}
	dst = f.AppendFloat(append(dst, '('), re)
	return append(f.AppendFloat(append(dst, ','), im), ')')
}

// AppendString appends text. Width and precision count characters, so that none is cut in two.
func (f *Format) AppendString(dst []byte, s string) []byte {
	c := &f.conversions[0]
	width := c.width
	if c.left {
		width = -width
	}
	if c.precision >= 0 {
		s = fmt.Sprintf("%.*s", c.precision, s)
	}
	return fmt.Appendf(dst, "%s%*s%s", c.before, width, s, f.after)
}

func (c *conversion) integer(dst []byte, magnitude uint64, negative bool) []byte {
	base, prefix := 10, ""
	switch c.verb {
	case 'd', 'i':
		prefix = c.sign(negative)
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
		if c.alt && magnitude != 0 {
			prefix = "0x"
		}
	}
	dst = append(dst, c.before...)
	start := len(dst)
	dst = append(dst, prefix...)
	digits := len(dst)
	if magnitude != 0 || c.precision != 0 {
		dst = strconv.AppendUint(dst, magnitude, base)
	}
	dst = slices.Insert(dst, digits, zeros[:max(0, c.precision-(len(dst)-digits))]...)
	if c.verb == 'o' && c.alt && !bytes.HasPrefix(dst[digits:], []byte("0")) {
		dst = slices.Insert(dst, digits, '0')
	}
	return c.finish(dst, start, digits, c.precision < 0)
}

func (c *conversion) float(dst []byte, x float64) []byte {
	dst = append(dst, c.before...)
	start := len(dst)
	dst = append(dst, c.sign(math.Signbit(x))...)
	digits := len(dst)
	switch {
	case math.IsNaN(x):
		return c.finish(append(dst, "nan"...), start, digits, false)
	case math.IsInf(x, 0):
		return c.finish(append(dst, "inf"...), start, digits, false)
	}
	x = math.Abs(x)
	verb, precision := c.verb|lowerCase, c.precision
	if precision < 0 {
		precision = 6
	}
	if verb == 'g' && c.alt {
		verb, precision = withZeros(x, max(precision, 1))
	}
	dst = strconv.AppendFloat(dst, x, verb, precision, 64)
	if c.alt && precision == 0 {
		point := len(dst)
		if verb == 'e' {
			point = digits + 1
		}
		dst = slices.Insert(dst, point, '.')
	}
	return c.finish(dst, start, digits, true)
}

// withZeros returns the verb and precision that show x as %g does, but with its
// trailing zeros.
func withZeros(x float64, significant int) (verb byte, precision int) {
	_, suffix, _ := bytes.Cut(strconv.AppendFloat(nil, x, 'e', significant-1, 64), []byte("e"))
	if exponent, _ := strconv.Atoi(string(suffix)); exponent >= -4 && exponent < significant {
		return 'f', significant - 1 - exponent
	}
	return 'e', significant - 1
}

func (c *conversion) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case c.plus:
		return "+"
	case c.space:
		return " "
	}
	return ""
}

// lowerCase is the bit in which the two cases of a letter differ.
const lowerCase = 'a' - 'A'

// finish gives the number at dst[start:] its case and width. Zeros go before its digits.
func (c *conversion) finish(dst []byte, start, digits int, mayZero bool) []byte {
	for i := start; c.verb&lowerCase == 0 && i < len(dst); i++ {
		if dst[i] >= 'a' {
			dst[i] -= lowerCase
		}
	}
	switch lack := max(0, c.width-(len(dst)-start)); {
	case c.left:
		return append(dst, spaces[:lack]...)
	case c.zero && mayZero:
		return slices.Insert(dst, digits, zeros[:lack]...)
	default:
		return slices.Insert(dst, start, spaces[:lack]...)
	}
}

// No padding is longer than these.
var zeros, spaces = bytes.Repeat([]byte("0"), widest), bytes.Repeat([]byte(" "), widest)
