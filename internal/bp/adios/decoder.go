package adios

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

const windowSize = 256 << 10

// A decoder consumes part of a file, which may hold anything. After the first
// failure it returns zeros, so callers check once, at the end.
type decoder struct {
	file      io.ReaderAt
	bigEndian bool
	idSize    int // of member ids, and of the counts of entries
	at, end   int64
	err       error

	window      []byte
	from, limit int64 // where the window begins, and how far it may reach
}

// seek moves to the bytes from at to end.
func (d *decoder) seek(at, end int64) {
	d.at, d.end, d.limit = at, end, max(d.limit, end)
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = field.Damaged("index, at offset %d: %s", d.at, fmt.Sprintf(format, args...))
	}
}

// has reports whether count items of that size are left, and fails if not.
func (d *decoder) has(count uint64, each int) bool {
	if left := uint64(d.end - d.at); count > left || count*uint64(each) > left {
		d.fail("a length or count of %d where %d bytes are left", count, left)
	}
	return d.err == nil
}

func (d *decoder) skip(n uint64) {
	if d.has(n, 1) {
		d.at += int64(n)
	}
}

// take returns the next n bytes, which last until the next call.
func (d *decoder) take(n int) []byte {
	if !d.has(uint64(n), 1) {
		return nil
	}
	if d.at < d.from || d.at+int64(n) > d.from+int64(len(d.window)) {
		size := max(n, int(min(windowSize, d.limit-d.at)))
		d.from, d.window = d.at, slices.Grow(d.window[:0], size)[:size]
		if d.err = checksum.ReadFull(d.file, d.window, d.at); d.err != nil {
			return nil
		}
	}
	d.at += int64(n)
	return d.window[d.at-int64(n)-d.from:][:n]
}

// enter narrows d to the next n bytes, and returns what leave needs.
func (d *decoder) enter(n uint64) (outer int64) {
	outer = d.end
	if d.has(n, 1) {
		d.end = d.at + int64(n)
	}
	return outer
}

// leave goes on after the bytes that were entered, read or not.
func (d *decoder) leave(outer int64) { d.at, d.end = d.end, outer }

// number reads an unsigned integer of up to eight bytes.
func (d *decoder) number(size int) uint64 { return number(d.take(size), d.bigEndian) }

func number(b []byte, bigEndian bool) uint64 {
	var word [8]byte
	if bigEndian {
		copy(word[8-len(b):], b)
		return binary.BigEndian.Uint64(word[:])
	}
	copy(word[:], b)
	return binary.LittleEndian.Uint64(word[:])
}

func (d *decoder) offset() int64 {
	n := d.number(8)
	if n > field.MaxOffset {
		d.fail("the offset %d", n)
		return 0
	}
	return int64(n)
}

// str reads BP's string: a u16 length and the bytes.
func (d *decoder) str() []byte { return d.take(int(d.number(2))) }

// values appends count elements to b, little-endian. A string keeps its length.
func (d *decoder) values(b []byte, t bpindex.Type, count uint64) []byte {
	if !d.has(count, max(elementSize(t), 1)) {
		return b
	}
	if elementSize(t) > 0 {
		start := len(b)
		b = append(b, d.take(int(count)*elementSize(t))...)
		if d.bigEndian {
			swap(b[start:], wordSize(t))
		}
		return b
	}
	for ; count > 0 && d.err == nil; count-- {
		s := d.str()
		b = append(binary.LittleEndian.AppendUint16(b, uint16(len(s))), s...)
	}
	return b
}

// ADIOS has these type codes besides those of package bpindex.
const (
	typeLongDouble bpindex.Type = 7
	typeChar       bpindex.Type = 55  // ADIOS2's other name for int8
	typeReference  bpindex.Type = 255 // an attribute whose value is a variable's
)

// wordSize returns the length of the parts of an element that have a byte order.
func wordSize(t bpindex.Type) int {
	if t == bpindex.Complex64 || t == bpindex.Complex128 {
		return t.Size() / 2
	}
	return elementSize(t)
}

// elementSize is Size with a long double.
func elementSize(t bpindex.Type) int {
	if t == typeLongDouble {
		return longDoubleSize
	}
	return t.Size()
}

// checkType returns why values of a type cannot be read, or nil if they can.
func checkType(t bpindex.Type) error {
	switch {
	case t == typeLongDouble:
		return codec.Unsupported("its type is long double, which Sheaf cannot read")
	case t.Size() == 0 && t != bpindex.String && t != bpindex.StringArray:
		return codec.Unsupported("it has the unknown type %d", t)
	}
	return nil
}

func (d *decoder) typeCode() bpindex.Type {
	if t := bpindex.Type(d.number(1)); t != typeChar {
		return t
	}
	return bpindex.Int8
}

// swap reverses the bytes of each word in p.
func swap(p []byte, word int) {
	le := binary.LittleEndian
	for ; len(p) >= word && word > 1; p = p[word:] {
		switch word {
		case 4:
			le.PutUint32(p, bits.ReverseBytes32(le.Uint32(p)))
		case 8:
			le.PutUint64(p, bits.ReverseBytes64(le.Uint64(p)))
		default:
			slices.Reverse(p[:word])
		}
	}
}
