package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/reader"
)

// A Dimension is an axis that datasets share. HDF5 calls it a dimension scale.
type Dimension struct {
	// Path is where its dataset lies.
	Path   string
	Length int
	// Steps are the numbers of the steps along it. It is nil for an axis of an array.
	Steps []int
	// Coordinate is the variable that gives the positions along it, and that is its dataset.
	// If it is nil, the sink must make the dataset.
	Coordinate *Variable
	// Clock is the scalar from which the dataset takes a time for each of Steps, or nil.
	Clock *Variable
}

type dimensionKey struct {
	name         string
	axis, length int
	steps        string
}

// Dimensions gives datasets their dimensions. A name goes to the first dataset that
// wants it, so they must be asked for in the order of [Plan.Variables].
//
// HDF5 gets one dimension for each set of steps, and one for each position and length of
// a later axis, because netCDF and xarray cannot read a dataset that has scales on only
// some axes. For netCDF they have the writer's names and coordinates.
//
// Those without a coordinate lie in the root, where netCDF lets every group see them.
type Dimensions struct {
	// All lists the dimensions so far, in the order of their first use.
	All []*Dimension

	plan     *Plan
	byKey    map[dimensionKey]*Dimension
	stepSets int
	taken    map[string]bool // the names that a new dimension must not have
}

// NewDimensions is called after [Plan.FindCoordinates].
func (p *Plan) NewDimensions() *Dimensions {
	d := &Dimensions{plan: p, byKey: map[dimensionKey]*Dimension{}}
	if p.NetCDF {
		d.taken = p.usedNames()
	} else {
		d.ofSteps(nil, p.Steps) // it is written even if no variable is in all the steps
	}
	return d
}

// of returns the dimensions of one of v's datasets. That has a first axis for the steps if it is
// stacked, and then axes of the given lengths. HDF5 has dimensions only for stacked datasets.
func (d *Dimensions) of(v *Variable, stacked bool, lengths []int) (axes []*Dimension) {
	if stacked {
		axes = append(axes, d.ofSteps(v, v.ChosenSteps))
	} else if !d.plan.NetCDF {
		return nil
	}
	for axis, length := range lengths {
		axes = append(axes, d.ofAxis(v, axis, length))
	}
	return axes
}

// OfColumn returns the dimensions of a dataset of one axis that a sink adds.
func (d *Dimensions) OfColumn(rows int) []*Dimension {
	if !d.plan.NetCDF {
		return nil
	}
	return []*Dimension{d.plain(dimensionKey{length: rows})}
}

func (d *Dimensions) intern(key dimensionKey, create func() *Dimension) *Dimension {
	if d.byKey[key] == nil {
		d.byKey[key] = create()
		d.All = append(d.All, d.byKey[key])
	}
	return d.byKey[key]
}

func (d *Dimensions) ofSteps(v *Variable, steps []int) *Dimension {
	key := dimensionKey{steps: fmt.Sprint(steps)}
	var clock *Variable
	if d.plan.NetCDF {
		key.name = cmp.Or(v.stepName, "step")
		if clock = d.plan.timeOf(v); clock != nil && slices.Equal(clock.ChosenSteps, steps) && d.plan.sees(v, clock) {
			return d.ofCoordinate(clock, len(steps), steps)
		} else if clock != nil {
			key.name = clock.TreeName + "/" // no name of an axis has a slash
		}
	}
	return d.intern(key, func() *Dimension {
		path := StepsScale
		if clock != nil {
			path = Parent(clock.Path) + "/" + d.claim(Base(clock.TreeName), "")
		} else if d.plan.NetCDF {
			path = "/" + d.claim(key.name, "")
		} else if d.stepSets > 0 {
			path = fmt.Sprintf("%s_%d", StepsScale, d.stepSets)
		}
		d.stepSets++
		return &Dimension{Path: path, Length: len(steps), Steps: append([]int{}, steps...), Clock: clock}
	})
}

// ofAxis returns the dimension of an axis of v. Unnamed axes of one length differ by position, because
// xarray needs two dimensions for a square array. The position counts the step axis even if v is
// timeless, so that a constant shares its dimensions with the fields.
func (d *Dimensions) ofAxis(v *Variable, axis, length int) *Dimension {
	along := v
	for d.plan.NetCDF && !along.Coordinate && along.AxisNames == nil && axis < len(along.hostAxes) {
		along, axis = along.host, along.hostAxes[axis]
	}
	key := dimensionKey{axis: axis, length: length}
	if along.Stacked() {
		key.axis++
	}
	c := along
	switch {
	case !d.plan.NetCDF || along.Coordinate:
	case along.AxisNames != nil:
		key, c = dimensionKey{name: along.AxisNames[axis], length: length}, d.plan.nearest(along, along.AxisNames[axis])
	case along.isBounds:
		key = dimensionKey{name: verticesAxis, length: length}
	}
	if c != nil && c.Coordinate && c.length() == length && d.plan.sees(v, c) {
		return d.ofCoordinate(c, length, nil)
	}
	return d.plain(key)
}

// sees reports whether v's datasets can have c as a dimension. netCDF finds a dimension by its
// name, in the dataset's group or the nearest above that has one.
func (p *Plan) sees(v, c *Variable) bool {
	from := v.TreeName
	if p.names.groups[from] {
		from += "/" // it is stored inside its group
	}
	return p.nearest(&Variable{TreeName: from}, Base(c.TreeName)) == c
}

// plain returns a dimension that has no coordinate.
func (d *Dimensions) plain(key dimensionKey) *Dimension {
	position, length := key.axis, key.length
	return d.intern(key, func() *Dimension {
		path := fmt.Sprintf("%s%d_%d", axisScale, position, length)
		if d.plan.NetCDF {
			path = "/" + d.claim(cmp.Or(key.name, fmt.Sprintf("axis%d_%d", position, length)), fmt.Sprint("_", length))
		}
		return &Dimension{Path: path, Length: length}
	})
}

func (d *Dimensions) ofCoordinate(v *Variable, length int, steps []int) *Dimension {
	return d.intern(dimensionKey{name: v.Path}, func() *Dimension {
		return &Dimension{Path: v.Path, Length: length, Steps: steps, Coordinate: v}
	})
}

// claim takes the first name that is free: the wanted one, that with the suffix, or that with a number too.
func (d *Dimensions) claim(wanted, suffix string) string {
	escape := d.plan.names.escape
	name := escape(wanted)
	if d.taken[name] {
		name = escape(wanted + suffix)
	}
	for n := 1; d.taken[name]; n++ {
		name = escape(fmt.Sprint(wanted, suffix, "_", n))
	}
	d.taken[name] = true
	return name
}

// usedNames returns every part of the paths of the variables and of the attributes' groups.
func (p *Plan) usedNames() map[string]bool {
	used := map[string]bool{}
	note := func(path string) {
		for part := range strings.SplitSeq(path, "/") {
			used[part] = true
		}
	}
	for _, v := range p.Variables {
		note(v.Path)
	}
	for _, a := range p.attributes {
		if a.ownerName == "" {
			note(a.Object)
		}
	}
	return used
}

// Labelled returns, by name, the dimensions that the netCDF export gives each variable that is
// one labelled array: a scalar, or a global array whose shape does not change.
func Labelled(ctx context.Context, in *reader.File) (map[string][]*Dimension, error) {
	p, err := New(in, Options{NetCDF: true})
	if err != nil {
		return nil, err
	}
	if err := p.FindCoordinates(ctx); err != nil {
		return nil, err
	}
	byName := map[string][]*Dimension{}
	err = p.Walk(ctx, func(*Variable) bool { return false }, func(o *Object) error {
		if v := o.Variable; v != nil && !o.Group && !v.ShapeChanges() {
			byName[v.Name()] = o.Dimensions
		}
		return nil
	})
	return byName, err
}
