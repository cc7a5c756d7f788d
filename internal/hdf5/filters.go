package hdf5

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sheaf/sheaf/internal/codec"
)

var encoders [10]sync.Pool // by level

// A chunk is the bytes of a chunk as they are stored.
type chunk struct {
	data []byte
	// Bit i of skipped says that the i-th filter was left out.
	skipped uint32
}

// encode runs cells of the given size through the filters. It reuses the chunk's memory.
func (k *chunk) encode(f Filters, cells []byte, size int) {
	dst, skipped := k.data[:0], uint32(0)
	if !f.Shuffle {
		size = 1
	}
	if f.Gzip > 0 {
		level := min(f.Gzip, 9)
		e, _ := encoders[level].Get().(*codec.Deflater)
		if e == nil {
			e = codec.NewDeflater(level)
		}
		defer encoders[level].Put(e)
		cells = e.Encode(cells, size)
	} else if size > 1 {
		shuffled := shuffledBuffers.Get().(*[]byte)
		defer shuffledBuffers.Put(shuffled)
		*shuffled = slices.Grow((*shuffled)[:0], len(cells))[:len(cells)]
		codec.Shuffle(*shuffled, cells, size)
		cells = *shuffled
	}
	if f.LZF {
		dst = codec.EncodeLZF(dst, cells)
		if len(dst) >= len(cells) {
			dst, skipped = append(dst[:0], cells...), 1<<count(f.Shuffle, f.Gzip > 0)
		}
	} else {
		dst = append(dst, cells...)
	}
	if f.Fletcher {
		dst = le.AppendUint32(dst, fletcher32(dst))
	}
	k.data, k.skipped = dst, skipped
}

func count(flags ...bool) (n int) {
	for _, set := range flags {
		if set {
			n++
		}
	}
	return n
}

// decode is the inverse of encode, for a chunk of length bytes.
func (f *Filters) decode(data []byte, skipped uint32, size, length int) (_ []byte, err error) {
	position := count(f.Shuffle, f.Gzip > 0, f.LZF, f.Fletcher)
	applied := func(listed bool) bool {
		position -= count(listed)
		return listed && skipped>>position&1 == 0 && err == nil
	}
	if applied(f.Fletcher) {
		data, err = stripChecksum(data)
	}
	if applied(f.LZF) {
		data, err = codec.DecodeLZF(make([]byte, 0, min(length, 100*len(data))), data, 2*length+1024)
	}
	if applied(f.Gzip > 0) {
		if !codec.Zlib.CanHold(uint64(len(data)), uint64(length)) {
			return nil, io.ErrUnexpectedEOF
		}
		into := new([]byte)
		if f.Shuffle && skipped&1 == 0 && size > 1 { // the result is then a copy
			into = shuffledBuffers.Get().(*[]byte)
			defer shuffledBuffers.Put(into)
		}
		*into = slices.Grow((*into)[:0], length)[:length]
		data, err = *into, codec.DecodeZlib(*into, data)
	}
	if err == nil && len(data) != length {
		err = fmt.Errorf("it has %d bytes instead of %d", len(data), length)
	}
	if applied(f.Shuffle) && size > 1 {
		cells := make([]byte, length)
		codec.Unshuffle(cells, data, size)
		data = cells
	}
	return data, err
}

// stripChecksum verifies and removes the Fletcher-32 checksum at the end of a chunk.
func stripChecksum(data []byte) ([]byte, error) {
	end := max(0, len(data)-4)
	// Libraries before 1.6.3 swapped the bytes in each half.
	if sum := fletcher32(data[:end]); len(data) < 4 || le.Uint32(data[end:]) != sum && le.Uint32(data[end:]) != bits.RotateLeft32(bits.ReverseBytes32(sum), 16) {
		return nil, errors.New("it fails its checksum")
	}
	return data[:end], nil
}

var shuffledBuffers = sync.Pool{New: func() any { return new([]byte) }}

// fletcher32 is HDF5's: over big-endian words, with sums that reach 0xffff and not 0.
func fletcher32(data []byte) uint32 {
	var low, high uint64
	fold := func(sum uint64) uint64 { return (sum-min(sum, 1))%0xffff + min(sum, 1) }
	for piece := range slices.Chunk(data, fletcherPiece) {
		words := len(piece) / 8 * 4
		plain, weighted := sumWords(piece[:2*words])
		high += uint64(words)*low + weighted
		low += plain
		for piece = piece[2*words:]; len(piece) >= 2; piece = piece[2:] {
			low += uint64(piece[0])<<8 | uint64(piece[1])
			high += low
		}
		if len(piece) == 1 {
			low += uint64(piece[0]) << 8
			high += low
		}
		low, high = fold(low), fold(high)
	}
	return uint32(high<<16 | low)
}

// fletcherPiece is few enough bytes for the sums of sumWords to fit in 32 bits.
const fletcherPiece = 2048

// sumWords returns the sum of a piece's big-endian words, and the sum of their running sums. It takes four
// words at a time, and keeps the sums of each in half of a register.
func sumWords(piece []byte) (plain, weighted uint64) {
	const halves = 0x0000ffff0000ffff
	var even, odd, evenRunning, oddRunning uint64
	for i := 0; i+8 <= len(piece); i += 8 {
		words := binary.BigEndian.Uint64(piece[i : i+8])
		even += words >> 16 & halves
		odd += words & halves
		evenRunning += even
		oddRunning += odd
	}
	a, b, c, d := even>>32, odd>>32, even&math.MaxUint32, odd&math.MaxUint32
	running := evenRunning>>32 + oddRunning>>32 + evenRunning&math.MaxUint32 + oddRunning&math.MaxUint32
	// A later word of the four is in fewer running sums.
	return a + b + c + d, 4*running - b - 2*c - 3*d
}

type decoded struct {
	number int
	cells  []byte
}

// slot is where a chunk is kept once it is decoded. Four are kept, or more if they are small.
func (a *Array) slot(number int) *atomic.Pointer[decoded] {
	return &a.recent[number%min(max(4, 2<<20/max(1, a.Chunk*a.RowSize())), len(a.recent))]
}

// chunk returns the cells of a chunk of a direct array, which must not be changed.
func (a *Array) chunk(number int) ([]byte, error) {
	if recent := a.slot(number).Load(); recent != nil && recent.number == number {
		return recent.cells, nil
	}
	data, skipped, err := a.getChunk(number, nil)
	if err != nil {
		return nil, err
	} else if data == nil { // the library knows the fill value
		first := number * a.Chunk
		cells, err := a.Read(first, min(a.Chunk, a.Rows()-first))
		if err == nil && len(cells) > 1 {
			err = fmt.Errorf("hdf5: read %s: chunk %d was never written", a.path, number)
		}
		if err != nil {
			return nil, err
		}
		return cells[0].Data, nil
	}
	if data, err = a.decode(data, skipped, a.Type.Stored(), a.Chunk*a.RowSize()); err != nil {
		return nil, fmt.Errorf("hdf5: read %s: chunk %d is damaged: %w", a.path, number, err)
	}
	a.slot(number).Store(&decoded{number, data})
	return data, nil
}
