// Package printf formats values as C's printf does, which is what people type
// after -f. Go's verbs differ in their defaults, and know neither %lld nor %lf.
package printf

import (
	"errors"
	"fmt"
	"regexp"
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
