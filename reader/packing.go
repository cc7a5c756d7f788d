package reader

import (
	"math"
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

// A Packing says how a variable's stored numbers give its values, as the attributes scale_factor
// and add_offset do in the CF conventions.
type Packing struct {
	Scale, Offset float64
	// Type is that of the values, Float32 or Float64. It is the one that xarray takes.
	Type bpindex.Type
}

// Unpack returns the value of a stored number.
func (p *Packing) Unpack(stored float64) float64 {
	// The conversions round each product, which some processors would otherwise fuse with the sum.
	if p.Type == bpindex.Float32 {
		return float64(float32(float32(stored)*float32(p.Scale)) + float32(p.Offset))
	}
	return float64(stored*p.Scale) + p.Offset
}

// decoder returns what gives the value of an element's bytes in a step. For a packed variable
// that is of the packing's type, and NaN if the cell is missing.
func (v *Variable) decoder(step int) func(element []byte) any {
	p := v.PackingAt(step)
	if p == nil {
		return v.Type().Decode
	}
	missing := v.MissingValuesAt(step)
	return func(element []byte) any {
		value := math.NaN()
		if stored := v.Type().Decode(element); !slices.Contains(missing, stored) {
			value = p.Unpack(bpindex.Float(stored))
		}
		if p.Type == bpindex.Float32 {
			return float32(value)
		}
		return value
	}
}

// PackingAt returns the packing of a real variable in a step, or nil if it has none. An attribute that
// is set only later applies with its last value. The type is the same in all steps.
func (v *Variable) PackingAt(step int) *Packing {
	scale, scaleType := v.factor("scale_factor", step, 1)
	offset, offsetType := v.factor("add_offset", step, 0)
	if !v.Type().Ordered() || scaleType == reflect.Invalid && offsetType == reflect.Invalid {
		return nil
	}
	p := &Packing{Scale: scale, Offset: offset, Type: bpindex.Float64}
	wide := v.Type() == bpindex.Int32 || v.Type() == bpindex.Uint32
	if scaleType == reflect.Float32 && (offsetType == reflect.Invalid || offsetType == reflect.Float32 && !wide) {
		p.Type = bpindex.Float32
	}
	return p
}

// factor returns the number that an attribute has in a step, and the kind of its last value.
// If that is not one finite number, it returns the neutral number and no kind.
func (v *Variable) factor(key string, step int, neutral float64) (float64, reflect.Kind) {
	last, _ := v.Attribute(key)
	number, kind := finiteNumber(last.Value)
	if kind == reflect.Invalid {
		return neutral, kind
	}
	then, _ := v.attributeAt(key, step)
	if earlier, its := finiteNumber(then.Value); its != reflect.Invalid {
		return earlier, kind
	}
	return number, kind
}

// finiteNumber takes a real number or a list of one. For anything else the kind is invalid.
func finiteNumber(attribute any) (float64, reflect.Kind) {
	value := reflect.ValueOf(attribute)
	if value.Kind() == reflect.Slice && value.Len() == 1 {
		value = value.Index(0)
	}
	if !value.CanInt() && !value.CanUint() && !value.CanFloat() {
		return 0, reflect.Invalid
	}
	number := bpindex.Float(value.Interface())
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, reflect.Invalid
	}
	return number, value.Kind()
}
