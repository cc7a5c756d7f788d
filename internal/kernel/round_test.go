package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRoundingKeepsItsBound(t *testing.T) {
	t.Run("float32", func(t *testing.T) {
		checkRounding(t, func(x int32) float64 { return float64(math.Float32frombits(uint32(x))) })
	})
	t.Run("float64", func(t *testing.T) {
		checkRounding(t, func(x int64) float64 { return math.Float64frombits(uint64(x)) })
	})
}

// drawFloats returns values of either sign that cluster around an exponent, and perhaps some special ones.
func drawFloats[T FloatBits](rng *rand.Rand) (values []T, exponent int) {
	mantissa, bias, unsigned := format[T]()
	infinity := unsigned >> mantissa << mantissa
	centre := []int64{0, 1 << mantissa, infinity - 1, rng.Int64N(infinity), rng.Int64N(2*bias) << mantissa}[rng.IntN(5)]
	spread, specials, negatives := int64(1)<<rng.Int64N(mantissa+5), rng.IntN(2), rng.IntN(3)
	for range rng.IntN(70) {
		x := min(max(centre-spread, 0)+rng.Int64N(spread), infinity-1-spread) + rng.Int64N(spread+1)
		if rng.IntN(4) == 0 {
			x &^= 1<<rng.Int64N(mantissa) - 1 // ties, and values on the grid
		}
		if rng.IntN(8) < specials {
			x = []int64{0, 1, infinity - 1, infinity, infinity + 1, unsigned, rng.Int64N(unsigned)}[rng.IntN(7)]
		}
		if rng.IntN(2) < negatives {
			x |= ^unsigned
		}
		values = append(values, T(x))
	}
	return values, int(centre>>mantissa - bias)
}

func checkRounding[T FloatBits](t *testing.T, float func(T) float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	mantissa, _, _ := format[T]()
	changed := 0
	for range 10_000 {
		src, exponent := drawFloats[T](rng)
		p := []Precision{{Mantissa: 1 + rng.IntN(55)}, {Exponent: exponent + 4 - rng.IntN(int(mantissa)+8)}, {Exponent: rng.IntN(2098) - 1074}}[rng.IntN(3)]
		lo, hi := finiteRangePlain(src, math.MaxInt32<<32, math.MinInt32<<32)
		if fastLo, fastHi, done := finiteRangeFast(src); lo <= hi {
			if fastLo, fastHi = finiteRangePlain(src[done:], fastLo, fastHi); fastLo != lo || fastHi != hi {
				t.Fatalf("%x: the range is %x to %x, want %x to %x", src, fastLo, fastHi, lo, hi)
			}
		}
		g, want, got := newGrid[T](p, lo, hi), make([]T, len(src)), make([]T, len(src))
		g.roundPlain(want, src)
		Round(got, src, p)
		if !slices.Equal(got, want) {
			t.Fatalf("%+v of %x: got %x, and plain Go %x", p, src, got, want)
		}
		var exact []T
		if len(src) > 0 {
			exact = []T{src[rng.IntN(len(src))], want[rng.IntN(len(src))]}
		}
		for _, marker := range exact {
			Restore(got, src, marker)
		}
		for i, bits := range src {
			if got[i] == bits {
				continue
			}
			changed++
			x, y := float(bits), float(got[i])
			marked := slices.ContainsFunc(exact, func(m T) bool { return float(m) == x || float(m) == y })
			if marked || x == 0 || y == 0 || x < 0 != (y < 0) || min(keyOf(bits), keyOf(got[i])) <= lo || max(keyOf(bits), keyOf(got[i])) >= hi {
				t.Fatalf("%+v, keeping %x: %x became %x in %x", p, exact, x, y, src)
			}
			bound := new(big.Float).SetMantExp(big.NewFloat(1), p.Exponent)
			if p.Mantissa > 0 {
				bound.SetMantExp(big.NewFloat(math.Abs(x)), -p.Mantissa-1)
			}
			if diff := new(big.Float).SetPrec(2200).Sub(big.NewFloat(x), big.NewFloat(y)); diff.Abs(diff).Cmp(bound) > 0 {
				t.Fatalf("%+v: %x became %x in %x", p, x, y, src)
			}
		}
	}
	if changed < 50_000 {
		t.Errorf("only %d values were rounded", changed)
	}
}

func TestShuffleMakesBytePlanes(t *testing.T) {
	src := make([]byte, 8*101)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src)
	for _, size := range []int{4, 8} {
		dst, n := make([]byte, len(src)), len(src)/size
		for at, b := range src[:size*Shuffle(dst, src, size)] {
			if dst[at%size*n+at/size] != b {
				t.Fatalf("byte %d of element %d of size %d is misplaced", at%size, at/size, size)
			}
		}
	}
}
