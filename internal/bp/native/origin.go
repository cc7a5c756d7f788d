package native

import (
	"context"
	"runtime"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/parallel"
)

// An Origin is what a block keeps of the output that it is copied from.
type Origin struct {
	// Rank is the rank that first wrote it.
	Rank int
	// Read, if set, takes the place of the payload's Data. It fills p with whole
	// elements from byte at of the block, and must be safe for concurrent use.
	Read func(p []byte, at int64) error
}

func (p *Payload) streamed() bool { return p.Origin != nil && p.Origin.Read != nil }

// maxStreams is how many tiles of a streamed block are in memory at once.
const maxStreams = 4

// A streamedTile is a tile of a streamed block, with the checksums and the range of the pages that begin in it.
type streamedTile struct {
	data, sums []byte
	found      bpindex.Range
}

// streamTiles visits in order the tiles of a streamed block that goes to offset. Several cores read and
// scan a tile each, and each then visits its own, which is still in its cache.
func (w *GroupWriter) streamTiles(ctx context.Context, t bpindex.Type, origin *Origin, offset, size int64, visit func(*streamedTile) error) error {
	before := offset % tileSize // what the first tile lacks
	pageEnd := func(at int64) int64 { return min(size, (at+checksum.Page-1)/checksum.Page*checksum.Page) }
	read := func(worker, item int) error {
		tile, start := &w.streams[worker], int64(item)*tileSize-before
		from, to := max(start, 0), min(start+tileSize, size)
		if tile.data == nil {
			tile.data = make([]byte, tileSize+checksum.Page)
		}
		// The last page is read to its end, which lies in the next tile.
		data := tile.data[:pageEnd(to)-from]
		if err := origin.Read(data, from); err != nil {
			return err
		}
		scan := w.newScanner(t, offset+pageEnd(from))
		tile.sums = scan.add(tile.sums[:0], data[pageEnd(from)-from:])
		tile.sums = scan.pages.Finish(tile.sums)
		tile.data, tile.found = data[:to-from], scan.found
		return nil
	}
	tiles, workers := int((before+size+tileSize-1)/tileSize), min(runtime.GOMAXPROCS(0), maxStreams)
	return parallel.Ordered(ctx, tiles, workers, read, func(worker, _ int) error { return visit(&w.streams[worker]) })
}
