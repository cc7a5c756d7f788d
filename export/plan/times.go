package plan

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// Clock returns the real scalar that gives v's times, whether or not it is chosen. That is the one
// named as v's step axis is, or else "time". It returns nil unless that has a value in all of v's
// chosen steps, or in all its steps if v is not chosen.
func (p *Plan) Clock(v *Variable) *Variable {
	steps := v.ChosenSteps
	if steps == nil {
		steps = v.Steps()
	}
	if c := p.clock(v); c != nil && c.inAll(steps) {
		return c
	}
	return nil
}

func (p *Plan) clock(v *Variable) *Variable {
	for _, name := range []string{v.stepName, "time"} {
		if c := p.visible(v, name); c != nil && name != "step" && c.canBeTime() {
			return c
		}
	}
	return nil
}

// Time returns v's time in a step. It reports false if the scalar that gives v's times has no value there.
func (p *Plan) Time(v *Variable, step int) (t float64, ok bool, err error) {
	c := p.clock(v)
	if c == nil || !c.In(step) {
		return 0, false, nil
	}
	value, err := c.ScalarAt(step)
	if err != nil {
		return 0, false, err
	}
	if packing := c.PackingAt(step); packing != nil {
		return packing.Unpack(bpindex.Float(value)), true, nil
	}
	return bpindex.Float(value), true, nil
}

// ScalarAt returns the value that the lowest rank gave a scalar in a step that holds it.
func (v *Variable) ScalarAt(step int) (any, error) {
	blocks, err := v.Blocks(step)
	if len(blocks) == 0 {
		return v.Fill(), err
	}
	return blocks[0].Value, nil
}

// RanksDiffer reports whether the blocks that a scalar has in one step hold different values.
func RanksDiffer(blocks []reader.BlockInfo) bool {
	return slices.ContainsFunc(blocks, func(b reader.BlockInfo) bool { return !Identical(b.Value, blocks[0].Value) })
}

// scalarsAt returns the results of ScalarAt as a slice of the scalar's type.
func (v *Variable) scalarsAt(ctx context.Context, steps []int) (any, error) {
	values := make([]any, len(steps))
	for i, step := range steps {
		var err error
		values[i], err = v.ScalarAt(step)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
	}
	return typed(values), nil
}

// typed turns values of one type, of which there is at least one, into a slice of that type.
func typed(values []any) any {
	list := reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(values[0])), len(values), len(values))
	for i, value := range values {
		list.Index(i).Set(reflect.ValueOf(value))
	}
	return list.Interface()
}

func (v *Variable) canBeTime() bool { return v.Kind() == bpindex.Scalar && v.Real() && !v.Constant() }

func (v *Variable) inAll(steps []int) bool {
	return slices.Equal(v.ChosenSteps, steps) || !slices.ContainsFunc(steps, func(step int) bool { return !v.In(step) })
}

// timeNames returns the names of the scalars that may label v's steps in netCDF.
func (v *Variable) timeNames() []string {
	if v.stepName != "" {
		return []string{v.stepName}
	}
	return []string{"time", "step"}
}

// timeOf returns the exported scalar that labels a variable's steps in netCDF, or nil. A coordinate
// lies along its own dimension, so a scalar of the same steps must also be the first candidate for itself.
func (p *Plan) timeOf(v *Variable) *Variable {
	for _, c := range p.timeCandidates(v) {
		if own := p.timeCandidates(c); len(own) > 0 && own[0] == c || !slices.Equal(c.ChosenSteps, v.ChosenSteps) {
			return c
		}
	}
	return nil
}

func (p *Plan) timeCandidates(v *Variable) (found []*Variable) {
	for _, name := range v.timeNames() {
		if c := p.nearest(v, name); c != nil && c.canBeTime() && c.inAll(v.ChosenSteps) {
			found = append(found, c)
		}
	}
	return found
}
