package hdf5

import (
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/mem"
)

// locateBelow is the chunk number from which reading a chunk is cheaper than finding its address,
// for which the library walks through all earlier chunks.
const locateBelow = 4096

// Seal returns the stored size and the checksum of a chunk, without decoding it, so that
// what was once noted about its rows can be trusted while the seal is the same. It is
// 0 for a chunk that has no checksum or has never been written.
func (a *Array) Seal(chunk int) (uint64, error) {
	if !a.Fletcher && a.Gzip == 0 || len(a.Shape) != 1 {
		return 0, nil
	}
	if chunk >= locateBelow {
		data, _, err := a.getChunk(chunk, nil)
		if len(data) < 4 {
			return 0, err
		}
		return uint64(len(data))<<32 | uint64(le.Uint32(data[len(data)-4:])), err
	}
	p, err := a.locationOf(chunk)
	if err != nil || p.size < 4 {
		return 0, err
	}
	var sum [4]byte
	if _, err := a.file.direct.ReadAt(sum[:], p.address+p.size-4); err != nil {
		return 0, fmt.Errorf("hdf5: read %s: chunk %d: %w", a.path, chunk, err)
	}
	return uint64(p.size)<<32 | uint64(le.Uint32(sum[:])), nil
}

// A location is where a chunk is in the file. Its size is 0 if it has never been written.
type location struct{ address, size int64 }

// locationOf returns where a chunk is. In a read-only file it also looks up the following chunks,
// because taking the library's lock costs more than one lookup.
func (a *Array) locationOf(chunk int) (location, error) {
	if ahead := a.located.Load(); ahead != nil && chunk >= ahead.first && chunk-ahead.first < len(ahead.places) {
		return ahead.places[chunk-ahead.first], nil
	}
	end, fixed := chunk+1, !a.file.writable
	if fixed {
		end = max(end, min(chunk+256, locateBelow, (a.Rows()+a.Chunk-1)/a.Chunk))
	}
	places, err := a.locate(chunk, end)
	if err != nil {
		return location{}, err
	} else if fixed {
		a.located.Store(&located{chunk, places})
	}
	return places[0], nil
}

type located struct {
	first  int
	places []location
}

// Extend adds rows to a direct, growable array, and returns a writer that stands at the first.
func (a *Array) Extend(rows int) (*Writer, error) {
	if !a.Direct || !a.Growable {
		return nil, fmt.Errorf("hdf5: write %s: it cannot grow", a.path)
	}
	var kept []byte
	last, begun := a.Rows()/a.Chunk, a.Rows()%a.Chunk
	if begun > 0 {
		cells, err := a.chunk(last)
		if err != nil {
			return nil, err
		}
		kept = cells[:begun*a.RowSize()]
	}
	if err := a.Resize(a.Rows() + rows); err != nil {
		return nil, err
	}
	w := a.NewWriter(last * a.Chunk)
	_, err := w.Write(kept)
	return w, err
}

// maxPreallocated bounds the memory that is allocated from the lengths in references, which may be damaged.
const maxPreallocated = 16 << 20

// ReadMembers is [Array.Read], but where it can it decodes records itself, which is
// several times faster and needs no lock. Whatever is unusual, or damaged, is left to Read.
func (a *Array) ReadMembers(first, count int, members ...string) ([]Cells, error) {
	if a.decodesRecords(first, count) {
		if cells, ok := a.decodeMembers(first, count, members); ok {
			return cells, nil
		}
	}
	return a.Read(first, count, members...)
}

// decodesRecords reports whether those rows exist, and are records in chunks that this package can decode.
func (a *Array) decodesRecords(first, count int) bool {
	return a.Direct && a.Chunk > 0 && a.Type.Class == Record && len(a.Shape) == 1 && first >= 0 && count > 0 && count <= a.Rows()-first
}

func (a *Array) decodeMembers(first, count int, members []string) (all []Cells, ok bool) {
	stride, end := a.RowSize(), first+count
	var pieces [][]byte
	for first < end {
		chunk, err := a.chunk(first / a.Chunk)
		if err != nil || len(chunk) != a.Chunk*stride {
			return nil, false
		}
		rows := min(end-first, a.Chunk-first%a.Chunk)
		pieces, first = append(pieces, chunk[first%a.Chunk*stride:][:rows*stride]), first+rows
	}
	offset, heap := 0, heapReader{file: a.file.direct, size: a.file.heapSize}
	for _, m := range a.Type.Members {
		at, size := offset, m.Stored()
		offset += size
		if members != nil && !slices.Contains(members, m.Name) {
			continue
		} else if m.variableLength() && m.Class != Text {
			return nil, false
		}
		var cells Cells
		room := count * size
		if m.Class == Text {
			cells.Ends, room = make([]int64, 0, count), 0
			for _, piece := range pieces {
				for i := at; i < len(piece); i += stride {
					room = min(room+int(le.Uint32(piece[i:])), maxPreallocated)
				}
			}
		}
		cells.Data = mem.Aligned(room)[:0]
		for _, piece := range pieces {
			for i := at; i < len(piece); i += stride {
				value := piece[i:][:size]
				if m.Class == Text {
					var err error
					if value, err = heap.text(value); err != nil {
						return nil, false
					}
					cells.Ends = append(cells.Ends, int64(len(cells.Data)+len(value)))
				}
				cells.Data = append(cells.Data, value...)
			}
		}
		all = append(all, cells)
	}
	return all, len(all) > 0
}
