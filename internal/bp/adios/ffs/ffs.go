// Package ffs reads the self-describing records in which BP5 keeps its metadata. A record is a
// C struct as the writer had it in memory, with offsets in place of pointers. Its [Format] lists
// the fields. Every offset and count is checked against the bytes there before it is used.
package ffs

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

// A Format describes the records that have one ID. Its first struct is the record itself.
type Format struct {
	Structs     []Struct
	bigEndian   bool
	pointerSize int
}

// A Struct is a named list of fields.
type Struct struct {
	Name   string
	Size   int
	Fields []Field
}

// A Field is one member of a struct.
type Field struct {
	Name string
	// Type is that of one element: a word such as "integer", or the name of a struct.
	Type         string
	Size, Offset int
}

// Struct returns the struct of that name, or one that has no fields.
func (f *Format) Struct(name string) *Struct {
	for i := range f.Structs {
		if f.Structs[i].Name == name {
			return &f.Structs[i]
		}
	}
	return new(Struct)
}

// Field returns the field of that name, or nil.
func (s *Struct) Field(name string) *Field {
	for i := range s.Fields {
		if s.Fields[i].Name == name {
			return &s.Fields[i]
		}
	}
	return nil
}

// ParseFormat reads a description. The halves of a struct's length are big-endian, and all
// other numbers have the writer's byte order. Offsets count from the start of their struct.
//
//	head     u16 | u8 not 0: big-endian | u8 version | u8 structs less one | 3 x u8
//	struct   0 u16 length, low half | 4 u32 offset of the name | u32 fields | u32 size
//	         16 u8 size of a pointer | u8 offset of the fields | 24 u16 length, high half
//	field    u32 offset of the name | u32 offset of the type | u32 size | u32 offset
func ParseFormat(b []byte) (*Format, error) {
	const headSize, structSize, fieldSize = 8, 28, 16
	if len(b) < headSize {
		return nil, field.Damaged("a record format has only %d bytes", len(b))
	}
	if b[3] != 2 {
		return nil, codec.Unsupported("its metadata has the version %d, and Sheaf reads the BP5 of ADIOS2 2.9 and later", b[3])
	}
	f := &Format{Structs: make([]Struct, 1+int(b[4])), bigEndian: b[2] != 0}
	b = b[headSize:]
	for i := range f.Structs {
		if len(b) < structSize {
			return nil, field.Damaged("a record format is cut off")
		}
		length := int(binary.BigEndian.Uint16(b)) | int(binary.BigEndian.Uint16(b[24:]))<<16
		f.pointerSize = int(b[16])
		if length < structSize || length > len(b) || f.pointerSize != 4 && f.pointerSize != 8 {
			return nil, field.Damaged("a record format has an impossible struct")
		}
		r := f.reader(b[:length])
		number := func(at int) int { return int(r.Uint(at, 4)) }
		count := number(8)
		if !r.has(uint64(b[17]), uint64(count), fieldSize) {
			return nil, r.Err
		}
		s := Struct{Name: string(r.text(number(4))), Size: number(12), Fields: make([]Field, count)}
		for j := range s.Fields {
			at := int(b[17]) + j*fieldSize
			element, _, _ := strings.Cut(string(r.text(number(at+4))), "[")
			s.Fields[j] = Field{Name: string(r.text(number(at))), Type: element, Size: number(at + 8), Offset: number(at + 12)}
		}
		if r.Err != nil {
			return nil, r.Err
		}
		f.Structs[i], b = s, b[length:]
	}
	return f, nil
}

// An ID is the key of a format. A record begins with it:
//
//	0 ID | 12 u64 length | 24 the struct, from whose start the offsets of lists and strings count
type ID [12]byte

// HeadSize is the length of what comes before a record's struct.
const HeadSize = 24

// A Reader takes values from one record. After the first failure it returns zeros, so callers
// check Err once, at the end.
type Reader struct {
	Err    error
	format *Format
	data   []byte
	// budget is the bytes that lists and strings may still have. No two of them overlap, so
	// damage that points many at the same bytes cannot make the work grow as a square.
	budget int
}

// Reader returns a reader of a record, which must have its head.
func (f *Format) Reader(record []byte) Reader { return f.reader(record[HeadSize:]) }

func (f *Format) reader(data []byte) Reader { return Reader{format: f, data: data, budget: len(data)} }

// has reports whether count items of a size lie at an offset, and fails if not.
func (r *Reader) has(at, count uint64, each int) bool {
	size := uint64(len(r.data))
	overflow, length := bits.Mul64(count, uint64(each))
	if r.Err == nil && (at > size || each <= 0 || overflow != 0 || length > size-at) {
		r.Err = field.Damaged("a record of %d bytes cannot have %d items of %d at offset %d", size, count, each, at)
	}
	return r.Err == nil
}

func (r *Reader) spend(n int) {
	r.budget -= n
	if r.Err == nil && r.budget < 0 {
		r.Err = field.Damaged("the lists of a record overlap")
	}
}

// Bytes returns the bytes at an offset, which the caller must not change.
func (r *Reader) Bytes(at, size int) []byte {
	if !r.has(uint64(at), 1, size) {
		return nil
	}
	return r.data[at:][:size]
}

// Uint reads an unsigned integer of 4 or 8 bytes.
func (r *Reader) Uint(at, size int) uint64 {
	// Opening an output reads some twenty numbers for each block, and nearly always these.
	if size == 8 && at >= 0 && at <= len(r.data)-8 && r.Err == nil && !r.format.bigEndian {
		return binary.LittleEndian.Uint64(r.data[at:])
	}
	if r.Err == nil && size != 4 && size != 8 {
		r.Err = field.Damaged("a record has a count of %d bytes", size)
	}
	b := r.Bytes(at, size)
	switch {
	case r.Err != nil:
		return 0
	case size == 8:
		return binary.BigEndian.Uint64(b)
	case !r.format.bigEndian:
		return uint64(binary.LittleEndian.Uint32(b))
	}
	return uint64(binary.BigEndian.Uint32(b))
}

// Count reads an integer field of the struct at base.
func (r *Reader) Count(base int, f *Field) uint64 { return r.Uint(base+f.Offset, f.Size) }

// A List is where the elements of an array lie in a record. The zero List is a null pointer.
type List struct{ offset, Len, size int }

// At returns the offset of an element.
func (l List) At(i int) int { return l.offset + i*l.size }

// List follows a pointer field of the struct at base, to count elements of a size.
func (r *Reader) List(base int, f *Field, count uint64, size int) List {
	at := r.Uint(base+f.Offset, r.format.pointerSize)
	if at == 0 || count == 0 || !r.has(at, count, size) {
		return List{}
	}
	r.spend(int(count) * size)
	return List{int(at), int(count), size}
}

// Item reads one integer of a list.
func (r *Reader) Item(l List, i int) uint64 { return r.Uint(l.At(i), l.size) }

// String follows the pointer at an offset to a string. A null pointer gives an empty one.
func (r *Reader) String(at int) []byte {
	if to := r.Uint(at, r.format.pointerSize); to != 0 && r.has(to, 1, 1) {
		return r.text(int(to))
	}
	return nil
}

func (r *Reader) text(at int) []byte {
	if !r.has(uint64(at), 1, 1) {
		return nil
	}
	text, _, ended := bytes.Cut(r.data[at:], []byte{0})
	if !ended {
		r.Err = field.Damaged("a string in a record has no end")
	}
	r.spend(len(text))
	return text
}
