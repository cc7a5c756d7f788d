package codec

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
)

// A Deflater compresses one chunk after another, in buffers that it keeps.
type Deflater struct {
	writer   *flate.Writer
	shuffled []byte
	out      bytes.Buffer
}

// NewDeflater takes a level from 1 to 9.
func NewDeflater(level int) *Deflater {
	e := new(Deflater)
	e.writer, _ = flate.NewWriter(&e.out, min(max(level, 1), 9)) // only a bad level fails
	return e
}

// minPlaneBytes is the shortest run of bytes that is worth blocks of its own.
const minPlaneBytes = 4 << 10

// Encode returns a zlib stream of the shuffled elements, which holds until the next call.
//
// Shuffling puts the elements' first bytes together, then their second, and so on.
// Each such plane gets deflate blocks of its own, whose codes then suit it. The low
// bytes of measured or computed floats are noise, and are stored uncompressed.
func (e *Deflater) Encode(elements []byte, size int) []byte {
	e.shuffled = slices.Grow(e.shuffled[:0], len(elements))[:len(elements)]
	Shuffle(e.shuffled, elements, size)
	e.out.Reset()
	e.out.WriteString("\x78\x9c")
	length := len(elements) / size
	if length < minPlaneBytes {
		length = max(1, len(elements))
	}
	// Writes to a bytes.Buffer cannot fail.
	fresh := false
	for plane := range slices.Chunk(e.shuffled, length) {
		if isNoise(plane) {
			e.store(plane)
			fresh = false
			continue
		}
		if !fresh { // the writer's matches must not reach back across a stored plane
			e.writer.Reset(&e.out)
		}
		_, _ = e.writer.Write(plane)
		_, fresh = e.writer.Flush(), true
	}
	e.out.WriteString("\x03\x00") // a last block, which is empty
	e.out.Write(binary.BigEndian.AppendUint32(e.out.AvailableBuffer(), adler32.Checksum(e.shuffled)))
	return e.out.Bytes()
}

// store writes blocks that are not compressed. The stream is at a whole byte.
func (e *Deflater) store(p []byte) {
	for block := range slices.Chunk(p, math.MaxUint16) {
		n := uint16(len(block))
		e.out.Write([]byte{0, byte(n), byte(n >> 8), byte(^n), byte(^n >> 8)})
		e.out.Write(block)
	}
}

// isNoise reports whether neither codes nor matches would shrink a plane: its bytes
// are about equally frequent, and samples of it do not come again.
func isNoise(plane []byte) bool {
	if len(plane) < minPlaneBytes {
		return false
	}
	var counts [256]int
	sampled, every := 0, len(plane)/minPlaneBytes|1
	for i := 0; i < len(plane); i += every {
		counts[plane[i]]++
		sampled++
	}
	var entropy float64
	for _, n := range counts {
		if p := float64(n) / float64(sampled); n > 0 {
			entropy -= p * math.Log2(p)
		}
	}
	if entropy < 7.9 {
		return false
	}
	const probes, probeSize, window = 8, 6, 32 << 10
	for i := 1; i <= probes; i++ {
		at := i*len(plane)/probes - probeSize
		if bytes.Contains(plane[max(0, at-window):at+probeSize-1], plane[at:][:probeSize]) {
			return false
		}
	}
	return true
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(new(bytes.Buffer)) }}

// DecodeZlibStart fills dst with the first bytes of a zlib stream. It verifies neither the stream's header nor
// its checksum, so the caller must know that src is intact.
//
// The decompressor runs up to 64 KiB ahead of its reader, unless its input ends. So it gets only the first
// guess bytes of src, and then more if those are too few. The result is a number of bytes that was enough,
// which is a good guess for a similar stream.
func DecodeZlibStart(dst, src []byte, guess int) (enough int, err error) {
	const headerSize = 2
	src = src[min(headerSize, len(src)):]
	in := inflaters.Get().(io.Reader)
	defer inflaters.Put(in)
	for enough = max(guess, len(dst)/32); ; enough += enough/4 + 64 {
		// The decompressor reads a bytes.Buffer in place.
		err = in.(flate.Resetter).Reset(bytes.NewBuffer(src[:min(enough, len(src))]), nil)
		if err == nil {
			_, err = io.ReadFull(in, dst)
		}
		if err == nil || enough >= len(src) {
			return enough, err
		}
	}
}
