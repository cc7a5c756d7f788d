package plan

import (
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/selection"
)

// applyBox cuts the chosen variables.
func (p *Plan) applyBox() error {
	if p.box == nil {
		return nil
	}
	p.boxIsForBounds = !slices.ContainsFunc(p.Variables, p.takesBox)
	if !slices.ContainsFunc(p.Variables, p.takesBox) {
		return fmt.Errorf("the box %v has %d axes, and no global array that is chosen has as many", p.box, len(p.box))
	}
	for _, v := range p.Variables {
		for d := 0; d < len(v.AxisNames) && p.takesBox(v); d++ {
			name := v.AxisNames[d]
			if other, cut := p.cuts[name]; cut && other.String() != p.box[d].String() {
				return fmt.Errorf("the box would cut the axis %s to %v in %s, and to %v in another array: choose them one at a time", name, p.box[d], v.Name(), other)
			}
			p.cuts[name] = p.box[d]
		}
	}
	for _, v := range p.Variables {
		if err := p.narrow(v, v.ChosenSteps); err != nil {
			return err
		}
	}
	return nil
}

// takesBox reports whether the box applies to v as it is. Bounds have an axis more than
// their variable, so they have as many as the box only by chance.
func (p *Plan) takesBox(v *Variable) bool {
	return v.Kind() == bpindex.Global && v.Axes() == len(p.box) && (!v.isBounds || p.boxIsForBounds)
}

// narrow sets v.Cut, and checks that it fits in some steps.
func (p *Plan) narrow(v *Variable, steps []int) error {
	v.Cut = p.cutOf(v)
	for i := 0; v.Cut != nil && i < len(steps); i++ {
		if _, _, err := v.Cut.Resolve(v.Shape(steps[i])); err != nil {
			return fmt.Errorf("step %d: %s: %w", steps[i], v.Name(), err)
		}
	}
	return nil
}

// cutOf returns the box for a global array that takes it. Any other global array is cut along the
// axes that it shares with such an array, so that coordinates still fit their fields.
func (p *Plan) cutOf(v *Variable) selection.List {
	if p.box == nil || v.Kind() != bpindex.Global {
		return nil
	} else if p.takesBox(v) {
		return p.box
	}
	names := v.AxisNames
	if names == nil && v.Axes() == 1 {
		names = []string{Base(v.TreeName)}
	}
	cut := make(selection.List, v.Axes())
	for d, name := range names {
		cut[d] = p.cuts[name]
	}
	if v.isBounds || v.host != nil && v.AxisNames == nil {
		if ofHost := p.cutOf(v.host); ofHost != nil {
			for d, axis := range v.hostAxes {
				cut[d] = ofHost[axis]
			}
		}
	}
	if !slices.ContainsFunc(cut, func(r selection.Range) bool { return r.Every > 0 }) {
		return nil
	}
	for d := range cut {
		cut[d].Every = max(1, cut[d].Every)
	}
	return cut
}
