package parquet

import (
	"slices"
	"sync"

	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// A page is shared if so many parts begin in it. fastparquet writes one page for a whole row group, so
// to decode that for each part would take a time that grows with the square of the rows.
const leastSharers = 4

// sharedPages holds a column's decoded pages until all the parts that begin in them have come.
type sharedPages struct {
	mu    sync.Mutex
	pages []*sharedPage
}

type sharedPage struct {
	group   *group
	at      int64
	awaited int // parts
	load    func() (loadedPage, error)
}

// A loadedPage is a reader's current page, with its values or the dictionary that its indexes refer to.
type loadedPage struct {
	*page.Reader
	values *page.Values
}

func loadPage(p *page.Reader, at int64) (loadedPage, error) {
	if err := p.Load(at); err != nil {
		return loadedPage{}, err
	} else if p.Indexed() {
		return loadedPage{p, &p.Dictionary}, p.DecodeIndexes(p.Dictionary.Len)
	}
	values, err := p.Decode()
	return loadedPage{p, values}, err
}

// take returns the shared page in which a span of p's chunk begins. Nobody may change it.
func (s *sharedPages) take(p *page.Reader, g *group, from span) *sharedPage {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.pages, func(known *sharedPage) bool { return known.group == g && known.at == from.Page })
	if i < 0 {
		// A rank reads only some of the parts, so older pages may wait in vain.
		s.pages = slices.Delete(s.pages, 0, max(0, len(s.pages)-1))
		own := &page.Reader{Chunk: p.Chunk, File: p.File}
		i = len(s.pages)
		s.pages = append(s.pages, &sharedPage{g, from.Page, from.Sharers, sync.OnceValues(func() (loadedPage, error) {
			defer own.DropBody()
			return loadPage(own, from.Page)
		})})
	}
	taken := s.pages[i]
	taken.awaited--
	if taken.awaited == 0 {
		s.pages = slices.Delete(s.pages, i, i+1)
	}
	return taken
}

// countSharers marks the spans of a column that begin in a shared page.
func countSharers(parts []part, column int) {
	for first, end := 0, 0; first < len(parts); first = end {
		for end < len(parts) && parts[end].Spans[column].Page == parts[first].Spans[column].Page {
			end++
		}
		for i := first; i < end && end-first >= leastSharers; i++ {
			parts[i].Spans[column].Sharers = end - first
		}
	}
}
