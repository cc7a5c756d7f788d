package mesh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
)

// A gridGroup is some arrays that no description accounts for, and that lie on one grid in each step.
type gridGroup struct {
	// parts has one for each chosen step, or nil where none of the arrays has values.
	parts []*Part
	// placed means that the writer said where the points are.
	placed bool
	// fixed is a part whose points all others share, or nil. Its grid also serves the steps that have no part.
	fixed *Part
}

// addGrids adds the real global arrays of 2 or 3 axes that are in no mesh yet.
func (c *collector) addGrids(ctx context.Context) error {
	shapes := map[string]bool{}
	for _, v := range c.Variables {
		if v.Kind() == bpindex.Global && len(v.ChosenSteps) > 0 {
			shapes[fmt.Sprint(v.Shape(v.ChosenSteps[0]))] = true
		}
	}
	g := &gridMaker{collector: c, reader: &Reader{File: c.Source}, axes: map[string]Axis{}}
	var placed, others []*gridGroup
	for _, v := range c.Variables {
		name := v.Name()
		if v.Auxiliary() {
			c.claimed[name] = true
		}
		if c.described[name] || c.claimed[name] || c.LeftOut[name] != "" || v.Kind() == bpindex.Scalar || len(v.ChosenSteps) == 0 {
			continue
		}
		components := componentsOf(v, shapes)
		if reason := c.whyNoGrid(v, components); reason != "" {
			c.LeftOut[name] = reason
			continue
		}
		switch own, err := g.groupOf(ctx, v, components); {
		case err != nil:
			return err
		case own == nil:
		case own.placed:
			placed = append(placed, own)
		default:
			others = append(others, own)
		}
	}
	taken := map[string]bool{}
	for _, d := range c.steps {
		for _, m := range d.Meshes {
			taken[m.Name] = true
		}
	}
	name, n := "grid", 1
	for _, group := range merge(slices.Concat(placed, others)) {
		for taken[name] {
			n++
			name = fmt.Sprint("grid", n)
		}
		taken[name] = true
		for i, p := range group.parts {
			if p != nil {
				c.steps[i].Meshes = append(c.steps[i].Meshes, Mesh{Name: name, Parts: []Part{*p}})
			}
		}
	}
	return nil
}

// componentsOf returns the axis of an array that holds components, or "". Unless the writer has said, it is a first
// or last axis of 2 or 3 that is one too many for a grid, or without which the array has another array's shape.
func componentsOf(v *plan.Variable, shapes map[string]bool) string {
	if stated := statedComponents(v.Variable); stated != "" || v.Kind() != bpindex.Global || v.Axes() < 3 || textOf(v.Variable, "components") == "none" {
		return stated
	}
	shape, last := v.Shape(v.ChosenSteps[0]), v.Axes()-1
	holds := func(d int, rest []int) bool {
		if v.AxisNames != nil {
			return strings.HasPrefix(strings.ToLower(v.AxisNames[d]), "comp")
		}
		return (shape[d] == 2 || shape[d] == 3) && (len(rest) == 3 || shapes[fmt.Sprint(rest)])
	}
	switch {
	case holds(last, shape[:last]):
		return componentsLast
	case (v.Axes() > 3 || v.AxisNames != nil) && holds(0, shape[1:]): // or else it may be a solid of few layers
		return componentsFirst
	}
	return ""
}

// A table of particles or cells has at most tableColumns, and more than tableRatio times as many rows.
const tableColumns, tableRatio = 10, 4

// whyNoGrid returns why an array cannot be shown on a grid, or "".
func (c *collector) whyNoGrid(v *plan.Variable, components string) string {
	axes := v.Axes()
	if components != "" {
		axes--
	}
	switch {
	case !v.Real():
		return "it is complex"
	case v.Kind() != bpindex.Global:
		return "it is a local array that lies on no mesh"
	case axes < 2:
		return "it lies on no mesh"
	case axes > 3:
		return fmt.Sprintf("it has %d axes", v.Axes())
	case v.Axes() > 2 || c.isPlaced(v):
		return ""
	}
	for _, step := range v.ChosenSteps {
		shape := v.Shape(step)
		long := shape[1] <= tableColumns && shape[0] > tableRatio*shape[1]
		if long || shape[1] <= 3 && v.ShapeChanges() && !widthChanges(v) {
			return fmt.Sprintf("it is a table and no grid: the attribute %s makes a mesh of tables, and a spacing makes a grid", pointsKey)
		}
	}
	return ""
}

func widthChanges(v *plan.Variable) bool {
	steps := v.Steps()
	return slices.ContainsFunc(steps, func(step int) bool { return v.Shape(step)[1] != v.Shape(steps[0])[1] })
}

// isPlaced reports whether the writer has said where an array's points are.
func (c *collector) isPlaced(v *plan.Variable) bool {
	_, origin := v.Attribute("origin")
	_, spacing := v.Attribute("spacing")
	for d := range v.Axes() {
		if c.AxisCoordinate(v, d) != nil {
			return true
		}
	}
	return origin || spacing || curvilinearCoordinates(v) != nil
}

// merge adds each group to the first earlier one that it fits, and returns those that remain.
func merge(all []*gridGroup) (merged []*gridGroup) {
	for _, own := range all {
		if i := slices.IndexFunc(merged, own.fits); i >= 0 {
			merged[i].take(own)
		} else {
			merged = append(merged, own)
		}
	}
	return merged
}

// fits reports whether an array can join a group. One that says nothing of its positions
// needs only the same shape, so that a writer need not repeat them for every array.
func (g *gridGroup) fits(host *gridGroup) bool {
	for i, p := range g.parts {
		other := cmp.Or(host.parts[i], host.fixed)
		switch {
		case p == nil:
		case other == nil, g.placed && !samePoints(p, other):
			return false
		case !slices.EqualFunc(p.Grid.Axes, other.Grid.Axes, func(a, b Axis) bool { return a.Points == b.Points }):
			return false
		}
	}
	return true
}

// samePoints relies on gridMaker, which gives equal axes the same Positions.
func samePoints(a, b *Part) bool {
	return slices.Equal(a.Grid.Axes, b.Grid.Axes) && (!a.Curvilinear() && !b.Curvilinear() || a.Points.Key() == b.Points.Key())
}

func (g *gridGroup) take(other *gridGroup) {
	for i, p := range other.parts {
		if p == nil {
			continue
		}
		if g.parts[i] == nil {
			g.parts[i] = &Part{Grid: g.fixed.Grid, Points: g.fixed.Points}
		}
		g.parts[i].PointData = append(g.parts[i].PointData, p.PointData...)
		g.parts[i].CellData = append(g.parts[i].CellData, p.CellData...)
	}
}
