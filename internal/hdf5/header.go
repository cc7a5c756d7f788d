package hdf5

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
)

// In the oldest format, which is h5py's default, object headers have no checksum. The
// library trusts some of what they say, and may then divide by zero or read out of bounds.
//
//	header     u8 1 | u8 0 | u16 messages | u32 links | u32 size | 4 zeros | messages
//	message    u16 kind | u16 size | u8 flags | 3 zeros | the body
//	more       u64 address | u64 size, of further messages
//	group      u64 address of a tree | u64 address of its names
//	names      "HEAP" | 4 zeros | u64 size | u64 place of the first gap | u64 address. A gap begins with the place of the next
//	space      u8 version | u8 axes | u8 1 if it has limits | 5 bytes, or 1 from version 2 | u64 lengths | u64 limits
//	type       u8 class, below the version | 3 bytes | u32 size | for numbers: u16 first bit | u16 bits
//	attribute  u8 1 | u8 0 | u16 sizes of name, type and space | those, each padded to 8 | the cells
const (
	spaceMessage     = 1
	typeMessage      = 3
	layoutMessage    = 8
	filterMessage    = 11
	attributeMessage = 12
	moreMessage      = 16
	groupMessage     = 17

	sharedMessage = 2 // a flag: the body only says where the real one is
)

var errHeader = errors.New("its header is damaged")

// checkRoot returns the address of the root's header, which it has checked, if a file is
// in the oldest format. Otherwise, or if that cannot be told, it returns 0.
func checkRoot(file io.ReaderAt, size int64) (address uint64, _ error) {
	var super [76]byte
	if n, _ := file.ReadAt(super[:], 0); n < len(super) || string(super[:4]) != "\x89HDF" || super[8] > 1 || super[13] != 8 || super[14] != 8 {
		return 0, nil
	}
	addresses := super[24+4*super[8]:]
	if base, end := le.Uint64(addresses), le.Uint64(addresses[16:]); base != 0 || end > uint64(size) {
		return 0, nil
	}
	address = le.Uint64(addresses[40:])
	return address, checkHeader(file, size, address)
}

// A header is one that is being checked.
type header struct {
	file                    io.ReaderAt
	size, left              uint64 // the file's size, and a budget of bytes to read that ends a cycle
	err                     error  // of a read
	space, cellType, layout []byte
	filters                 []uint16
	chunk                   []uint64 // its lengths, if it has chunks
	tree                    uint64
}

// checkHeader refuses a header that could crash the library, in a file of that size.
func checkHeader(file io.ReaderAt, size int64, address uint64) error {
	h := header{file: file, size: uint64(size), left: uint64(size)}
	if sound := h.readMessages(address) && h.validLayout(); !sound && h.err == nil {
		return errHeader
	}
	return h.err
}

// read returns nil for bytes that the file does not have.
func (h *header) read(address, n uint64) []byte {
	if address > h.size || n > min(h.left, h.size-address) || n == 0 {
		return nil
	}
	data := make([]byte, n)
	if _, h.err = h.file.ReadAt(data, int64(address)); h.err != nil {
		return nil
	}
	h.left -= n
	return data
}

func (h *header) readMessages(address uint64) (sound bool) {
	prefix := h.read(address, 16)
	if prefix == nil || prefix[0] != 1 { // later versions have a checksum
		return prefix != nil
	}
	sound = true
	for pieces := [][2]uint64{{address + 16, uint64(le.Uint32(prefix[8:]))}}; sound && len(pieces) > 0; pieces = pieces[1:] {
		data := h.read(pieces[0][0], pieces[0][1])
		for sound = data != nil; sound && len(data) >= 8; {
			kind, end := le.Uint16(data), 8+int(le.Uint16(data[2:]))
			if end > len(data) {
				return false
			}
			switch body := data[8:end]; {
			case data[4]&sharedMessage != 0: // which in this format only a type can be, and not by way of a table
				sound = kind == typeMessage && len(body) >= 2 && (body[0] == 1 || body[1] != 1)
			case kind == spaceMessage:
				_, sound = lengthsOf(body)
				h.space, sound = body, sound && h.space == nil
			case kind == typeMessage:
				h.cellType, sound = body, validType(body) && h.cellType == nil
			case kind == layoutMessage:
				h.layout, sound = body, len(body) >= 4 && h.layout == nil
			case kind == filterMessage:
				sound = h.validFilters(body)
			case kind == attributeMessage:
				sound = validAttribute(body)
			case kind == groupMessage:
				sound = len(body) >= 16 && h.validNames(le.Uint64(body[8:]))
			case kind == moreMessage && len(body) < 16:
				sound = false
			case kind == moreMessage:
				pieces = append(pieces, [2]uint64{le.Uint64(body), le.Uint64(body[8:])})
			}
			data = data[end:]
		}
	}
	return sound
}

// validNames reports whether a group's names lie in the file, and the list of gaps among them ends.
func (h *header) validNames(address uint64) bool {
	heap := h.read(address, 32)
	if heap == nil {
		return false
	}
	size, gap, start := le.Uint64(heap[8:]), le.Uint64(heap[16:]), le.Uint64(heap[24:])
	for seen := uint64(0); gap != 1 && gap != math.MaxUint64 && size <= h.size; seen += 16 {
		next := h.read(start+gap, 8)
		if next == nil || seen >= size {
			return false
		}
		gap = le.Uint64(next)
	}
	return size <= h.size
}

// lengthsOf returns the lengths in a dataspace message.
func lengthsOf(space []byte) (lengths []uint64, sound bool) {
	if len(space) < 4 {
		return nil, false
	}
	axes, limited, at := int(space[1]), int(space[2]&1), 4
	if space[0] == 1 {
		at = 8
	}
	if len(space) < at+8*axes*(1+limited) {
		return nil, false
	}
	for d := range axes {
		lengths = append(lengths, le.Uint64(space[at+8*d:]))
	}
	return lengths, true
}

// holds reports whether so many bytes are enough for the cells of a valid space and type.
func holds(bytes int, space, cellType []byte) bool {
	lengths, _ := lengthsOf(space)
	size := float64(le.Uint32(cellType[4:]))
	for _, n := range lengths {
		size *= float64(n)
	}
	const null = 2
	return size <= float64(bytes) || space[0] > 1 && space[3] == null
}

// validType reports whether a number's bits lie within its bytes.
func validType(t []byte) bool {
	const integer, float = 0, 1
	if len(t) < 8 {
		return false
	}
	bits := 8 * uint64(le.Uint32(t[4:]))
	within := func(first, n uint16) bool { return n > 0 && uint64(first)+uint64(n) <= bits }
	switch t[0] & 15 {
	case integer:
		return len(t) >= 12 && within(le.Uint16(t[8:]), le.Uint16(t[10:]))
	case float: // also its sign, exponent and mantissa
		return len(t) >= 20 && within(le.Uint16(t[8:]), le.Uint16(t[10:])) &&
			within(uint16(t[2]), 1) && within(uint16(t[12]), uint16(t[13])) && within(uint16(t[14]), uint16(t[15]))
	}
	return true
}

// validAttribute reports whether the parts of an attribute lie within it.
func validAttribute(a []byte) bool {
	if len(a) < 8 || a[0] != 1 { // later versions, for names in UTF-8 or shared types, are laid out otherwise
		return len(a) >= 8
	}
	var parts [3][]byte
	rest := a[8:]
	for i := range parts {
		size := int(le.Uint16(a[2+2*i:]))
		if size == 0 || (size+7)&^7 > len(rest) {
			return false
		}
		parts[i], rest = rest[:size], rest[(size+7)&^7:]
	}
	name, cellType, space := parts[0], parts[1], parts[2]
	_, sound := lengthsOf(space)
	return sound && name[len(name)-1] == 0 && validType(cellType) && holds(len(rest), space, cellType)
}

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
