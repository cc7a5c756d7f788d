package mesh

import (
	"context"
	"fmt"
	"iter"
	"slices"
)

// A Mesh is one mesh as it is in one step. Meshes of the same name in different steps are one time series.
type Mesh struct {
	// Name tells it from the output's other meshes, as "electrons" does.
	Name string
	// Time is the time that the description gives to the step, or nil.
	Time *float64
	// Parts are pieces that number their points separately. There is one for global arrays, one for
	// each block of local arrays, and none if the mesh is empty. Either all have a Grid or none has.
	// In a [Timeline] they may be only a sample: see [Mesh.AllParts].
	Parts []Part
	// Refined means that the parts are the blocks of an adaptively refined grid.
	Refined bool

	// reload is nil unless Parts is a sample, of so many in all.
	reload func(context.Context) ([]Part, error)
	total  int
}

// A Part is either a Grid, or Points with any Cells. Points without cells are a point cloud.
// A curvilinear grid has both a Grid, which then only gives its shape, and Points.
type Part struct {
	Grid *Grid
	// Points has the components x, y and z. Those that it lacks are zero.
	Points Array
	Cells  *Cells
	// PointData and CellData have a row for each point or cell. On a grid, the rows follow its axes in row-major order.
	PointData, CellData []Field
}

// A Field is values on points or cells.
type Field struct {
	Name string
	Array
	// Vector means that the components lie along x, y and z. Those that it lacks are zero.
	Vector bool
}

// GhostField is the name of a field whose values are VTK's flags for ghost points or cells.
const GhostField = "vtkGhostType"

// Cells are the cells of an unstructured part.
type Cells struct {
	// Types has one component, with a row for each cell: its VTK cell type. It may be a [Uniform] one.
	Types Array
	// Connectivity has one component: the point numbers of all cells, one cell after another.
	// A polyhedron has its number of faces, and then for each face its number of points and those points.
	Connectivity Array
	// Base is the number of the first point, which is 1 in Fortran.
	Base int
	// BaseKey is the attribute that sets Base, or "" if the convention has none.
	BaseKey string

	// One of the next four says where each cell's numbers end, except that Counted may go with Width.

	// Width is the numbers that each cell takes, including any count.
	Width int
	// Counted means that each cell begins with how many numbers follow. Any beyond those, up to Width, are padding.
	Counted bool
	// Sizes has how many numbers each cell takes.
	Sizes *Array
	// Offsets has where each cell begins, and then where the last one ends. The first, which is 0, may be left out.
	Offsets *Array
}

// A Grid is points along 1 to 3 axes.
type Grid struct {
	// Axes are in the order of the arrays' axes, so the last varies fastest.
	Axes []Axis
	// Level is the level of refinement of a block, from 0 for the coarsest.
	Level int
}

// An Axis is one axis of a grid.
type Axis struct {
	// Along is 0, 1 or 2 for x, y or z.
	Along int
	// Points is how many it has. There is one cell less.
	Points int
	// Point i lies at Origin + i*Spacing, unless there are Positions.
	Origin, Spacing float64
	// Positions, if not nil, has one component with a row for each point.
	Positions *Array
}

// Curvilinear reports whether the part is a grid whose points are given one by one.
func (p *Part) Curvilinear() bool { return p.Grid != nil && p.Points.Components != nil }

// Count returns the numbers of points and cells. Each point of a point cloud is a cell.
func (p *Part) Count() (points, cells int) {
	switch {
	case p.Grid != nil:
		points, cells = 1, 1
		for _, a := range p.Grid.Axes {
			points *= a.Points
			cells *= a.Cells()
		}
		return points, cells
	case p.Cells != nil:
		return p.Points.Rows, p.Cells.Types.Rows
	}
	return p.Points.Rows, p.Points.Rows
}

// Geometry returns the arrays that say where the points and cells are.
func (p *Part) Geometry() []Array {
	arrays := []*Array{&p.Points}
	if c := p.Cells; c != nil {
		arrays = append(arrays, &c.Types, &c.Connectivity, c.Sizes, c.Offsets)
	}
	for d := 0; p.Grid != nil && d < len(p.Grid.Axes); d++ {
		arrays = append(arrays, p.Grid.Axes[d].Positions)
	}
	var present []Array
	for _, a := range arrays {
		if a != nil {
			present = append(present, *a)
		}
	}
	return present
}

// sources yields the sources of the mesh's geometry and fields.
func (m *Mesh) sources() iter.Seq[*Source] {
	return func(yield func(*Source) bool) {
		for _, p := range m.Parts {
			arrays := p.Geometry()
			for _, f := range slices.Concat(p.PointData, p.CellData) {
				arrays = append(arrays, f.Array)
			}
			for _, a := range arrays {
				for s := range a.Sources() {
					if !yield(s) {
						return
					}
				}
			}
		}
	}
}

// Cells returns the number of cells along the axis. A grid that is flat along it still has one.
func (a Axis) Cells() int { return min(a.Points, max(1, a.Points-1)) }

// Key returns a text that two grids share only if they have the same points.
func (g *Grid) Key() string {
	var key []byte
	for _, a := range g.Axes {
		key = fmt.Appendln(key, a.Along, a.Points, a.Origin, a.Spacing)
		if a.Positions != nil {
			key = fmt.Appendln(key, a.Positions.Key())
		}
	}
	return string(key)
}
