package page

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/codec"
)

const (
	// MaxSize is the most bytes in a page.
	MaxSize       = 1 << 30
	maxPageHeader = 16 << 20
	// maxMarks bounds the rows, and the nulls, of one page: a few bytes can claim any number.
	// fastparquet puts up to 50 million rows in a page.
	maxMarks = 1 << 26
)

// A Place is an entry of a chunk: the offset of its page, and how many precede it there.
type Place struct {
	Page int64
	Skip int
}

// A header is that of a page, with where its body and the next page are.
type header struct {
	format.PageHeader
	body, Next int64
	Count      int // of entries: 0 unless it is a data page
	Encoding   format.Encoding
}

// A Null is an entry without a value.
type Null struct {
	At    int32
	Level uint8
}

// A Reader reads the pages of a chunk, into memory that it uses again.
type Reader struct {
	Chunk
	File io.ReaderAt

	// Of the page that was loaded last. Only lists have Starts: the entries that begin rows.
	// Body is the values, still encoded.
	header
	Starts  []int32
	Nulls   []Null
	Body    []byte
	Indexes []int32

	Dictionary, decoded Values
	hasDictionary       bool
	packed, unpacked    []byte
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// NewReader takes a reader from a pool.
func NewReader(f io.ReaderAt, c Chunk) *Reader {
	p := readers.Get().(*Reader)
	p.File, p.Chunk, p.hasDictionary = f, c, false
	return p
}

// Release gives the reader back.
func (p *Reader) Release() {
	p.File = nil
	readers.Put(p)
}

// DropBody frees the bytes of a loaded page whose values have been decoded.
func (p *Reader) DropBody() { p.Body, p.packed, p.unpacked = nil, nil, nil }

// Resize returns n elements of any content, in the memory of s if they fit.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (p *Reader) readHeader(at int64) (h header, err error) {
	if at >= p.End {
		return h, Damagedf("a column has fewer values than its row group needs")
	}
	// Statistics can make a header long.
	for size := int64(512); ; size *= 8 {
		data := make([]byte, min(size, p.End-at))
		if err := checksum.ReadFull(p.File, data, at); err != nil {
			return h, err
		}
		h = header{}
		n, err := unmarshal(data, &h.PageHeader)
		h.body = at + int64(n)
		if err == nil {
			break
		} else if size >= min(p.End-at, maxPageHeader) {
			return h, Damagedf("the page at byte %d: %v", at, err)
		}
	}
	v1, v2 := &h.DataPageHeader.V, &h.DataPageHeaderV2.V
	switch h.Type {
	case format.DataPage:
		h.Count, h.Encoding = int(v1.NumValues), v1.Encoding
	case format.DataPageV2:
		h.Count, h.Encoding = int(v2.NumValues), v2.Encoding
	}
	h.Next = h.body + int64(h.CompressedPageSize)
	if size := int64(h.UncompressedPageSize); h.Next < h.body || h.Next > p.End || size < 0 || size > p.Unpacked || h.Count < 0 || int64(h.Count) > p.Entries {
		return h, Damagedf("the page at byte %d does not fit its column", at)
	} else if max(h.UncompressedPageSize, h.CompressedPageSize) > MaxSize || h.Count > MaxSize/4 {
		return h, fmt.Errorf("the page at byte %d is over the limit of 1 GiB", at)
	}
	return h, nil
}

// readBody returns a page's bytes. In version 2 the levels come apart from the rest.
func (p *Reader) readBody(h *header) (levels, rest []byte, err error) {
	p.packed = Resize(p.packed, int(h.CompressedPageSize))
	if err := checksum.ReadFull(p.File, p.packed, h.body); err != nil {
		return nil, nil, err
	} else if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(p.packed) {
		return nil, nil, Damagedf("the page before byte %d fails its checksum", h.Next)
	}
	rest, method := p.packed, p.Codec
	if h.Type == format.DataPageV2 {
		v2 := &h.DataPageHeaderV2.V
		r, d := int(v2.RepetitionLevelsByteLength), int(v2.DefinitionLevelsByteLength)
		if r < 0 || d < 0 || r+d > min(len(rest), int(h.UncompressedPageSize)) {
			return nil, nil, ErrLevels
		}
		levels, rest = rest[:r+d], rest[r+d:]
		if len(rest) == 0 || v2.IsCompressed.Valid && !v2.IsCompressed.V {
			method = format.Uncompressed
		}
	}
	size := int(h.UncompressedPageSize) - len(levels)
	if method != format.Uncompressed {
		p.unpacked = Resize(p.unpacked, size)
		rest, err = p.unpacked, decompress(method, p.unpacked, rest)
	}
	if errors.Is(err, errCodec) {
		return nil, nil, err
	} else if err != nil {
		return nil, nil, Damagedf("the page before byte %d: %v", h.Next, err)
	} else if len(rest) != size {
		return nil, nil, Damagedf("the page before byte %d is not of its declared size", h.Next)
	}
	return levels, rest, nil
}

var errCodec = errors.New("which is not supported: write the file with Snappy, zstd or gzip")

// decompress fills dst exactly, or fails.
func decompress(method format.CompressionCodec, dst, src []byte) error {
	switch method {
	case format.Snappy:
		if n, err := snappy.DecodedLen(src); err != nil || n != len(dst) {
			return snappy.ErrCorrupt
		}
		_, err := snappy.Decode(dst, src)
		return err
	case format.Zstd:
		return codec.DecodeZstd(dst, src)
	case format.Lz4Raw, format.Lz4:
		// By the older name, fastparquet means a plain block, and Hadoop one that has its sizes in front.
		// Those begin with a zero, which as a block's first byte would ask for a copy of nothing.
		if len(src) > 1 && src[0] == 0 && method == format.Lz4 {
			return fmt.Errorf("its codec is Hadoop's LZ4, %w", errCodec)
		}
		return codec.DecodeLZ4(dst, src)
	case format.Brotli:
		return codec.DecodeFrom(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return err
		}
		return codec.DecodeFrom(dst, r)
	}
	return fmt.Errorf("its codec is %v, %w", method, errCodec)
}

// Load reads the first page from an offset that has entries, and decodes its levels.
func (p *Reader) Load(at int64) (err error) {
	for p.header = (header{Next: at}); p.Count == 0; {
		if p.header, err = p.readHeader(p.Next); err != nil {
			return err
		}
	}
	if p.Indexed() && !p.hasDictionary {
		if err := p.LoadDictionary(); err != nil {
			return err
		}
	}
	levels, rest, err := p.readBody(&p.header)
	if err != nil {
		return err
	}
	var repetitions, definitions []byte
	v1 := &p.DataPageHeader.V
	if p.header.Type == format.DataPageV2 {
		n := p.DataPageHeaderV2.V.RepetitionLevelsByteLength
		repetitions, definitions = levels[:n], levels[n:]
	} else if p.Repeated > 0 && v1.RepetitionLevelEncoding != format.RLE || p.Defined > 0 && v1.DefinitionLevelEncoding != format.RLE {
		return Damagedf("a page's levels are not in the encoding RLE")
	} else {
		if p.Repeated > 0 {
			repetitions, rest = cutPrefixed(rest)
		}
		if p.Defined > 0 {
			definitions, rest = cutPrefixed(rest)
		}
	}
	p.Body = rest
	return p.decodeLevels(repetitions, definitions)
}

// cutPrefixed splits off a section that has its 4-byte length in front. It returns nils if that length
// exceeds the data.
func cutPrefixed(data []byte) (first, rest []byte) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:]
}

// ErrLevels is the error of a page whose levels are damaged.
var ErrLevels = Damagedf("a page's levels do not fit it")

// decodeLevels finds the row starts and the nulls. It works on whole runs, so a long list costs no more
// than a short one.
func (p *Reader) decodeLevels(repetitions, definitions []byte) error {
	p.Starts, p.Nulls = p.Starts[:0], p.Nulls[:0]
	ok := p.Repeated == 0 || eachLevel(repetitions, bits.Len8(p.Repeated), p.Count, p.Repeated, func(level uint8, at, n int) bool {
		for i := 0; i < n && level == 0 && len(p.Starts) <= maxMarks; i++ {
			p.Starts = append(p.Starts, int32(at+i))
		}
		return len(p.Starts) <= maxMarks
	})
	ok = ok && (p.Defined == 0 || eachLevel(definitions, bits.Len8(p.Defined), p.Count, p.Defined, func(level uint8, at, n int) bool {
		for i := 0; i < n && len(p.Nulls) <= maxMarks; i++ {
			p.Nulls = append(p.Nulls, Null{int32(at + i), level})
		}
		return len(p.Nulls) <= maxMarks
	}))
	if !ok {
		return ErrLevels
	}
	return nil
}

// eachLevel decodes count levels, and visits the runs whose level is below the greatest.
func eachLevel(data []byte, width, count int, greatest uint8, visit func(level uint8, at, n int) bool) bool {
	return eachRun(data, width, count, func(at, n int, value uint32, packed []byte) bool {
		if packed == nil {
			return value == uint32(greatest) || value < uint32(greatest) && visit(uint8(value), at, n)
		}
		for i := range n {
			bit := i * width
			pair := uint(packed[bit/8]) | uint(packed[min(bit/8+1, len(packed)-1)])<<8
			if level := uint8(pair >> (bit % 8) & (1<<width - 1)); level > greatest || level < greatest && !visit(level, at+i, 1) {
				return false
			}
		}
		return true
	})
}

// eachRun goes through Parquet's hybrid of runs and bit packing. A run has a value, or is packed.
func eachRun(data []byte, width, count int, visit func(at, n int, value uint32, packed []byte) bool) bool {
	for at := 0; at < count; {
		head, size := binary.Uvarint(data)
		if size <= 0 || head > 1<<32 {
			return false
		}
		data, size = data[size:], (width+7)/8
		n := min(int(head>>1), count-at)
		if head&1 == 1 {
			n = min(int(head>>1)*8, count-at)
			size = (n*width + 7) / 8
		}
		if size > len(data) {
			return false
		}
		var value [4]byte
		packed := data[:size]
		if head&1 == 0 || size == 0 {
			copy(value[:], packed)
			packed = nil
		}
		if !visit(at, n, binary.LittleEndian.Uint32(value[:]), packed) {
			return false
		}
		data, at = data[size:], at+n
	}
	return true
}
