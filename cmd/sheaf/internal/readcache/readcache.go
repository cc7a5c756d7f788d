// Package readcache serves short reads from memory, for a command that goes through all of an output.
// Each small block otherwise costs several system calls: for its index, its elements and their checksums.
//
// It lies below the reader, which still checks every byte that it is given.
package readcache

import (
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/sheaf/sheaf/internal/storage"
)

const (
	// chunkSize is how much is read at a time. A read of more than half of that goes to the file.
	chunkSize = 16 << 10
	// maxChunks is enough to follow the indexes of some hundred variables side by side.
	maxChunks = 512
)

// A Cache is the operating system's files, with the chunks that were read last. Its zero value is ready.
type Cache struct {
	storage.System
	started atomic.Bool

	mu     sync.Mutex
	chunks map[key][]byte
	order  [maxChunks]key // a ring, whose oldest entry is at next
	next   int
}

// A key has the handle and not the path, so a file that the reader opens again is read afresh.
type key struct {
	file   *file
	offset int64
}

// FS returns the file system to open an output in.
func (c *Cache) FS() storage.FS { return storage.On(c) }

// Start is called once the output is open. What its steps refer to is then written, and does not change.
func (c *Cache) Start() { c.started.Store(true) }

// OpenFile implements [storage.Backend].
func (c *Cache) OpenFile(path string, flag int, perm fs.FileMode) (storage.Handle, error) {
	handle, err := c.System.OpenFile(path, flag, perm)
	if err != nil || flag&(os.O_WRONLY|os.O_RDWR) != 0 {
		return handle, err
	}
	return &file{handle, c}, nil
}

type file struct {
	storage.Handle
	cache *Cache
}

// ReadAt leaves the end of the file, and any error, to a read of just what was asked for.
func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) > chunkSize/2 || offset < 0 || !f.cache.started.Load() {
		return f.Handle.ReadAt(p, offset)
	}
	for n := 0; n < len(p); {
		at := offset + int64(n)
		copied := f.copyFromChunk(p[n:], at)
		if copied == 0 {
			return f.Handle.ReadAt(p, offset)
		}
		n += copied
	}
	return len(p), nil
}

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// copyFromChunk copies from an offset up to the end of its chunk, or of what could be read of that.
func (f *file) copyFromChunk(p []byte, offset int64) int {
	c, within := f.cache, int(offset%chunkSize)
	k := key{f, offset - int64(within)}
	c.mu.Lock()
	defer c.mu.Unlock()
	chunk, held := c.chunks[k]
	if !held {
		c.mu.Unlock()
		buffer := buffers.Get().(*[chunkSize]byte)
		n, _ := f.Handle.ReadAt(buffer[:], k.offset)
		c.mu.Lock()
		chunk = buffer[:n]
		c.keep(k, chunk)
	}
	return copy(p, chunk[min(within, len(chunk)):])
}

// keep puts a chunk in the place of the oldest. It needs the lock.
func (c *Cache) keep(k key, chunk []byte) {
	if c.chunks == nil {
		c.chunks = map[key][]byte{}
	}
	if old, held := c.chunks[c.order[c.next]]; held {
		delete(c.chunks, c.order[c.next])
		buffers.Put((*[chunkSize]byte)(old[:chunkSize]))
	}
	c.chunks[k], c.order[c.next], c.next = chunk, k, (c.next+1)%maxChunks
}
