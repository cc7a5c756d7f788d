package diff

import (
	"slices"

	"github.com/sheaf/sheaf/partition"
)

// smallRegion is the number of cells up to which reading a region is cheaper than finding its blocks.
const smallRegion = 4096

// eachRegion tiles a box with regions that no block touches, and regions that are worth reading.
// Those are small, or have at most four times the cells that the blocks have in them, so the cost
// of reading follows what was written. The blocks must lie within the box, and may overlap.
func eachRegion(box partition.Box, blocks []partition.Box, visit func(region partition.Box, written bool) error) error {
	lacking := box.Cells() / 4
	for i := 0; i < len(blocks) && lacking > 0; i++ {
		lacking -= blocks[i].Cells()
	}
	if len(blocks) == 0 || lacking <= 0 || box.Cells() <= smallRegion {
		return visit(box, len(blocks) > 0)
	}
	for _, half := range halves(box, blocks) {
		var inside []partition.Box
		for _, block := range blocks {
			if part, ok := block.Intersect(half); ok {
				inside = append(inside, part)
			}
		}
		if err := eachRegion(half, inside, visit); err != nil {
			return err
		}
	}
	return nil
}

// halves cuts a box at the median of the blocks' faces, along the axis that has the most distinct ones.
// No block fills the box, so some face lies inside it.
func halves(box partition.Box, blocks []partition.Box) (parts [2]partition.Box) {
	var axis int
	var most []int
	for d, start := range box.Start {
		var faces []int
		for _, block := range blocks {
			faces = append(faces, block.Start[d], block.Start[d]+block.Count[d])
		}
		faces = slices.DeleteFunc(faces, func(at int) bool { return at == start || at == start+box.Count[d] })
		slices.Sort(faces)
		if faces = slices.Compact(faces); len(faces) > len(most) {
			axis, most = d, faces
		}
	}
	for i := range parts {
		parts[i] = partition.Box{Start: slices.Clone(box.Start), Count: slices.Clone(box.Count)}
	}
	cut := most[len(most)/2]
	parts[0].Count[axis] = cut - box.Start[axis]
	parts[1].Start[axis] = cut
	parts[1].Count[axis] -= parts[0].Count[axis]
	return parts
}
