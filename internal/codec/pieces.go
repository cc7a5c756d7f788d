package codec

import (
	"bytes"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/sheaf/sheaf/internal/bp/checksum"
)

// Sheaf stores a compressed array as
//
//	header | frames | table
//
// The header and the frames are what ADIOS2's Blosc operator reads. Each frame holds
// one piece of the array. The table is Sheaf's own: for each frame but the first, a
// u64 offset from the header's start.
const (
	// PieceSize is how much of an array is compressed at a time, and so the least
	// that a read decodes. It is part of the format.
	PieceSize = 128 << 10
	// HeaderSize is the length of what [AppendHeader] appends.
	HeaderSize = 23
	// MaxLevel is the highest level of compression.
	MaxLevel = 9

	// frameOverhead is the most that a frame adds: its header, the offset of its
	// one block, and a length for each byte of an element.
	frameOverhead = 16 + 4 + 4*maxElement
	maxElement    = 16
	// minSplitElements is the fewest elements whose bytes get a stream for each position.
	minSplitElements = 1024
	codecZstd        = 4 << 5
)

func pieces(size int64) int64 { return (size + PieceSize - 1) / PieceSize }

// TableSize returns the length of the table of an array of size bytes.
func TableSize(size int64) int64 { return 8 * (pieces(size) - 1) }

// Bound returns the most that the header and frames of such an array can take.
func Bound(size int64) int64 { return HeaderSize + size + frameOverhead*pieces(size) }

// Plausible reports whether the header and frames of such an array can be that long.
func Plausible(stored, size int64) bool {
	return stored >= HeaderSize+16*pieces(size) && stored <= Bound(size)
}

// AppendHeader appends
//
//	u8 0: Blosc | u8 1 | u16 0 | u64 size | 3 x u8 Blosc's version | u32 0 | u32 frames
func AppendHeader(b []byte, size int64) []byte {
	b = le.AppendUint64(append(b, 0, 1, 0, 0), uint64(size))
	return le.AppendUint32(append(b, 1, 21, 0, 0, 0, 0, 0), uint32(pieces(size)))
}

// FrameSize returns the length of the frame with which b begins.
func FrameSize(b []byte) int { return int(le.Uint32(b[12:])) }

// zstdEncoders has one for each level. The library has four strategies to share out.
var zstdEncoders = func() [MaxLevel + 1]func() *zstd.Encoder {
	with := func(level zstd.EncoderLevel) func() *zstd.Encoder {
		return sync.OnceValue(func() *zstd.Encoder {
			// The options are constants, and the pages have checksums of their own.
			e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithWindowSize(PieceSize), zstd.WithEncoderCRC(false),
				zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderConcurrency(runtime.GOMAXPROCS(0)))
			return e
		})
	}
	fastest, usual, better := with(zstd.SpeedFastest), with(zstd.SpeedDefault), with(zstd.SpeedBetterCompression)
	return [...]func() *zstd.Encoder{nil, fastest, fastest, usual, usual, usual, better, better, better, with(zstd.SpeedBestCompression)}
}()

// PieceBuffers holds arrays of PieceSize bytes. One that a core has just used is still in its cache.
var PieceBuffers = sync.Pool{New: func() any { return new([PieceSize]byte) }}

// An Encoder makes frames. Its zero value is ready.
type Encoder struct{ frame []byte }

// Encode returns the frame of a piece whose elements have that size. It holds until
// the next call.
func (e *Encoder) Encode(piece []byte, element, level int) []byte {
	buf := PieceBuffers.Get().(*[PieceSize]byte)
	defer PieceBuffers.Put(buf)
	shuffled := buf[:len(piece)]
	Shuffle(shuffled, piece, element)
	// With a stream for each byte position, noisy bytes are stored as they are, and each other
	// position gets a code that suits it.
	flags, length := byte(codecZstd|flagShuffle), len(piece)/element
	if length < minSplitElements {
		flags, length = flags|flagUnsplit, len(piece)
	}
	b := append(slices.Grow(e.frame[:0], len(piece)+frameOverhead), lastBlosc1, 1, flags, byte(element))
	for _, field := range [...]int{len(piece), len(piece), 0, 16 + 4} {
		b = le.AppendUint32(b, uint32(field))
	}
	b = appendPlanes(b, shuffled, length, level)
	le.PutUint32(b[12:], uint32(len(b)))
	e.frame = b
	return b
}

// appendPlanes appends each plane of a shuffled piece, after its stored length.
func appendPlanes(b, shuffled []byte, length, level int) []byte {
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	*buf = (*buf)[:0]
	// The most significant plane comes first here. One that has few repeats has none worth finding below it.
	var stored [maxElement][]byte
	count, noisy := len(shuffled)/length, false
	for i := count - 1; i >= 0; i-- {
		plane, start := shuffled[i*length:][:length], len(*buf)
		frames, done := appendRuns(*buf, plane)
		if !done && noisy {
			frames, done = appendLastBits(frames, plane)
		}
		if !done {
			frames = zstdEncoders[level]().EncodeAll(plane, frames)
		}
		*buf, stored[i] = frames, frames[start:]
		if len(stored[i]) >= length {
			stored[i] = plane
		}
		noisy = len(stored[i]) > length*5/8
	}
	for _, plane := range stored[:count] {
		b = append(le.AppendUint32(b, uint32(len(plane))), plane...)
	}
	return b
}

// Pieces is an array that Sheaf compressed.
type Pieces struct {
	// Span guards the header, the frames and the table.
	Span checksum.Span
	// Number tells its file from the others that share a cache.
	Number uint32
	// Stored is the length without the table, and Size that of the array.
	Stored, Size int64
}

// ReadPieces fills p from position at in the array. It decodes only bytes that have
// passed their checksums, and keeps the pieces of which p takes only a part.
func (c *Cache) ReadPieces(a Pieces, p []byte, at int64) error {
	if at < 0 || int64(len(p)) > a.Size-at {
		return damaged("%d bytes at %d lie outside an array of %d", len(p), at, a.Size)
	}
	for len(p) > 0 {
		number, within := at/PieceSize, at%PieceSize
		size := min(PieceSize, a.Size-number*PieceSize)
		n := min(int64(len(p)), size-within)
		var err error
		if n == size {
			err = c.decodePiece(a, number, p[:n])
		} else {
			// Every piece takes some bytes, so this is an offset that no other has.
			err = c.copyFrom(key{a.Number, a.Span.Offset + number, size, Blosc}, p[:n], within, func() ([]byte, error) {
				out := make([]byte, size)
				return out, c.decodePiece(a, number, out)
			})
		}
		if err != nil {
			return err
		}
		p, at = p[n:], at+n
	}
	return nil
}

// locate returns where a piece's frame begins and ends. The first has the header too.
func (a Pieces) locate(number int64) (start, end uint64, err error) {
	var ends [16]byte
	le.PutUint64(ends[8:], uint64(a.Stored))
	wanted, at := ends[:], a.Stored+8*(number-1)
	if number == pieces(a.Size)-1 {
		wanted = wanted[:8]
	}
	if number == 0 {
		wanted, at = wanted[8:], a.Stored
	}
	err = a.Span.Read(wanted, at)
	return le.Uint64(ends[:]), le.Uint64(ends[8:]), err
}

func (c *Cache) decodePiece(a Pieces, number int64, dst []byte) error {
	start, end, err := a.locate(number)
	if err != nil {
		return err
	}
	if start >= end || end > uint64(a.Stored) || end-start > uint64(Bound(int64(len(dst)))) {
		return damaged("piece %d of the compressed block at offset %d is impossible", number, a.Span.Offset)
	}
	// Whole pages go straight into the buffer.
	from := int64(start) / checksum.Page * checksum.Page
	length := int(min(a.Span.Length, (int64(end)+checksum.Page-1)/checksum.Page*checksum.Page) - from)
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	*buf = slices.Grow((*buf)[:0], length)[:length]
	if err := a.Span.Read(*buf, from); err != nil {
		return err
	}
	stored := (*buf)[int64(start)-from : int64(end)-from]
	if number == 0 {
		var ok bool
		if stored, ok = bytes.CutPrefix(stored, AppendHeader(nil, a.Size)); !ok {
			return damaged("the header of the compressed block at offset %d does not match the index", a.Span.Offset)
		}
	}
	return c.readBlosc(Stream{File: bytes.NewReader(stored), Stored: int64(len(stored)), Size: int64(len(dst))}, dst, 0)
}
