package adios

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/mem"
)

const longDoubleSize = 16

// round turns an attribute's long doubles, whose bytes are in little-endian order, into float64s.
func (a *attributeValue) round(wasBigEndian bool) error {
	var values []float64
	for b := range slices.Chunk(a.Data, longDoubleSize) {
		readings := readLongDouble(binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:]), wasBigEndian)
		if len(readings) != 1 {
			return codec.Unsupported("it is a long double that lies beyond float64, or that machines read differently")
		}
		values = append(values, readings[0])
	}
	a.Type, a.Data, a.Rounded = bpindex.Float64, mem.Bytes(values), true
	return nil
}

// readLongDouble returns each value within the range of float64 that 16 bytes can stand for. ADIOS
// does not record which of the three kinds of long double the writer had, but the bytes of one
// are rarely a normal number of another.
func readLongDouble(low, high uint64, wasBigEndian bool) (readings []float64) {
	const bias, special = 16383, 0x7fff
	// binary takes the sign and exponent, and a mantissa with so many bits after the point.
	binary := func(top uint16, mantissa *big.Int, bits int) {
		x, exponent := math.NaN(), int(top&special)
		switch {
		case exponent == special && mantissa.TrailingZeroBits() == uint(bits):
			x = math.Inf(1)
		case exponent == special:
		case exponent-bias < -1074 || exponent-bias > 1023:
			return
		default:
			x, _ = new(big.Float).SetMantExp(new(big.Float).SetInt(mantissa), exponent-bias-bits).Float64()
		}
		readings = append(readings, math.Copysign(x, 0.5-float64(top>>15)))
	}
	// x86 has 80 bits, whose mantissa begins with 1. The rest is padding, and may hold anything.
	if low>>63 == 1 && !wasBigEndian {
		binary(uint16(high), new(big.Int).SetUint64(low), 63)
	}
	// Arm and IBM Z have IEEE 754's quadruple precision.
	mantissa := new(big.Int).Lsh(new(big.Int).SetUint64(high&(1<<48-1)|1<<48), 64)
	binary(uint16(high>>48), mantissa.Or(mantissa, new(big.Int).SetUint64(low)), 112)
	// POWER has the sum of two doubles, of which the second is within the first's rounding error.
	first, second := math.Float64frombits(low), math.Abs(math.Float64frombits(high))
	if wasBigEndian {
		first, second = math.Float64frombits(high), math.Abs(math.Float64frombits(low))
	}
	if size := math.Abs(first); size >= 0x1p-900 && (second == 0 && !wasBigEndian || second <= size*0x1p-53 && second >= size*0x1p-120) {
		readings = append(readings, first)
	}
	if len(readings) == 0 && low == 0 && high&special == 0 && (high>>48&special == 0 || !wasBigEndian && high<<16 != 0) {
		readings = append(readings, 0)
	}
	return readings
}
