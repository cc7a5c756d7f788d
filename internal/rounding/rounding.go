package rounding

import (
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
)

// A Rule clears the low bits of floats within a bound, before they are compressed.
// It never changes, and so is safe for concurrent use.
type Rule struct {
	precision kernel.Precision
	// These are the bits of the values that mark missing data, in either width.
	exact32 []int32
	exact64 []int64
}

// New takes a bound that has passed its check.
func New(b bpindex.Bound) *Rule {
	if b.Digits > 0 {
		return &Rule{precision: kernel.Precision{Mantissa: int(math.Ceil(float64(b.Digits) * math.Log2(10)))}}
	}
	_, exponent := math.Frexp(b.Tolerance)
	return &Rule{precision: kernel.Precision{Exponent: exponent - 1}}
}

// Keeping returns a rule that also leaves a number, or those in a list, as they are, and
// rounds nothing onto them. It ignores what is no number.
func (r *Rule) Keeping(numbers any) *Rule {
	switch value := reflect.ValueOf(numbers); {
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			r = r.Keeping(value.Index(i).Interface())
		}
	case value.CanComplex():
		return r.Keeping(real(value.Complex())).Keeping(imag(value.Complex()))
	case value.CanFloat() || value.CanInt() || value.CanUint():
		x := value.Convert(reflect.TypeFor[float64]()).Float()
		if bits := int64(math.Float64bits(x)); !slices.Contains(r.exact64, bits) {
			narrow := int32(math.Float32bits(float32(x)))
			return &Rule{r.precision, append(slices.Clip(r.exact32), narrow), append(slices.Clip(r.exact64), bits)}
		}
	}
	return r
}

// Round fills dst with the rounded elements of one piece, whose type is made of floats. The two must not overlap.
func (r *Rule) Round(dst, piece []byte, t bpindex.Type) {
	if t == bpindex.Float32 || t == bpindex.Complex64 {
		kernel.Round(mem.View[int32](dst), mem.View[int32](piece), r.precision, r.exact32)
	} else {
		kernel.Round(mem.View[int64](dst), mem.View[int64](piece), r.precision, r.exact64)
	}
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// RoundInPlace rounds any number of elements. A nil rule leaves them as they are.
func (r *Rule) RoundInPlace(elements []byte, t bpindex.Type) {
	if r == nil {
		return
	}
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	for piece := range slices.Chunk(elements, codec.PieceSize) {
		*buf = append((*buf)[:0], piece...)
		r.Round(piece, *buf, t)
	}
}
