package vtkhdf

import (
	"context"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/export/plan/mesh"
)

// A builder adds to some datasets the rows that come from all parts of a frame.
type builder func(ctx context.Context, parts []mesh.Part, into []*dataset) error

// A deferred stands for the pieces that a builder makes of a mesh whose parts are not kept.
// They are made again when they are written, so that only a few steps' are in memory at once.
type deferred struct {
	mesh  *mesh.Mesh
	build builder
	into  []*dataset
}

// pieces returns datasets that have just the builder's pieces.
func (d *deferred) pieces(ctx context.Context, parts []mesh.Part) ([]*dataset, error) {
	own := make([]*dataset, len(d.into))
	for i, like := range d.into {
		own[i] = &dataset{typ: like.typ, width: like.width}
	}
	return own, d.build(ctx, parts, own)
}

// addFrom has a builder add rows to some datasets. parts are all those of the frame.
func (b *block) addFrom(ctx context.Context, frame int, parts []mesh.Part, build builder, into ...*dataset) error {
	if !b.meshes[frame].Sampled() {
		return build(ctx, parts, into)
	}
	d := &deferred{b.meshes[frame], build, into}
	built, err := d.pieces(ctx, parts)
	for i := range built {
		into[i].add(piece{rows: built[i].rows, read: func(ctx context.Context, w *worker, dst []byte, first int) error {
			again, err := b.rebuilt.get(ctx, d)
			if err != nil {
				return err
			}
			return again[i].read(ctx, w, dst, first)
		}})
	}
	return err
}

// A pieceCache has the pieces of the last two deferreds, since workers move from one frame to the next together.
type pieceCache struct {
	mu     sync.Mutex
	keys   [2]*deferred
	pieces [2][]*dataset
}

func (c *pieceCache) get(ctx context.Context, d *deferred) ([]*dataset, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.keys[:], d); i >= 0 {
		return c.pieces[i], nil
	}
	parts, err := d.mesh.AllParts(ctx)
	if err != nil {
		return nil, err
	}
	pieces, err := d.pieces(ctx, parts)
	if err == nil {
		c.keys, c.pieces = [2]*deferred{d, c.keys[0]}, [2][]*dataset{pieces, c.pieces[0]}
	}
	return pieces, err
}
