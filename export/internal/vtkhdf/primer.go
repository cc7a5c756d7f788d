package vtkhdf

import (
	"context"
	"slices"

	"github.com/sheaf/sheaf/export/plan/mesh"
)

// needsPrimer reports whether VTK 9.7.0 would show stale values of the block.
//
// For each field of a structured grid, its reader remembers the first extent of the file that it reads under
// that name, and never replaces it. On meeting that extent again it reads nothing, so a viewer that returns
// to its first time keeps the values of the time before. No layout of a lone grid avoids that.
func (b *block) needsPrimer() bool { return b.structured && b.temporal() }

// addPrimer adds a short line with the block's fields, whose extent the reader then remembers in place of the block's.
// It has the block's type and its index in the collection, and comes first. So the block overwrites it, and it is never seen.
func (b *block) addPrimer(ctx context.Context, kind string, fields []*field) error {
	points := 2
	if indexAxes(b.parts[0][0].Grid)[0].Points == points {
		points++
	}
	line := mesh.Part{Grid: &mesh.Grid{Axes: []mesh.Axis{{Points: points, Spacing: 1}}}}
	for _, f := range fields {
		_, rows := dataOf(&line, f.onCells)
		line.Add(mesh.Field{Name: f.name, Array: mesh.Uniform(rows, 0)}, f.onCells)
	}
	primer := &block{Layout: b.Layout, at: b.primerAt, parts: slices.Repeat([][]mesh.Part{{line}}, len(b.parts))}
	primer.addTimes(primer.at)
	return primer.addGrid(ctx, kind, fields)
}
