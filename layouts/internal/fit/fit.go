package fit

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/kernel"
)

// The ways in which a number does not fit. An error's text follows the number in a message.
var (
	ErrOverflow  = errors.New("is too large")
	ErrUnderflow = errors.New("is too small")
	ErrInexact   = errors.New("has more digits")
)

// Float returns v as a float32 or a float64 holds it. A real is rounded to the nearest, but not to
// infinity or to zero. An integer must stay as it is.
func Float[T kernel.Ordered](v T, t bpindex.Type) (float64, error) {
	x := float64(v)
	if t == bpindex.Float32 {
		x = float64(float32(x))
	}
	switch integer := T(1)/2 == 0; {
	// The largest integers round up to a power of two that T lacks.
	case integer && (T(x) != v || v+1 < v && x == 2*float64(v/2+1)):
		return x, fmt.Errorf("%w than %v keeps", ErrInexact, t)
	case x == 0 && v != 0:
		return x, fmt.Errorf("%w for %v, and would become 0", ErrUnderflow, t)
	case math.IsInf(x, 0) && float64(v) != x:
		return x, fmt.Errorf("%w for %v", ErrOverflow, t)
	}
	return x, nil
}

// SurvivesFloat32 reports whether a float32 holds x exactly, or is printed with its digits, as for 0.1.
func SurvivesFloat32(x float64) bool {
	narrow := float64(float32(x))
	if narrow == x || math.IsNaN(x) {
		return true
	}
	printed, _ := strconv.ParseFloat(strconv.FormatFloat(narrow, 'e', -1, 32), 64)
	return printed == x
}
