package audata

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/sheaf/sheaf/internal/hdf5"
)

var le = binary.LittleEndian

// A number is any integer or float, exactly: the bits of an int64, a uint64 or a float64.
type number struct {
	class hdf5.Class
	bits  uint64
}

func fromFloat(x float64) number { return number{hdf5.Float, math.Float64bits(x)} }

func load(t *hdf5.Type, cell []byte) number {
	var bits uint64
	switch t.Size {
	case 1:
		bits = uint64(cell[0])
	case 2:
		bits = uint64(le.Uint16(cell))
	case 4:
		bits = uint64(le.Uint32(cell))
	default:
		return number{t.Class, le.Uint64(cell)}
	}
	if spare := 64 - 8*t.Size; t.Class == hdf5.Signed {
		bits = uint64(int64(bits<<spare) >> spare)
	} else if t.Class == hdf5.Float {
		return fromFloat(float64(math.Float32frombits(uint32(bits))))
	}
	return number{t.Class, bits}
}

func (n number) float() float64 {
	switch n.class {
	case hdf5.Signed:
		return float64(int64(n.bits))
	case hdf5.Unsigned:
		return float64(n.bits)
	}
	return math.Float64frombits(n.bits)
}

func (n number) String() string {
	switch n.class {
	case hdf5.Signed:
		return strconv.FormatInt(int64(n.bits), 10)
	case hdf5.Unsigned:
		return strconv.FormatUint(n.bits, 10)
	}
	return strconv.FormatFloat(n.float(), 'g', -1, 64)
}

// whole returns n as an integer, which is signed only if it is negative.
func (n number) whole() (_ number, ok bool) {
	switch x := n.float(); {
	case n.class != hdf5.Float && x < 0:
		return n, true
	case n.class != hdf5.Float:
		return number{hdf5.Unsigned, n.bits}, true
	case x != math.Trunc(x) || x < -1<<63 || x >= 1<<64:
		return n, false
	case x < 0:
		return number{hdf5.Signed, uint64(int64(x))}, true
	default:
		return number{hdf5.Unsigned, uint64(x)}, true
	}
}

// store puts n in a cell, and reports whether it fits. Only a float may be rounded, to a
// float32, and not so far that it becomes infinite or zero.
func (n number) store(t *hdf5.Type, cell []byte) bool {
	want, isWhole := n.whole()
	x, bits := n.float(), want.bits
	if t.Class == hdf5.Float && t.Size == 4 {
		bits = uint64(math.Float32bits(float32(x)))
	} else if t.Class == hdf5.Float {
		bits = math.Float64bits(x)
	}
	for i := range t.Size {
		cell[i] = byte(bits >> (8 * i))
	}
	stored := load(t, cell)
	if y := stored.float(); t.Class == hdf5.Float && n.class == hdf5.Float {
		return math.IsInf(x, 0) == math.IsInf(y, 0) && (x == 0) == (y == 0)
	}
	got, _ := stored.whole()
	return isWhole && got == want
}
