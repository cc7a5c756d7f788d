package reader

import (
	"fmt"
	"iter"
	"slices"

	"github.com/sheaf/sheaf/partition"
)

// Inside says that the slice holds a larger array, of shape memory, in which the
// selected cells begin at offset. The cells around them, such as ghost cells, are not
// touched, and [Read] leaves them zero. With [Steps], the slice holds one such array
// for each step.
func Inside(memory, offset []int) Selector {
	return Selector{func(r *request) { r.ghosts = &ghosts{memory, offset} }}
}

// ghosts describes the caller's array, of shape memory, in which a selection begins at offset.
type ghosts struct{ memory, offset []int }

// check reports an array that cannot hold count cells of cellSize bytes.
func (g *ghosts) check(count []int, cellSize int) error {
	if !(partition.Box{Start: g.offset, Count: count}).Within(g.memory) {
		return fmt.Errorf("a selection of count %v at offset %v does not lie inside the memory shape %v", count, g.offset, g.memory)
	}
	if _, fits := partition.Size(g.memory, cellSize); !fits {
		return fmt.Errorf("the memory shape %v overflows", g.memory)
	}
	return nil
}

// size returns the bytes of the caller's array, with any ghost cells.
func (s *selection) size() int {
	if s.ghosts == nil {
		return s.Cells() * s.Type().Size()
	}
	return partition.Box{Count: s.ghosts.memory}.Cells() * s.Type().Size()
}

// runs yields the selection's cells in a block, with their positions in the caller's array.
func (s *selection) runs(block partition.Box) iter.Seq[partition.Run] {
	if s.ghosts == nil {
		return s.lattice.runs(block)
	}
	return s.ghosts.spread(s.Count, s.lattice.runs(block))
}

// fill gives the selected cells the variable's fill value.
func (s *selection) fill(dst []byte) {
	if s.ghosts == nil {
		fill(dst, s.summary.Fill)
		return
	}
	cell := s.Type().Size()
	for run := range partition.Runs(partition.Whole(s.ghosts.memory), partition.Box{Start: s.ghosts.offset, Count: s.Count}) {
		fill(dst[run.Dst*cell:][:run.Len*cell], s.summary.Fill)
	}
}

// spread turns runs into a dense array of shape count into runs into the caller's array.
func (g *ghosts) spread(count []int, dense iter.Seq[partition.Run]) iter.Seq[partition.Run] {
	// A row is as many cells as are consecutive in both arrays.
	row := 1
	for d, n := range slices.Backward(count) {
		row *= n
		if n != g.memory[d] {
			break
		}
	}
	return func(yield func(partition.Run) bool) {
		for run := range dense {
			for run.Len > 0 {
				n := min(run.Len, row-run.Dst%row)
				if !yield(partition.Run{Dst: g.position(count, run.Dst), Src: run.Src, Len: n}) {
					return
				}
				run = partition.Run{Dst: run.Dst + n, Src: run.Src + n, Len: run.Len - n}
			}
		}
	}
}

// position returns where the caller's array has a cell of a dense array of shape count.
func (g *ghosts) position(count []int, cell int) int {
	position, pitch := 0, 1
	for d, n := range slices.Backward(count) {
		position += (g.offset[d] + cell%n) * pitch
		cell /= n
		pitch *= g.memory[d]
	}
	return position
}
