package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// openPMDVersion is the attribute that marks an output as a series of the openPMD standard.
const openPMDVersion = "openPMD"

// A pmdSeries is the tree of an openPMD output. An iteration is a group /data/N, or in the variable-based
// encoding /data itself. It has records, each of which is one component or a group of them.
// A component is an array, or a group with the attributes value and shape if it is constant.
type pmdSeries struct {
	*catalog
	// members has the sorted names in each group, down to the components.
	members map[string][]string
	// iterations has the groups of those that each step completes, in order. It is nil if the encoding is variable-based.
	iterations map[int][]string
	// gridNames has the name of the mesh on which a record has been seen.
	gridNames map[string]string
}

func newPMDSeries(c *catalog) *pmdSeries {
	s := &pmdSeries{catalog: c, members: map[string][]string{}, gridNames: map[string]string{}}
	components := slices.Collect(maps.Keys(c.variables))
	for name := range c.attributes {
		if group, ok := strings.CutSuffix(name, "/value"); ok && c.hasAttribute(group+"/shape") {
			components = append(components, group)
		}
	}
	listed := map[string]bool{}
	for _, name := range components {
		for ; strings.Contains(name, "/") && !listed[name]; name = path.Dir(name) {
			listed[name] = true
			s.members[path.Dir(name)] = append(s.members[path.Dir(name)], path.Base(name))
		}
	}
	for _, names := range s.members {
		slices.Sort(names)
	}
	if c.attributes["iterationEncoding"].Value != "variableBased" {
		s.placeIterations()
	}
	return s
}

// placeIterations gives each iteration to the last step that has one of its arrays, or else to the step of the one before.
func (s *pmdSeries) placeIterations() {
	last := map[string]int{}
	for name, v := range s.variables {
		if parts, steps := strings.Split(name, "/"), v.Steps(); len(parts) > 2 && parts[0] == "data" && len(steps) > 0 {
			last[parts[1]] = max(last[parts[1]], steps[len(steps)-1])
		}
	}
	numbers := slices.DeleteFunc(slices.Clone(s.members["data"]), func(name string) bool {
		_, err := strconv.ParseUint(name, 10, 64)
		return err != nil
	})
	slices.SortStableFunc(numbers, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	s.iterations = map[int][]string{}
	step := 0
	for _, number := range numbers {
		if written, ok := last[number]; ok {
			step = written
		}
		s.iterations[step] = append(s.iterations[step], "data/"+number)
	}
}

// A pmdIteration describes one iteration.
type pmdIteration struct {
	*stepView
	series *pmdSeries
}

func (s *pmdSeries) describe(view *stepView) {
	groups := s.iterations[view.step]
	if s.iterations == nil {
		groups = []string{"data"}
	}
	it := &pmdIteration{view, s}
	for _, group := range groups {
		meshes := it.grids(path.Join(group, cmp.Or(it.text("meshesPath"), "meshes")))
		particles := path.Join(group, cmp.Or(it.text("particlesPath"), "particles"))
		for _, name := range s.members[particles] {
			m, err := it.species(particles + "/" + name)
			if err != nil {
				it.leaveOut(particles+"/"+name, err)
			} else if m != nil {
				for slices.ContainsFunc(meshes, func(other Mesh) bool { return other.Name == m.Name }) {
					m.Name += "_particles"
				}
				meshes = append(meshes, *m)
			}
		}
		for _, m := range meshes {
			if times := it.numbers(group + "/time"); times != nil {
				time := times[0] * it.number(group+"/timeUnitSI", 1)
				m.Time = &time
			}
			it.Meshes = append(it.Meshes, m)
		}
	}
}

// walk visits a group and all that lies below it.
func (s *pmdSeries) walk(group string, visit func(name string)) {
	visit(group)
	for _, name := range s.members[group] {
		s.walk(group+"/"+name, visit)
	}
}

// leaveOut gives a reason for each component in a group.
func (it *pmdIteration) leaveOut(group string, reason error) {
	it.series.walk(group, func(name string) {
		if v := it.variables[name]; v != nil {
			it.LeftOut[v.Name()] = reason.Error()
		} else if it.series.members[name] == nil {
			it.LeftOut["/"+name] = reason.Error()
		}
	})
}

// A pmdComponent is one component of a record, in SI units.
type pmdComponent struct {
	Component
	// name is "" for that of a scalar record.
	name, path string
	shape      []int
}

// record returns the components that a record has in this iteration.
func (it *pmdIteration) record(group string) (components []pmdComponent, err error) {
	for _, name := range append([]string{""}, it.series.members[group]...) {
		c := pmdComponent{name: name, path: path.Join(group, name)}
		unit := it.number(c.path+"/unitSI", 1)
		if v := it.variables[c.path]; v != nil && (it.series.iterations != nil || v.In(it.step)) {
			if c.Source, err = it.source(v); err != nil {
				return nil, err
			}
			c.shape, c.Every = c.Source.Shape, 1
			if unit != 1 {
				c.Scale = unit
			}
		} else if it.hasAttribute(c.path+"/value") && it.isCurrent(c.path) {
			value := it.numbers(c.path + "/value")
			if len(value) != 1 {
				return nil, errors.New("its constant value is not a finite real number")
			}
			c.Offset = value[0] * unit
			for _, n := range it.numbers(c.path + "/shape") {
				c.shape = append(c.shape, int(n))
			}
		} else {
			continue
		}
		components = append(components, c)
	}
	return components, nil
}

func (it *pmdIteration) source(v *reader.Variable) (*Source, error) {
	it.Claimed = append(it.Claimed, v.Name())
	steps := []int{it.step}
	if it.series.iterations != nil {
		steps = v.Steps()
	}
	switch {
	case v.Kind() != bpindex.Global || !isReal(v.Type()):
		return nil, errors.New("it is not a real global array")
	case len(steps) != 1:
		return nil, fmt.Errorf("its one iteration is spread over %d steps", len(steps))
	}
	return &Source{Variable: v, Step: steps[0], Block: -1, Shape: v.Shape(steps[0])}, nil
}

// isCurrent reports whether a group belongs to this iteration. Attributes outlive their step,
// so in the variable-based encoding openPMD-api records the last step that each group is in.
func (it *pmdIteration) isCurrent(group string) bool {
	const table = "__openPMD_groups/"
	return it.series.iterations != nil || !it.hasAttribute(table+group) || it.number(table+group, -1) == it.number(table+"data", -1)
}

// pmdAxis returns 0, 1 or 2 for the label of an axis or a component, or else -1.
// In thetaMode, r and t point along x and y, since the half-plane at the angle 0 is shown.
func pmdAxis(label string, thetaMode bool) int {
	if at := slices.Index([]string{"r", "t"}, label); at >= 0 && thetaMode {
		return at
	}
	return slices.Index([]string{"x", "y", "z"}, label)
}

// pmdFields returns a vector if all components are spatial, and otherwise a scalar for each.
func pmdFields(name string, components []pmdComponent, rows int, thetaMode bool) (fields []Field) {
	vector := Field{Name: name, Vector: true, Array: Array{Rows: rows, Components: make([]Component, 3)}}
	for _, c := range components {
		if along := pmdAxis(c.name, thetaMode); along >= 0 {
			vector.Components[along] = c.Component
		} else {
			vector.Vector = false
		}
		fields = append(fields, pmdScalar(name, c, rows))
	}
	if vector.Vector && len(fields) > 0 {
		return []Field{vector}
	}
	return fields
}

func pmdScalar(record string, c pmdComponent, rows int) Field {
	if c.name != "" {
		record += "_" + c.name
	}
	return Field{Name: record, Array: Array{Rows: rows, Components: []Component{c.Component}}}
}

// species returns the particles of a group as a point cloud, or nil if this iteration lacks them.
func (it *pmdIteration) species(group string) (*Mesh, error) {
	part, err := it.positions(group)
	if part == nil {
		return nil, err
	}
	count := part.Points.Rows
	for _, name := range it.series.members[group] {
		switch record := group + "/" + name; name {
		case "position", "positionOffset":
		case "particlePatches": // an index of the particles, and no data of theirs
			it.series.walk(record, func(name string) {
				if v := it.variables[name]; v != nil {
					it.Claimed = append(it.Claimed, v.Name())
				}
			})
		default:
			components, err := it.record(record)
			if err = cmp.Or(err, checkParticles(components, count)); err != nil {
				it.leaveOut(record, err)
			} else {
				part.PointData = append(part.PointData, pmdFields(name, components, count, false)...)
			}
		}
	}
	m := &Mesh{Name: path.Base(group)}
	if count > 0 {
		m.Parts = []Part{*part}
	}
	return m, nil
}

// positions returns the sum of a species' position and positionOffset, or nil if this iteration has no position.
func (it *pmdIteration) positions(group string) (*Part, error) {
	if it.series.members[group+"/position"] == nil {
		return nil, errors.New("its species has no position")
	}
	position, err := it.record(group + "/position")
	if len(position) == 0 {
		return nil, err
	}
	offset, err := it.record(group + "/positionOffset")
	if err != nil {
		return nil, err
	}
	terms := slices.Concat(position, offset)
	points := Array{Rows: append(position[0].shape, 0)[0], Components: make([]Component, 3)}
	if err := checkParticles(terms, points.Rows); err != nil {
		return nil, err
	}
	for _, term := range terms {
		along := pmdAxis(term.name, false)
		if along < 0 {
			return nil, fmt.Errorf("its species' positions have the component %q, and not only x, y and z", term.name)
		}
		switch sum := &points.Components[along]; {
		case term.Source == nil:
			sum.Offset += term.Offset
		case sum.Source == nil:
			term.Offset = sum.Offset
			*sum = term.Component
		default:
			sum.Plus = &term.Component
		}
	}
	return &Part{Points: points}, nil
}

func checkParticles(components []pmdComponent, count int) error {
	for _, c := range components {
		if !slices.Equal(c.shape, []int{count}) {
			return fmt.Errorf("/%s has the shape %v, and its species has %d particles", c.path, c.shape, count)
		}
	}
	return nil
}
