package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
)

// exchangeSuffix makes the name of a crew's folder from that of its output.
const exchangeSuffix = ".findings"

// barrier returns when all ranks have called it.
func (c *Crew) barrier(ctx context.Context) error { return c.writer.BeginStep().Close(ctx) }

// inFolder gives the crew an empty folder while it works, in place of one that a crashed run has left.
func (c *Crew) inFolder(ctx context.Context, work func(*Crew) error) (err error) {
	if c.writer.Rank() == 0 {
		defer func() { err = cmp.Or(err, c.FS.RemoveAll(c.folder)) }()
		if err := cmp.Or(c.FS.RemoveAll(c.folder), c.FS.Mkdir(c.folder)); err != nil {
			return err
		}
	}
	if err := c.barrier(ctx); err != nil {
		return err
	}
	return work(c)
}

// allReduce merges the partial results of all ranks. Each goes through a file of its own, which is closed
// before the barrier and opened after it. The output's data file would not do: it stays open, so a shared
// file system need not show one host what another has written there.
func allReduce[A any](ctx context.Context, c *Crew, own *partialResult[A], merge func(into, from *A)) (*partialResult[A], error) {
	round := c.writer.Steps()
	pathOf := func(rank int) string { return fmt.Sprintf("%s/%d.%d", c.folder, round, rank) }
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(own); err != nil {
		return nil, err
	}
	if err := c.FS.WriteNew(pathOf(c.writer.Rank()), encoded.Bytes(), 0o666, false); err != nil {
		return nil, err
	}
	if err := c.barrier(ctx); err != nil {
		return nil, err
	}
	all := &partialResult[A]{Failed: math.MaxInt}
	for rank := range c.writer.Size() {
		var other partialResult[A]
		data, err := c.FS.ReadFile(pathOf(rank))
		if err == nil {
			err = gob.NewDecoder(bytes.NewReader(data)).Decode(&other)
		}
		if err != nil {
			return nil, err
		}
		if rank == c.writer.Rank() {
			other.err = own.err
		} else if other.Failed < math.MaxInt {
			other.err = errors.New(other.Failure)
		}
		all.combine(&other, merge)
	}
	// Rank 0 must not remove the folder before all have read it. A rank that has passed this
	// barrier may end the job over what was found, and that is the better error to give.
	// Any other failure of the barrier shows at the writer's next use.
	_ = c.barrier(ctx)
	return all, nil
}
