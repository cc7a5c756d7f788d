package matrix

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/layouts/internal/fit"
)

// A Number is a type that values are given or read as.
type Number interface{ float64 | int64 }

// A word is a value as a float64's bits, or an int64's if the dtype is an integer.
type word = uint64

// A dtype is how values are stored.
type dtype bpindex.Type

var le = binary.LittleEndian

func (t dtype) String() string { return bpindex.Type(t).String() }
func (t dtype) size() int      { return bpindex.Type(t).Size() }
func (t dtype) integer() bool  { return t == dtype(bpindex.Int64) || t == dtype(bpindex.Int32) }

func (t dtype) stored() hdf5.Type {
	if t.integer() {
		return hdf5.Type{Class: hdf5.Signed, Size: t.size()}
	}
	return hdf5.Type{Class: hdf5.Float, Size: t.size()}
}

// nonzeroBits returns the mask of bits that make a word nonzero. It leaves out a float's sign, so that -0
// is zero.
func (t dtype) nonzeroBits() word {
	if t.integer() {
		return math.MaxUint64
	}
	return math.MaxInt64
}

func (t dtype) isZero(w word) bool { return w&t.nonzeroBits() == 0 }

// putAll stores the entries' values, which have been through fit, end to end.
func (t dtype) putAll(b []byte, entries []entry) {
	switch bpindex.Type(t) {
	case bpindex.Float32:
		for i := range entries {
			le.PutUint32(b[4*i:4*i+4], math.Float32bits(float32(math.Float64frombits(entries[i].value))))
		}
	case bpindex.Int32:
		for i := range entries {
			le.PutUint32(b[4*i:4*i+4], uint32(entries[i].value))
		}
	default:
		for i := range entries {
			le.PutUint64(b[8*i:8*i+8], entries[i].value)
		}
	}
}

func (t dtype) get(b []byte) word {
	switch bpindex.Type(t) {
	case bpindex.Float32:
		return math.Float64bits(float64(math.Float32frombits(le.Uint32(b))))
	case bpindex.Int32:
		return word(int32(le.Uint32(b)))
	}
	return le.Uint64(b)
}

// fit rounds a word as storing it would, and reports whether it is within range.
func (t dtype) fit(w word) (word, bool) {
	switch bpindex.Type(t) {
	case bpindex.Float32:
		x := math.Float64frombits(w)
		rounded := float64(float32(x))
		return math.Float64bits(rounded), !math.IsInf(rounded, 0) || math.IsInf(x, 0)
	case bpindex.Int32:
		return w, int64(w) == int64(int32(w))
	}
	return w, true
}

// fitSum is fit for the result of duplicates. A sum that is an integer must stay as it is.
func (t dtype) fitSum(w word) (word, bool) {
	stored, fits := t.fit(w)
	return stored, fits && (stored == w || !isCount(math.Float64frombits(w)))
}

// isCount reports whether x is an integer in the range where a float64 holds them all.
func isCount(x float64) bool { return x == math.Trunc(x) && math.Abs(x) <= 1<<53 }

// wordOf converts a value, which must not change by more than a real's rounding.
func wordOf[T kernel.Ordered](t dtype, v T) (word, error) {
	if !t.integer() {
		x, err := fit.Float(v, bpindex.Type(t))
		if err != nil {
			return 0, fmt.Errorf("the value %v %w", v, err)
		}
		return math.Float64bits(x), nil
	}
	n := int64(v)
	exact := T(n) == v && (n < 0) == (v < 0) && (n != math.MaxInt64 || v-1 != v)
	if w, fits := t.fit(word(n)); exact && fits {
		return w, nil
	}
	return 0, fmt.Errorf("the value %v does not fit %v", v, t)
}

func numberOf[T Number](t dtype, w word) T {
	if t.integer() {
		return T(int64(w))
	}
	return T(math.Float64frombits(w))
}

// combiner returns what two entries of one cell give, and whether they may be combined.
func (t dtype) combiner(rule string) func(a, b word) (word, bool) {
	switch {
	case rule == "first":
		return func(a, _ word) (word, bool) { return a, true }
	case rule == "last":
		return func(_, b word) (word, bool) { return b, true }
	case rule == "error":
		return func(_, _ word) (word, bool) { return 0, false }
	case t.integer():
		return func(a, b word) (word, bool) {
			result, ok := combine(rule, int64(a), int64(b))
			return word(result), ok
		}
	}
	return func(a, b word) (word, bool) {
		result, ok := combine(rule, math.Float64frombits(a), math.Float64frombits(b))
		return math.Float64bits(result), ok
	}
}

// combine gives NaN if either is, and fails if a sum overflows, or is of integers and gets rounded.
func combine[T Number](rule string, a, b T) (T, bool) {
	switch rule {
	case "min":
		return min(a, b), true
	case "max":
		return max(a, b), true
	}
	sum := a + b
	if (sum-a != b || sum-b != a) && isCount(float64(a)) && isCount(float64(b)) {
		return sum, false
	}
	wrapped := a > 0 && b > 0 && sum < 0 || a < 0 && b < 0 && sum >= 0
	return sum, !wrapped && (!math.IsInf(float64(sum), 0) || math.IsInf(float64(a), 0) || math.IsInf(float64(b), 0))
}
