package hdf5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"sync"
)

// Texts and lists live in collections of the file's global heap:
//
//	collection  "GCOL" | u8 1 | 3 zeros | u64 size, all included | objects
//	object      u16 index, from 1 | u16 0 | u32 0 | u64 size | the bytes, padded to 8
//	free space  an object of index 0, whose size includes its header
//	reference   u32 elements | u64 address of the collection | u32 index
//
// The library would make them one value at a time, and on one core.
const (
	heapHeader      = 16
	leastCollection = 4 << 10
	// collectionSize is what one grows to, since a reader loads all of it for one value.
	collectionSize = 64 << 10
)

var (
	le          = binary.LittleEndian
	heapBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// Store puts values of type t, texts or lists, in the heap. The reference to the
// i-th goes to references[i*stride:], to be written to an array.
func (f *File) Store(t Type, values Cells, references []byte, stride int) error {
	unit := int64(1)
	if t.Class == List {
		unit = int64(t.Element.Stored())
	} else if len(values.Ends) > 0 && bytes.IndexByte(values.Data[:values.Ends[len(values.Ends)-1]], 0) >= 0 {
		return errors.New("hdf5: a text holds a NUL byte, at which readers would cut it")
	}
	buffer := heapBuffers.Get().(*[]byte)
	defer heapBuffers.Put(buffer)
	for next := 0; next < len(values.Ends); {
		// Addresses count from the start of the buffer, until that has its place.
		first, b := next, (*buffer)[:0]
		for next < len(values.Ends) && len(b) < 16*collectionSize {
			b, next = appendCollection(b, t, values, next, references, stride)
		}
		*buffer = b
		address, err := f.reserve(len(b))
		if err != nil {
			return err
		}
		for i := first; i < next; i++ {
			reference, length := references[i*stride:][:ReferenceSize], int64(len(values.at(i)))/unit
			if length > math.MaxUint32 {
				return errors.New("hdf5: a text or list can have at most 2^32 - 1 elements")
			} else if le.PutUint32(reference, uint32(length)); le.Uint32(reference[12:]) != 0 {
				le.PutUint64(reference[4:], le.Uint64(reference[4:])+uint64(address))
			}
		}
		if _, err := f.writer.WriteAt(b, address); err != nil {
			return err
		}
	}
	return nil
}

func (c Cells) at(i int) []byte {
	if i == 0 {
		return c.Data[:c.Ends[0]]
	}
	return c.Data[c.Ends[i-1]:c.Ends[i]]
}

// appendCollection takes values from next on, and returns the first that is left.
func appendCollection(b []byte, t Type, values Cells, next int, references []byte, stride int) ([]byte, int) {
	var zeros [leastCollection]byte
	start, index := len(b), uint64(0)
	b = append(b, "GCOL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"...)
	for ; next < len(values.Ends); next++ {
		value, reference := values.at(next), references[next*stride:][:ReferenceSize]
		if len(value) == 0 && t.Class == List {
			clear(reference)
			continue
		} else if len(b)-start >= leastCollection && len(b)-start+len(value) > collectionSize {
			break
		}
		index++
		b = append(append(le.AppendUint64(le.AppendUint64(b, index), uint64(len(value))), value...), zeros[:-len(value)&7]...)
		le.PutUint64(reference[4:], uint64(start))
		le.PutUint32(reference[12:], uint32(index))
	}
	if index == 0 {
		return b[:start], next
	}
	if free := leastCollection - (len(b) - start); free > 0 {
		free = max(free, heapHeader)
		b = append(le.AppendUint64(le.AppendUint64(b, 0), uint64(free)), zeros[:free-heapHeader]...)
	}
	le.PutUint64(b[start+8:], uint64(len(b)-start))
	return b, next
}
