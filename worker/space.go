package worker

import (
	"context"
	"log/slog"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// preallocateFrom is the size from which reserving a process group's blocks in
// one call is faster than having each write do it.
const preallocateFrom = 1 << 20

// space is where this rank may write.
type space struct {
	extent    wire.Extent
	cursor    int64 // in the extent
	end       int64 // of all that it has written
	allocated int64 // the end of what has been preallocated
	wanted    int64 // the bytes of the steps that are about to be written
}

// adopt takes the extent and the step count from a reply.
func (w *Writer) adopt(reply wire.Reply) {
	if reply.Extent.Offset != w.space.extent.Offset {
		w.space.cursor = reply.Extent.Offset
	}
	if reply.Extent != w.space.extent && w.log.Enabled(context.Background(), slog.LevelDebug) {
		w.log.Debug("extent granted", "output", w.name, "offset", reply.Extent.Offset, "length", reply.Extent.Length)
	}
	w.space.extent, w.steps = reply.Extent, reply.Steps
}

// pad rounds a size up to where the next process group or payload may begin.
func pad(size int64) int64 { return size + -size&(bpindex.Alignment-1) }

// makeRoom asks for a larger extent, unless size bytes follow the cursor.
func (w *Writer) makeRoom(ctx context.Context, size int64) error {
	s := &w.space
	if size <= s.extent.End()-s.cursor {
		return nil
	}
	reply, err := w.link.Call(ctx, wire.Request{Grow: &wire.Grow{Cursor: s.cursor, Length: max(size, s.wanted)}})
	if err == nil {
		w.adopt(reply)
	}
	return err
}

// reserve returns the offset for a process group, asking for space if need be.
func (w *Writer) reserve(ctx context.Context, size int64) (int64, error) {
	s := &w.space
	padded := pad(size)
	if err := w.makeRoom(ctx, padded); err != nil {
		return 0, err
	}
	offset := s.cursor
	// Steps that are written together are allocated together, short of the last one's padding.
	together := max(size, min(s.wanted, s.extent.End()-offset)-bpindex.Alignment)
	s.cursor, s.wanted, s.end = offset+padded, max(0, s.wanted-padded), offset+size
	if together < preallocateFrom || s.end <= s.allocated+bpindex.Alignment {
		return offset, nil
	}
	s.allocated = offset + together
	return offset, w.file.Allocate(offset, together)
}
