package hdf5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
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
	// collectionSize bounds a collection, since a reader loads all of it for one value.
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
			}
			le.PutUint32(reference, uint32(length))
			if le.Uint32(reference[12:]) != 0 {
				le.PutUint64(reference[4:], le.Uint64(reference[4:])+uint64(address))
			}
		}
		if _, err := f.direct.WriteAt(b, address); err != nil {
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

// A heapReader follows references in a file of that size, which may be damaged. It
// keeps the last few collections, since each column of a table may be in another.
type heapReader struct {
	file   io.ReaderAt
	size   int64
	recent [8]collection
	next   int
}

type collection struct {
	address uint64
	data    []byte
	objects []int // by index, where each one's header is
}

var errHeap = errors.New("the heap that holds its text is damaged")

// text returns what a reference stands for, until the next call.
func (h *heapReader) text(reference []byte) ([]byte, error) {
	length, address, index := le.Uint32(reference), le.Uint64(reference[4:]), int(le.Uint32(reference[12:]))
	if address == 0 {
		return nil, nil
	}
	c, err := h.collection(address)
	if err != nil {
		return nil, err
	} else if index >= len(c.objects) || c.objects[index] == 0 || le.Uint64(c.data[c.objects[index]+8:]) != uint64(length) {
		return nil, errHeap
	}
	text := c.data[c.objects[index]+heapHeader:][:length]
	if end := bytes.IndexByte(text, 0); end >= 0 {
		text = text[:end]
	}
	return text, nil
}

func (h *heapReader) collection(address uint64) (*collection, error) {
	for i := range h.recent {
		if h.recent[i].address == address {
			return &h.recent[i], nil
		}
	}
	c := &h.recent[h.next]
	h.next, c.address, c.objects = (h.next+1)%len(h.recent), 0, c.objects[:0]
	var header [heapHeader]byte
	if address > uint64(h.size) || uint64(h.size)-address < heapHeader {
		return nil, errHeap
	} else if _, err := h.file.ReadAt(header[:], int64(address)); err != nil {
		return nil, err
	}
	size := le.Uint64(header[8:])
	if string(header[:5]) != "GCOL\x01" || size > uint64(h.size)-address {
		return nil, errHeap
	}
	c.data = slices.Grow(c.data[:0], int(size))[:size]
	if _, err := h.file.ReadAt(c.data, int64(address)); err != nil {
		return nil, err
	}
	for at := uint64(heapHeader); at+heapHeader <= size; {
		index, length := int(le.Uint16(c.data[at:])), le.Uint64(c.data[at+8:])
		if index == 0 {
			break // the free space is last
		} else if length > size-at-heapHeader {
			return nil, errHeap
		}
		for len(c.objects) <= index {
			c.objects = append(c.objects, 0)
		}
		c.objects[index], at = int(at), at+heapHeader+(length+7)&^7
	}
	c.address = address
	return c, nil
}
