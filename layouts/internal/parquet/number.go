package parquet

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
)

var le = binary.LittleEndian

// nan has the bits of NumPy's NaN, which Go's does not.
var nan = number{bpindex.Float64, 0x7ff8 << 48}

// A number is a value of any real type, exactly: the bits of an int64, a uint64 or a float64.
type number struct {
	bpindex.Type
	bits uint64
}

func isFloat(t bpindex.Type) bool { return t == bpindex.Float32 || t == bpindex.Float64 }

func isSigned(t bpindex.Type) bool {
	return t == bpindex.Int8 || t == bpindex.Int16 || t == bpindex.Int32 || t == bpindex.Int64
}

func load(t bpindex.Type, cell []byte) number {
	switch t {
	case bpindex.Int64, bpindex.Uint64, bpindex.Float64:
		return number{t, le.Uint64(cell)}
	case bpindex.Float32:
		return number{t, math.Float64bits(float64(mem.Load[float32](cell)))}
	}
	bits := mem.Load[uint64](cell[:t.Size()])
	if spare := 64 - 8*t.Size(); isSigned(t) {
		bits = uint64(int64(bits<<spare) >> spare)
	}
	return number{t, bits}
}

func (n number) float() float64 {
	switch {
	case isFloat(n.Type):
		return math.Float64frombits(n.bits)
	case isSigned(n.Type):
		return float64(int64(n.bits))
	}
	return float64(n.bits)
}

// whole returns the bits of n as an int64 if it is negative, and otherwise as a uint64.
func (n number) whole() (bits uint64, negative, ok bool) {
	switch x := n.float(); {
	case !isFloat(n.Type):
		return n.bits, x < 0, true
	case x != math.Trunc(x) || x < -1<<63 || x >= 1<<64:
		return 0, false, false
	case x < 0:
		return uint64(int64(x)), true, true
	default:
		return uint64(x), false, true
	}
}

// appendAs appends n in another type, and reports whether it fits. Only a float may be
// rounded, to a float32, and not so far that it becomes infinite or zero.
func (n number) appendAs(data []byte, t bpindex.Type) ([]byte, bool) {
	want, negative, isWhole := n.whole()
	x, bits, start := n.float(), want, len(data)
	switch t {
	case bpindex.Float32:
		bits = uint64(math.Float32bits(float32(x)))
	case bpindex.Float64:
		bits = math.Float64bits(x)
	}
	data = le.AppendUint64(data, bits)[:start+t.Size()]
	stored := load(t, data[start:])
	if y := stored.float(); isFloat(t) && isFloat(n.Type) {
		return data, math.IsInf(x, 0) == math.IsInf(y, 0) && (x == 0) == (y == 0)
	}
	got, below, ok := stored.whole()
	return data, isWhole && ok && got == want && below == negative
}

// spell appends the fewest digits that give n back.
func (n number) spell(text []byte) []byte {
	switch size := math.Abs(n.float()); {
	case isFloat(n.Type) && (size == 0 || size >= 1e-4 && size < 1e16):
		return strconv.AppendFloat(text, n.float(), 'f', -1, 8*n.Size())
	case isFloat(n.Type):
		return strconv.AppendFloat(text, n.float(), 'e', -1, 8*n.Size())
	case isSigned(n.Type):
		return strconv.AppendInt(text, int64(n.bits), 10)
	}
	return strconv.AppendUint(text, n.bits, 10)
}
