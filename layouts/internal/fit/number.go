package fit

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
)

// A Number is a value of any real type, exactly. Bits are those of an int64, a uint64 or a float64.
type Number struct {
	Type bpindex.Type
	Bits uint64
}

// NaN has the bits of NumPy's NaN, which Go's does not.
var NaN = Number{bpindex.Float64, 0x7ff8 << 48}

// FromFloat returns a float64 as a Number.
func FromFloat(x float64) Number { return Number{bpindex.Float64, math.Float64bits(x)} }

// IsFloat reports whether a type is float32 or float64.
func IsFloat(t bpindex.Type) bool { return t == bpindex.Float32 || t == bpindex.Float64 }

// IsSigned reports whether a type is a signed integer.
func IsSigned(t bpindex.Type) bool {
	return t == bpindex.Int8 || t == bpindex.Int16 || t == bpindex.Int32 || t == bpindex.Int64
}

// Load returns the element with which cell begins.
func Load(t bpindex.Type, cell []byte) Number {
	switch t {
	case bpindex.Int64, bpindex.Uint64, bpindex.Float64:
		return Number{t, binary.LittleEndian.Uint64(cell)}
	case bpindex.Float32:
		return Number{t, math.Float64bits(float64(mem.Load[float32](cell)))}
	}
	bits := mem.Load[uint64](cell[:t.Size()])
	if spare := 64 - 8*t.Size(); IsSigned(t) {
		bits = uint64(int64(bits<<spare) >> spare)
	}
	return Number{t, bits}
}

// Float returns the nearest float64.
func (n Number) Float() float64 {
	switch {
	case IsFloat(n.Type):
		return math.Float64frombits(n.Bits)
	case IsSigned(n.Type):
		return float64(int64(n.Bits))
	}
	return float64(n.Bits)
}

// whole returns the bits of n as an int64 if it is negative, and otherwise as a uint64.
func (n Number) whole() (bits uint64, negative, ok bool) {
	switch x := n.Float(); {
	case !IsFloat(n.Type):
		return n.Bits, x < 0, true
	case x != math.Trunc(x) || x < -1<<63 || x >= 1<<64:
		return 0, false, false
	case x < 0:
		return uint64(int64(x)), true, true
	default:
		return uint64(x), false, true
	}
}

// AppendAs appends n as an element of a type, and reports whether it fits. A float type follows the
// rule of [Float], and an integer type must hold n exactly. It writes no byte beyond the element.
func (n Number) AppendAs(data []byte, t bpindex.Type) (_ []byte, fits bool) {
	if IsFloat(t) {
		x, err := n.as(t)
		if t == bpindex.Float32 {
			return mem.Append(data, float32(x)), err == nil
		}
		return mem.Append(data, x), err == nil
	}
	var element [8]byte
	bits, negative, isWhole := n.whole()
	binary.LittleEndian.PutUint64(element[:], bits)
	stored, storedNegative, _ := Load(t, element[:]).whole()
	return append(data, element[:t.Size()]...), isWhole && stored == bits && storedNegative == negative
}

// as is [Float] for a Number.
func (n Number) as(t bpindex.Type) (float64, error) {
	switch {
	case IsFloat(n.Type):
		return Float(n.Float(), t)
	case IsSigned(n.Type):
		return Float(int64(n.Bits), t)
	}
	return Float(n.Bits, t)
}

// Spell appends the fewest digits that give n back.
func (n Number) Spell(text []byte) []byte {
	switch size := math.Abs(n.Float()); {
	case IsFloat(n.Type) && (size == 0 || size >= 1e-4 && size < 1e16):
		return strconv.AppendFloat(text, n.Float(), 'f', -1, 8*n.Type.Size())
	case IsFloat(n.Type):
		return strconv.AppendFloat(text, n.Float(), 'e', -1, 8*n.Type.Size())
	case IsSigned(n.Type):
		return strconv.AppendInt(text, int64(n.Bits), 10)
	}
	return strconv.AppendUint(text, n.Bits, 10)
}

func (n Number) String() string { return string(n.Spell(nil)) }
