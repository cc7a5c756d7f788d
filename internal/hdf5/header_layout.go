package hdf5

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
)

// These are the parts of an old header that say how an array is stored.
//
//	filters    u8 1 | u8 count | 6 zeros | for each: u16 number, size of name, flags, values | name | u32 values, padded to 8
//	layout     u8 3 | u8 0 | u16 size | the cells
//	           u8 3 | u8 2 | u8 axes + 1 | u64 address of a tree | u32 a chunk's lengths, and a cell's size
//	           u8 1 or 2 | u8 axes + 1 | u8 0 or 2 | 5 zeros | for chunks, the address | u32 lengths | for cells, u32 size
//	tree       "TREE" | u8 1 | u8 level | u16 children | 16 bytes | keys, with a u64 child between each two
//	key        u32 a chunk's stored size | u32 a bit for each filter that it skipped | u64 where it starts, for each length
const (
	shuffleFilter  = 2
	fletcherFilter = 3
)

// validFilters reports whether the filters lie within their message, and each one's number matches its name.
func (h *header) validFilters(list []byte) bool {
	if len(list) < 8 || list[0] != 1 {
		h.filters = []uint16{0} // unknown
		return len(list) >= 2
	}
	rest := list[8:]
	for range list[1] {
		if len(rest) < 8 {
			return false
		}
		named, values := 8+int(le.Uint16(rest[2:])), int(le.Uint16(rest[6:]))
		if named+4*values > len(rest) {
			return false
		}
		name, _, _ := bytes.Cut(rest[8:named], []byte{0})
		if i := slices.Index([]string{"deflate", "shuffle", "fletcher32"}, string(name)); i >= 0 && int(le.Uint16(rest)) != i+1 {
			return false
		}
		h.filters, rest = append(h.filters, le.Uint16(rest)), rest[min(len(rest), named+(4*values+7)&^7):]
	}
	return true
}

// validLayout reports whether an array's chunks, or the cells in its header, suit its shape.
func (h *header) validLayout() bool {
	const compact, chunked = 0, 2
	switch l := h.layout; {
	case l == nil || h.space == nil:
		return true
	case l[0] == 3 && l[1] == chunked:
		return h.validChunks(int(l[2]), l[3:])
	case l[0] == 3 && l[1] == compact:
		return h.validCells(int(le.Uint16(l[2:])), len(l)-4)
	case l[0] < 3 && l[2] == chunked:
		return len(l) >= 8 && h.validChunks(int(l[1]), l[8:])
	case l[0] < 3 && l[2] == compact:
		at := 8 + 4*int(l[1])
		return len(l) >= at+4 && h.validCells(int(le.Uint32(l[at:])), len(l)-at-4)
	}
	return true
}

func (h *header) validCells(size, room int) bool {
	return size <= room && (h.cellType == nil || holds(size, h.space, h.cellType))
}

// validChunks takes a tree's address and n lengths. The library would read beyond a chunk
// that inflates to less than those say, but then the tree's last key is no multiple of them.
func (h *header) validChunks(n int, layout []byte) bool {
	if lengths, _ := lengthsOf(h.space); n != len(lengths)+1 || len(layout) < 8+4*n {
		return false
	}
	key := make([]byte, 8+8*n)
	h.tree = le.Uint64(layout)
	if h.tree != math.MaxUint64 { // or none was written
		node, size := h.read(h.tree, 8), uint64(len(key))
		if node == nil {
			return false
		}
		if children := uint64(le.Uint16(node[6:])); children > 0 { // an emptied tree has no key
			key = h.read(h.tree+24+children*(size+8), size)
			if key == nil {
				return false
			}
		}
	}
	for d := range n {
		length := uint64(le.Uint32(layout[8+4*d:]))
		if length == 0 || le.Uint64(key[8+8*d:])%length != 0 {
			return false
		}
		h.chunk = append(h.chunk, length)
	}
	return true
}

// checkChunks refuses an array with a chunk that is too short for the library to decode.
// The check costs a read for every few dozen chunks, so it is only for arrays that the library decodes.
func checkChunks(file io.ReaderAt, size int64, address uint64) error {
	h := header{file: file, size: uint64(size), left: uint64(size)}
	if !h.readMessages(address) || !h.validLayout() || h.chunk == nil || h.tree == math.MaxUint64 || h.validTree(h.tree, math.MaxUint8+1) {
		return h.err
	}
	return errors.Join(errors.New("the index of its chunks is damaged"), h.err)
}

// validTree checks a node of the chunk tree, whose level must be below the given one.
func (h *header) validTree(address uint64, below int) bool {
	node := h.read(address, 24)
	if node == nil || string(node[:4]) != "TREE" || int(node[5]) >= below {
		return false
	}
	level, size := int(node[5]), 8+8*len(h.chunk)+8
	entries := h.read(address+24, uint64(int(le.Uint16(node[6:]))*size))
	for entry := range slices.Chunk(entries, size) {
		if level > 0 && !h.validTree(le.Uint64(entry[size-8:]), level) || level == 0 && float64(le.Uint32(entry)) < h.leastStored(le.Uint32(entry[4:])) {
			return false
		}
	}
	return entries != nil || le.Uint16(node[6:]) == 0
}

// leastStored returns the fewest bytes that a chunk can have after the filters that it has not skipped.
func (h *header) leastStored(skipped uint32) float64 {
	least := 1.0
	for _, n := range h.chunk {
		least *= float64(n)
	}
	for i, filter := range h.filters {
		switch {
		case skipped>>i&1 != 0 || filter == shuffleFilter:
		case filter == fletcherFilter:
			least += 4
		default:
			least = 1
		}
	}
	return least
}
