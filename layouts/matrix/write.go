package matrix

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
)

// chunkBytes is small, since a fetch inflates a chunk of each array that it touches.
const chunkBytes = 32 << 10

func (b *builder) write(ctx context.Context, top []entryList) error {
	var nnz int64
	for _, p := range top {
		nnz += int64(p.n)
	}
	blocks, err := b.subdivide(ctx, top)
	if err == nil {
		err = b.writeBlocks(ctx, blocks, nnz)
	}
	for axis, l := range b.labels {
		if l.offsets == nil {
			l.offsets = []uint64{0}
		}
		name := "/" + axisNames[axis]
		err = cmp.Or(err,
			b.file.WriteArray(name+"_labels", b.plan(unsigned(1), len(l.text)), hdf5.Cells{Data: l.text}),
			b.file.WriteArray(name+"_offsets", b.plan(unsigned(8), len(l.offsets)), hdf5.Cells{Data: mem.Bytes(l.offsets)}))
	}
	shapes := mem.View[[2]int64](mem.Bytes(b.BlockShapes))
	return cmp.Or(err, b.file.SetAttributes("/", attributes{
		"format": format, "format_version": int64(formatVersion), "shape": int64s(b.whole().Count),
		"nnz": nnz, "dtype": b.DType, "order": b.Order, "duplicates": b.Duplicates, "block_shapes": shapes,
	}))
}

func unsigned(size int) hdf5.Type { return hdf5.Type{Class: hdf5.Unsigned, Size: size} }

func int64s(list []int) []int64 { return mem.View[int64](mem.Bytes(list)) }

func (b *builder) plan(t hdf5.Type, shape ...int) hdf5.Plan {
	plan := hdf5.Plan{Type: t, Shape: shape}
	if b.Gzip > 0 {
		plan.Chunk, plan.Filters = max(1, chunkBytes/plan.RowSize()), hdf5.Filters{Shuffle: true, Gzip: b.Gzip}
	}
	return plan
}

func (b *builder) group(path string, attributes attributes) error {
	if err := b.file.CreateGroup(path); err != nil {
		return err
	}
	return b.file.SetAttributes(path, attributes)
}

// maxQueuedLeaves returns how many created leaves may wait to be filled. It is small for compressed
// leaves, which stay open in libhdf5 while they wait and take far longer to fill than to create.
func (b *builder) maxQueuedLeaves() int {
	if b.Gzip > 0 {
		return len(b.sorters)
	}
	return 128
}

// writeBlocks has one goroutine create the blocks' groups and arrays, while the others fill them. libhdf5
// serves one caller at a time, and contending for its lock costs as much as the calls do.
func (b *builder) writeBlocks(ctx context.Context, blocks []pendingBlock, nnz int64) error {
	type job struct {
		fill leafWriter
		entryList
	}
	ready, advance := make(chan job, b.maxQueuedLeaves()), b.opts.Counter(int(nnz))
	group, ctx := errgroup.WithContext(ctx)
	run := func(s *sorter, j job) error {
		mem.Tidy()
		defer advance(j.n)
		return j.fill(s, j.entryList)
	}
	create := func(s *sorter) (err error) {
		defer close(ready)
		for i := 0; i < len(blocks) && err == nil && ctx.Err() == nil; i++ {
			var fill leafWriter
			if fill, err = b.newBlock(&blocks[i]); err == nil && fill != nil {
				select {
				case ready <- job{fill, blocks[i].entryList}:
				default:
					err = run(s, job{fill, blocks[i].entryList})
				}
			}
		}
		return err
	}
	for i := range b.sorters {
		group.Go(func() error {
			if i == 0 {
				if err := create(&b.sorters[i]); err != nil {
					return err
				}
			}
			for j := range ready {
				if ctx.Err() != nil {
					break
				}
				if err := run(&b.sorters[i], j); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

// newBlock makes a block's group, and its leaf if it has one.
func (b *builder) newBlock(at *pendingBlock) (leafWriter, error) {
	err := b.group(at.path, attributes{"origin": int64s(at.Start), "shape": int64s(at.Count), "nnz": int64(at.n)})
	switch leaf := at.path + "/representation" + at.place; {
	case err != nil || at.cut:
		return nil, err
	case at.forms == nil:
		return b.newDense(leaf, at.Box)
	default:
		return b.newSparse(leaf, at.Box, at.forms)
	}
}
