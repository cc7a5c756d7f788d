package bpindex

import (
	"fmt"
	"math"
	"reflect"

	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
)

// A Type is an element type. Its value is the code that BP stores.
type Type uint8

// The element types. StringArray is for attributes only.
const (
	Int8        Type = 0
	Int16       Type = 1
	Int32       Type = 2
	Int64       Type = 4
	Float32     Type = 5
	Float64     Type = 6
	String      Type = 9
	Complex64   Type = 10
	Complex128  Type = 11
	StringArray Type = 12
	Uint8       Type = 50
	Uint16      Type = 51
	Uint32      Type = 52
	Uint64      Type = 54
)

// Element is a Go type that an array can hold. int and uint are stored as
// int64 and uint64.
type Element interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | ~complex64 | ~complex128
}

// TypeOf returns the type as which T is stored.
func TypeOf[T Element]() Type {
	t, _ := typeOfKind(reflect.TypeFor[T]().Kind())
	return t
}

var typesByKind = [...]Type{
	reflect.Int: Int64, reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint: Uint64, reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Float32: Float32, reflect.Float64: Float64, reflect.Complex64: Complex64, reflect.Complex128: Complex128,
}

func typeOfKind(k reflect.Kind) (Type, bool) {
	if k < reflect.Int || k > reflect.Complex128 || k == reflect.Uintptr {
		return 0, false
	}
	return typesByKind[k], true
}

// traits is what differs between the element types.
type traits struct {
	name    string
	size    int
	one     func([]byte) any
	many    func([]byte) any
	rangeOf func([]byte) Range
	less    func(a, b uint64) bool // nil where there is no order
	isNaN   func(a uint64) bool
}

var types = [256]traits{
	Int8: ordered[int8](), Int16: ordered[int16](), Int32: ordered[int32](), Int64: ordered[int64](),
	Uint8: ordered[uint8](), Uint16: ordered[uint16](), Uint32: ordered[uint32](), Uint64: ordered[uint64](),
	Float32: ordered[float32](), Float64: ordered[float64](),
	Complex64: paired[complex64, float32](), Complex128: paired[complex128, float64](),
	String: {name: "string"}, StringArray: {name: "string array"},
}

func numeric[T Element]() traits {
	t := reflect.TypeFor[T]()
	return traits{
		name: t.Name(),
		size: int(t.Size()),
		one:  func(b []byte) any { return mem.Load[T](b) },
		many: func(b []byte) any {
			v := make([]T, len(b)/int(t.Size()))
			copy(mem.Bytes(v), b)
			return v
		},
	}
}

func ordered[T kernel.Ordered]() traits {
	t := numeric[T]()
	t.less = func(a, b uint64) bool { return reinterpret[T](a) < reinterpret[T](b) }
	t.isNaN = func(a uint64) bool { return math.IsNaN(float64(reinterpret[T](a))) }
	t.rangeOf = func(b []byte) Range {
		lo, hi, nan := kernel.MinMax(mem.View[T](b))
		return Range{min: reinterpret[uint64](lo), max: reinterpret[uint64](hi), nan: nan}
	}
	return t
}

func paired[T Element, Part kernel.Ordered]() traits {
	t := numeric[T]()
	t.rangeOf = func(b []byte) Range {
		_, _, nan := kernel.MinMax(mem.View[Part](b))
		return Range{nan: nan}
	}
	return t
}

// reinterpret keeps the low bytes of v, or pads them with zeros.
func reinterpret[To, From kernel.Ordered](v From) To {
	var b [8]byte
	return mem.Load[To](mem.Append(b[:0], v))
}

// Size returns the bytes in one element, or 0 for strings.
func (t Type) Size() int { return types[t].size }

// String returns the type's name in Go and NumPy, such as "float64".
func (t Type) String() string {
	if !t.known() {
		return fmt.Sprintf("type %d", uint8(t))
	}
	return types[t].name
}

// Decode returns the stored element b as a Go number or string. For a numeric
// type, no bytes mean zero.
func (t Type) Decode(b []byte) any {
	if t.Size() == 0 {
		return string(b)
	}
	return types[t].one(b)
}

// Float returns the nearest float64 to a real number of any type, such as one from [Type.Decode].
func Float(number any) float64 {
	return reflect.ValueOf(number).Convert(reflect.TypeFor[float64]()).Float()
}

func (t Type) known() bool { return types[t].name != "" }

// Ordered reports whether values have a min and a max. Complex numbers and strings do not.
func (t Type) Ordered() bool { return types[t].less != nil }

// A Range sums up values of one type: the least and the greatest that is not
// NaN, and whether any is NaN.
type Range struct {
	min, max uint64 // the stored bytes; min > max when there is no such value
	nan      bool
	unknown  bool // the writer gave no usable min and max for some of the values
}

// UnknownRange returns the range of values for which an index gives no min and max.
func UnknownRange() Range { return Range{unknown: true} }

// HasNaN reports whether any value, or any part of a complex value, is NaN.
func (r Range) HasNaN() bool { return r.nan }

// Bounds returns the least and greatest value as Go numbers of type t. They
// are nil for complex numbers and strings, when there is nothing but NaN, and when the range is unknown.
func (r Range) Bounds(t Type) (least, greatest any) {
	if r.unknown || !t.Ordered() || types[t].less(r.max, r.min) {
		return nil, nil
	}
	return t.Decode(mem.Append(nil, r.min)), t.Decode(mem.Append(nil, r.max))
}

// RangeOf scans elements, which must be aligned for their type.
func (t Type) RangeOf(elements []byte) Range {
	if t.Size() == 0 {
		return Range{}
	}
	return types[t].rangeOf(elements)
}

// RangeOfValue is RangeOf for one element at any alignment.
func (t Type) RangeOfValue(value []byte) Range {
	if bits := mem.Load[uint64](value); t.Ordered() && !types[t].isNaN(bits) {
		return Range{min: bits, max: bits}
	}
	aligned := mem.Load[[2]uint64](value)
	return t.RangeOf(mem.Bytes(aligned[:])[:t.Size()])
}

// RangeBetween returns the range for a writer's min and max, given as the stored bits.
// It is unknown if either is NaN, or if they are out of order.
func (t Type) RangeBetween(least, greatest uint64) Range {
	if !t.Ordered() {
		return UnknownRange()
	}
	nan := types[t].isNaN(least) || types[t].isNaN(greatest)
	return Range{min: least, max: greatest, nan: nan, unknown: nan || types[t].less(greatest, least)}
}

// Union returns the range that covers a and b.
func (t Type) Union(a, b Range) Range {
	a.nan, a.unknown = a.nan || b.nan, a.unknown || b.unknown
	if t == Float64 { // the most common type is spared two calls for each block
		if math.Float64frombits(b.min) < math.Float64frombits(a.min) {
			a.min = b.min
		}
		if math.Float64frombits(a.max) < math.Float64frombits(b.max) {
			a.max = b.max
		}
	} else if less := types[t].less; less != nil {
		if less(b.min, a.min) {
			a.min = b.min
		}
		if less(a.max, b.max) {
			a.max = b.max
		}
	}
	return a
}
