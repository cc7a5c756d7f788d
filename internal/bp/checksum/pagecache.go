package checksum

import "sync"

// cachedPages is enough to follow the indexes of some hundred variables side by side.
const cachedPages = 1024

// A PageCache keeps checked pages of one span, so that many short reads of a page fetch and
// check it once. Its zero value is ready, and it is safe for concurrent use.
type PageCache struct {
	mu    sync.Mutex
	pages map[int64][]byte // by position; their bytes never change
}

// Read is [Span.Read]. Reads of more than a page go past the cache.
func (c *PageCache) Read(s *Span, p []byte, at int64) error {
	if len(p) > Page {
		return s.Read(p, at)
	}
	if err := s.contains(at, len(p)); err != nil {
		return err
	}
	for len(p) > 0 {
		page, err := c.pageAround(s, at)
		if err != nil {
			return err
		}
		n := copy(p, page[at%Page:])
		p, at = p[n:], at+int64(n)
	}
	return nil
}

func (c *PageCache) pageAround(s *Span, at int64) ([]byte, error) {
	from, to := s.pagesAround(at, 1)
	c.mu.Lock()
	page := c.pages[from]
	c.mu.Unlock()
	if page != nil {
		return page, nil
	}
	page = make([]byte, to-from)
	if err := s.Read(page, from); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pages == nil || len(c.pages) >= cachedPages {
		c.pages = map[int64][]byte{}
	}
	c.pages[from] = page
	return page, nil
}
