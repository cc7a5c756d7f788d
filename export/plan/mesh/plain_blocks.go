package mesh

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// maxLevel is the finest level at which a cell's index can still fit 32 bits.
const maxLevel = 30

// maxBlocks keeps an array that is no table of blocks from being read into memory.
const maxBlocks = 1 << 22

// describeBlocks adds a refined grid, whose blocks are those of the group's local arrays.
func (g *plainGroup) describeBlocks(ctx context.Context, step int, d *Description) error {
	named, err := g.arrays(blocksKey, step)
	if err != nil {
		return err
	}
	table := named[0]
	d.Claimed = append(d.Claimed, table.Name())
	rows, err := g.readBlocks(ctx, table, step)
	if err != nil || len(rows) == 0 {
		return err
	}
	parts := make([]Part, len(rows))
	for _, v := range g.members {
		axes := len(rows[0]) - 1
		if v == table || v.Kind() != bpindex.Local || v.Axes() != axes && v.Axes() != axes+1 {
			continue
		}
		sources, err := Sources(v, step)
		if err != nil {
			return err
		}
		if len(sources) > 0 && len(sources) != len(rows) {
			return fmt.Errorf("%s has %d blocks, and %s has %d rows", v.Name(), len(sources), table.Name(), len(rows))
		}
		for i, s := range sources {
			if err := g.addToBlock(&parts[i], s, rows[i], step); err != nil {
				return err
			}
		}
	}
	if parts[0].Grid != nil {
		d.Meshes = append(d.Meshes, Mesh{Name: g.meshName(), Parts: parts, Refined: true})
	}
	return nil
}

// readBlocks returns each block's level, followed by the index of its first cell along each axis.
func (g *plainGroup) readBlocks(ctx context.Context, table *reader.Variable, step int) (rows [][]int64, _ error) {
	sources, err := LatestSources(table, step)
	if err != nil {
		return nil, err
	}
	r := &Reader{File: g.in}
	for _, s := range sources {
		width := s.Shape[len(s.Shape)-1]
		if !isInteger(table.Type()) || width < 2 || width > 4 || rows != nil && width != len(rows[0]) {
			return nil, fmt.Errorf("%s: %s must have a row of integers for each block: its level, and its start along 1 to 3 axes", g.key(blocksKey), table.Name())
		}
		if s.Len() > maxBlocks*width {
			return nil, fmt.Errorf("%s: %s has more than %d rows", g.key(blocksKey), table.Name(), maxBlocks)
		}
		numbers := make([]int64, s.Len())
		if err := Read(ctx, r, s.Table(1), numbers, 0); err != nil {
			return nil, err
		}
		rows = slices.AppendSeq(rows, slices.Chunk(numbers, width))
	}
	return rows, nil
}

// addToBlock adds a field to a block. The first field gives the block its size.
func (g *plainGroup) addToBlock(p *Part, s *Source, row []int64, step int) error {
	v, axes := s.Variable, len(row)-1
	level, start := row[0], slices.Clone(row[1:])
	if v.ColumnMajor() {
		slices.Reverse(start)
	}
	ratio, err := g.integer(refinementKey, step, 2)
	origin, spacing := make([]float64, axes), slices.Repeat([]float64{1}, axes)
	if g.has(originKey) {
		origin = PerAxis(g.value(originKey, step), axes, v.ColumnMajor())
	}
	if g.has(spacingKey) {
		spacing = PerAxis(g.value(spacingKey, step), axes, v.ColumnMajor())
	}
	switch {
	case err != nil || ratio < 2:
		return fmt.Errorf("%s must be an integer of at least 2", g.key(refinementKey))
	case origin == nil || spacing == nil || slices.Min(spacing) <= 0:
		return fmt.Errorf("%s and %s need 1 or %d finite numbers, and the spacing must be positive", g.key(originKey), g.key(spacingKey), axes)
	case level < 0 || level > maxLevel:
		return fmt.Errorf("block %d of %s has the level %d, and levels are from 0 to %d", s.Block, v.Name(), level, maxLevel)
	}
	components := ""
	if v.Axes() > axes {
		components = cmp.Or(statedComponents(v), componentsLast)
	}
	shape, values, ok := splitComponents(s, components)
	if !ok {
		return fmt.Errorf("block %d of %s has the shape %v, which is too many components", s.Block, v.Name(), s.Shape)
	}
	onPoints := centerOf(v) == "point"
	grid := &Grid{Level: int(level)}
	for d, n := range shape {
		h := spacing[d] / math.Pow(float64(ratio), float64(level))
		if !onPoints {
			n++
		}
		grid.Axes = append(grid.Axes, Axis{Along: axes - 1 - d, Points: n, Origin: origin[d] + float64(h*float64(start[d])), Spacing: h})
	}
	if p.Grid != nil && !slices.Equal(p.Grid.Axes, grid.Axes) {
		other := slices.Concat(p.CellData, p.PointData)[0]
		return fmt.Errorf("block %d of %s has the shape %v, and that of %v has %v", s.Block, v.Name(), s.Shape, other.Array, other.Components[0].Source.Shape)
	}
	p.Grid = grid
	p.Add(fieldOf(g.fieldName(v), values), !onPoints)
	return nil
}

// Add adds a field on the points or on the cells.
func (p *Part) Add(f Field, onCells bool) {
	if onCells {
		p.CellData = append(p.CellData, f)
	} else {
		p.PointData = append(p.PointData, f)
	}
}

// The stored axis of an array on a grid that holds the components of its values.
const (
	componentsFirst = "first"
	componentsLast  = "last"
)

// statedComponents returns the stored axis that the attribute "components" names, in the writer's order, or "".
func statedComponents(v *reader.Variable) string {
	switch stated := textOf(v, "components"); {
	case stated != componentsFirst && stated != componentsLast:
		return ""
	case (stated == componentsFirst) != v.ColumnMajor():
		return componentsFirst
	}
	return componentsLast
}

// splitComponents returns the shape of the grid on which a source lies, and its values. It reports false if there are too many components.
func splitComponents(s *Source, components string) (shape []int, values Array, ok bool) {
	last := len(s.Shape) - 1
	switch {
	case components == "":
		return s.Shape, s.Table(1), true
	case components == componentsLast && s.Shape[last] <= maxComponents:
		return s.Shape[:last], s.Table(s.Shape[last]), true
	case components == componentsFirst && s.Shape[0] <= maxComponents:
		values.Rows = s.rowLen()
		for i := range s.Shape[0] {
			values.Components = append(values.Components, Component{Source: s, First: i * values.Rows, Every: 1})
		}
		return s.Shape[1:], values, true
	}
	return nil, Array{}, false
}
