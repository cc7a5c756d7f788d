// Package codec reads any part of a compressed array, and compresses Sheaf's own.
//
// The caller says how large the array is, and data that would give more or less
// is damaged. Blosc is decoded one of its blocks at a time. The other methods
// can only be decoded whole, so a [Cache] keeps the result for the next read.
package codec

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/mem"
)

// A Method is a way to store an array.
type Method uint8

// The methods.
const (
	Raw   Method = iota
	Zlib         // one stream
	Bzip2        // streams, one after another
	LZ4          // one block, with no frame
	Blosc        // frames of Blosc 1 or 2, one after another
	Zfp          // lossy, and decoded by the stream's own function
)

// bestRatios are the most bytes that one stored byte can give.
var bestRatios = [...]uint64{Raw: 1, Zlib: 1032, Bzip2: 1 << 22, LZ4: 255, Blosc: 1 << 27, Zfp: 1 << 14}

// CanHold reports whether so many stored bytes can be an array of that size.
func (m Method) CanHold(stored, size uint64) bool { return size/bestRatios[m] <= stored }

// A Stream is one stored array.
type Stream struct {
	Method Method
	File   io.ReaderAt
	// Number tells File from the others that share a cache.
	Number         uint32
	Offset, Stored int64
	// Size is the length of the array, in bytes.
	Size int64
	// Decode fills dst from all the stored bytes, for a method that this package does not know.
	Decode func(dst, src []byte) error
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", checksum.ErrDamaged, fmt.Sprintf(format, args...))
}

// Unsupported returns an error with that text alone, which is errors.ErrUnsupported.
func Unsupported(format string, args ...any) error {
	return fmt.Errorf("%s%.0w", fmt.Sprintf(format, args...), errors.ErrUnsupported)
}

// Read fills p from position at in the array.
func (c *Cache) Read(s Stream, p []byte, at int64) error {
	switch {
	case at < 0 || int64(len(p)) > s.Size-at:
		return fmt.Errorf("%d bytes at %d lie outside an array of %d", len(p), at, s.Size)
	case s.Method == Blosc:
		return c.readBlosc(s, p, at)
	case s.Method != Raw:
		return c.copyFrom(key{s.Number, s.Offset, s.Size, s.Method}, p, at, s.decode)
	case s.Stored != s.Size:
		return damaged("%d bytes are stored for an array of %d", s.Stored, s.Size)
	}
	return checksum.ReadFull(s.File, p, s.Offset+at)
}

func (s Stream) decode() ([]byte, error) {
	if s.Stored <= 0 {
		return nil, damaged("nothing is stored for an array of %d bytes", s.Size)
	}
	// The stored bytes must exist before anything is sized by them.
	if err := checksum.ReadFull(s.File, make([]byte, 1), s.Offset+s.Stored-1); err != nil {
		return nil, err
	}
	if s.Size > int64(mem.Total()/2) {
		return nil, Unsupported("it can only be decompressed whole, and its %d bytes are more than half of the memory that this process may use", s.Size)
	}
	if s.Method == LZ4 {
		return s.decodeLZ4()
	} else if s.Decode != nil {
		return s.decodeWhole(s.Decode)
	}
	var in io.Reader = bufio.NewReaderSize(io.NewSectionReader(s.File, s.Offset, s.Stored), int(min(s.Stored, 256<<10)))
	if s.Method == Bzip2 {
		return s.drain("bzip2", bzip2.NewReader(in))
	}
	in, err := zlib.NewReader(in)
	if err != nil {
		return nil, classifyError("zlib", err)
	}
	return s.drain("zlib", in)
}

// drain reads the array, in a buffer that grows only as the stream proves its length.
func (s Stream) drain(method string, in io.Reader) ([]byte, error) {
	var out []byte
	for room := min(s.Size, 16*s.Stored); int64(len(out)) < s.Size; room = min(s.Size, 8*room) {
		grown := make([]byte, room)
		if _, err := io.ReadFull(in, grown[copy(grown, out):]); err != nil {
			return nil, classifyError(method, err)
		}
		out = grown
	}
	return out, classifyError(method, atEnd(in))
}

// atEnd reads past the last byte, which is when a stream compares its checksum.
func atEnd(in io.Reader) error {
	switch _, err := io.ReadFull(in, make([]byte, 1)); {
	case err == nil:
		return errLong
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

var (
	errLong  = errors.New("it holds more than its stated size")
	errShort = errors.New("it holds less than its stated size")
)

// classifyError reports a decoder's error as damage, unless the cause was a failed read of the file.
func classifyError(method string, err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok || err == nil {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errShort
	}
	return damaged("the %s data does not decompress: %v", method, err)
}

func (s Stream) decodeLZ4() ([]byte, error) {
	// At worst, LZ4 adds one byte in 255.
	if s.Stored > s.Size+s.Size/255+16 {
		return nil, damaged("%d bytes of lz4 cannot hold %d", s.Stored, s.Size)
	}
	return s.decodeWhole(func(dst, src []byte) error { return classifyError("lz4", DecodeLZ4(dst, src)) })
}

func (s Stream) decodeWhole(decode func(dst, src []byte) error) ([]byte, error) {
	if !s.Method.CanHold(uint64(s.Stored), uint64(s.Size)) {
		return nil, damaged("%d stored bytes cannot hold %d", s.Stored, s.Size)
	}
	in, out := make([]byte, s.Stored), make([]byte, s.Size)
	if err := checksum.ReadFull(s.File, in, s.Offset); err != nil {
		return nil, err
	}
	return out, decode(out, in)
}

// DecodeLZ4 decompresses one block. Like the other decoders here, it fills dst exactly or fails.
func DecodeLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errShort
	}
	return err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// DecodeZstd decompresses zstd frames.
func DecodeZstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	out, err := decoder.DecodeAll(src, dst[:0:len(dst)])
	if err == nil && len(out) != len(dst) {
		return errShort
	}
	copy(dst, out) // in case it has moved
	return err
}

var zlibReaders sync.Pool

// DecodeZlib decompresses a zlib stream.
func DecodeZlib(dst, src []byte) (err error) {
	in, _ := zlibReaders.Get().(io.Reader)
	if in == nil {
		in, err = zlib.NewReader(bytes.NewReader(src))
	} else {
		err = in.(zlib.Resetter).Reset(bytes.NewReader(src), nil)
	}
	if err != nil {
		return err
	}
	defer zlibReaders.Put(in)
	return DecodeFrom(dst, in)
}

// DecodeFrom reads all that a decompressor gives, up to and including its checksum.
func DecodeFrom(dst []byte, in io.Reader) error {
	if _, err := io.ReadFull(in, dst); err != nil {
		return err
	}
	return atEnd(in)
}
