package plan

import (
	"context"
	"iter"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// slabBytes is the most that is read before it is written, so that it stays in the processor's cache.
const slabBytes = 1 << 20

// An Array is what one dataset holds: a box of some steps of a global array, or one block
// of a local array. It has no pointers into the plan, so that it can be sent to other ranks.
type Array struct {
	Variable, Path string
	Steps          []int
	// Stacked means that the dataset has a first axis for the steps, even if there is only one.
	Stacked bool
	// Block is the number of a block that Rank wrote, or -1 for a global array.
	Block, Rank int
	Box         partition.Box
	Stride      []int
	// Cell is the size of an element in bytes.
	Cell int
	// Padding is set if the shape differs between the steps. Box then has the largest length of each
	// axis, Boxes has each step's own box, and Padding is the element that fills the rest.
	Padding []byte
	Boxes   []partition.Box
}

// whole returns the array of some steps of a scalar or a global array.
func (v *Variable) whole(at string, steps []int, stacked bool) *Array {
	a := &Array{Variable: v.Name(), Steps: steps, Stacked: stacked, Block: -1, Cell: v.Type().Size(), Path: at}
	a.Box, a.Stride, _ = v.Cut.Resolve(v.Shape(steps[0])) // narrow has tried it
	if v.padded && len(steps) > 1 && a.enclose(v) {
		a.Padding = encode(v.spare)
	}
	return a
}

// Dataset returns the only array of a variable that is stacked.
func (v *Variable) Dataset() *Array {
	if v.Timeless {
		return v.whole(v.Path, v.ChosenSteps[:1], false)
	}
	return v.whole(v.Path, v.ChosenSteps, true)
}

// Arrays visits the datasets of a variable in order. A scalar has none.
func (v *Variable) Arrays(ctx context.Context, visit func(*Array) error) error {
	switch {
	case v.Kind() == bpindex.Scalar:
		return nil
	case v.Stacked():
		return visit(v.Dataset())
	}
	for i, step := range v.ChosenSteps {
		var blocks []reader.BlockInfo
		err := context.Cause(ctx)
		if err == nil && v.Kind() == bpindex.Global {
			err = visit(v.whole(Member(v.Path, step), v.ChosenSteps[i:i+1], false))
		} else if err == nil {
			blocks, err = v.Blocks(step)
		}
		for n := 0; n < len(blocks) && err == nil; n++ {
			err = visit(&Array{
				Variable: v.Name(), Steps: v.ChosenSteps[i : i+1], Block: n, Box: blocks[n].Box, Cell: v.Type().Size(),
				Path: Member(Member(v.Path, step), n), Rank: blocks[n].Rank,
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Shape returns the shape of the dataset.
func (a *Array) Shape() []int { return a.WithStep(len(a.Steps), a.Box.Count) }

// WithStep puts a number for the steps before those for the array's axes, if the
// dataset has that axis.
func (a *Array) WithStep(first int, rest []int) []int {
	if !a.Stacked {
		return rest
	}
	return append([]int{first}, rest...)
}

// Within returns where a box of one step lies in the dataset.
func (a *Array) Within(row int, box partition.Box) partition.Box {
	return partition.Box{Start: a.WithStep(row, box.Start), Count: a.WithStep(1, box.Count)}
}

// StepBytes returns the size of one step.
func (a *Array) StepBytes() int64 { return int64(a.Box.Cells()) * int64(a.Cell) }

// Bytes returns the size of the dataset. It saturates, since a sparse array's steps can add up to more than an int64.
func (a *Array) Bytes() int64 { return int64(min(float64(a.StepBytes())*float64(len(a.Steps)), 1<<62)) }

// Slabs yields the pieces, in row-major order, in which one step is best read.
func (a *Array) Slabs() iter.Seq[partition.Box] {
	return partition.Whole(a.Box.Count).Slabs(slabBytes / a.Cell)
}

// Strided reports whether cells are skipped along some axis.
func (a *Array) Strided() bool {
	return slices.ContainsFunc(a.Stride, func(n int) bool { return n > 1 })
}

// Read fills dst with a box of the dataset's row-th step. The reader fills the gaps
// between blocks, so every cell is written.
func (a *Array) Read(ctx context.Context, in *reader.File, dst []byte, row int, box partition.Box) error {
	if own := partition.Whole(a.boxOf(row).Count); a.Padding != nil && !own.Contains(box) {
		return a.readPadded(ctx, in, dst, row, box, own)
	}
	start := slices.Clone(box.Start)
	for d := range start {
		if a.Stride != nil {
			start[d] *= a.Stride[d]
		}
		start[d] += a.boxOf(row).Start[d]
	}
	selectors := []reader.Selector{reader.Step(a.Steps[row]), reader.Box(start, box.Count), reader.Stride(a.Stride)}
	if a.Block >= 0 {
		selectors = append(selectors, reader.Block(a.Block))
	}
	return in.ReadBytes(ctx, dst, a.Variable, selectors...)
}

// boxOf returns the cells of the source that the dataset's row-th step holds.
func (a *Array) boxOf(row int) partition.Box {
	if a.Boxes != nil {
		return a.Boxes[row]
	}
	return a.Box
}

// Written returns boxes of the dataset's row-th step, outside which it has only its fill value. They may overlap.
func (a *Array) Written(in *reader.File, row int) ([]partition.Box, error) {
	own := a.boxOf(row)
	switch {
	case own.Empty():
		return nil, nil
	case a.Block >= 0 || a.Padding != nil:
		return []partition.Box{partition.Whole(own.Count)}, nil
	}
	v, err := in.Variable(a.Variable)
	if err != nil {
		return nil, err
	}
	return reader.Component{Variable: v}.Written(a.Steps[row], own, a.Stride)
}

// Regions is [Array.Written] for a large step that is mostly unwritten. For any other it returns
// the whole step, which is then quicker to read.
func (a *Array) Regions(in *reader.File, row int) (boxes []partition.Box, sparse bool, err error) {
	whole := []partition.Box{partition.Whole(a.Box.Count)}
	if a.StepBytes() <= 16*slabBytes {
		return whole, false, nil
	}
	boxes, err = a.Written(in, row)
	var cells float64
	for _, box := range boxes {
		cells += float64(box.Cells())
	}
	if cells > float64(a.Box.Cells())/4 {
		return whole, false, err
	}
	return boxes, true, err
}

// SlabsOf yields the pieces in which some boxes of a step are best read.
func (a *Array) SlabsOf(boxes []partition.Box) iter.Seq[partition.Box] {
	return func(yield func(partition.Box) bool) {
		for _, box := range boxes {
			for slab := range box.Slabs(slabBytes / a.Cell) {
				if !yield(slab) {
					return
				}
			}
		}
	}
}
