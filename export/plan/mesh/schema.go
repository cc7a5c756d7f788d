package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A schema builds one step's mesh from the names of its arrays, which is how both vtk.xml and Fides give it.
type schema struct {
	*stepView
	// byBlock makes each block of a global array a part, as each block of a local array always is.
	byBlock bool
	// lead has a source for each part. The blocks of all other arrays are paired with these.
	lead []*Source
}

// A schemaField is a field that a schema names.
type schemaField struct {
	name string
	// variables has one that holds all components, or one for each.
	variables []string
	onCells   bool
	// interleaved means that even a 1-D array holds several components.
	interleaved bool
}

// errNotYet means that an array of the mesh is first written in a later step.
var errNotYet = errors.New("the mesh is not written yet")

// latest returns a variable, and the last step up to this one that holds it. A mesh holds until it is written again.
func (s *schema) latest(name string) (*reader.Variable, int, error) {
	v := s.variable(name)
	if v == nil {
		_, err := s.in.Variable(name) // its error has the reason, or the nearest name
		return nil, 0, err
	}
	s.Claimed = append(s.Claimed, v.Name())
	if written, ok := v.StepFor(s.step); ok {
		return v, written, nil
	}
	steps := v.Steps()
	later, _ := slices.BinarySearch(steps, s.step)
	if later == 0 {
		return nil, 0, errNotYet
	}
	return v, steps[later-1], nil
}

func (s *schema) sources(v *reader.Variable, written int) ([]*Source, error) {
	if s.byBlock && v.Kind() == bpindex.Global {
		return blockSources(v, written)
	}
	return Sources(v, written)
}

// meshArray returns an array of the mesh itself, with a source or nil for each part. The first that is asked for decides the parts.
func (s *schema) meshArray(name string) ([]*Source, error) {
	v, written, err := s.latest(name)
	if err != nil {
		return nil, err
	}
	sources, err := s.sources(v, written)
	if err != nil {
		return nil, err
	}
	if s.lead == nil {
		s.lead = append([]*Source{}, sources...)
	}
	return s.pair(sources)
}

// pair returns a source or nil for each part. Empty blocks are not listed, so if some are missing the ranks decide.
func (s *schema) pair(sources []*Source) ([]*Source, error) {
	if len(sources) == len(s.lead) {
		return sources, nil
	}
	paired, ok := pairByRank(s.lead, sources)
	if !ok {
		return nil, fmt.Errorf("%s has %d blocks, which do not pair with the mesh's %d", sources[0].Variable.Name(), len(sources), len(s.lead))
	}
	return paired, nil
}

// finish adds the mesh to the description, with those of the fields that the step has. time names a scalar.
func (s *schema) finish(parts []Part, fields []schemaField, time string) (err error) {
	m := Mesh{Name: defaultName, Parts: parts}
	if v := s.variable(time); v != nil {
		s.Claimed = append(s.Claimed, v.Name())
		if m.Time, err = scalarIn(v, s.step); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if err := s.addField(parts, f); err != nil {
			s.leaveOutField(f, err.Error())
		}
	}
	s.Meshes = append(s.Meshes, m)
	return nil
}

func (s *schema) leaveOutField(f schemaField, reason string) {
	for _, name := range f.variables {
		if v := s.variable(name); v != nil {
			name = v.Name()
		}
		s.LeftOut[name] = reason
	}
}

// addField adds a field to all parts or to none. It does nothing if the step lacks the field.
func (s *schema) addField(parts []Part, f schemaField) error {
	arrays := make([]Array, len(parts))
	for _, name := range f.variables {
		v := s.variable(name)
		if v == nil {
			return fmt.Errorf("the mesh's description names %q, which the output does not have", name)
		} else if !isReal(v.Type()) {
			return errors.New("it does not hold real numbers")
		}
		s.Claimed = append(s.Claimed, v.Name())
		written, ok := v.StepFor(s.step)
		if !ok {
			return nil
		}
		sources, err := s.sources(v, written)
		if err == nil {
			sources, err = s.pair(sources)
		}
		for i := 0; i < len(parts) && err == nil; i++ {
			var a Array
			a, err = fitRows(sources[i], parts[i].shapeOf(f.onCells), f.interleaved)
			arrays[i] = Array{Rows: a.Rows, Components: append(arrays[i].Components, a.Components...)}
		}
		if err != nil {
			return err
		}
	}
	// A part with no values takes the type and the components of another.
	full := slices.IndexFunc(arrays, func(a Array) bool { return a.Rows > 0 })
	if full < 0 {
		return nil
	}
	for i, a := range arrays {
		if a.Rows == 0 {
			a = arrays[full].Slice(0, 0)
		}
		parts[i].Add(fieldOf(f.name, a), f.onCells)
	}
	return nil
}

// shapeOf returns how many points or cells a part has along each axis. Only a grid has more than one axis.
func (p *Part) shapeOf(cells bool) (shape []int) {
	switch {
	case p.Grid == nil && !cells:
		return []int{p.Points.Rows}
	case p.Grid == nil && p.Cells == nil:
		return []int{0}
	case p.Grid == nil:
		return []int{p.Cells.Types.Rows}
	}
	for _, a := range p.Grid.Axes {
		if cells {
			shape = append(shape, a.Cells())
		} else {
			shape = append(shape, a.Points)
		}
	}
	return shape
}

// fitRows returns a source as an array with a row for each element of a shape. The source may have that shape
// or be flat, and have components along further axes. Axes of length 1 do not count.
func fitRows(s *Source, shape []int, interleaved bool) (Array, error) {
	squeeze := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
	}
	rows := partition.Whole(shape).Cells()
	s = cmp.Or(s, &Source{Shape: []int{0}})
	got, want := squeeze(s.Shape), squeeze(shape)
	switch {
	case rows == 0 && s.Len() == 0:
		return Array{}, nil
	case rows == 0 || s.Len() == 0:
	case len(got) >= len(want) && slices.Equal(got[:len(want)], want), s.Shape[0] == rows, interleaved && len(got) == 1 && s.Len()%rows == 0:
		return s.Table(s.Len() / rows), nil
	case len(shape) == 1 && len(s.Shape) == 2 && s.Shape[1] == rows:
		// This is how MFEM stores a function that is ordered by nodes.
		if _, a, ok := splitComponents(s, componentsFirst); ok {
			return a, nil
		}
	}
	return Array{}, fmt.Errorf("its shape is %v where the mesh has %v", s.Shape, shape)
}

// pointTable returns a source of points. A flat one has three numbers for each.
func pointTable(s *Source) Array {
	if len(s.Shape) == 1 {
		return s.Table(3)
	}
	return s.Rows()
}

// columnOf returns all elements of a source as one component. A block that was not written is empty.
func columnOf(s *Source) Array {
	if s == nil {
		return Array{}
	}
	return s.Table(1)
}

// evenGrid returns the grid of an array whose last axis is x. The origin and the spacing begin with x.
func evenGrid(shape []int, ofCells bool, origin, spacing []float64) (*Grid, error) {
	if len(shape) > min(3, len(origin), len(spacing)) || slices.Contains(spacing[:len(shape)], 0) {
		return nil, fmt.Errorf("a grid of the shape %v cannot have the origin %v and the spacing %v", shape, origin, spacing)
	}
	g := new(Grid)
	for d, points := range shape {
		if ofCells {
			points++
		}
		along := len(shape) - 1 - d
		g.Axes = append(g.Axes, Axis{Along: along, Points: points, Origin: origin[along], Spacing: spacing[along]})
	}
	return g, nil
}
