package bpcopy

import (
	"cmp"
	"context"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/worker"
)

const (
	// streamFrom is the size from which a block is read while it is being written. Smaller ones are
	// read beforehand, while the writer is busy with earlier steps.
	streamFrom = 512 << 10
	// heldBytes is the most of those that one step holds before they are written.
	heldBytes = 8 << 20
	// writerBuffer is the most that the writer holds for its pending steps.
	writerBuffer = 4 * heldBytes
)

// A copier writes one rank's share of a choice.
type copier struct {
	*choice
	out  *worker.Writer
	held []byte // the small blocks of the open step

	// The writer reads large blocks from other goroutines.
	mu          sync.Mutex
	progress    func(done, total int64)
	done, total int64
	readErr     error
}

func (c *copier) setBounds(level int) error {
	for _, v := range c.variables {
		if v.Rounding == nil {
			continue
		}
		v.markers = v.Markers()
		if err := c.out.SetLossyCompression(v.Name(), level, v.Bound); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copySteps(ctx context.Context) error {
	if err := c.measure(ctx); err != nil {
		return err
	}
	c.held = mem.Aligned(heldBytes)
	for number, parts := range c.eachStep() {
		step := c.out.BeginStep()
		c.held = c.held[:0]
		for i, p := range parts {
			if err := c.copyPart(ctx, step, p, number+i); err != nil {
				return err
			}
		}
		if c.out.Rank() == 0 {
			if err := cmp.Or(step.SetMissing(c.Source.Missing(c.Steps[number])), c.setAttributes(number)); err != nil {
				return err
			}
		}
		if _, err := step.CloseAsync(ctx); err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
	}
	if c.out.Rank() > 0 {
		return nil
	}
	return c.setAttributes(len(c.Steps))
}

func (c *copier) setAttributes(step int) error {
	for _, a := range c.attributes[step] {
		if err := c.out.SetAttribute(a.name, a.value); err != nil {
			return err
		}
	}
	return nil
}

// copyPart puts this rank's blocks of one variable. turn is the same on all ranks.
func (c *copier) copyPart(ctx context.Context, step *worker.Step, p part, turn int) error {
	blocks, shape, err := p.blocks()
	if err != nil {
		return err
	} else if len(blocks) == 0 && p.Kind() != bpindex.Scalar {
		return step.PutReplica(worker.Replica{Definition: p.definition, Shape: shape})
	}
	blocks = share(blocks, c.out.Rank(), c.out.Size(), turn)
	for i := 0; i < len(blocks) && err == nil; i++ {
		b := &blocks[i]
		switch size := b.bytes(); {
		case b.Kind == bpindex.Scalar:
		case size >= streamFrom:
			b.Read = func(p []byte, at int64) error { return c.read(ctx, b, p, at) }
		default:
			if b.Data, err = c.hold(ctx, step, size); err == nil {
				err = c.read(ctx, b, b.Data, 0)
			}
		}
		if err == nil {
			err = step.PutReplica(b.Replica)
		}
	}
	return err
}

// hold returns memory for a small block. If there is no room, it first writes the blocks so far.
func (c *copier) hold(ctx context.Context, step *worker.Step, size int) ([]byte, error) {
	start := len(c.held) + -len(c.held)&(bpindex.Alignment-1)
	if start+size > cap(c.held) {
		if err := step.Flush(ctx); err != nil {
			return nil, err
		}
		start = 0
	}
	c.held = c.held[:start+size]
	return c.held[start:], nil
}

func (c *copier) read(ctx context.Context, b *block, p []byte, at int64) error {
	err := b.read(ctx, c.Source, p, at)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readErr = cmp.Or(c.readErr, err)
	if c.done < c.total {
		c.done = min(c.done+int64(len(p)), c.total) // a writer that shares its file may compress a block twice
		c.progress(c.done, c.total)
	}
	return err
}

// cause returns the source's own error, if that is what has ended the writer.
func (c *copier) cause(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.readErr, err)
}

// measure sums up this rank's share, if somebody is watching.
func (c *copier) measure(ctx context.Context) error {
	if c.progress == nil {
		return nil
	}
	for number, parts := range c.eachStep() {
		for i, p := range parts {
			if p.Kind() == bpindex.Scalar {
				continue
			}
			blocks, _, err := p.blocks()
			if err = cmp.Or(err, context.Cause(ctx)); err != nil {
				return err
			}
			for _, b := range share(blocks, c.out.Rank(), c.out.Size(), number+i) {
				c.total += int64(b.bytes())
			}
		}
	}
	return nil
}
