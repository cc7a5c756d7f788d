package bpcopy

import (
	"context"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// A block is one block of the copy, and where the source has its cells.
type block struct {
	worker.Replica
	step, number int
	// start is the first cell that is taken, counted from the corner of the source's block.
	start, stride []int
}

func (b *block) bytes() int { return b.Box.Cells() * b.Type.Size() }

// blocks returns a variable's blocks in one step of the copy, in order, and its shape there.
func (p part) blocks() (blocks []block, shape []int, err error) {
	step := p.ChosenSteps[p.i]
	infos, err := p.AllBlocks(step)
	if err != nil {
		return nil, nil, err
	}
	infos = infos[p.skipped[step]:]
	shape = p.Shape(step)
	var cut partition.Box
	var stride []int
	if p.Cut != nil {
		if cut, stride, err = p.Cut.Resolve(shape); err != nil {
			return nil, nil, err
		}
		shape = cut.Count
	}
	blocks = make([]block, 0, len(infos))
	number := 0 // as the reader counts, without the empty blocks
	for _, info := range infos {
		b := block{step: step, number: number, stride: stride}
		if !info.Box.Empty() {
			number++
		}
		b.Replica = worker.Replica{Definition: p.definition, Shape: shape, Box: info.Box, Missing: p.markers, Rank: max(info.Rank, 0)} // ADIOS does not always record the rank
		if p.Kind() == bpindex.Scalar {
			b.Data = encode(info.Value)
		} else if p.Cut != nil {
			b.Box, b.start = narrow(info.Box, cut, stride)
		}
		// Programs pair the blocks of local arrays by their numbers, which in ADIOS2 count the empty ones.
		if !b.Box.Empty() || p.Kind() == bpindex.Local {
			blocks = append(blocks, b)
		}
	}
	return blocks, shape, nil
}

// narrow returns where a block lies in the array that has cut.Count cells from cut.Start, stride apart.
// start is the first of those cells in the block.
func narrow(whole, cut partition.Box, stride []int) (box partition.Box, start []int) {
	box, start = partition.Whole(cut.Count), make([]int, len(stride))
	for d, every := range stride {
		// before counts the cells that are taken short of a position.
		before := func(position int) int {
			if position <= cut.Start[d] {
				return 0
			}
			return min(cut.Count[d], (position-cut.Start[d]-1)/every+1)
		}
		box.Start[d] = before(whole.Start[d])
		box.Count[d] = before(whole.Start[d]+whole.Count[d]) - box.Start[d]
		start[d] = cut.Start[d] + box.Start[d]*every - whole.Start[d]
	}
	return box, start
}

// read fills p from byte at of the block's elements.
func (b *block) read(ctx context.Context, in *reader.File, p []byte, at int64) error {
	size := b.Type.Size()
	for box := range partition.Between(b.Box.Count, int(at)/size, (int(at)+len(p))/size) {
		for d := range b.start {
			box.Start[d] = b.start[d] + box.Start[d]*b.stride[d]
		}
		n := box.Cells() * size
		if err := in.ReadBytes(ctx, p[:n], b.Name, reader.Step(b.step), reader.Block(b.number), reader.Box(box.Start, box.Count), reader.Stride(b.stride)); err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// share returns the blocks that fall to a rank. They follow those of the ranks before it, so the copy keeps their order.
// A block that straddles the even shares of several ranks goes to each of them in turn.
func share(blocks []block, rank, ranks, turn int) []block {
	var total, before float64
	for i := range blocks {
		total += float64(max(1, blocks[i].bytes()))
	}
	first, end := 0, 0
	for i := range blocks {
		size := float64(max(1, blocks[i].bytes()))
		// The conversions keep the sum from being fused, so that all processors agree.
		owner := min(ranks-1, int((float64(before*float64(ranks))+float64(size*(float64(turn%ranks)+0.5)))/total))
		if owner < rank {
			first++
		}
		if owner <= rank {
			end++
		}
		before += size
	}
	return blocks[first:end]
}
