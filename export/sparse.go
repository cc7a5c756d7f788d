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

const (
	// sparseChunkBytes is the usual size of a chunk, and fittedChunkBytes the least of one that is fitted to the blocks.
	sparseChunkBytes = 64 << 10
	fittedChunkBytes = 1 << 10
	// freeBytes is the space that is not worth saving, since smaller chunks are slower to read.
	freeBytes = 16 << 20
)

// A sparseLayout says how a sparse array is stored.
type sparseLayout struct {
	chunk   []int // the shape of a chunk in one step
	written int64 // the bytes of the written cells
	stored  int64 // at least the bytes of the chunks that those touch
}

// layOutSparse returns nil unless an array's written chunks are at most a quarter of it. If small or
// thin blocks would leave the usual chunks mostly empty, it fits the chunks to the blocks.
func layOutSparse(ctx context.Context, in *reader.File, a *plan.Array) (*sparseLayout, error) {
	if a.Bytes() < minDirectBytes || a.Block >= 0 {
		return nil, nil
	}
	usual := &sparseLayout{chunk: chunkShape(a.Box.Count, sparseChunkBytes/a.Cell)}
	var fitted *sparseLayout
	for row := range a.Steps {
		boxes, err := a.Written(in, row)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		} else if len(boxes) == 0 {
			continue
		}
		if fitted == nil {
			fitted = &sparseLayout{chunk: fittedChunk(a, boxes)}
		}
		usual.add(boxes, a.Cell)
		fitted.add(boxes, a.Cell)
		if min(usual.stored, fitted.stored) > a.Bytes()/4 {
			return nil, nil
		}
	}
	if now := min(usual.stored, a.Bytes()); now > freeBytes && fitted.stored < now/4 {
		return fitted, nil
	} else if usual.stored > a.Bytes()/4 {
		return nil, nil
	}
	return usual, nil
}

// add counts the written boxes of one step.
func (l *sparseLayout) add(boxes []partition.Box, cell int) {
	var cells float64
	for _, box := range boxes {
		l.written += int64(box.Cells() * cell)
		cells += float64(wholeChunks(box, l.chunk).Cells())
	}
	// Neighbouring blocks share chunks, so the box around them all may be the better estimate.
	cells = min(cells, float64(wholeChunks(hull(boxes), l.chunk).Cells()))
	l.stored = int64(min(float64(l.stored)+cells*float64(cell), 1<<62))
}

// fittedChunk returns the shape of the median box, cut or enlarged to the size of a chunk.
func fittedChunk(a *plan.Array, boxes []partition.Box) []int {
	slices.SortFunc(boxes, func(p, q partition.Box) int { return cmp.Compare(p.Cells(), q.Cells()) })
	chunk := chunkShape(boxes[len(boxes)/2].Count, sparseChunkBytes/a.Cell)
	for d := len(chunk) - 1; d >= 0; d-- {
		for chunk[d] < a.Box.Count[d] && partition.Whole(chunk).Cells()*a.Cell < fittedChunkBytes {
			chunk[d] = min(2*chunk[d], a.Box.Count[d])
		}
	}
	return chunk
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
