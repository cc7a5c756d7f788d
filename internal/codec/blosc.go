package codec

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/internal/bp/checksum"
)

// A Blosc frame, which Blosc 2 calls a chunk, is little-endian on every machine:
//
//	0   u8 version | u8 | u8 flags | u8 element size | u32 size | u32 block size | u32 stored
//	16  in Blosc 2: 6 x u8 filter | 2 x u8 | 6 x u8 filter parameter | 2 x u8 more flags
//	    for each block: u32 its offset in the frame
//	    for each block, or each byte of its elements if it is split: i32 stored | data
type frame struct {
	offset, stored, size int64
	header, blockSize    int64
	version, flags       byte
	element              int
	filters              []byte // in the order applied
	constant             []byte // the one element, in a frame with no blocks
}

const (
	flagShuffle    = 0x01
	flagCopied     = 0x02
	flagBitShuffle = 0x04
	flagDelta      = 0x08
	flagUnsplit    = 0x10
	flagsBlosc2    = flagShuffle | flagBitShuffle

	filterShuffle    = 1
	filterBitShuffle = 2
	filterTruncate   = 4 // loses bits, so there is nothing to undo

	// lastBlosc1 is the highest version in a frame of Blosc 1.
	lastBlosc1 = 2
	// maxBloscBlock bounds what a header can have allocated. Blosc picks up to 32 MiB.
	maxBloscBlock = 256 << 20
)

var le = binary.LittleEndian

func (c *Cache) readBlosc(s Stream, p []byte, at int64) error {
	for offset, left := s.Offset, s.Size; len(p) > 0; {
		f, err := readHeader(s, offset, left)
		if err != nil {
			return err
		}
		if at < f.size {
			n := min(int64(len(p)), f.size-at)
			if err := c.readFrame(s, &f, p[:n], at); err != nil {
				return err
			}
			p, at = p[n:], f.size
		}
		offset, left, at = offset+f.stored, left-f.size, at-f.size
	}
	return nil
}

// readHeader reads the header at offset, where left bytes of the array remain.
func readHeader(s Stream, offset, left int64) (frame, error) {
	room := s.Offset + s.Stored - offset
	if room < 16 {
		return frame{}, classifyError("blosc", errShort)
	}
	b := make([]byte, min(room, 32+math.MaxUint8))
	if err := checksum.ReadFull(s.File, b, offset); err != nil {
		return frame{}, err
	}
	f := frame{
		offset: offset, header: 16, version: b[0], flags: b[2], element: int(b[3]),
		size: int64(le.Uint32(b[4:])), blockSize: int64(le.Uint32(b[8:])), stored: int64(le.Uint32(b[12:])),
	}
	if f.flags&flagsBlosc2 == flagsBlosc2 {
		f.header = 32
	}
	switch {
	case f.size > left:
		return f, classifyError("blosc", errLong)
	case f.size == 0 || f.blockSize == 0 || f.element == 0 || f.stored < f.header || f.stored > room:
		return f, damaged("the blosc header at offset %d is impossible", offset)
	case f.stored == room && f.size < left:
		return f, classifyError("blosc", errShort)
	case f.header == 32:
		return f, f.extend(b[16:min(int64(len(b)), f.stored)])
	case f.flags&flagDelta != 0:
		return f, Unsupported("it uses blosc's delta filter, which Sheaf cannot read")
	case f.flags&flagShuffle != 0:
		f.filters = []byte{filterShuffle}
	case f.flags&flagBitShuffle != 0:
		f.filters = []byte{filterBitShuffle}
	}
	return f, nil
}

// extend reads the second half of a Blosc 2 header, and what follows it.
func (f *frame) extend(b []byte) error {
	const dictionary, lazy, instrumented, unevenBlocks = 0x01, 0x08, 0x80, 0x01
	for i, filter := range b[:6] {
		switch {
		case filter == 0 || filter == filterTruncate:
		case filter > filterBitShuffle || b[8+i] != 0:
			return Unsupported("it uses blosc's filter %d, which Sheaf cannot read", filter)
		default:
			f.filters = append(f.filters, filter)
		}
	}
	switch special := b[15] >> 4 & 7; {
	case b[15]&(dictionary|lazy|instrumented) != 0 || b[14]&unevenBlocks != 0:
		return Unsupported("it has the blosc flags %#x, which Sheaf cannot read", b[14:16])
	case special == 0:
	case special == 1:
		f.constant = []byte{0}
	case special == 2 && f.element == 4:
		f.constant = le.AppendUint32(nil, 0x7fc<<20)
	case special == 2 && f.element == 8:
		f.constant = le.AppendUint64(nil, 0x7ff8<<48)
	case special == 3 && len(b) == 16+f.element:
		f.constant = b[16:]
	default:
		return damaged("the blosc frame at offset %d holds no values", f.offset)
	}
	return nil
}

// readFrame fills p from position at in the frame's part of the array.
func (c *Cache) readFrame(s Stream, f *frame, p []byte, at int64) error {
	switch {
	case f.constant != nil:
		for i := range p {
			p[i] = f.constant[(at+int64(i))%int64(len(f.constant))]
		}
		return nil
	case f.flags&flagCopied != 0:
		s.Method, s.Offset, s.Stored, s.Size = Raw, f.offset+f.header, f.stored-f.header, f.size
		return c.Read(s, p, at)
	case min(f.blockSize, f.size) > maxBloscBlock:
		return Unsupported("it has blosc blocks of %d bytes, and Sheaf reads up to %d", f.blockSize, maxBloscBlock)
	case f.header+(4+4)*((f.size-1)/f.blockSize+1) > f.stored:
		return damaged("the blosc frame at offset %d is too short for its blocks", f.offset)
	}
	for len(p) > 0 {
		block, within := at/f.blockSize, at%f.blockSize
		size := min(f.blockSize, f.size-block*f.blockSize)
		n := min(int64(len(p)), size-within)
		var err error
		if n == size {
			err = f.decodeBlock(s, block, p[:n])
		} else {
			err = c.copyFrom(key{s.Number, f.offset + f.header + 4*block, size, Blosc}, p[:n], within, func() ([]byte, error) {
				out := make([]byte, size)
				return out, f.decodeBlock(s, block, out)
			})
		}
		if err != nil {
			return err
		}
		p, at = p[n:], at+n
	}
	return nil
}

// parts returns how many streams a block of that size is split into.
func (f *frame) parts(size int) int {
	// Early releases of Blosc 1 have no flag, and decide by the sizes.
	small := f.version <= lastBlosc1 && (f.element > 16 || size/f.element < 128)
	if f.flags&flagUnsplit != 0 || int64(size) < f.blockSize || small {
		return 1
	}
	return f.element
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

func (f *frame) decodeBlock(s Stream, block int64, dst []byte) error {
	var word [4]byte
	if err := checksum.ReadFull(s.File, word[:], f.offset+f.header+4*block); err != nil {
		return err
	}
	start, parts := int64(le.Uint32(word[:])), f.parts(len(dst))
	if start < f.header || start >= f.stored || len(dst)%parts != 0 {
		return damaged("block %d of the blosc frame at offset %d is impossible", block, f.offset)
	}
	// Threads store blocks in any order, so only the raw size bounds this one.
	stored := int(min(f.stored-start, int64(len(dst)+5*parts)))
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	*buf = slices.Grow((*buf)[:0], stored+len(dst))
	in, spare := (*buf)[:stored], (*buf)[stored:stored+len(dst)]
	if err := checksum.ReadFull(s.File, in, f.offset+start); err != nil {
		return err
	}
	// Each filter moves the block to the other buffer, and the last must reach dst.
	if len(f.filters)%2 == 1 {
		dst, spare = spare, dst
	}
	for part := range slices.Chunk(dst, len(dst)/parts) {
		var err error
		if in, err = f.decodePart(part, in); err != nil {
			return err
		}
	}
	for _, filter := range slices.Backward(f.filters) {
		switch {
		case filter == filterShuffle:
			Unshuffle(spare, dst, f.element)
		case f.version <= lastBlosc1 && len(dst)/f.element%8 != 0:
			copy(spare, dst) // Blosc 1 shuffles the bits of all elements or of none
		default:
			unshuffleBits(spare, dst, f.element)
		}
		dst, spare = spare, dst
	}
	return nil
}

// decodePart fills dst from the stream that in begins with, and returns the rest.
func (f *frame) decodePart(dst, in []byte) (rest []byte, err error) {
	if len(in) < 4 {
		return nil, classifyError("blosc", errShort)
	}
	stored, in := int(int32(le.Uint32(in))), in[4:]
	switch decode := bloscCodecs[f.flags>>5]; {
	case stored == 0:
		clear(dst)
		return in, nil
	case stored < 0 && stored >= -math.MaxUint8 && len(in) > 0 && in[0] == 1:
		for i := range dst {
			dst[i] = byte(-stored)
		}
		return in[1:], nil
	case stored < 0 || stored > len(in):
		return nil, classifyError("blosc", errShort)
	case stored == len(dst):
		copy(dst, in)
	case decode == nil:
		return nil, Unsupported("it uses blosc's codec %d, and Sheaf reads blosclz, lz4, zlib and zstd", f.flags>>5)
	default:
		err = classifyError("blosc", decode(dst, in[:stored]))
	}
	return in[stored:], err
}

var bloscCodecs = [8]func(dst, src []byte) error{0: unBloscLZ, 1: DecodeLZ4, 3: DecodeZlib, 4: DecodeZstd}
