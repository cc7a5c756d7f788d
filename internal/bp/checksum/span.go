package checksum

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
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
)

// A Cursor reads pieces of a span, and fetches their checksums ahead, so that a thin
// slice costs one system call for each piece and not two.
type Cursor struct {
	span  Span
	until int64
	// held is the checksums of the pages from first on.
	held  []byte
	first int64

	sums  [16 << 10]byte
	pages [bounce + 2*Page]byte
}

var cursors = sync.Pool{New: func() any { return new(Cursor) }}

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
	if at < 0 || int64(len(p)) > c.span.Length-at {
		return fmt.Errorf("%w: %d bytes at %d lie outside a span of %d", ErrDamaged, len(p), at, c.span.Length)
	}
	for len(p) > 0 {
		var n int
		var err error
		switch skip := int(at % Page); {
		case skip == 0 && (len(p) > bounce || len(p)%Page == 0):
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

// readThrough reads the whole pages around p and copies p out of them.
func (c *Cursor) readThrough(p []byte, at int64) error {
	from := at / Page * Page
	to := min(c.span.Length, (at+int64(len(p))+Page-1)/Page*Page)
	if err := c.readPages(c.pages[:to-from], from); err != nil {
		return err
	}
	copy(p, c.pages[at-from:])
	return nil
}

func (c *Cursor) readPages(p []byte, at int64) error {
	s := &c.span
	if err := ReadFull(s.File, p, s.Offset+at); err != nil {
		return err
	}
	sums, err := c.sumsOf(at, int64(len(p)))
	if err != nil {
		return err
	}
	for i := 0; i < len(p); i += Page {
		offset, page := s.Offset+at+int64(i), p[i:min(i+Page, len(p))]
		if s.Seed.Sum(offset, page) != binary.LittleEndian.Uint32(sums[4*i/Page:]) {
			return fmt.Errorf("%w: the %d bytes at offset %d fail their checksum", ErrDamaged, len(page), offset)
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
