package reader

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
)

// A Selector narrows a read. Without any, a read gives all of a variable in the
// first step that holds it.
type Selector struct {
	apply func(*request)
}

type request struct {
	step, block *int
	steps       *stepRange
	box         *partition.Box
	stride      []int
	ghosts      *ghosts
}

type stepRange struct{ first, count int }

// Step selects a step by its number in the output, from 0.
func Step(n int) Selector { return Selector{func(r *request) { r.step, r.steps = &n, nil }} }

// Steps selects count steps from first on. A read gives those of them that hold the
// variable, one after another, and they must all give the same shape.
func Steps(first, count int) Selector {
	return Selector{func(r *request) { r.step, r.steps = nil, &stepRange{first, count} }}
}

// Box selects count[d] cells from start[d] along each axis d: of the global
// array or, together with [Block], of that block.
func Box(start, count []int) Selector {
	return Selector{func(r *request) { r.box = &partition.Box{Start: start, Count: count} }}
}

// Stride takes every stride[d]-th cell along each axis d. As in HDF5, the count of
// a [Box] is then that of the cells taken.
func Stride(stride []int) Selector { return Selector{func(r *request) { r.stride = stride }} }

// Block selects one of the blocks that [Variable.Blocks] lists. A local array
// needs it unless it has just one. A scalar has that of the lowest rank by default.
func Block(i int) Selector { return Selector{func(r *request) { r.block = &i }} }

func newRequest(selectors []Selector) *request {
	r := new(request)
	for _, selector := range selectors {
		if selector.apply != nil {
			selector.apply(r)
		}
	}
	return r
}

// A selection is a request for one step that has been checked against the index.
type selection struct {
	*Variable
	step    int
	lattice                 // in the coordinates of the blocks
	blocks  []bpindex.Block // all of the step's
	chosen  []int           // the numbers of those that may contribute
	ghosts  *ghosts         // nil if the caller's array has just the selected cells
}

// stepsIn returns the steps that a read of v goes through.
func (v *Variable) stepsIn(r *request) ([]int, error) {
	switch {
	case r.step != nil:
		return []int{*r.step}, nil
	case r.steps == nil:
		return []int{v.summary.FirstStep()}, nil
	}
	if err := v.file.checkSteps(*r.steps); err != nil {
		return nil, err
	}
	var steps []int
	for step := r.steps.first; step < r.steps.first+r.steps.count; step++ {
		if v.In(step) {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 && r.steps.count > 0 {
		return nil, fmt.Errorf("%s: %s %w: it was written in none of the %d steps from %d", v.file.name, v.Name(), ErrNotFound, r.steps.count, r.steps.first)
	}
	return steps, nil
}

func (f *File) checkSteps(r stepRange) error {
	if r.first < 0 || r.count < 0 || r.count > f.Steps()-r.first {
		return fmt.Errorf("%s: %d steps from step %d %w: the output has %d steps", f.name, r.count, r.first, ErrNotFound, f.Steps())
	}
	return nil
}

func (v *Variable) selection(r *request, step int) (*selection, error) {
	list, err := v.list(step)
	if err != nil {
		return nil, err
	}
	s := &selection{Variable: v, step: step, blocks: list.blocks, ghosts: r.ghosts}
	var whole partition.Box
	switch {
	case r.block == nil && v.Kind() == bpindex.Global:
		whole = partition.Whole(v.Shape(step))
	case r.block == nil && v.Kind() == bpindex.Local && len(s.blocks) == 0:
		whole = partition.Whole(make([]int, v.summary.Dims))
	case r.block == nil && v.Kind() == bpindex.Local && len(s.blocks) > 1:
		return nil, v.errorf(step, "it is a local array of %d blocks: select one", len(s.blocks))
	default:
		number := *cmp.Or(r.block, new(int))
		if number < 0 || number >= len(s.blocks) {
			return nil, v.errorf(step, "block %d %w: there are %d", number, ErrNotFound, len(s.blocks))
		}
		s.chosen, whole = []int{number}, s.blocks[number].Box
	}
	s.lattice, err = r.within(whole)
	if err == nil && s.ghosts != nil {
		err = s.ghosts.check(s.Count, v.Type().Size())
	}
	if err != nil {
		return nil, v.errorf(step, "%w", err)
	}
	if s.chosen == nil && !s.Empty() && len(s.Start) > 0 {
		s.chosen = list.near(s.Start[0], s.last(0)+1)
	}
	return s, nil
}

// within returns the cells that r takes of an array that covers whole.
func (r *request) within(whole partition.Box) (lattice, error) {
	l := lattice{Box: partition.Whole(whole.Count)}
	if r.box != nil {
		if !r.box.Within(whole.Count) {
			return l, fmt.Errorf("the box %v lies outside the shape %v", *r.box, whole.Count)
		}
		copy(l.Start, r.box.Start)
		copy(l.Count, r.box.Count)
	}
	if r.stride != nil && (len(r.stride) != len(whole.Count) || slices.ContainsFunc(r.stride, func(n int) bool { return n < 1 })) {
		return l, fmt.Errorf("the stride %v must be at least 1 for each axis of the shape %v", r.stride, whole.Count)
	}
	for d, every := range r.stride {
		most := divideUp(whole.Count[d]-l.Start[d], every)
		if r.box == nil {
			l.Count[d] = most
		} else if l.Count[d] > most {
			return l, fmt.Errorf("%v cells from %v with the stride %v lie outside the shape %v", l.Count, l.Start, r.stride, whole.Count)
		}
		if every > 1 {
			l.stride = r.stride
		}
	}
	for d := range l.Start {
		l.Start[d] += whole.Start[d]
	}
	return l, nil
}

// A lattice is Count[d] cells from Start[d] along each axis d, stride[d] apart.
// Without a stride it is the box.
type lattice struct {
	partition.Box
	stride []int
}

func divideUp(n, by int) int {
	if n <= 0 {
		return 0
	}
	return (n-1)/by + 1
}

// share returns the lattice's cells that lie in a block, as a box that has one
// cell for each of them, and whether there are any.
func (l lattice) share(block partition.Box) (partition.Box, bool) {
	if l.stride == nil {
		return l.Intersect(block)
	}
	share := partition.Whole(l.Count)
	for d, every := range l.stride {
		offset := block.Start[d] - l.Start[d]
		share.Start[d] = divideUp(offset, every)
		share.Count[d] = max(0, min(l.Count[d], divideUp(offset+block.Count[d], every))-share.Start[d])
	}
	return share, !share.Empty()
}

// last returns the position of the lattice's last cell along an axis.
func (l lattice) last(d int) int {
	if l.stride == nil {
		return l.Start[d] + l.Count[d] - 1
	}
	return l.Start[d] + (l.Count[d]-1)*l.stride[d]
}

// end returns a position in a block's cells that none of the lattice's reach.
func (l lattice) end(block partition.Box) int {
	last := 0
	for d, n := range block.Count {
		last = last*n + min(l.last(d)-block.Start[d], n-1)
	}
	return last + 1
}

// runs is partition.Runs from a block into a dense array of the lattice's cells.
func (l lattice) runs(block partition.Box) iter.Seq[partition.Run] {
	if l.stride == nil {
		return partition.Runs(l.Box, block)
	}
	share, _ := l.share(block)
	last := len(l.stride) - 1
	var walk func(yield func(partition.Run) bool, d, dst, src int) bool
	walk = func(yield func(partition.Run) bool, d, dst, src int) bool {
		for i := share.Start[d]; i < share.Start[d]+share.Count[d]; i++ {
			run := partition.Run{Dst: dst*l.Count[d] + i, Src: src*block.Count[d] + l.Start[d] + i*l.stride[d] - block.Start[d], Len: 1}
			if d == last && l.stride[d] == 1 {
				run.Len = share.Count[d]
				return yield(run)
			}
			if d == last && !yield(run) || d < last && !walk(yield, d+1, run.Dst, run.Src) {
				return false
			}
		}
		return true
	}
	return func(yield func(partition.Run) bool) { walk(yield, 0, 0, 0) }
}
