package page

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/internal/mem"
)

// Values are decoded: those of a fixed width end to end, booleans as bits, or strings with offsets.
type Values struct {
	Data    []byte
	Offsets []uint32
	Len     int
}

// Indexed reports whether the loaded page holds indexes into the dictionary.
func (p *Reader) Indexed() bool {
	return p.Encoding == format.RLEDictionary || p.Encoding == format.PlainDictionary //nolint:staticcheck // files of version 1 have it
}

// LoadDictionary reads the chunk's dictionary. [Reader.Load] does so when a page needs it.
func (p *Reader) LoadDictionary() error {
	h, err := p.readHeader(p.Start)
	if err != nil {
		return err
	} else if h.Type != format.DictionaryPage {
		return Damagedf("a column lacks its dictionary")
	}
	_, body, err := p.readBody(&h)
	if err == nil {
		err = p.decode(&p.Dictionary, format.Plain, body, int(h.DictionaryPageHeader.V.NumValues))
	}
	p.hasDictionary = err == nil
	return err
}

// DictionarySize returns the number of values in the chunk's dictionary, and their bytes, or zeros if it has none.
func (p *Reader) DictionarySize() (values, size int, _ error) {
	h, err := p.readHeader(p.Start)
	if err != nil || h.Type != format.DictionaryPage {
		return 0, 0, err
	}
	return int(h.DictionaryPageHeader.V.NumValues), int(h.UncompressedPageSize), nil
}

// Decode returns the values of a loaded page that is not indexed. They are valid until the next call.
func (p *Reader) Decode() (*Values, error) {
	return &p.decoded, p.decode(&p.decoded, p.Encoding, p.Body, p.Count-len(p.Nulls))
}

// decode decodes n values that are not dictionary indexes.
func (p *Reader) decode(into *Values, encoding format.Encoding, src []byte, n int) (err error) {
	into.Len = n
	if n == 0 {
		into.Data, into.Offsets = into.Data[:0], into.Offsets[:0]
		return nil
	} else if n < 0 || !p.plausible(encoding, src, n) {
		return ErrValues
	}
	e, have := parquet.LookupEncoding(encoding), 0
	switch p.Type {
	case format.Boolean:
		into.Data, err = e.DecodeBoolean(into.Data[:0], src)
		have = min(n, 8*len(into.Data))
	case format.Int32:
		if encoding == format.DeltaBinaryPacked {
			have, err = decodeAs(into, decodeDeltas, src)
		} else {
			have, err = decodeAs(into, e.DecodeInt32, src)
		}
	case format.Int64:
		have, err = decodeAs(into, e.DecodeInt64, src)
	case format.Float:
		have, err = decodeAs(into, e.DecodeFloat, src)
	case format.ByteArray:
		into.Data, into.Offsets, err = e.DecodeByteArray(into.Data[:0], src, into.Offsets[:0])
		have = len(into.Offsets) - 1
	case format.Double:
		have, err = decodeAs(into, e.DecodeDouble, src)
	case format.Int96, format.FixedLenByteArray:
		if encoding == format.Plain { // fastparquet pads its pages
			src = src[:min(len(src), n*int(p.Width))]
		}
		into.Data, err = e.DecodeFixedLenByteArray(into.Data[:0], src, int(p.Width))
		have = len(into.Data) / max(1, int(p.Width))
	}
	if err != nil {
		return Damagedf("%v", err)
	} else if have < n {
		return ErrValues
	}
	return nil
}

// ErrValues is the error of a page whose values are damaged.
var ErrValues = Damagedf("a page's values do not fit it")

// plausible checks the counts by which a decoder would size its memory.
func (p *Reader) plausible(encoding format.Encoding, src []byte, n int) bool {
	switch encoding {
	case format.RLE:
		runs, _ := cutPrefixed(src)
		return p.Type == format.Boolean && eachRun(runs, 1, n, func(int, int, uint32, []byte) bool { return true })
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray:
		_, ok := skipDeltas(src, n)
		return ok
	case format.DeltaByteArray:
		suffixes, ok := skipDeltas(src, n)
		return ok && p.plausible(format.DeltaLengthByteArray, suffixes, n)
	}
	return true
}

// skipDeltas returns what follows n integers in DELTA_BINARY_PACKED, and whether src begins with just so many.
func skipDeltas(src []byte, n int) (rest []byte, ok bool) {
	next := func() int {
		value, size := binary.Uvarint(src)
		if size <= 0 {
			size = len(src)
		}
		src = src[size:]
		return int(min(value, MaxSize))
	}
	blockSize, miniblocks, count := next(), next(), next()
	next() // the first value
	if count != n || miniblocks == 0 || miniblocks > blockSize {
		return nil, false
	}
	for left, each := n-1, blockSize/miniblocks; left > 0; {
		next() // the block's least delta
		if len(src) < miniblocks {
			return nil, false
		}
		widths := src[:miniblocks]
		src = src[miniblocks:]
		for i := 0; i < miniblocks && left > 0; i, left = i+1, left-each {
			width := int(widths[i])
			if width > 64 || len(src) < (min(each, left)*width+7)/8 {
				return nil, false
			}
			src = src[min(len(src), each*width/8):] // the last may lack its padding
		}
	}
	return src, true
}

// decodeDeltas sums in 64 bits and keeps the low 32, since DuckDB writes a uint32's deltas without wrapping them.
func decodeDeltas(dst []int32, src []byte) ([]int32, error) {
	wide, err := parquet.DeltaBinaryPacked.DecodeInt64(nil, src)
	for _, n := range wide {
		dst = append(dst, int32(n))
	}
	return dst, err
}

func decodeAs[T any](into *Values, decode func([]T, []byte) ([]T, error), src []byte) (int, error) {
	values, err := decode(mem.View[T](into.Data[:cap(into.Data)&^7])[:0], src)
	into.Data = mem.Bytes(values[:cap(values)])[:len(mem.Bytes(values))]
	return len(values), err
}

// DecodeIndexes decodes the loaded page's dictionary indexes, and checks them against the dictionary's
// size.
func (p *Reader) DecodeIndexes(size int) error {
	n := p.Count - len(p.Nulls)
	p.Indexes = Resize(p.Indexes, n+8)[:n]
	if n == 0 {
		return nil
	} else if len(p.Body) == 0 || p.Body[0] > 32 {
		return ErrValues
	}
	// The unpacking reads a little past the end.
	width, runs := int(p.Body[0]), slices.Grow(p.Body[1:], bitpack.PaddingInt32)
	ok := eachRun(runs, width, n, func(at, n int, value uint32, packed []byte) bool {
		run := p.Indexes[at : at+n]
		if packed != nil {
			bitpack.Unpack(run, packed, uint(width))
			return true
		}
		for i := range run {
			run[i] = int32(value)
		}
		return true
	})
	var greatest uint32
	for _, i := range p.Indexes {
		greatest = max(greatest, uint32(i))
	}
	if !ok || int64(greatest) >= int64(size) {
		return ErrValues
	}
	return nil
}

// NullsBefore counts the nulls that precede an entry of the loaded page.
func (p *Reader) NullsBefore(entry int) int {
	n, _ := slices.BinarySearchFunc(p.Nulls, entry, func(h Null, at int) int { return cmp.Compare(int(h.At), at) })
	return n
}

// A Locator finds the places of rising entries from the headers of pages alone.
type Locator struct {
	*Reader
	page, following int64
	first, end      int64 // the entries of that page
}

// NewLocator starts at the beginning of a reader's chunk.
func NewLocator(p *Reader) *Locator { return &Locator{Reader: p, following: p.Start} }

// Find returns the place of an entry, which must not precede the last one found.
func (l *Locator) Find(entry int64) (Place, error) {
	for entry >= l.end {
		h, err := l.readHeader(l.following)
		if err != nil {
			return Place{}, err
		}
		l.page, l.following, l.first, l.end = l.following, h.Next, l.end, l.end+int64(h.Count)
	}
	if l.end > l.Entries {
		return Place{}, Damagedf("a column has more values than its row group needs")
	}
	return Place{l.page, int(entry - l.first)}, nil
}
