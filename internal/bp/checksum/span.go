package checksum

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sheaf/sheaf/internal/kernel"
)

// ErrDamaged is matched by errors about bytes that are missing or have changed.
var ErrDamaged = errors.New("damaged")

// A Span is Length guarded bytes at Offset in a file, with their checksums at Sums.
type Span struct {
	File                 io.ReaderAt
	Seed                 Seed
	Offset, Length, Sums int64
}

const (
	// tile is how much is read before checking it, while it is still in cache.
	tile = 256 << 10
	// bounce is the longest read that is cheaper to copy out of whole pages
	// than to split into a head, a middle and a tail.
	bounce = 64 << 10
	// short is the longest span that is cheaper to read along with its checksums, and copy, than to read with two system calls.
	short = 16 << 10
)

// A Cursor reads pieces of a span, and fetches their checksums ahead, so that a thin
// slice costs one system call for each piece and not two.
type Cursor struct {
	// The buffers come first, so that they begin on a cache line.
	pages [bounce + 2*Page]byte
	sums  [16 << 10]byte

	span  Span
	until int64
	// held is the checksums of the pages from first on.
	held  []byte
	first int64
}

var (
	cursors = sync.Pool{New: func() any { return new(Cursor) }}
	// A tile has room for one more page, which a tile's worth of bytes touches unless it is aligned.
	tiles = sync.Pool{New: func() any { return new([tile + Page]byte) }}
)

// Cursor returns a cursor, which must be released. It serves any read, but is fastest for
// reads that go forwards and end by position until.
func (s Span) Cursor(until int64) *Cursor {
	c := cursors.Get().(*Cursor)
	c.span, c.until, c.held = s, min(until, s.Length), nil
	return c
}

// Release ends the use of c.
func (c *Cursor) Release() {
	c.span = Span{}
	cursors.Put(c)
}

// Read fills p from position at in the span, checking every page it touches.
func (s Span) Read(p []byte, at int64) error {
	c := s.Cursor(at + int64(len(p)))
	defer c.Release()
	return c.Read(p, at)
}

// Read is like [Span.Read].
func (c *Cursor) Read(p []byte, at int64) error {
	if err := c.span.contains(at, len(p)); err != nil {
		return err
	}
	for len(p) > 0 {
		var n int
		var err error
		switch skip := int(at % Page); {
		case skip == 0 && (len(p) > bounce || len(p)%Page == 0 && c.span.Length > short):
			n = min(tile, len(p)/Page*Page)
			err = c.readPages(p[:n], at)
		case len(p) <= bounce:
			n, err = len(p), c.readThrough(p, at)
		default:
			n, err = Page-skip, c.readThrough(p[:Page-skip], at)
		}
		if err != nil {
			return err
		}
		p, at = p[n:], at+int64(n)
	}
	return nil
}

// Stream is Read into part of an array that is too large for the processor's caches. Each
// tile is read into a buffer that stays in the cache, and is checked while it is copied
// out. That takes no longer than a read straight into p with no check.
func (c *Cursor) Stream(p []byte, at int64) error {
	if len(p) <= bounce || !kernel.CanStream() {
		return c.Read(p, at)
	}
	if err := c.span.contains(at, len(p)); err != nil {
		return err
	}
	buffer := tiles.Get().(*[tile + Page]byte)
	defer tiles.Put(buffer)
	for len(p) > 0 {
		n := len(p)
		if n > tile {
			n = tile - int(at%Page)
		}
		if err := c.streamTile(p[:n], at, buffer[:]); err != nil {
			return err
		}
		p, at = p[n:], at+int64(n)
	}
	return nil
}

func (c *Cursor) streamTile(p []byte, at int64, buffer []byte) error {
	from, to := c.span.pagesAround(at, len(p))
	pages := buffer[:to-from]
	if err := ReadFull(c.span.File, pages, c.span.Offset+from); err != nil {
		return err
	}
	var room [tile/Page + 1]uint32
	sums := room[:Size(to-from)/4]
	for i := range sums {
		sums[i] = c.span.Seed.at(c.span.Offset + from + int64(i*Page))
	}
	kernel.SumAndStream(sums, pages, p, int(at-from))
	var encoded [4 * len(room)]byte
	for i, sum := range sums {
		binary.LittleEndian.PutUint32(encoded[4*i:], sum)
	}
	return c.compare(encoded[:4*len(sums)], from)
}

func (s *Span) contains(at int64, length int) error {
	if at < 0 || int64(length) > s.Length-at {
		return fmt.Errorf("%w: %d bytes at %d lie outside a span of %d", ErrDamaged, length, at, s.Length)
	}
	return nil
}

// pagesAround returns the start and end of the pages that some bytes touch.
func (s *Span) pagesAround(at int64, length int) (from, to int64) {
	return at / Page * Page, min(s.Length, (at+int64(length)+Page-1)/Page*Page)
}

// readThrough reads the whole pages around p and copies p out of them.
func (c *Cursor) readThrough(p []byte, at int64) error {
	from, to := c.span.pagesAround(at, len(p))
	read := (*Cursor).readPages
	if s := &c.span; s.Length <= short && to == s.Length && s.Sums == s.Offset+s.Length {
		read = (*Cursor).readWithSums
	}
	if err := read(c, c.pages[:to-from], from); err != nil {
		return err
	}
	copy(p, c.pages[at-from:])
	return nil
}

// readPages reads and checks at most a tile, from the start of a page.
func (c *Cursor) readPages(p []byte, at int64) error {
	if err := ReadFull(c.span.File, p, c.span.Offset+at); err != nil {
		return err
	}
	return c.check(p, at)
}

// readWithSums is readPages for the end of a span whose checksums follow it. p must have the capacity for those.
func (c *Cursor) readWithSums(p []byte, at int64) error {
	both := p[:len(p)+int(Size(c.span.Length))]
	if err := ReadFull(c.span.File, both, c.span.Offset+at); err != nil {
		return err
	}
	c.held, c.first = append(c.sums[:0], both[len(p):]...), 0
	return c.check(p, at)
}

// check compares the pages from position at on with their stored checksums.
func (c *Cursor) check(p []byte, at int64) error {
	var room [4 * tile / Page]byte
	return c.compare(c.span.Seed.Append(room[:0], c.span.Offset+at, p), at)
}

// compare checks the computed checksums of the pages from position at on against the stored ones.
func (c *Cursor) compare(computed []byte, at int64) error {
	stored, err := c.sumsOf(at, int64(len(computed)/4*Page))
	if err != nil {
		return err
	}
	for i := 0; i < len(computed); i += 4 {
		if [4]byte(computed[i:]) != [4]byte(stored[i:]) {
			bad := at + int64(i/4*Page)
			return fmt.Errorf("%w: the %d bytes at offset %d fail their checksum", ErrDamaged, min(Page, c.span.Length-bad), c.span.Offset+bad)
		}
	}
	return nil
}

// sumsOf returns the checksums of length bytes from the start of a page.
func (c *Cursor) sumsOf(at, length int64) ([]byte, error) {
	if skip := Size(at) - 4*c.first; skip >= 0 && skip+Size(length) <= int64(len(c.held)) {
		return c.held[skip:], nil
	}
	sums := c.sums[:min(Size(max(length, c.until-at)), int64(len(c.sums)))]
	c.held = nil
	if err := ReadFull(c.span.File, sums, c.span.Sums+Size(at)); err != nil {
		return nil, err
	}
	c.held, c.first = sums, at/Page
	return sums, nil
}

// ReadFull fills p from offset, calling a file that ends early damaged.
func ReadFull(file io.ReaderAt, p []byte, offset int64) error {
	n, err := file.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: the file is cut off before offset %d", ErrDamaged, offset+int64(len(p)))
	}
	return err
}
