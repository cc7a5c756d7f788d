package matrix

import (
	"cmp"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/partition"
)

// columnBytes is how much of an array is written at a time.
const columnBytes = 256 << 10

// A column is an array that is being written from front to back. It keeps its first error.
type column struct {
	array  *hdf5.Array
	writer *hdf5.Writer
	buffer []byte
	err    error
}

func (b *builder) newColumn(path string, t hdf5.Type, shape ...int) *column {
	c := &column{buffer: make([]byte, 0, min(columnBytes, t.Size*partition.Whole(shape).Cells()))}
	if c.array, c.err = b.file.NewArray(path, b.plan(t, shape...)); c.err == nil {
		c.writer = c.array.NewWriter(0)
	}
	return c
}

// next returns room for the next bytes, which are zeros.
func (c *column) next(n int) []byte {
	if len(c.buffer)+n > columnBytes {
		c.flush()
	}
	c.buffer = append(c.buffer, make([]byte, n)...)
	return c.buffer[len(c.buffer)-n:]
}

func (c *column) flush() {
	if c.err == nil {
		_, c.err = c.writer.Write(c.buffer)
	}
	c.buffer = c.buffer[:0]
}

func (c *column) close() error {
	if c.flush(); c.writer == nil {
		return c.err
	}
	return cmp.Or(c.err, c.writer.Close(), c.array.Close())
}
