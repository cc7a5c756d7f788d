package hdf5

import (
	"slices"
	"sync"

	"github.com/sheaf/sheaf/internal/codec"
)

// memberBuffers hold a chunk on its way to the cells of one member.
type memberBuffers struct{ stored, planes, cells []byte }

var spareMemberBuffers = sync.Pool{New: func() any { return new(memberBuffers) }}

// ReadMember fills dst with one member's cells, from the row first on, if it can do so without decoding whole
// records. If it returns false, [Array.ReadMembers] reads them, or says why it cannot.
//
// The shuffle filter stores the first byte of every record, then the second, and so on. A chunk is therefore
// inflated only to the end of the member's planes. That skips zlib's checksum, so it needs Fletcher's.
func (a *Array) ReadMember(dst []byte, first int, name string) bool {
	offset, size := 0, 0
	for _, m := range a.Type.Members {
		if m.Name == name && !m.variableLength() {
			size = m.Stored()
			break
		}
		offset += m.Stored()
	}
	if size == 0 || len(dst)%size != 0 || !a.decodesRecords(first, len(dst)/size) || !a.Shuffle || a.Gzip == 0 || !a.Fletcher || a.LZF {
		return false
	}
	b := spareMemberBuffers.Get().(*memberBuffers)
	defer spareMemberBuffers.Put(b)
	for len(dst) > 0 {
		if !a.inflatePlanes(b, first/a.Chunk, offset+size) {
			return false
		}
		planes, skip := b.planes[offset*a.Chunk:], first%a.Chunk*size
		n := min(len(dst), len(planes)-skip)
		if n == len(planes) {
			codec.Unshuffle(dst[:n], planes, size)
		} else {
			b.cells = slices.Grow(b.cells[:0], len(planes))[:len(planes)]
			codec.Unshuffle(b.cells, planes, size)
			copy(dst, b.cells[skip:])
		}
		dst, first = dst[n:], first+n/size
	}
	return true
}

// inflatePlanes puts a chunk's first count planes in b.planes, and reports whether it could.
func (a *Array) inflatePlanes(b *memberBuffers, chunk, count int) bool {
	stored, skipped, err := a.getChunk(chunk, b.stored)
	if err != nil || skipped != 0 || !codec.Zlib.CanHold(uint64(len(stored)), uint64(a.Chunk*a.RowSize())) {
		return false
	}
	b.stored = stored
	stream, err := stripChecksum(stored)
	if err != nil {
		return false
	}
	b.planes = slices.Grow(b.planes[:0], count*a.Chunk)[:count*a.Chunk]
	enough, err := codec.DecodeZlibStart(b.planes, stream, int(a.enough.Load()))
	a.enough.Store(int64(enough))
	return err == nil
}
