package bpindex

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/sheaf/sheaf/internal/mem"
)

// The attributes of an array that has been rounded, each one float64. A value that is read differs from
// the original x by at most absolute + relative*|x|, where an absent attribute counts as 0.
//
// They can only grow: among ranks, steps and appends, the greatest value holds.
const (
	AbsoluteErrorAttribute = "quantization_maximum_absolute_error"
	RelativeErrorAttribute = "quantization_maximum_relative_error"
)

// MaxDigits is the most significant digits that a [Bound] can ask for.
const MaxDigits = 15

// A Bound says how far floats may be rounded so that they compress better. It has either a tolerance
// or digits. For a complex number it applies to each part. The zero value allows no rounding.
type Bound struct {
	// Tolerance is the greatest absolute error.
	Tolerance float64
	// Digits is the number of significant decimal digits to keep. The relative error is at most 0.5 * 10^-Digits.
	Digits int
}

// Check reports a bound that allows no rounding, or makes no sense.
func (b Bound) Check() error {
	switch {
	case b == Bound{}:
		return errors.New("an error bound needs a tolerance above 0, or at least 1 significant digit")
	case b.Tolerance != 0 && b.Digits != 0:
		return errors.New("an error bound is a tolerance or a number of digits, and not both")
	case b.Digits < 0 || b.Digits > MaxDigits:
		return fmt.Errorf("the number of significant digits is from 1 to %d, not %d", MaxDigits, b.Digits)
	case !(b.Tolerance >= 0 && b.Tolerance <= math.MaxFloat64):
		return fmt.Errorf("a tolerance is a finite number above 0, not %v", b.Tolerance)
	}
	return nil
}

// MaxError returns the most that the bound lets a value change.
func (b Bound) MaxError() MaxError {
	if b.Digits > 0 {
		return MaxError{Relative: 0.5 / math.Pow10(b.Digits)}
	}
	return MaxError{Absolute: b.Tolerance}
}

// A MaxError says that a value differs from the original x by at most Absolute + Relative*|x|.
type MaxError struct{ Absolute, Relative float64 }

// Then returns the error of values that have error e, and are rounded again with error next.
func (e MaxError) Then(next MaxError) MaxError {
	// The second relative error is one of the value after the first rounding.
	total := func(first, second float64) float64 {
		if first == 0 {
			return second
		} else if next.Relative != 0 {
			first = math.Nextafter(math.FMA(first, next.Relative, first), math.Inf(1))
		}
		return sumUp(first, second)
	}
	return MaxError{total(e.Absolute, next.Absolute), total(e.Relative, next.Relative)}
}

// sumUp adds two numbers that are not negative, and rounds upwards.
func sumUp(a, b float64) float64 {
	sum := a + b
	if sum-max(a, b) < min(a, b) {
		return math.Nextafter(sum, math.Inf(1))
	}
	return sum
}

// Attributes returns the attributes that state the error, by their names without the variable's.
func (e MaxError) Attributes() map[string]float64 {
	stated := map[string]float64{}
	if e.Absolute > 0 {
		stated[AbsoluteErrorAttribute] = e.Absolute
	}
	if e.Relative > 0 {
		stated[RelativeErrorAttribute] = e.Relative
	}
	return stated
}

// StatesError reports whether an attribute's whole name is that of a variable's [MaxError].
func StatesError(name string) bool {
	return strings.HasSuffix(name, "/"+AbsoluteErrorAttribute) || strings.HasSuffix(name, "/"+RelativeErrorAttribute)
}

// Covers reports whether a and other are two statements of one variable's error, of which a is no less.
func (a *Attribute) Covers(other *Attribute) bool {
	isNumber := func(a *Attribute) bool { return a.Type == Float64 && a.Count == 1 }
	return isNumber(a) && isNumber(other) && StatesError(a.Name) && mem.Load[float64](a.Data) >= mem.Load[float64](other.Data)
}

// Roundable reports whether the type is made of floats.
func (t Type) Roundable() bool {
	return t == Float32 || t == Float64 || t == Complex64 || t == Complex128
}
