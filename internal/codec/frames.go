package codec

import (
	"bytes"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// Rounding leaves two kinds of byte plane on which zstd's search for matches is wasted. They get frames
// that are made here, as RFC 8878 describes them.

// The lengths of the planes that a frame's header can state.
const minPlane, maxPlane = 256, 256 + 1<<16 - 1

// appendFrameHeader appends
//
//	u32 magic | u8 one segment, with a size of two bytes | u16 size - 256
func appendFrameHeader(b []byte, size int) []byte {
	const magic, descriptor = 0xfd2fb528, 0x60
	return le.AppendUint16(append(le.AppendUint32(b, magic), descriptor), uint16(size-minPlane))
}

// maxRuns is the most runs that [appendRuns] takes. With more, zstd's own search gives a shorter frame.
const maxRuns = 9

// appendRuns appends a zstd frame for a plane that is a few runs of one byte each, as the
// planes that rounding has cleared are. It reports false, and appends nothing, for any other.
//
//	header | for each run: u24 length<<3 | 1<<1 | whether it is the last | u8 the byte
func appendRuns(b, plane []byte) ([]byte, bool) {
	const runBlock = 1 << 1
	if len(plane) < minPlane || len(plane) > maxPlane {
		return b, false
	}
	frame := appendFrameHeader(b, len(plane))
	for range maxRuns {
		n := runLength(plane)
		block := uint32(plane[0])<<24 | uint32(n)<<3 | runBlock
		if n == len(plane) {
			return le.AppendUint32(frame, block|1), true
		}
		frame, plane = le.AppendUint32(frame, block), plane[n:]
	}
	return b, false
}

// runLength returns how many bytes at the start of p are the same.
func runLength(p []byte) int {
	n := 1
	for _, stride := range [...]int{1024, 32, 1} {
		for n+stride <= len(p) && bytes.Equal(p[n-1:][:stride], p[n:][:stride]) {
			n += stride
		}
	}
	return n
}

// holdsLastBits reports whether a sample of a plane looks like the last bits that rounding has kept: at most
// three at the top of each byte, as often set as not, and not repeating those before them for long.
func holdsLastBits(plane []byte) bool {
	const samples, lowBits = 128, 0x1f1f1f1f1f1f1f1f
	wide, runs := 0, 0
	for i := range samples {
		word := le.Uint64(plane[i*(len(plane)-8)/samples:])
		if word&lowBits != 0 {
			wide++
		}
		if word == bits.RotateLeft64(word, 8) {
			runs++
		}
	}
	return wide <= samples/32 && runs <= samples/4
}

var huffmanCoders = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// appendLastBits appends a zstd frame without matches for a plane that [holdsLastBits]. So few symbols
// repeat by chance, and zstd takes those repeats although they cost more than a Huffman code does.
// It reports false, and appends nothing, for any other plane.
//
//	header | u24 length<<3 | 2<<1 | 1 | u40 coded<<22 | size<<4 | 3<<2 | 2 | four Huffman streams | u8 0 matches
func appendLastBits(b, plane []byte) ([]byte, bool) {
	const lastCompressedBlock, fourStreams = 2<<1 | 1, 3<<2 | 2
	if len(plane) < minPlane || len(plane) > maxPlane || !holdsLastBits(plane) {
		return b, false
	}
	coder := huffmanCoders.Get().(*huff0.Scratch)
	defer huffmanCoders.Put(coder)
	coded, _, err := huff0.Compress4X(plane, coder)
	if err != nil {
		return b, false
	}
	block := uint64(5+len(coded)+1)<<3 | lastCompressedBlock
	literals := uint64(len(coded))<<22 | uint64(len(plane))<<4 | fourStreams
	b = le.AppendUint64(appendFrameHeader(b, len(plane)), literals<<24|block)
	return append(append(b, coded...), 0), true
}
