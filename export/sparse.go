package export

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A sparse array is one that is mostly unwritten. It is stored in small chunks, of which the file
// has only those with written cells. HDF5 gives the fill value for the others.

const sparseChunkBytes = 64 << 10

// measureSparse reports whether an array's written chunks are at most a quarter of it.
// If so, it returns the bytes of its written cells.
func measureSparse(ctx context.Context, in *reader.File, a *plan.Array) (written int64, sparse bool, err error) {
	if a.Bytes() < minDirectBytes || a.Block >= 0 {
		return 0, false, nil
	}
	chunk := chunkShape(a.Box.Count, sparseChunkBytes/a.Cell)
	room := float64(a.Box.Cells()) * float64(len(a.Steps)) / 4
	for row := range a.Steps {
		boxes, err := a.Written(in, row)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return 0, false, err
		}
		// Neighbouring blocks share chunks, so the box around them all may be the better estimate.
		var cells float64
		for _, box := range boxes {
			written += int64(box.Cells() * a.Cell)
			cells += float64(wholeChunks(box, chunk).Cells())
		}
		if len(boxes) > 0 {
			room -= min(cells, float64(wholeChunks(hull(boxes), chunk).Cells()))
		}
		if room < 0 {
			return 0, false, nil
		}
	}
	return written, true, nil
}

// hull returns the smallest box that holds some boxes.
func hull(boxes []partition.Box) partition.Box {
	start, count := slices.Clone(boxes[0].Start), slices.Clone(boxes[0].Count)
	for _, box := range boxes {
		for d := range start {
			end := max(start[d]+count[d], box.Start[d]+box.Count[d])
			start[d] = min(start[d], box.Start[d])
			count[d] = end - start[d]
		}
	}
	return partition.Box{Start: start, Count: count}
}

// wholeChunks returns the box of the chunks that a box touches.
func wholeChunks(box partition.Box, chunk []int) partition.Box {
	whole := partition.Box{Start: make([]int, len(chunk)), Count: make([]int, len(chunk))}
	for d, n := range chunk {
		whole.Start[d] = box.Start[d] / n * n
		whole.Count[d] = (box.Start[d]+box.Count[d]+n-1)/n*n - whole.Start[d]
	}
	return whole
}

// sparseBands visits bands that together have each written chunk of a sparse array. inStep is a chunk's shape in one step.
func sparseBands(in *reader.File, a *plan.Array, inStep []int, visit func(band) error) error {
	for row := range a.Steps {
		boxes, err := a.Written(in, row)
		if err != nil {
			return err
		}
		taken := map[string]bool{} // the chunks at the edges of blocks, which other blocks may touch too
		for _, box := range boxes {
			around := wholeChunks(box, inStep)
			for cells := range tiles(around, bandShape(around.Count, inStep, a.Cell)) {
				cells, _ = cells.Intersect(around)
				written, _ := cells.Intersect(box)
				b := band{bytes: int64(written.Cells() * a.Cell)}
				for tile := range tiles(cells, inStep) {
					if !box.Contains(tile) {
						key := fmt.Sprint(tile.Start)
						if taken[key] {
							continue
						}
						taken[key] = true
					}
					b.chunks = append(b.chunks, a.Within(row, tile))
				}
				cells, _ = cells.Intersect(partition.Whole(a.Box.Count))
				b.cells = a.Within(row, cells)
				if err := visit(b); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
