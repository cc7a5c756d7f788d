package plan

import (
	"iter"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// The attributes of the CF conventions that name other variables.
const (
	coordinatesAttribute = "coordinates"
	boundsAttribute      = "bounds"
)

// verticesAxis is the last axis of bounds, if the writer gave it no name.
const verticesAxis = "nv"

// axisAttributes are those in which a writer may name a variable's axes.
var axisAttributes = []string{"dimensions", "dims", "_ARRAY_DIMENSIONS", "__xarray_dimensions__"}

// Describe returns what the plan knows of one of its source's variables, whether or not that is chosen.
func (p *Plan) Describe(source *reader.Variable) *Variable {
	treeName, _ := p.names.treeNames.Exact(source.Name())
	return p.all[treeName]
}

// Auxiliary reports whether another variable names this one as its bounds or among its coordinates.
func (v *Variable) Auxiliary() bool { return v.isAuxiliary || v.isBounds }

// describeAll reads from the attributes what all variables mean, so that this does not depend on the choice.
func (p *Plan) describeAll() {
	var all []*Variable
	p.all = make(map[string]*Variable, len(p.names.variables))
	for _, source := range p.Source.Variables() {
		treeName, _ := p.names.treeNames.Exact(source.Name())
		v := &Variable{Variable: source, TreeName: treeName, Path: p.names.variable(treeName)}
		p.nameAxes(v)
		all, p.all[treeName] = append(all, v), v
	}
	for _, v := range all {
		p.findCompanions(v)
	}
	// A coordinate that names no axes takes those of a field, and best of one that does name them.
	for _, named := range []bool{true, false} {
		for _, v := range all {
			if !v.Auxiliary() && named == (v.AxisNames != nil) {
				v.hostCoordinates()
			}
		}
	}
	for _, v := range all {
		if b := v.Bounds; b != nil && b.host == v && b.AxisNames == nil && v.AxisNames != nil && !slices.Contains(v.AxisNames, verticesAxis) {
			b.AxisNames = append(slices.Clone(v.AxisNames), verticesAxis)
		}
	}
}

// nameAxes reads the names of a variable's axes from its attributes.
func (p *Plan) nameAxes(v *Variable) {
	for _, key := range axisAttributes {
		names := p.words(v, key)
		if v.ColumnMajor() {
			slices.Reverse(names)
		}
		if len(names) == 0 || !distinct(names) || slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.Contains(name, "/") }) {
			continue
		}
		switch len(names) {
		case v.Axes() + 1:
			v.stepName, v.AxisNames = names[0], names[1:]
			return
		case v.Axes():
			v.AxisNames = names
			return
		}
	}
}

func distinct(names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
}

// findCompanions looks up the variables that v's attributes name as its coordinates and bounds.
func (p *Plan) findCompanions(v *Variable) {
	for _, name := range strings.Fields(strings.Join(p.words(v, coordinatesAttribute), " ")) {
		if c := p.visible(v, name); c != nil && c != v && !slices.Contains(v.Coordinates, c) {
			v.Coordinates, c.isAuxiliary = append(v.Coordinates, c), true
		}
	}
	b := p.visible(v, p.Text(v, boundsAttribute))
	if b == nil || b.Kind() != bpindex.Global || b.Axes() != v.Axes()+1 || !slices.Equal(b.firstShape()[:v.Axes()], v.firstShape()) {
		return
	}
	v.Bounds = b
	if !b.isBounds {
		b.isBounds, b.host = true, v
		for axis := range v.Axes() {
			b.hostAxes = append(b.hostAxes, axis)
		}
	}
}

// hostCoordinates lays those of v's coordinates that name no axes along the axes of v that have their lengths.
func (v *Variable) hostCoordinates() {
	for _, c := range v.Coordinates {
		if c.host != nil || c.AxisNames != nil || c.Kind() != bpindex.Global {
			continue
		}
		if c.hostAxes = matchAxes(v, c); c.hostAxes == nil {
			continue
		}
		c.host = v
		for i := 0; i < len(c.hostAxes) && v.AxisNames != nil; i++ {
			c.AxisNames = append(c.AxisNames, v.AxisNames[c.hostAxes[i]])
		}
	}
}

// matchAxes returns the axes of v along which its coordinate c lies, or nil. They are the last run of
// axes that has c's shape. A coordinate of one axis needs one of its own name, or the only one of its length.
func matchAxes(v, c *Variable) (axes []int) {
	shape, own := v.firstShape(), c.firstShape()
	if named := slices.Index(v.AxisNames, Base(c.TreeName)); named >= 0 && len(own) == 1 {
		return []int{named}
	}
	for first := len(shape) - len(own); first >= 0; first-- {
		if !slices.Equal(shape[first:first+len(own)], own) {
			continue
		}
		if len(own) == 1 && slices.Index(shape, own[0]) < first {
			return nil
		}
		for i := range own {
			axes = append(axes, first+i)
		}
		break
	}
	return axes
}

func (v *Variable) firstShape() []int { return v.Shape(v.StepNear(0)) }

// addCompanions chooses the coordinates and bounds that a chosen variable names.
func (p *Plan) addCompanions(v *Variable) {
	for _, c := range append(slices.Clip(v.Coordinates), v.Bounds) {
		if c != nil && p.byName[c.TreeName] == nil {
			p.add(c, p.coordinateSteps(c))
		}
	}
}

// coordinateSteps is stepsOf for a coordinate, which also holds in steps that lack it.
func (p *Plan) coordinateSteps(c *Variable) []int {
	if steps := p.stepsOf(c.Variable); len(steps) > 0 || c.Kind() == bpindex.Scalar {
		return steps
	}
	return stepsNear(c.Variable, p.Steps)
}

// AxisCoordinate returns the real global array of one axis that is named as an axis of v is, whether or
// not it is chosen. It returns nil if there is none. The caller must check its length.
func (p *Plan) AxisCoordinate(v *Variable, axis int) *Variable {
	if v.AxisNames == nil {
		return nil
	}
	if c := p.visible(v, v.AxisNames[axis]); c != nil && c.liesAlongItself() {
		return c
	}
	return nil
}

func (v *Variable) liesAlongItself() bool {
	return v.Real() && v.Kind() == bpindex.Global && v.Axes() == 1 && (v.AxisNames == nil || v.AxisNames[0] == Base(v.TreeName))
}

// scopes yields what a name may stand for, seen from a variable: a member of its group, and then
// of each group above. A name that begins with a slash is looked for only in the root.
func scopes(from, name string) iter.Seq[string] {
	if strings.HasPrefix(name, "/") {
		from, name = "", name[1:]
	}
	return func(yield func(string) bool) {
		for group := Parent(from); name != "" && yield(strings.TrimPrefix(group+"/"+name, "/")) && group != ""; {
			group = Parent(group)
		}
	}
}

func (p *Plan) visible(from *Variable, name string) *Variable {
	for full := range scopes(from.TreeName, name) {
		if v := p.all[full]; v != nil {
			return v
		}
	}
	return nil
}

// Visible returns the variable that a name stands for, seen from another, even if it is not
// exported. It returns nil if there is none.
func (p *Plan) Visible(from *Variable, name string) *reader.Variable {
	if v := p.visible(from, name); v != nil {
		return v.Variable
	}
	return nil
}
