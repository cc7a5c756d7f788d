package codec

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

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
