package vtkhdf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan/mesh"
	"github.com/sheaf/sheaf/internal/mem"
)

// hasOneShape reports whether the frames that have a mesh each have one grid, of the same shape.
func hasOneShape(frames [][]mesh.Part) bool {
	var first *mesh.Grid
	for _, parts := range frames {
		if len(parts) == 0 {
			continue
		}
		if len(parts) > 1 || parts[0].Grid == nil {
			return false
		}
		if first == nil {
			first = parts[0].Grid
		}
		if points, _ := parts[0].Count(); points == 0 || !slices.EqualFunc(first.Axes, parts[0].Grid.Axes, sameShape) {
			return false
		}
	}
	return first != nil
}

func sameShape(a, b mesh.Axis) bool { return a.Points == b.Points && a.Along == b.Along }

// inOrder reports whether VTK's indices run along x, y and z.
func inOrder(g *mesh.Grid) bool {
	return slices.IsSortedFunc(indexAxes(g), func(a, b mesh.Axis) int { return a.Along - b.Along })
}

// indexAxes returns a grid's axes in the order of VTK's indices, fastest first. Those of one point, or
// that it lacks, come last, because some versions of VTK misread a grid that is flat along another index.
func indexAxes(g *mesh.Grid) (axes []mesh.Axis) {
	for _, a := range slices.Backward(g.Axes) {
		if a.Points != 1 {
			axes = append(axes, a)
		}
	}
	for along := range 3 {
		switch i := slices.IndexFunc(g.Axes, func(a mesh.Axis) bool { return a.Along == along }); {
		case i < 0:
			axes = append(axes, mesh.Axis{Along: along, Points: 1, Spacing: 1})
		case g.Axes[i].Points == 1:
			axes = append(axes, g.Axes[i])
		}
	}
	return axes
}

// addStructured adds a grid as an image if it can, then as a rectilinear grid, and otherwise point by point.
func (b *block) addStructured(ctx context.Context) error {
	// A frame that lacks the grid keeps the one before, with no values.
	last := b.parts[slices.IndexFunc(b.parts, func(parts []mesh.Part) bool { return len(parts) > 0 })][0]
	first, image, rectilinear := last.Grid, true, true
	for i, parts := range b.parts {
		if len(parts) == 0 {
			b.parts[i] = []mesh.Part{{Grid: last.Grid, Points: last.Points}}
		}
		last = b.parts[i][0]
		even := !slices.ContainsFunc(last.Grid.Axes, func(a mesh.Axis) bool { return a.Positions != nil })
		image = image && even && !last.Curvilinear() && slices.Equal(last.Grid.Axes, first.Axes)
		rectilinear = rectilinear && !last.Curvilinear() && inOrder(last.Grid)
		if err := checkSize(&last); err != nil {
			return b.fail(i, err)
		}
	}
	kind := structuredGrid
	if image {
		kind = imageData
	} else if rectilinear {
		kind = rectilinearGrid
	}
	fields, err := b.fields(b.gridFields)
	if err == nil && b.primerAt != "" {
		err = b.addPrimer(ctx, kind, fields)
	}
	if err != nil {
		return err
	}
	return b.addGrid(ctx, kind, fields)
}

// VTK's types of structured grid.
const (
	imageData       = "ImageData"
	rectilinearGrid = "RectilinearGrid"
	structuredGrid  = "StructuredGrid"
)

// addGrid adds the points and the fields of a block that has one grid in each frame.
func (b *block) addGrid(ctx context.Context, kind string, fields []*field) error {
	axes := indexAxes(b.parts[0][0].Grid)
	b.setType(b.at, kind)
	switch kind {
	case imageData:
		b.setImage(axes)
	case rectilinearGrid:
		b.setDimensions(axes)
		b.addCoordinates()
	default:
		b.setDimensions(axes)
		if err := b.addGridPoints(ctx, axes); err != nil {
			return err
		}
	}
	for _, f := range fields {
		var grid []int
		for i, a := range slices.Backward(axes) {
			switch {
			case a.Points == 1 && i > 0:
			case f.onCells:
				grid = append(grid, a.Cells())
			default:
				grid = append(grid, a.Points)
			}
		}
		d := b.fieldDataset(b.at, f)
		d.grid, d.stacked = grid, b.temporal()
		for _, parts := range b.parts {
			values, _ := f.valuesOn(&parts[0])
			row := d.addShared(values.Key(), func() { d.addValuesOf(values) })
			b.addStep(f.offsetsName(), row/values.Rows)
		}
	}
	return nil
}

// checkSize refuses a grid that VTK cannot index, and a vast one that is almost all unwritten.
func checkSize(p *mesh.Part) error {
	for _, a := range p.Grid.Axes {
		if a.Points > math.MaxInt32 {
			return fmt.Errorf("an axis has %d points, and VTK allows %d", a.Points, math.MaxInt32)
		}
	}
	for _, f := range slices.Concat(p.PointData, p.CellData) {
		for s := range f.Sources() {
			if s.Len() <= math.MaxInt32 {
				continue
			}
			written, err := s.Written()
			if err == nil && written < s.Len()/100 {
				err = fmt.Errorf("only %d of the %d cells of %s were written, and a viewer would have to hold them all: choose a box", written, s.Len(), s.Variable.Name())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// setImage describes an image. Its direction matrix turns and mirrors the axes, so that no array is transposed.
func (b *block) setImage(axes []mesh.Axis) {
	extent, origin, spacing, direction := make([]int64, 6), make([]float64, 3), make([]float64, 3), make([]float64, 9)
	for i, a := range axes {
		extent[2*i+1], origin[a.Along], spacing[i] = int64(a.Points-1), a.Origin, math.Abs(a.Spacing)
		direction[3*a.Along+i] = math.Copysign(1, a.Spacing)
	}
	b.set(b.at, "WholeExtent", extent)
	b.set(b.at, "Origin", origin)
	b.set(b.at, "Spacing", spacing)
	b.set(b.at, "Direction", direction)
}

func (b *block) setDimensions(axes []mesh.Axis) {
	b.set(b.at, "Dimensions", []int64{int64(axes[0].Points), int64(axes[1].Points), int64(axes[2].Points)})
}

func (b *block) addCoordinates() {
	for _, parts := range b.parts {
		for i, a := range indexAxes(parts[0].Grid) {
			name := "XYZ"[i:i+1] + "Coordinates"
			d := b.dataset(b.at+"/"+name, bpindex.Float64, 1)
			b.addStep(name+"Offsets", d.addShared((&mesh.Grid{Axes: []mesh.Axis{a}}).Key(), func() {
				d.add(piece{rows: a.Points, read: func(ctx context.Context, w *worker, dst []byte, first int) error {
					return readPositions(ctx, w, a, mem.View[float64](dst), first)
				}})
			}))
		}
	}
}

func readPositions(ctx context.Context, w *worker, a mesh.Axis, dst []float64, first int) error {
	if a.Positions != nil {
		return mesh.Read(ctx, &w.Reader, *a.Positions, dst, first)
	}
	for i := range dst {
		// The conversion keeps the sum from being fused, so that all processors agree.
		dst[i] = a.Origin + float64(a.Spacing*float64(first+i))
	}
	return nil
}

// addGridPoints adds the points of each frame, unless they are those of the frame before.
func (b *block) addGridPoints(ctx context.Context, axes []mesh.Axis) error {
	d := b.dataset(b.at+"/Points", b.pointType(), 3)
	d.grid, d.stacked = []int{axes[2].Points, axes[1].Points, axes[0].Points}, b.temporal()
	var before *mesh.Part
	for _, parts := range b.parts {
		p := &parts[0]
		same, err := b.samePoints(ctx, p, before)
		if err != nil {
			return err
		}
		if !same {
			addPoints(d, p)
		}
		points, _ := p.Count()
		b.addStep("PointOffsets", d.rows/points-1)
		before = p
	}
	return nil
}

// computed reports whether a part's points follow from the axes of its grid.
func computed(p *mesh.Part) bool { return p.Grid != nil && !p.Curvilinear() }

// samePoints reports whether a part has the points of another, which may be nil.
func (b *block) samePoints(ctx context.Context, p, other *mesh.Part) (bool, error) {
	switch {
	case other == nil || computed(p) != computed(other):
		return false, nil
	case computed(p):
		return p.Grid.Key() == other.Grid.Key(), nil
	}
	return b.worker.Equal(ctx, p.Points, other.Points)
}

// addPoints adds the points of any part. Those of a grid are computed, and need a dataset of float64.
func addPoints(d *dataset, p *mesh.Part) {
	if !computed(p) {
		d.addArray(p.Points)
		return
	}
	points, _ := p.Count()
	d.add(piece{rows: points, read: func(ctx context.Context, w *worker, dst []byte, first int) error {
		clear(dst)
		xyz, stride := mem.View[float64](dst), 1
		for _, a := range slices.Backward(p.Grid.Axes) {
			// The rows touch a run of the axis, which may wrap around its end.
			from := first / stride
			n := min(a.Points, (first+len(xyz)/3-1)/stride-from+1)
			w.numbers = slices.Grow(w.numbers[:0], n)[:n]
			before := min(n, a.Points-from%a.Points)
			if err := readPositions(ctx, w, a, w.numbers[:before], from%a.Points); err != nil {
				return err
			}
			if err := readPositions(ctx, w, a, w.numbers[before:], 0); err != nil {
				return err
			}
			for i := range len(xyz) / 3 {
				xyz[3*i+a.Along] = w.numbers[((first+i)/stride-from)%a.Points]
			}
			stride *= a.Points
		}
		return nil
	}})
}
