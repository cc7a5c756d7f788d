package bpindex

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/partition"
)

// A blockList is the blocks of one variable in their compact form, which takes about a fifth
// of the memory of a []Block. See [Step.AppendBinary].
type blockList struct {
	count int
	// The encoded blocks are the pieces and then the tail. No block is split between two of them.
	pieces [][]byte
	tail   []byte
	// stored has a varint for each block, or nothing if no block is compressed.
	stored []byte
}

// largePiece is the length from which encoded blocks are referred to instead of being copied.
const largePiece = 32 << 10

// reset empties a list that owns its tail, and keeps the memory.
func (l *blockList) reset() {
	clear(l.pieces)
	l.count, l.pieces, l.tail, l.stored = 0, l.pieces[:0], l.tail[:0], l.stored[:0]
}

// extend adds the blocks of a list that has only a tail, which must then stay as it is.
func (l *blockList) extend(more *blockList) {
	if len(l.stored)+len(more.stored) > 0 {
		if len(l.stored) == 0 {
			l.stored = l.appendStored(l.stored)
		}
		l.stored = more.appendStored(l.stored)
	}
	l.count += more.count
	switch {
	case len(more.tail) < largePiece:
		l.tail = append(l.tail, more.tail...)
	case len(l.tail) > 0:
		l.pieces, l.tail = append(l.pieces, l.tail, more.tail), nil
	default:
		l.pieces = append(l.pieces, more.tail)
	}
}

// size returns the bytes in the list.
func (l *blockList) size() int {
	size := len(l.tail) + len(l.stored)
	for _, piece := range l.pieces {
		size += len(piece)
	}
	return size
}

func (l *blockList) appendBlocks(b []byte) []byte {
	for _, piece := range l.pieces {
		b = append(b, piece...)
	}
	return append(b, l.tail...)
}

// appendStored appends the stored length of each block, which is 0 if it is not compressed.
func (l *blockList) appendStored(b []byte) []byte {
	if len(l.stored) == 0 {
		return append(b, make([]byte, l.count)...)
	}
	return append(b, l.stored...)
}

func appendBlock(b []byte, def *Definition, block *Block) []byte {
	b = field.AppendNum(field.AppendNum(b, block.Rank), block.File)
	b = field.AppendNum(field.AppendNum(b, block.Entry), block.Payload-block.Entry)
	if def.Kind == Scalar {
		return appendValue(b, def.Type, block.Value)
	}
	return appendRange(appendBox(b, def.Kind, &block.Box), def.Type, block.Range)
}

func appendBox(b []byte, kind Kind, box *partition.Box) []byte {
	if kind == Global {
		b = field.AppendNums(b, box.Start)
	}
	return field.AppendNums(b, box.Count)
}

// placeNums is how many varints say where a block is: rank, file, entry and payload.
const placeNums = 4

// isPlace reports whether those numbers are in range.
func isPlace(nums *[placeNums]int) bool {
	rank, file, entry, header := nums[0], nums[1], nums[2], nums[3]
	return rank|file|header <= math.MaxUint32 && entry <= field.MaxOffset-header
}

// blockForm returns how many varints begin each encoded block, and how many bytes follow them.
// For a string, those are the bytes of its length.
func (d *Definition) blockForm() (nums, rest int) {
	nums = placeNums + d.Dims
	if d.Kind == Global {
		nums += d.Dims
	}
	switch {
	case d.Type == String:
		return nums, 2
	case d.Kind == Scalar:
		return nums, d.Type.Size()
	case d.Type.Ordered():
		return nums, 1 + 2*d.Type.Size()
	}
	return nums, 1
}

// blocks finds the end of a variable's blocks without decoding them. The list, whose count must
// be set, then refers to the decoder's bytes.
func (d *decoder) blocks(def *Definition, l *blockList) {
	l.stored = nil
	nums, rest := def.blockForm()
	b, end := d.Rest, 0
	for i := 0; i < l.count && end <= len(b); i++ {
		end += lengthOfNums(b[end:], nums) + rest
		if def.Type == String && end <= len(b) {
			end += int(le.Uint16(b[end-2:]))
		}
	}
	l.tail = d.Take(end)
}

// lengthOfNums returns the length of the first n varints in b, or more than len(b) if they are cut short.
func lengthOfNums(b []byte, n int) int {
	at := 0
	for ; at+8 <= len(b); at += 8 {
		// The last byte of a varint is the one whose top bit is clear.
		ends := ^le.Uint64(b[at:]) & 0x8080808080808080
		if found := bits.OnesCount64(ends); found < n {
			n -= found
			continue
		}
		for range n - 1 {
			ends &= ends - 1
		}
		return at + bits.TrailingZeros64(ends)/8 + 1
	}
	for ; n > 0; at++ {
		if at >= len(b) || b[at] < 0x80 {
			n--
		}
	}
	return at
}

// A BlockReader decodes the blocks of an [EncodedVariable] one at a time, and allocates nothing.
// It must not be copied once it has been used.
type BlockReader struct {
	// Block is the current block. Its box is valid until the next one.
	Block Block

	v        *EncodedVariable
	left     int
	bytes    []byte // the current piece
	at       int    // the next block's place in that
	piece    int    // the next one
	storedAt int
	damaged  bool

	form               blockKind
	numCount, restSize int // see blockForm
	nums               [placeNums + 2*MaxDims]int
	zeros              [MaxDims]int // the start of a local block
}

// A blockKind is what decides how a block is encoded.
type blockKind struct {
	element Type
	kind    Kind
	dims    int
}

// Reset goes to before the first block of v.
func (r *BlockReader) Reset(v *EncodedVariable) {
	r.v, r.left, r.at, r.piece, r.storedAt, r.damaged = v, v.blocks.count, len(r.bytes), 0, 0, false
	r.Block.Stored = 0
	form := blockKind{v.Type, v.Kind, v.Dims}
	if form == r.form && r.numCount > 0 {
		return
	}
	r.form, r.Block = form, Block{}
	r.numCount, r.restSize = v.blockForm()
	switch axes := r.nums[placeNums:r.numCount]; v.Kind {
	case Global:
		r.Block.Box.Start, r.Block.Box.Count = axes[:v.Dims], axes[v.Dims:]
	case Local, Joined:
		r.Block.Box.Start, r.Block.Box.Count = r.zeros[:v.Dims], axes
	}
}

// Err returns the damage at which Next stopped, if it did.
func (r *BlockReader) Err() error {
	if r.damaged {
		return field.Damaged("a block of %q has a number that is out of range", r.v.Name)
	}
	return nil
}

// Next decodes the next block, and reports whether there was one.
func (r *BlockReader) Next() bool {
	if r.left == 0 {
		return false
	}
	if r.at == len(r.bytes) {
		r.bytes, r.at = r.v.blocks.tail, 0
		if pieces := r.v.blocks.pieces; r.piece < len(pieces) {
			r.bytes = pieces[r.piece]
		}
		r.piece++
	}
	// The lengths were checked when the end of the blocks was found.
	b, block := r.bytes[r.at:], &r.Block
	at, valid := decodeNums(r.nums[:r.numCount], b)
	if !valid || !isPlace((*[placeNums]int)(r.nums[:])) {
		return r.fail()
	}
	block.Rank, block.File, block.Entry, block.Payload = r.nums[0], uint32(r.nums[1]), int64(r.nums[2]), int64(r.nums[2]+r.nums[3])

	end := at + r.restSize
	switch t := r.v.Type; {
	case t == String:
		at, end = end, end+int(le.Uint16(b[at:]))
		fallthrough
	case r.v.Kind == Scalar:
		block.Value = b[at:end:end]
		block.Range = t.RangeOfValue(block.Value)
	case b[at] > 1:
		return r.fail()
	default:
		block.Range = decodeRange(b[at:end])
	}
	if stored := r.v.blocks.stored; len(stored) > 0 {
		length, n := binary.Uvarint(stored[r.storedAt:])
		block.Stored, r.storedAt = int64(length), r.storedAt+n
	}
	r.at += end
	r.left--
	return true
}

func (r *BlockReader) fail() bool {
	r.left, r.damaged = 0, true
	return false
}

// decodeNums fills nums from the varints that begin b. It returns their length, and whether all
// are there and fit an int.
func decodeNums(nums []int, b []byte) (length int, ok bool) {
	for i := range nums {
		if uint(length) < uint(len(b)) && b[length] < 0x80 {
			nums[i] = int(b[length])
			length++
			continue
		}
		n := 0
		for shift := 0; ; shift += 7 {
			if length >= len(b) || shift > 56 {
				return length, false
			}
			c := b[length]
			length++
			n |= int(c&0x7f) << (shift & 63)
			if c < 0x80 {
				break
			}
		}
		nums[i] = n
	}
	return length, true
}

// decodeRange is the inverse of appendRange. The length of b gives the size of the bounds.
func decodeRange(b []byte) Range {
	r := Range{nan: b[0] == 1}
	switch size := len(b) / 2; size {
	case 8:
		r.min, r.max = le.Uint64(b[1:]), le.Uint64(b[9:])
	case 4:
		r.min, r.max = uint64(le.Uint32(b[1:])), uint64(le.Uint32(b[5:]))
	case 2:
		r.min, r.max = uint64(le.Uint16(b[1:])), uint64(le.Uint16(b[3:]))
	case 1:
		r.min, r.max = uint64(b[1]), uint64(b[2])
	}
	return r
}
