package reader

import (
	"math"
	"math/big"
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

// The attributes in which a writer gives the values that mean "missing", as in the CF conventions.
const (
	FillAttribute    = bpindex.FillAttribute
	MissingAttribute = bpindex.MissingAttribute
)

// MissingValues returns the values that mark a cell of a real variable as missing, each once and in the
// variable's type. They are its fill value unless that is zero, and then the numbers in its attributes
// _FillValue and missing_value that [Variable.Convert] accepts. One of them may be NaN.
func (v *Variable) MissingValues() []any { return v.MissingValuesAt(bpindex.LastValue) }

// MissingValuesAt is [Variable.MissingValues] with the values that the attributes have in a step.
func (v *Variable) MissingValuesAt(step int) (missing []any) {
	if !v.Type().Ordered() {
		return nil
	}
	if fill := v.Fill(); fill != v.Type().Decode(nil) {
		missing = append(missing, fill)
	}
	for _, key := range []string{FillAttribute, MissingAttribute} {
		a, _ := v.attributeAt(key, step)
		for _, value := range v.Convert(a.Value) {
			if !slices.ContainsFunc(missing, func(other any) bool { return sameNumber(other, value) }) {
				missing = append(missing, value)
			}
		}
	}
	return missing
}

// Convert returns a real number, or those in a list, in the variable's type. It leaves out those that do not
// fit. An integer type must hold a number exactly. A float type may round it, but not to zero or infinity.
func (v *Variable) Convert(numbers any) (converted []any) {
	value := reflect.ValueOf(numbers)
	if value.Kind() == reflect.Slice {
		for i := range value.Len() {
			converted = append(converted, v.Convert(value.Index(i).Interface())...)
		}
		return converted
	}
	if !v.Type().Ordered() || !value.CanInt() && !value.CanUint() && !value.CanFloat() {
		return nil
	}
	result := value.Convert(reflect.TypeOf(v.Fill()))
	fits := result.CanFloat()
	if !isNaN(numbers) {
		from, to := exactly(value), exactly(result)
		fits = from.Cmp(to) == 0 || fits && to.Sign() != 0 && !to.IsInf()
	}
	if !fits {
		return nil
	}
	return []any{result.Interface()}
}

// exactly returns a real number that is not NaN, without rounding it.
func exactly(number reflect.Value) *big.Float {
	switch {
	case number.CanInt():
		return new(big.Float).SetInt64(number.Int())
	case number.CanUint():
		return new(big.Float).SetUint64(number.Uint())
	}
	return big.NewFloat(number.Float())
}

func sameNumber(a, b any) bool { return a == b || isNaN(a) && isNaN(b) }

func isNaN(number any) bool {
	value := reflect.ValueOf(number)
	return value.CanFloat() && math.IsNaN(value.Float())
}
