package native

import (
	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
)

// scanSize is how much of a tile has its checksums taken before its min and
// max are, so that the second pass finds it in the core's first cache.
const scanSize = 4 * checksum.Page

// A scanner takes the checksums and the range of a large block, tile by tile.
type scanner struct {
	t      bpindex.Type
	pages  checksum.Pages
	inPage int // how much of the current page has been scanned
	found  bpindex.Range
}

// newScanner begins with the page that is stored at offset.
func (w *GroupWriter) newScanner(t bpindex.Type, offset int64) scanner {
	return scanner{t: t, pages: w.seed.Pages(offset), found: t.RangeOf(nil)}
}

// add scans the next tile, and appends the checksums of the pages that it completes.
func (s *scanner) add(sums, tile []byte) []byte {
	// The first piece ends a page, since whole pages are summed fastest.
	for rest, n := tile, scanSize-s.inPage; len(rest) > 0; n = scanSize {
		piece := rest[:min(n, len(rest))]
		sums, rest = s.pages.Add(sums, piece), rest[len(piece):]
		s.found = s.t.Union(s.found, s.t.RangeOf(piece))
	}
	s.inPage = (s.inPage + len(tile)) % checksum.Page
	return sums
}
