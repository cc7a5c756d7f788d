package mesh

import (
	"slices"

	"github.com/sheaf/sheaf/export/plan"
)

// cutGrid applies the plan's box to a described mesh that is one rectilinear grid. It changes nothing, unless
// all fields lie on the points or all on the cells, and come from global arrays of just that shape.
func (m *Mesh) cutGrid(chosen map[string]*plan.Variable) {
	if len(m.Parts) != 1 || m.Parts[0].Grid == nil || m.Parts[0].Curvilinear() || m.Refined {
		return
	}
	part := &m.Parts[0]
	onCells, fields := len(part.PointData) == 0, slices.Concat(part.PointData, part.CellData)
	if !onCells && len(part.CellData) > 0 {
		return
	}
	var sources []*Source
	var cut *Source
	shape := part.shapeOf(onCells)
	for _, f := range fields {
		for s := range f.Sources() {
			flat := len(shape) - len(s.Shape) // an image of vtk.xml has three axes even if its arrays have two
			if s.Block >= 0 || flat < 0 || s.Len() != f.Rows || !slices.Equal(s.Shape, shape[flat:]) {
				return
			}
			if v := chosen[s.Variable.Name()]; v != nil && v.Cut != nil {
				cut, _ = cutSource(v, s.Step) // the plan has checked the cut
			}
			sources = append(sources, s)
		}
	}
	if cut == nil {
		return
	}
	for _, s := range sources {
		s.Shape, s.Start, s.Stride = cut.Shape, cut.Start, cut.Stride
	}
	for _, list := range [][]Field{part.PointData, part.CellData} {
		for i := range list {
			list[i].Rows = cut.Len()
		}
	}
	for d, count := range cut.Shape {
		part.Grid.Axes[len(shape)-len(cut.Shape)+d].cut(cut.Start[d], count, cut.Stride[d], onCells)
	}
}

// cut keeps some points of an axis, or some cells. Cells that are skipped become part of the one before.
func (a *Axis) cut(start, count, stride int, cells bool) {
	if cells && a.Points > 1 {
		count++
	}
	a.Points, a.Origin, a.Spacing = count, a.Origin+float64(a.Spacing*float64(start)), a.Spacing*float64(stride)
	if a.Positions != nil {
		a.Positions = new(a.Positions.Slice(start, count))
		a.Positions.Components[0].Every *= stride
	}
}
