package hdf5

import (
	"bytes"
	"slices"

	"github.com/sheaf/sheaf/internal/raw"
)

// maxCollection bounds what is read on the word of a collection's header.
const maxCollection = 16 << 20

// ReadMembers is [Array.Read], but where it can it decodes records itself, which is
// several times faster and needs no lock. Whatever is unusual, or damaged, is left to the library.
func (a *Array) ReadMembers(first, count int, members ...string) ([]Cells, error) {
	if a.Direct && a.Chunk > 0 && a.Type.Class == Record && len(a.Shape) == 1 && first >= 0 && count > 0 && count <= a.Rows()-first {
		if cells, ok := a.decodeMembers(first, count, members); ok {
			return cells, nil
		}
	}
	return a.Read(first, count, members...)
}

func (a *Array) decodeMembers(first, count int, members []string) (all []Cells, ok bool) {
	stride, end := a.RowSize(), first+count
	var pieces [][]byte
	for first < end {
		chunk, err := a.chunk(first / a.Chunk)
		if err != nil || len(chunk) != a.Chunk*stride {
			return nil, false
		}
		rows := min(end-first, a.Chunk-first%a.Chunk)
		pieces, first = append(pieces, chunk[first%a.Chunk*stride:][:rows*stride]), first+rows
	}
	offset, heap := 0, heapReader{file: a.file}
	for _, m := range a.Type.Members {
		at, size := offset, m.Stored()
		if offset += size; members != nil && !slices.Contains(members, m.Name) {
			continue
		} else if m.ragged() && m.Class != Text {
			return nil, false
		}
		cells := Cells{Data: raw.Bytes(make([]uint64, (count*size+7)/8))[:0]}
		if m.Class == Text {
			cells.Ends = make([]int64, 0, count)
		}
		for _, piece := range pieces {
			for i := at; i < len(piece); i += stride {
				value := piece[i:][:size]
				if m.Class == Text {
					if value, ok = heap.text(value); !ok {
						return nil, false
					}
					cells.Ends = append(cells.Ends, int64(len(cells.Data)+len(value)))
				}
				cells.Data = append(cells.Data, value...)
			}
		}
		all = append(all, cells)
	}
	return all, len(all) > 0
}

// A heapReader keeps the collection that it read last. heap.go has the format.
type heapReader struct {
	file    *File
	address uint64
	data    []byte
	objects []int32 // by index, where each one's header is
}

// text returns what a reference stands for, until the next call.
func (h *heapReader) text(reference []byte) ([]byte, bool) {
	length, address, index := le.Uint32(reference), le.Uint64(reference[4:]), int(le.Uint32(reference[12:]))
	if length == 0 {
		return nil, true
	} else if address != h.address && !h.load(address) || index >= len(h.objects) || h.objects[index] == 0 {
		return nil, false
	}
	object := h.data[h.objects[index]:]
	if le.Uint64(object[8:]) != uint64(length) {
		return nil, false
	}
	text := object[heapHeader:][:length]
	return text, bytes.IndexByte(text, 0) < 0
}

func (h *heapReader) load(address uint64) bool {
	var header [heapHeader]byte
	begins := func(at uint64, signature string) bool {
		_, err := h.file.reader.ReadAt(header[:], int64(at))
		return err == nil && bytes.HasPrefix(header[:], []byte(signature))
	}
	// After a user block, addresses do not count from the start of the file.
	if h.data == nil && !begins(0, "\x89HDF") || !begins(address, "GCOL\x01") {
		return false
	}
	size := le.Uint64(header[8:])
	if size > maxCollection {
		return false
	}
	h.address, h.data, h.objects = address, slices.Grow(h.data[:0], int(size))[:size], h.objects[:0]
	if _, err := h.file.reader.ReadAt(h.data, int64(address)); err != nil {
		return false
	}
	for at := uint64(heapHeader); at+heapHeader <= size; {
		index, length := int(le.Uint16(h.data[at:])), le.Uint64(h.data[at+8:])
		if index == 0 {
			break
		} else if length > size-at-heapHeader {
			return false
		}
		for len(h.objects) <= index {
			h.objects = append(h.objects, 0)
		}
		h.objects[index], at = int32(at), at+heapHeader+(length+7)&^7
	}
	return true
}
