package partition

import (
	"fmt"
	"slices"
)

// A Nest cuts an array into blocks, and those into smaller ones: at level k a block
// of the level before is cut into blocks of shape Nest[k]. Those at its far edges
// are smaller, so the shapes need not divide each other.
type Nest [][]int

// Check reports shapes that do not have so many axes, or do not shrink.
func (n Nest) Check(axes int) error {
	for level, shape := range n {
		switch {
		case len(shape) != axes || slices.Min(shape) < 1:
			return fmt.Errorf("the block shape %v is not %d lengths of at least 1", shape, axes)
		case level > 0 && (!Whole(shape).Within(n[level-1]) || slices.Equal(shape, n[level-1])):
			return fmt.Errorf("the block shape %v is not smaller than %v, which comes before it", shape, n[level-1])
		}
	}
	return nil
}

// Grid returns the number of blocks along each axis of a parent that is cut at a level.
func (n Nest) Grid(parent Box, level int) []int {
	grid := make([]int, len(parent.Count))
	for d, count := range parent.Count {
		if count > 0 {
			grid[d] = (count-1)/n[level][d] + 1
		}
	}
	return grid
}

// Block returns the block at an index of that grid, and whether there is one.
func (n Nest) Block(parent Box, level int, index ...int) (Box, bool) {
	if len(index) != len(parent.Count) {
		return Box{}, false
	}
	block := Whole(parent.Count)
	for d, blocks := range n.Grid(parent, level) {
		if index[d] < 0 || index[d] >= blocks {
			return Box{}, false
		}
		skipped := index[d] * n[level][d]
		block.Start[d], block.Count[d] = parent.Start[d]+skipped, min(n[level][d], parent.Count[d]-skipped)
	}
	return block, true
}
