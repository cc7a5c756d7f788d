package native

// An Origin is what a block keeps of the output that it is copied from.
type Origin struct {
	// Rank is the rank that first wrote it.
	Rank int
	// Read, if set, takes the place of the payload's Data. It fills p with whole
	// elements from byte at of the block, and must be safe for concurrent use.
	Read func(p []byte, at int64) error
}

func (p *Payload) streamed() bool { return p.Origin != nil && p.Origin.Read != nil }

// A readAhead reads the next tiles of a streamed block on another core while one is being written.
type readAhead struct{ tiles [4][]byte }

// each visits the tiles of a block of size bytes in order. The first has at most room bytes.
func (r *readAhead) each(origin *Origin, size int64, room int, visit func([]byte) error) (err error) {
	// Beside those in the channel, one tile is being read and one is being visited.
	full, stop := make(chan []byte, len(r.tiles)-2), make(chan struct{})
	var readErr error
	go func() {
		defer close(full)
		for i, at := 0, int64(0); at < size; i, room = (i+1)%len(r.tiles), tileSize {
			if r.tiles[i] == nil {
				r.tiles[i] = make([]byte, tileSize)
			}
			tile := r.tiles[i][:min(int64(room), size-at)]
			if readErr = origin.Read(tile, at); readErr != nil {
				return
			}
			at += int64(len(tile))
			select {
			case full <- tile:
			case <-stop:
				return
			}
		}
	}()
	for tile := range full {
		if err != nil {
			continue // until the goroutine has let go of the tiles
		}
		if err = visit(tile); err != nil {
			close(stop)
		}
	}
	if err != nil {
		return err
	}
	return readErr
}
