package reader

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
)

// A Component is an array with some of its axes fixed at an index, as "position[0]" is the first
// column of an N x 3 array. With just its Variable set, it is that whole variable.
type Component struct {
	*Variable
	// index has an entry for each axis of the variable, which is free for the axes that remain.
	index []int
	label string
}

const (
	free = -1
	// The lengths that the axis of a vector's or a tensor's components usually has.
	longestVector, longestTensor = 3, 9
	// mostComponents is the limit of [Component.Spread].
	mostComponents = 27
)

var subscript = regexp.MustCompile(`(?s)^(.+)\[((?:\s*(?:-?\d+|:)\s*,)*\s*(?:-?\d+|:)\s*)\]$`)

// Component returns the variable of that name or, if there is none, a component such as
// "position[0]" or "stress[0,1]". The indices are for the last axes, unless the array is plainly
// a few long rows, such as 3 x N. A colon for each other axis leaves no doubt: "position[0,:]".
func (f *File) Component(name string) (Component, error) {
	v, err := f.Variable(name)
	parts := subscript.FindStringSubmatch(name)
	if err == nil || parts == nil || f.leftOut(name, false) != nil {
		return Component{Variable: v}, err
	}
	if v, err = f.Variable(parts[1]); err != nil {
		return Component{}, err
	}
	c, err := v.component(strings.Split(strings.Join(strings.Fields(parts[2]), ""), ","))
	if err != nil {
		return Component{}, fmt.Errorf("%s: %s: %w", f.name, name, err)
	}
	return c, nil
}

func (v *Variable) component(entries []string) (Component, error) {
	extent, first, err := v.componentAxes(len(entries))
	if err != nil {
		return Component{}, err
	}
	c := Component{v, slices.Repeat([]int{free}, v.Axes()), "[" + strings.Join(entries, ",") + "]"}
	if explicit := slices.Contains(entries, ":"); explicit && len(entries) != v.Axes() {
		return c, fmt.Errorf("%s has %d axes, and with a colon each of them needs an entry", v.Name(), v.Axes())
	} else if !explicit && len(entries) >= v.Axes() {
		return c, fmt.Errorf("that leaves no axis of %s, so it is not a component: choose cells with a box", v.Name())
	}
	for i, entry := range entries {
		if entry == ":" {
			continue
		}
		at, _ := strconv.Atoi(entry) // one that overflows lies outside any array
		length := extent[first+i]
		if at < 0 {
			at += length
		}
		// An array that is always empty has no length to go by.
		if at < 0 || at >= length && !slices.Contains(extent, 0) {
			return c, fmt.Errorf("the index %s lies outside axis %d of %s, whose length is %d", entry, first+i, v.Name(), length)
		}
		c.index[first+i] = at
	}
	return c, nil
}

// componentAxes returns the greatest length of each axis, and the first of the n axes that number the components.
// Of a local array it looks at one step, since listing the blocks of all would take long.
func (v *Variable) componentAxes(n int) (extent []int, first int, _ error) {
	var shapes [][]int
	for _, step := range v.Steps() {
		if v.Kind() == bpindex.Local {
			blocks, err := v.blocks(step)
			if err != nil {
				return nil, 0, err
			}
			for _, b := range blocks {
				shapes = append(shapes, b.Box.Count)
			}
		} else {
			shapes = append(shapes, v.Shape(step))
		}
		if len(shapes) > 0 && !v.ShapeChanges() {
			break
		}
	}
	extent, varies := make([]int, v.Axes()), make([]bool, v.Axes())
	shapes = slices.DeleteFunc(shapes, func(shape []int) bool { return slices.Contains(shape, 0) })
	for _, shape := range shapes {
		for d, length := range shape {
			extent[d], varies[d] = max(extent[d], length), varies[d] || length != shapes[0][d]
		}
	}
	last := v.Axes() - 1
	if n > last {
		return extent, 0, nil
	}
	fewRows := slices.Max(extent[:n]) <= longestVector && !slices.Contains(varies[:n], true)
	if fewRows && (extent[last] > longestTensor || varies[last]) {
		return extent, 0, nil
	}
	return extent, v.Axes() - n, nil
}

// Spread returns all the components of a whole array that have so many axes, such as the three
// columns of an N x 3 array. If c has no such components, or over 27, it returns just c.
func (c Component) Spread(axes int) ([]Component, error) {
	n := c.Axes() - axes
	if c.index != nil || axes == 0 || n < 1 {
		return []Component{c}, nil
	}
	extent, first, err := c.componentAxes(n)
	if err != nil {
		return nil, err
	}
	lengths := partition.Whole(extent[first:][:n])
	if lengths.Empty() || lengths.Cells() > mostComponents {
		return []Component{c}, nil
	}
	var all []Component
	for cell := range lengths.Slabs(1) {
		one := Component{c.Variable, slices.Repeat([]int{free}, c.Axes()), strings.ReplaceAll(fmt.Sprint(cell.Start), " ", ",")}
		copy(one.index[first:], cell.Start)
		all = append(all, one)
	}
	return all, nil
}

// Name returns the variable's name, followed by the component's indices.
func (c Component) Name() string { return c.Variable.Name() + c.label }

// Axes returns the number of axes that remain.
func (c Component) Axes() int { return len(c.remaining(make([]int, c.Variable.Axes()))) }

// Shape is [Variable.Shape] for the axes that remain.
func (c Component) Shape(step int) []int { return c.remaining(c.Variable.Shape(step)) }

// Range is [Variable.Range] for a whole variable. The index has none for a component.
func (c Component) Range() (least, greatest any) {
	if c.index != nil {
		return nil, nil
	}
	return c.Variable.Range()
}

// Blocks is [Variable.Blocks] for the axes that remain. Min and max are those of all components.
// A block that lacks the component is empty.
func (c Component) Blocks(step int) ([]BlockInfo, error) {
	if c.index == nil {
		return c.Variable.Blocks(step)
	}
	if _, err := c.checkedBlocks(step); err != nil {
		return nil, err
	}
	blocks, err := c.Variable.Blocks(step)
	for i := range blocks {
		blocks[i].Box = c.project(blocks[i].Box)
	}
	return blocks, err
}

// Select returns the selectors that read some of the component's cells from its variable.
// The box is within a block, or within the whole array if that is -1.
func (c Component) Select(step, block int, box partition.Box, stride []int) ([]Selector, error) {
	box = c.expand(box)
	selectors := []Selector{Step(step), Box(box.Start, box.Count), Stride(c.expand(partition.Box{Start: stride, Count: stride}).Count)}
	if block < 0 {
		return selectors, nil
	}
	blocks, err := c.blocks(step)
	for d, at := range c.index {
		if at != free && block < len(blocks) {
			box.Start[d] -= blocks[block].Box.Start[d]
		}
	}
	return append(selectors, Block(block)), err
}

// Written returns the cells that were written of a selection from a global array, as a box for each
// block that has some. The boxes count the selected cells, from the first.
func (c Component) Written(step int, box partition.Box, stride []int) (boxes []partition.Box, _ error) {
	selectors, _ := c.Select(step, -1, box, stride) // only a block can fail
	r := newRequest(selectors)
	s, err := c.selection(r, step)
	if err != nil {
		return nil, err
	}
	s.stride = r.stride // even if it is all ones, so that a share counts from the first cell
	for _, i := range s.chosen {
		if share, ok := s.share(s.blocks[i].Box); ok {
			boxes = append(boxes, partition.Box{Start: c.remaining(share.Start), Count: c.remaining(share.Count)})
		}
	}
	return boxes, nil
}

// checkedBlocks returns the variable's blocks in a step, and an error if the array lacks the component there.
func (c Component) checkedBlocks(step int) ([]bpindex.Block, error) {
	blocks, err := c.blocks(step)
	if err != nil || c.index == nil {
		return blocks, err
	}
	if whole := partition.Whole(c.Variable.Shape(step)); c.Kind() == bpindex.Global && !whole.Empty() && c.project(whole).Empty() {
		return nil, c.errorf(step, "the component %s lies outside its shape %v", c.label, whole.Count)
	}
	for n, b := range blocks {
		if c.Kind() == bpindex.Local && c.project(b.Box).Empty() {
			return nil, c.errorf(step, "the component %s lies outside the shape %v of block %d", c.label, b.Box.Count, n)
		}
	}
	return blocks, nil
}

// remaining returns the entries for the axes that remain.
func (c Component) remaining(all []int) (kept []int) {
	if c.index == nil {
		return all
	}
	for d, entry := range all {
		if c.index[d] == free {
			kept = append(kept, entry)
		}
	}
	return kept
}

// project returns the component's cells within a box of the variable.
func (c Component) project(box partition.Box) partition.Box {
	projected := partition.Box{Start: c.remaining(box.Start), Count: c.remaining(box.Count)}
	for d, at := range c.index {
		if at != free && (at < box.Start[d] || at >= box.Start[d]+box.Count[d]) {
			clear(projected.Count)
		}
	}
	return projected
}

// expand is the inverse of project.
func (c Component) expand(box partition.Box) partition.Box {
	box = partition.Box{Start: slices.Clone(box.Start), Count: slices.Clone(box.Count)}
	for d, at := range c.index {
		if at != free {
			box.Start, box.Count = slices.Insert(box.Start, d, at), slices.Insert(box.Count, d, 1)
		}
	}
	return box
}
