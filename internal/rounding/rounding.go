package rounding

import (
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
)

// A Rule clears the low bits of floats within a bound, before they are compressed. It is safe for concurrent use.
type Rule struct {
	precision kernel.Precision
	markers   *Markers
}

// New takes a bound that has passed its check, and the markers of the array, which may be added to later.
func New(b bpindex.Bound, markers *Markers) *Rule {
	if b.Digits > 0 {
		return &Rule{kernel.Precision{Mantissa: int(math.Ceil(float64(b.Digits) * math.Log2(10)))}, markers}
	}
	_, exponent := math.Frexp(b.Tolerance)
	return &Rule{kernel.Precision{Exponent: exponent - 1}, markers}
}

// Markers returns the values that the rule keeps.
func (r *Rule) Markers() *Markers { return r.markers }

// Round fills dst with the rounded elements of one piece, whose type is made of floats. The two must not overlap.
func (r *Rule) Round(dst, piece []byte, t bpindex.Type) {
	if t == bpindex.Float32 || t == bpindex.Complex64 {
		round(mem.View[int32](dst), mem.View[int32](piece), r, &r.markers.narrow)
	} else {
		round(mem.View[int64](dst), mem.View[int64](piece), r, &r.markers.wide)
	}
}

func round[T kernel.FloatBits, F float](dst, src []T, r *Rule, set *markerSet[F]) {
	bits := func(x F) T { return mem.Load[T](mem.Bytes([]F{x})) }
	value := func(x T) F { return mem.Load[F](mem.Bytes([]T{x})) }
	lo, hi := kernel.Round(dst, src, r.precision)
	least, greatest := value(lo), value(hi)
	r.markers.mu.Lock()
	set.widen(least, greatest)
	markers := set.values
	r.markers.mu.Unlock()
	for _, marker := range markers {
		if least < marker && marker < greatest {
			kernel.Restore(dst, src, bits(marker))
		}
	}
}

// RoundInPlace rounds any number of elements. A nil rule leaves them as they are.
func (r *Rule) RoundInPlace(elements []byte, t bpindex.Type) {
	if r == nil {
		return
	}
	buf := codec.PieceBuffers.Get().(*[codec.PieceSize]byte)
	defer codec.PieceBuffers.Put(buf)
	for piece := range slices.Chunk(elements, codec.PieceSize) {
		r.Round(piece, append(buf[:0], piece...), t)
	}
}
