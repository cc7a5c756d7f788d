package matrix

import (
	"cmp"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/internal/hdf5"
)

// columnBytes is how much of an array is written at a time.
const columnBytes = 256 << 10

var buffers = sync.Pool{New: func() any { return new([columnBytes]byte) }}

// An arrayWriter writes an array from front to back. It keeps its first error.
type arrayWriter struct {
	array  *hdf5.Array
	writer *hdf5.Writer
	buffer []byte
	lent   *[columnBytes]byte
	err    error
}

func (b *builder) newArrayWriter(path string, t hdf5.Type, shape ...int) *arrayWriter {
	c := new(arrayWriter)
	if c.array, c.err = b.file.NewArray(path, b.plan(t, shape...)); c.err == nil {
		// A contiguous array is filled without the library, and so without waiting for it.
		c.writer = c.array.NewWriter(0)
		if c.array.Chunk == 0 {
			c.err = c.array.Close()
		}
	}
	return c
}

// next returns room for the next bytes, which the caller must fill.
func (c *arrayWriter) next(n int) []byte {
	if c.lent == nil {
		c.lent = buffers.Get().(*[columnBytes]byte)
		c.buffer = c.lent[:0]
	} else if len(c.buffer)+n > columnBytes {
		c.flush()
	}
	c.buffer = slices.Grow(c.buffer, n)[:len(c.buffer)+n]
	return c.buffer[len(c.buffer)-n:]
}

func (c *arrayWriter) flush() {
	if c.err == nil {
		_, c.err = c.writer.Write(c.buffer)
	}
	c.buffer = c.buffer[:0]
}

func (c *arrayWriter) close() error {
	if c.lent != nil {
		defer buffers.Put(c.lent)
	}
	c.flush()
	if c.writer == nil {
		return c.err
	} else if c.array.Chunk == 0 {
		return cmp.Or(c.err, c.writer.Close())
	}
	return cmp.Or(c.err, c.writer.Close(), c.array.Close())
}
