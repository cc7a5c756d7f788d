package codec

import "bytes"

// maxRuns is the most runs that [appendRuns] takes. With more, zstd's own search gives a shorter frame.
const maxRuns = 9

// appendRuns appends a zstd frame for a plane that is a few runs of one byte each, as the
// planes that rounding has cleared are. It reports false, and appends nothing, for any other.
//
//	u32 magic | u8 one segment, with a size of two bytes | u16 size - 256
//	for each run: u24 length<<3 | 1<<1 | whether it is the last | u8 the byte
func appendRuns(b, plane []byte) ([]byte, bool) {
	const magic, descriptor, sizeBase, runBlock = 0xfd2fb528, 0x60, 256, 1 << 1
	if len(plane) < sizeBase || len(plane) >= sizeBase+1<<16 {
		return b, false
	}
	frame := le.AppendUint16(append(le.AppendUint32(b, magic), descriptor), uint16(len(plane)-sizeBase))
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
