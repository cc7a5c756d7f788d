package worker

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/codec"
)

// A compression is what has been set for one array.
type compression struct {
	level  int
	*lossy // nil if its values stay exact
}

func checkLevel(level int) error {
	if level < 0 || level > codec.MaxLevel {
		return fmt.Errorf("the level of compression is from 1 to %d, or 0 for none, not %d", codec.MaxLevel, level)
	}
	return nil
}

// SetCompression sets the level, from 1 to 9, at which this rank's later Puts of an
// array are compressed. It overrides [Options.Compression], and 0 means not at all.
// Levels may differ between steps and ranks. Scalars, and small blocks that would
// not shrink, are stored as they are. It is lossless, and ends any earlier bound.
// If no rank ever puts the name, Close logs a warning.
func (w *Writer) SetCompression(name string, level int) error {
	return w.setCompression(name, compression{level: level})
}

func (w *Writer) setCompression(name string, c compression) error {
	if w.redundant {
		return nil
	} else if err := w.usable(); err != nil {
		return err
	}
	if err := cmp.Or(bpindex.CheckName(name), checkLevel(c.level)); err != nil {
		return w.errorf("%s: %w", brief(name), err)
	}
	w.compressions.Set(name, c)
	return nil
}

// maxUnusedBytes is how much of a close the names from unusedSettings may take.
const maxUnusedBytes = 16 << 10

// unusedSettings returns the names that have a compression or a fill value, and that this rank has
// not put lately. Only the coordinator knows whether any rank ever has.
func (w *Writer) unusedSettings() (names []string) {
	room := maxUnusedBytes
	add := func(name string) {
		if _, put := w.names.positions[name]; !put && len(name) < room {
			names, room = append(names, name), room-len(name)-1
		}
	}
	for name := range w.compressions.All() {
		add(name)
	}
	for name := range w.fills.All() {
		add(name)
	}
	return names
}

// writeCompressed is write for a batch whose size is known only once it is compressed.
// A rank that has its file to itself writes as it goes. One that shares it compresses
// first and then asks for just that much, since it could not give back the rest.
func (w *Writer) writeCompressed(ctx context.Context, d *stepBuffer, batch native.Batch) (err error) {
	s := &w.space
	for len(batch.Payloads) > 0 {
		var rest native.Batch
		size := w.groups.Size(&d.fragment, batch)
		if w.place.Size > 1 && pad(size) > s.extent.End()-s.cursor {
			if batch, rest, err = w.groups.Measure(ctx, &d.fragment, batch, w.queue.buffer.Limit/4); err != nil {
				return err
			}
			size = w.groups.Size(&d.fragment, batch)
		}
		s.wanted = 0
		if err := w.makeRoom(ctx, pad(size)); err != nil {
			return err
		}
		d.compressed, w.unsynced = true, true
		if err := w.groups.Write(ctx, s.cursor, &d.fragment, batch); err != nil {
			return err
		}
		d.reportRounding(batch)
		s.end = w.groups.End()
		d.used, s.cursor, batch = d.used+pad(s.end)-s.cursor, pad(s.end), rest
	}
	return nil
}
