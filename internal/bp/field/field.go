// Package field encodes and decodes the fields of which Sheaf's records are made:
// little-endian numbers, varints and strings.
package field

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/checksum"
)

// Damaged returns an error that matches [checksum.ErrDamaged].
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", checksum.ErrDamaged, fmt.Sprintf(format, args...))
}

var le = binary.LittleEndian

type integer interface {
	~int | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// AppendU16, AppendU32 and AppendU64 append a little-endian number.
func AppendU16[T integer](b []byte, v T) []byte { return le.AppendUint16(b, uint16(v)) }
func AppendU32[T integer](b []byte, v T) []byte { return le.AppendUint32(b, uint32(v)) }
func AppendU64[T integer](b []byte, v T) []byte { return le.AppendUint64(b, uint64(v)) }

// Extend appends n bytes, and returns them too. The caller must set them all.
func Extend(b []byte, n int) (all, added []byte) {
	all = slices.Grow(b, n)[:len(b)+n]
	return all, all[len(b):]
}

// AppendStr appends BP's string: a u16 length and the bytes.
func AppendStr[T string | []byte](b []byte, s T) []byte { return append(AppendU16(b, len(s)), s...) }

// AppendNum appends a number of Sheaf's own records, as a base-128 varint.
func AppendNum[T integer](b []byte, v T) []byte { return binary.AppendUvarint(b, uint64(v)) }

// AppendNums appends each number of a list, without the length of the list.
func AppendNums(b []byte, list []int) []byte {
	for _, v := range list {
		if uint(v) < 0x80 {
			b = append(b, byte(v))
		} else {
			b = AppendNum(b, v)
		}
	}
	return b
}

// AppendBool appends one byte.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// A Decoder consumes untrusted bytes. After the first failure it returns zeros, so
// callers check only once, with [Decoder.Finish].
type Decoder struct {
	Rest []byte // the bytes that are yet to be decoded
	Err  error

	// A step has many short lists of ints. They are all cut from one slab of zeros.
	free []int
}

// Resize returns a list of n items, with whatever they held before.
func Resize[T any](list []T, n int) []T {
	if list == nil || n > cap(list) {
		return make([]T, n)
	}
	return list[:n]
}

// Fail records damage, unless an earlier failure has been recorded.
func (d *Decoder) Fail(format string, args ...any) {
	if d.Err == nil {
		d.Err = Damaged(format, args...)
	}
	d.Rest = nil
}

// Finish returns the first failure. Bytes that are left over count as a failure.
func (d *Decoder) Finish() error {
	if len(d.Rest) > 0 {
		d.Fail("%d bytes too many", len(d.Rest))
	}
	return d.Err
}

// Take returns the next n bytes, without copying them.
func (d *Decoder) Take(n int) []byte {
	if n < 0 || n > len(d.Rest) {
		d.Fail("a field of %d bytes where %d are left", n, len(d.Rest))
		return nil
	}
	taken := d.Rest[:n:n]
	d.Rest = d.Rest[n:]
	return taken
}

// Fixed reads a little-endian number of up to eight bytes.
func (d *Decoder) Fixed(size int) uint64 {
	if b := d.Rest; len(b) >= 8 {
		d.Rest = b[size:]
		return le.Uint64(b) & (1<<(8*size) - 1)
	}
	var b [8]byte
	copy(b[:], d.Take(size))
	return le.Uint64(b[:])
}

func (d *Decoder) U8() uint8   { return uint8(d.Fixed(1)) }
func (d *Decoder) U32() uint32 { return uint32(d.Fixed(4)) }
func (d *Decoder) U64() int    { return d.AtMost(d.Fixed(8), math.MaxInt) }
func (d *Decoder) Str() []byte { return d.Take(int(d.Fixed(2))) }
func (d *Decoder) Bool() bool  { return d.AtMost(d.Fixed(1), 1) == 1 }

// AtMost returns v, or fails if it is above limit.
func (d *Decoder) AtMost(v uint64, limit int) int {
	if v > uint64(limit) {
		d.Fail("the number %d where at most %d can be", v, limit)
		return 0
	}
	return int(v)
}

// Num reads a varint of at most limit.
func (d *Decoder) Num(limit int) int {
	v, n := binary.Uvarint(d.Rest)
	if n <= 0 {
		d.Fail("a number is cut short")
		return 0
	}
	d.Rest = d.Rest[n:]
	if v <= uint64(limit) {
		return int(v)
	}
	return d.AtMost(v, limit)
}

func (d *Decoder) Num32() uint32 { return uint32(d.Num(math.MaxUint32)) }
func (d *Decoder) Offset() int64 { return int64(d.Num(MaxOffset)) }

// MaxOffset leaves room to add the length of an array and its checksums.
const MaxOffset = 1 << 62

// Count reads the length of a list whose items take at least each bytes, so
// that nothing is allocated for items that are not there.
func (d *Decoder) Count(each int) int {
	if b := d.Rest; len(b) > 0 && b[0] < 0x80 && int(b[0])*each <= len(b) {
		d.Rest = b[1:]
		return int(b[0])
	}
	return d.Num(len(d.Rest) / each)
}

// Zeros returns a fresh list of n zeros.
func (d *Decoder) Zeros(n int) []int {
	if n == 0 {
		return nil
	}
	if n > len(d.free) {
		d.free = make([]int, max(n, min(len(d.Rest)/4, 1024)))
	}
	list := d.free[:n:n]
	d.free = d.free[n:]
	return list
}

// Nums reads n varints.
func (d *Decoder) Nums(n int) []int {
	list := d.Zeros(n)
	d.Fill(list)
	return list
}

// Fill reads a varint for each item of list.
func (d *Decoder) Fill(list []int) {
	b := d.Rest
	for i := range list {
		if len(b) > 0 && b[0] < 0x80 {
			list[i], b = int(b[0]), b[1:]
			continue
		}
		d.Rest = b
		list[i] = d.Num(math.MaxInt)
		b = d.Rest
	}
	d.Rest = b
}
