package plan

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// FindCoordinates marks the arrays that give the positions along a named axis. It adds those arrays,
// and the scalars that give the time, to the plan if they were not chosen. It reads each candidate
// to see that it is the same in all steps. It does nothing for HDF5, which has no coordinates.
func (p *Plan) FindCoordinates(ctx context.Context) error {
	if !p.NetCDF {
		return nil
	}
	type role struct {
		name    string
		forAxis bool
	}
	judged := map[role]bool{}
	for _, user := range slices.Clone(p.Variables) {
		for i, wanted := range slices.Concat(user.AxisNames, user.timeNames()) {
			for name := range scopes(user.TreeName, wanted) {
				r := role{name, i < len(user.AxisNames)}
				if judged[r] || p.names.variables[name] == "" || p.names.groups[name] {
					continue
				}
				judged[r] = true
				if err := p.consider(ctx, name, r.forAxis); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// timeNames returns the names of the scalars that may be the coordinate of v's steps.
func (v *Variable) timeNames() []string {
	if v.stepName != "" {
		return []string{v.stepName}
	}
	return []string{"time", "step"}
}

// consider makes a variable the coordinate of an axis, or else of the steps, if it can be.
func (p *Plan) consider(ctx context.Context, name string, forAxis bool) error {
	v := p.byName[name]
	if v == nil {
		source, err := p.Source.Variable(p.names.variables[name])
		if err != nil {
			return err
		}
		// A grid that was written once holds for the steps that lack it.
		steps := source.Steps()
		if len(steps) > 1 || !forAxis {
			steps = slices.DeleteFunc(slices.Clone(p.Steps), func(step int) bool { return !source.In(step) })
		}
		v = p.describe(source, steps)
		if len(steps) == 0 || p.narrow(v) != nil {
			return nil
		}
	}
	fits := v.Real() && v.Kind() == bpindex.Scalar
	if forAxis {
		fits = v.Real() && v.Kind() == bpindex.Global && v.Axes() == 1 && v.Stacked() && (v.AxisNames == nil || v.AxisNames[0] == Base(name))
	}
	if fits && forAxis {
		var err error
		if fits, err = p.isConstant(ctx, v); err != nil {
			return err
		}
		v.Coordinate = fits
	}
	if fits && p.byName[name] == nil {
		p.add(v)
	}
	return nil
}

// isConstant reports whether an array is the same in all its chosen steps.
func (p *Plan) isConstant(ctx context.Context, v *Variable) (same bool, err error) {
	if len(v.ChosenSteps) == 1 {
		return true, nil
	}
	same = true
	err = v.Arrays(ctx, func(a *Array) error {
		for slab := range a.Slabs() {
			first, other := make([]byte, slab.Cells()*a.Cell), make([]byte, slab.Cells()*a.Cell)
			err := a.Read(ctx, p.Source, first, 0, slab)
			for row := 1; row < len(a.Steps) && same && err == nil; row++ {
				err = a.Read(ctx, p.Source, other, row, slab)
				same = bytes.Equal(first, other)
			}
			if err != nil || !same {
				return err
			}
		}
		return nil
	})
	return same, err
}

// scopes yields what a name may stand for, seen from a variable: a member of its
// group, and then of each group above.
func scopes(from, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for group := Parent(from); name != "" && yield(strings.TrimPrefix(group+"/"+name, "/")) && group != ""; {
			group = Parent(group)
		}
	}
}

// nearest returns the exported variable that a name stands for, seen from another.
func (p *Plan) nearest(from *Variable, name string) *Variable {
	for full := range scopes(from.TreeName, name) {
		// A variable that has others below it is stored inside its group, where netCDF does not look.
		if v := p.byName[full]; v != nil && !p.names.groups[full] {
			return v
		}
	}
	return nil
}

// Visible returns the variable that a name stands for, seen from another, even if it is not
// exported. It returns nil if there is none.
func (p *Plan) Visible(from *Variable, name string) *reader.Variable {
	for full := range scopes(from.TreeName, name) {
		if given := p.names.variables[full]; given != "" {
			v, _ := p.Source.Variable(given) // the source has listed it
			return v
		}
	}
	return nil
}

// length returns the length of a coordinate.
func (v *Variable) length() int {
	box, _, _ := v.Cut.Resolve(v.Shape(v.ChosenSteps[0])) // narrow has tried it
	return box.Count[0]
}
