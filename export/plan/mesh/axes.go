package mesh

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
)

// A gridMaker finds the positions of arrays on plain grids.
type gridMaker struct {
	*collector
	reader *Reader
	// axes has what has been found of each array of positions, by its key. An axis of no points means that it is unfit.
	axes map[string]Axis
	// uneven has the latest arrays of positions that differ from each other.
	uneven []*Array
}

// cutSource returns the chosen cells of a global array in a step that holds it.
func cutSource(v *plan.Variable, step int) (*Source, error) {
	s := &Source{Variable: v.Variable, Step: step, Block: -1, Shape: v.Shape(step)}
	if v.Cut == nil {
		return s, nil
	}
	box, stride, err := v.Cut.Resolve(s.Shape)
	s.Shape, s.Start, s.Stride = box.Count, box.Start, stride
	return s, err
}

// groupOf returns the group of one array, or nil if it is left out.
func (g *gridMaker) groupOf(ctx context.Context, v *plan.Variable, components string) (*gridGroup, error) {
	own, moves := &gridGroup{parts: make([]*Part, len(g.Steps)), placed: g.isPlaced(v)}, false
	for i, step := range g.Steps {
		written, ok := v.StepFor(step)
		if !ok {
			continue
		}
		s, err := cutSource(v, written)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		if s.Len() == 0 {
			continue
		}
		_, values, ok := splitComponents(s, components)
		if !ok {
			g.LeftOut[v.Name()] = fmt.Sprintf("it has more than %d components", maxComponents)
			return nil, nil
		}
		p, err := g.partOf(ctx, v, s, step, components)
		if err != nil {
			return nil, err
		}
		p.Add(fieldOf(v.TreeName, values), centerOf(v.Variable) == "cell")
		own.parts[i], own.fixed = p, cmp.Or(own.fixed, p)
		moves = moves || !samePoints(p, own.fixed)
	}
	if own.fixed == nil {
		g.LeftOut[v.Name()] = "it has no cells"
		return nil, nil
	}
	if moves {
		own.fixed = nil
	}
	return own, nil
}

// partOf returns the grid on which a source lies in a step.
func (g *gridMaker) partOf(ctx context.Context, v *plan.Variable, s *Source, step int, components string) (*Part, error) {
	first, axes, extra := 0, v.Axes(), 0
	if components != "" {
		axes--
	}
	if components == componentsFirst {
		first = 1
	}
	if centerOf(v.Variable) == "cell" {
		extra = 1
	}
	origin, spacing := g.perAxis(v, "origin", step, axes, 0), g.perAxis(v, "spacing", step, axes, 1)
	p := &Part{Grid: &Grid{}}
	for i := range axes {
		d, start, stride := first+i, 0, 1
		if s.Start != nil {
			start = s.Start[d]
		}
		if s.Stride != nil {
			stride = s.Stride[d]
		}
		// The conversion keeps the sum from being fused, so that all processors agree.
		axis := Axis{Points: s.Shape[d] + extra, Origin: origin[i] + float64(spacing[i]*float64(start)), Spacing: spacing[i] * float64(stride)}
		if c := g.AxisCoordinate(v, d); c != nil {
			positions := &Source{Variable: c.Variable, Step: c.StepNear(step), Block: -1, Shape: []int{axis.Points}, Start: []int{start}, Stride: []int{stride}}
			stated, err := g.axisFrom(ctx, positions, v.Shape(s.Step)[d]+extra)
			if err != nil {
				return nil, err
			}
			axis = cmp.Or(stated, axis)
		}
		axis.Along = axes - 1 - i
		p.Grid.Axes = append(p.Grid.Axes, axis)
	}
	for _, c := range curvilinearCoordinates(v) {
		at := c.StepNear(step)
		if !slices.Equal(c.Shape(at), v.Shape(s.Step)) || components != "" || extra > 0 {
			g.remark("%q is ignored: it needs a position for each point of %q", c.Name(), v.Name())
			return &Part{Grid: p.Grid}, nil
		}
		coordinate := &Source{Variable: c.Variable, Step: at, Block: -1, Shape: s.Shape, Start: s.Start, Stride: s.Stride}
		p.Points = Array{Rows: s.Len(), Components: append(p.Points.Components, coordinate.Table(1).Components...)}
	}
	return p, nil
}

// perAxis returns an attribute's number for each stored axis in a step.
func (g *gridMaker) perAxis(v *plan.Variable, key string, step, axes int, otherwise float64) []float64 {
	value := g.AttributeAt(v, key, step)
	numbers := PerAxis(value, axes, v.ColumnMajor())
	if numbers != nil && (key != "spacing" || !slices.Contains(numbers, 0)) {
		return numbers
	}
	if value != nil {
		g.remark("%q is ignored: it needs 1 or %d finite numbers, and no spacing of zero", v.TreeName+"/"+key, axes)
	}
	return slices.Repeat([]float64{otherwise}, axes)
}

// curvilinearCoordinates returns the arrays that give x, y and maybe z for each point of an array, or nil.
func curvilinearCoordinates(v *plan.Variable) []*plan.Variable {
	found := slices.DeleteFunc(slices.Clone(v.Coordinates), func(c *plan.Variable) bool {
		return c.Kind() != bpindex.Global || c.Axes() != v.Axes() || !c.Real()
	})
	if len(found) < v.Axes() || len(found) > 3 {
		return nil
	}
	// The convention lists them in any order, and "lat lon" is common.
	along := func(c *plan.Variable) int {
		switch name, units := strings.ToLower(plan.Base(c.TreeName)), textOf(c.Variable, "units"); {
		case units == "degrees_north", strings.Contains(name, "lat"):
			return 1
		case units == "degrees_east", strings.Contains(name, "lon"), strings.HasPrefix(name, "x"):
			return 0
		case strings.HasPrefix(name, "y"):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(found, func(a, b *plan.Variable) int { return cmp.Compare(along(a), along(b)) })
	return found
}

// axisFrom returns the axis that a part of an array of positions gives. That array must have the given length
// and rise or fall, or else the zero axis is returned. Evenly spaced positions become an origin and a spacing.
func (g *gridMaker) axisFrom(ctx context.Context, s *Source, length int) (axis Axis, err error) {
	positions := s.Table(1)
	g.claimed[s.Variable.Name()] = true
	key := fmt.Sprint(length, " ", positions.Key())
	axis, known := g.axes[key]
	if stored := s.Variable.Shape(s.Step)[0]; !known && stored == length && s.Start[0]+(s.Shape[0]-1)*s.Stride[0] < stored {
		axis, err = g.readAxis(ctx, positions)
		g.axes[key] = axis
	}
	if axis.Points == 0 {
		g.remark("%q is ignored: it needs a finite position for each point of its axis, rising or falling", s.Variable.Name())
	}
	return axis, err
}

func (g *gridMaker) readAxis(ctx context.Context, positions Array) (Axis, error) {
	n, ends := positions.Rows, make([]float64, 2)
	if err := cmp.Or(Read(ctx, g.reader, positions, ends[:1], 0), Read(ctx, g.reader, positions, ends[1:], n-1)); err != nil {
		return Axis{}, err
	}
	even := Axis{Points: n, Origin: ends[0], Spacing: 1}
	if n > 1 {
		even.Spacing = (ends[1] - ends[0]) / float64(n-1)
	}
	// Positions are even if they differ from that only by their own rounding, and by far less than a cell.
	precision := 0x1p-51
	if positions.Type() == bpindex.Float32 {
		precision = 0x1p-23
	}
	tolerance := min(precision*max(math.Abs(ends[0]), math.Abs(ends[1])), 1e-4*math.Abs(even.Spacing))
	buffer, previous, isEven := make([]float64, min(n, windowElements)), 0.0, true
	for first := 0; first < n; first += len(buffer) {
		buffer = buffer[:min(len(buffer), n-first)]
		if err := Read(ctx, g.reader, positions, buffer, first); err != nil {
			return Axis{}, err
		}
		for i, x := range buffer {
			if !finite(x) || first+i > 0 && (x == previous || x > previous != (even.Spacing > 0)) {
				return Axis{}, nil
			}
			isEven = isEven && math.Abs(x-even.Origin-even.Spacing*float64(first+i)) <= tolerance
			previous = x
		}
	}
	if isEven {
		return even, nil
	}
	// Positions that are written again in each step are often the same, and arrays that share them share a grid.
	for _, other := range g.uneven {
		if same, err := g.reader.Equal(ctx, *other, positions); same || err != nil {
			return Axis{Points: n, Positions: other}, err
		}
	}
	const remembered = 8
	g.uneven = append(g.uneven[max(0, len(g.uneven)-remembered):], &positions)
	return Axis{Points: n, Positions: &positions}, nil
}
