package kernel

import (
	"math"
	"unsafe"
)

// FloatBits are the integers that hold the bits of a float32 and of a float64. Rounding uses
// no floating-point instruction, so it does not depend on the processor's mode, and cannot trap.
type FloatBits interface{ int32 | int64 }

// A Precision says what [Round] keeps of a float.
type Precision struct {
	// Mantissa, if it is not 0, is the number of bits that are kept after the leading one. The error
	// is then at most 2^-(Mantissa+1) of the value. Subnormal numbers stay as they are.
	Mantissa int
	// Exponent is used otherwise. The error is at most 2^Exponent.
	Exponent int
}

// Round fills dst with the floats of src, with as many low bits cleared as p allows. The two must not overlap.
//
// Zeros, infinities and NaNs keep their bits, and so do the least and the greatest finite value. All others stay
// strictly between those two, and none becomes zero. So a marker for missing data is safe if it is zero, or
// lies beyond the real values. For any other, see [Restore].
//
// It returns the least and the greatest finite value, or NaNs. As with [MinMax], pass no more than about 1 MiB at a time.
func Round[T FloatBits](dst, src []T, p Precision) (least, greatest T) {
	dst = dst[:len(src)]
	lo, hi, done := finiteRangeFast(src)
	lo, hi = finiteRangePlain(src[done:], lo, hi)
	g := newGrid[T](p, lo, hi)
	done = roundFast(dst, src, &g)
	g.roundPlain(dst[done:], src[done:])
	return floatOf[T](lo), floatOf[T](hi)
}

// Restore undoes [Round] for the values that are equal to a marker, or were rounded onto it. The marker is not zero.
func Restore[T FloatBits](dst, src []T, marker T) {
	dst = dst[:len(src)]
	for i, x := range src {
		if x == marker || dst[i] == marker {
			dst[i] = x
		}
	}
}

// format returns the number of bits in the mantissa of T's float, the bias of its exponent, and the mask of all but its sign.
func format[T FloatBits]() (mantissa, bias, unsigned int64) {
	if unsafe.Sizeof(T(0)) == 4 {
		return 23, 127, math.MaxInt32
	}
	return 52, 1023, math.MaxInt64
}

// keyOf returns an integer that is ordered as the float is. Neighbouring floats have neighbouring keys, and both zeros have 0.
func keyOf[T FloatBits](x T) int64 {
	_, _, unsigned := format[T]()
	negative := int64(x) >> 63
	return (int64(x)&unsigned ^ negative) - negative
}

// floatOf is the inverse of keyOf.
func floatOf[T FloatBits](key int64) T {
	_, _, unsigned := format[T]()
	if key < 0 {
		return T(-key | ^unsigned)
	}
	return T(key)
}

// finiteRangePlain widens a range of keys to those of the finite values in src.
func finiteRangePlain[T FloatBits](src []T, lo, hi int64) (int64, int64) {
	mantissa, _, unsigned := format[T]()
	for _, x := range src {
		if int64(x)&unsigned < unsigned>>mantissa<<mantissa {
			lo, hi = min(lo, keyOf(x)), max(hi, keyOf(x))
		}
	}
	return lo, hi
}

// A grid is a precision, applied to values of a known range. The assembly depends on the order of its fields.
type grid[T FloatBits] struct {
	// A value loses scale bits less its biased exponent, but at least spare bits if it is normal.
	scale, spare int64
	// A value that would lose more than its mantissa becomes quantum if it is above half, and otherwise zero.
	half, quantum int64
	// lo and hi are the keys of the extremes. Rounded values are clamped to the inner two.
	lo, hi, innerLo, innerHi int64
}

func newGrid[T FloatBits](p Precision, lo, hi int64) grid[T] {
	mantissa, bias, _ := format[T]()
	g := grid[T]{lo: lo, hi: hi}
	if p.Mantissa > 0 {
		g.spare = max(mantissa-int64(p.Mantissa), 0)
	} else {
		exponent := min(int64(p.Exponent)+1, bias) + bias // of the quantum
		g.scale, g.half, g.quantum = max(exponent+mantissa, 0), max(exponent-1, 0)<<mantissa, max(exponent, 0)<<mantissa
	}
	// inward returns the first key from key upwards that needs one bit more than the grid has.
	// It is near enough to stand for the values that would be rounded onto an extreme, or past it.
	inward := func(key int64) int64 {
		mask := int64(1)<<min(max(g.drop(max(key, -key))-1, 0), mantissa) - 1
		return (key + mask) &^ mask
	}
	if lo >= hi {
		return g
	}
	g.innerLo, g.innerHi = inward(lo+1), -inward(1-hi)
	if g.innerLo > g.innerHi {
		g.innerLo, g.innerHi = lo+1, lo+1 // all values are within the bound of each other
	}
	return g
}

// drop returns the number of low bits that a value of that magnitude loses.
func (g *grid[T]) drop(magnitude int64) int64 {
	mantissa, _, _ := format[T]()
	if exponent := magnitude >> mantissa; exponent > 0 {
		return max(g.scale-exponent, g.spare)
	}
	return max(g.scale-1, 0)
}

func (g *grid[T]) roundPlain(dst, src []T) {
	for i, x := range src {
		dst[i] = g.round(x)
	}
}

func (g *grid[T]) round(x T) T {
	mantissa, _, unsigned := format[T]()
	if key := keyOf(x); key == 0 || key <= g.lo || key >= g.hi {
		return x
	}
	var r int64
	magnitude := int64(x) & unsigned
	if drop := g.drop(magnitude); drop <= mantissa {
		mask := int64(1)<<drop - 1
		r = (magnitude + mask>>1 + magnitude>>drop&1&mask) &^ mask // ties go to even
	} else if magnitude > g.half {
		r = g.quantum
	}
	if x < 0 {
		r = -r
	}
	if r = min(max(r, g.innerLo), g.innerHi); r != 0 {
		return floatOf[T](r)
	}
	// In place of zero, a value keeps its sign, and a magnitude of at most the least normal number.
	return x&^T(unsigned) | T(min(magnitude, 1<<mantissa))
}

// Shuffle moves byte j of element i to j*n + i, for as many of the first of src's n elements as
// the processor has a fast way to. It returns how many those were, and leaves the rest to the caller.
func Shuffle(dst, src []byte, size int) (done int) { return shuffleFast(dst[:len(src)], src, size) }
