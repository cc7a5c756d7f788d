package codec

import (
	"container/list"
	"errors"
	"sync"

	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/mem"
)

const (
	// cacheSize is what a cache holds, unless its reads prove to need more.
	cacheSize = 32 << 20
	// entryCost is charged for each entry, so that tiny ones are bounded too.
	entryCost = 256
	// remembered is how many keys of entries that were evicted half-read are kept.
	remembered = 4096
)

// A Cache keeps what was decompressed last. Its zero value is ready, and it is
// safe for concurrent use.
//
// The newest entry stays whatever its size. A sweep that takes a little from each
// of several large blocks in turn would still decompress them all for every row.
// So when an entry that was dropped half-read is wanted again, the cache grows by
// its size, up to a quarter of the memory that the process may use.
type Cache struct {
	mu          sync.Mutex
	entries     map[key]*entry
	byUse       list.List // of the decoded entries, newest first
	held, extra int64
	dropped     map[key]bool
}

// A key has the size and method too, as a damaged index may give one place several.
type key struct {
	file         uint32
	offset, size int64
	method       Method
}

type entry struct {
	key
	decode func() ([]byte, error) // runs once
	served int64
	use    *list.Element
}

// copyFrom fills p from position at in what decode returns. Callers that want the
// same key at once share one call of it.
func (c *Cache) copyFrom(k key, p []byte, at int64, decode func() ([]byte, error)) error {
	e := c.find(k, decode)
	data, err := e.decode()
	if err == nil {
		copy(p, data[at:])
	}
	c.used(e, int64(len(p)), err)
	return err
}

func (c *Cache) find(k key, decode func() ([]byte, error)) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[k]; e != nil {
		return e
	}
	if c.entries == nil {
		c.entries, c.dropped = map[key]*entry{}, map[key]bool{}
	}
	if c.dropped[k] {
		delete(c.dropped, k)
		c.extra = min(c.extra+k.size+entryCost, int64(mem.Total()/4))
	}
	c.entries[k] = &entry{key: k, decode: sync.OnceValues(decode)}
	return c.entries[k]
}

func (c *Cache) used(e *entry, n int64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.entries[e.key] != e:
		return // it was dropped meanwhile
	case err != nil && !errors.Is(err, checksum.ErrDamaged): // damage is kept, since decoding again would fail again at the same cost
		delete(c.entries, e.key)
		return
	case e.use == nil:
		e.use, c.held = c.byUse.PushFront(e), c.held+e.size+entryCost
	}
	e.served += n
	c.byUse.MoveToFront(e.use)
	for c.held > cacheSize+c.extra && c.byUse.Len() > 1 {
		old := c.byUse.Remove(c.byUse.Back()).(*entry)
		delete(c.entries, old.key)
		c.held -= old.size + entryCost
		if len(c.dropped) == remembered {
			clear(c.dropped)
		}
		if old.served < old.size {
			c.dropped[old.key] = true
		}
	}
}

// Clear empties the cache.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.held, c.extra = nil, 0, 0
	c.byUse.Init()
}
