package xdmf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/export/plan/mesh"
)

// A grid has the axes z, y and x. One that the writer's grid lacks has no points.
type grid [3]mesh.Axis

// gridOf returns the one rectilinear grid that a mesh is, or why XDMF cannot show it.
func gridOf(m *mesh.Mesh) (g grid, _ error) {
	part := &m.Parts[0]
	switch {
	case part.Grid == nil:
		return g, errors.New("it is no grid")
	case m.Refined || len(m.Parts) > 1:
		return g, errors.New("it is made of blocks")
	case len(part.Grid.Axes) < 2:
		return g, errors.New("it is a line")
	}
	slower := 3
	for _, a := range part.Grid.Axes {
		if a.Points > 1 && a.Along > slower {
			return g, errors.New("its axes are not stored in the order z, y, x")
		} else if a.Points > maxAxis {
			return g, fmt.Errorf("it has an axis of more than %d points", maxAxis)
		}
		if a.Points > 1 {
			slower = a.Along
		}
		g[2-a.Along] = a
	}
	return g, nil
}

// isPlane reports whether the grid lies in the plane z = 0.
func (g grid) isPlane() bool {
	return g[0].Points == 0 || g[0].Points == 1 && g[0].Origin == 0 && g[0].Positions == nil
}

// hasCells reports whether the older library can read values on the grid's cells. It finds no cells
// in a flat grid of three axes, which is what a plane must be to have vectors on its points.
func (g grid) hasCells(pointVectors bool) bool {
	return g[1].Points > 1 && g[2].Points > 1 && (g[0].Points > 1 || g.isPlane() && !pointVectors)
}

type axisKey struct {
	mesh.Axis
	centers bool
}

// meshOf spells out the points of a grid, or else the centres of its cells. A plane gets only two axes.
func (c *layout) meshOf(ctx context.Context, g grid, plane, centers bool) (m Mesh, _ error) {
	axes := g[:]
	if plane {
		axes = g[1:]
	}
	for d, a := range axes {
		a.Points, a.Along = max(1, a.Points), 0
		key := axisKey{a, centers}
		if _, known := c.axes[key]; !known {
			positions, err := c.positions(ctx, a, centers)
			if err != nil {
				return m, err
			}
			c.axes[key] = newAxis(positions)
		}
		m[d] = c.axes[key]
	}
	return m, nil
}

func (c *layout) positions(ctx context.Context, a mesh.Axis, centers bool) ([]float64, error) {
	x := make([]float64, a.Points)
	for i := range x {
		// The conversion keeps the sum from being fused, so that all processors agree.
		x[i] = a.Origin + float64(a.Spacing*float64(i))
	}
	if a.Positions != nil {
		if err := mesh.Read(ctx, &c.reader, *a.Positions, x, 0); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(x, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }) {
			return nil, fmt.Errorf("%v has a position that is not finite", *a.Positions)
		}
	}
	if !centers || len(x) == 1 {
		return x, nil
	}
	for i := range len(x) - 1 {
		x[i] = x[i]/2 + x[i+1]/2
	}
	return x[:len(x)-1], nil
}
