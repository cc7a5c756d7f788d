package export

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/partition"
)

const (
	// chunkBytes lets two chunks fit the 1 MiB that a reader caches by default.
	chunkBytes = 512 << 10
	// minChunkBytes is the size up to which a chunk takes several steps of a small array.
	minChunkBytes = 64 << 10
	// bandsBytes bounds what all workers have read and not yet compressed.
	bandsBytes = 64 << 20
)

// A chunker is a store that cuts arrays into chunks, and has them filtered in parallel. If it
// does not compress, it takes only the sparse arrays.
type chunker struct {
	*sink
	level int
	dense store // takes the other arrays

	group   *errgroup.Group
	working context.Context // ends at the group's first failure
	buffers freeList[chunkBuffers]
}

type chunkBuffers struct{ band, chunk []byte }

func newChunker(ctx context.Context, s *sink, level int, dense store) *chunker {
	c := &chunker{sink: s, level: level, dense: dense, buffers: newFreeList[chunkBuffers]()}
	c.group, c.working = errgroup.WithContext(ctx)
	c.group.SetLimit(parallel.Default())
	return c
}

// chunkShape returns a chunk of one step with at most so many cells. It is close to a cube, so that
// a slice along any axis costs about the same. It divides each axis as evenly as it can.
func chunkShape(shape []int, cells int) []int {
	chunk, pieces := slices.Clone(shape), slices.Repeat([]int{1}, len(shape))
	for partition.Whole(chunk).Cells() > cells {
		d := slices.Index(chunk, slices.Max(chunk))
		pieces[d] *= 2
		chunk[d] = (shape[d]-1)/pieces[d] + 1
	}
	return chunk
}

// bandShape returns the shape of the chunks that are read at once. They are neighbours along the last
// axes, because reading the short rows of one chunk at a time would fetch each page several times.
func bandShape(shape, chunk []int, cell int) []int {
	band, room := slices.Clone(chunk), min(8<<20, bandsBytes/parallel.Default())/cell
	for d := len(band) - 1; d > 0; d-- {
		band[d] *= max(1, room/partition.Whole(band).Cells())
		if band[d] < shape[d] {
			break
		}
		band[d] = (shape[d] + chunk[d] - 1) / chunk[d] * chunk[d]
	}
	return band
}

// tiles yields the boxes of one size that cover a box, in row-major order. Those at
// its far ends reach past it.
func tiles(box partition.Box, size []int) iter.Seq[partition.Box] {
	return func(yield func(partition.Box) bool) {
		for start := slices.Clone(box.Start); yield(partition.Box{Start: slices.Clone(start), Count: size}); {
			d := len(start) - 1
			for ; d >= 0 && start[d]+size[d] >= box.Start[d]+box.Count[d]; d-- {
				start[d] = box.Start[d]
			}
			if d < 0 {
				return
			}
			start[d] += size[d]
		}
	}
}

// A band is the cells of a dataset that are read at once, and the chunks that are cut from them.
type band struct {
	cells  partition.Box
	chunks []partition.Box
	bytes  int64 // for the progress
}

// denseBands visits bands that together have all chunks of an array.
func denseBands(a *plan.Array, inStep []int, steps int, visit func(band) error) error {
	whole := partition.Whole(a.Shape())
	for cells := range tiles(whole, a.WithStep(steps, bandShape(a.Box.Count, inStep, a.Cell))) {
		cells, _ = cells.Intersect(whole)
		if err := visit(band{cells, slices.Collect(tiles(cells, a.WithStep(steps, inStep))), int64(cells.Cells() * a.Cell)}); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunker) add(ctx context.Context, v *plan.Variable, a *plan.Array) (bool, error) {
	layout, sparse := c.sparse[a.Path]
	if !sparse && c.level == 0 {
		return c.dense.add(ctx, v, a)
	}
	inStep, steps := chunkShape(a.Box.Count, chunkBytes/a.Cell), 1
	if sparse {
		inStep = layout.chunk
	} else {
		steps = min(len(a.Steps), max(1, minChunkBytes/(partition.Whole(inStep).Cells()*a.Cell)))
	}
	storage := hdf5.Storage{Chunk: a.WithStep(steps, inStep), Filters: hdf5.Filters{Shuffle: c.level > 0, Gzip: c.level}}
	d, err := c.out.CreateDataset(a.Path, a.Shape(), fillOf(v, a), storage)
	if err != nil {
		return false, err
	}
	// The last user closes the dataset, so that the workers need not wait between arrays.
	var users atomic.Int64
	release := func(err error) error {
		if users.Add(-1) == 0 {
			return cmp.Or(err, d.Close())
		}
		return err
	}
	users.Add(1)
	start := func(b band) error {
		if err := context.Cause(c.working); err != nil {
			return err
		}
		if c.level == 0 {
			return c.writeBand(c.working, v, a, d, b) // in order, so that the file's bytes are the same each time
		}
		users.Add(1)
		c.group.Go(func() error { return release(c.writeBand(c.working, v, a, d, b)) })
		return nil
	}
	if sparse {
		return true, release(sparseBands(c.Source, a, inStep, start))
	}
	return true, release(denseBands(a, inStep, steps, start))
}

func (c *chunker) writeBand(ctx context.Context, v *plan.Variable, a *plan.Array, d *hdf5.Dataset, task band) error {
	if len(task.chunks) == 0 {
		c.progress.add(task.bytes)
		return nil
	}
	band := task.cells
	b := c.buffers.get()
	defer c.buffers.put(b)
	b.band = resize(b.band, band.Cells()*a.Cell)
	row, inStep := 0, band
	if a.Stacked {
		row, inStep = band.Start[0], partition.Box{Start: band.Start[1:], Count: band.Count[1:]}
	}
	for step := range slices.Chunk(b.band, inStep.Cells()*a.Cell) {
		if err := a.Read(ctx, c.Source, step, row, inStep); err != nil {
			return err
		}
		v.Rounding.RoundInPlace(step, v.Type())
		row++
	}
	for _, tile := range task.chunks {
		b.chunk = resize(b.chunk, tile.Cells()*a.Cell)
		if !band.Contains(tile) {
			clear(b.chunk)
		}
		partition.Copy(b.chunk, tile, b.band, band, a.Cell)
		if err := cmp.Or(context.Cause(ctx), d.WriteChunk(tile.Start, b.chunk)); err != nil {
			return err
		}
	}
	c.progress.add(task.bytes)
	return nil
}

func (c *chunker) wait() error { return c.group.Wait() }

// A freeList keeps the workers' buffers between their tasks. Unlike a sync.Pool it drops none, so
// an export allocates at most one for each worker.
type freeList[T any] chan *T

func newFreeList[T any]() freeList[T] {
	list := make(freeList[T], parallel.Default())
	for range cap(list) {
		list <- new(T)
	}
	return list
}

func (l freeList[T]) get() *T  { return <-l }
func (l freeList[T]) put(b *T) { l <- b }
