package hdf5

import (
	"errors"
	"io"
	"math"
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
