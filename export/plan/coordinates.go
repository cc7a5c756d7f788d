package plan

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
)

// FindCoordinates settles the shapes of netCDF's variables. It marks the arrays that give the positions
// along a named axis. It adds those arrays, and the scalars that give the time, to the plan if they were
// not chosen. It reads each coordinate or constant that is in several steps, to see whether it is timeless.
// It does nothing for HDF5, where every variable keeps its steps.
func (p *Plan) FindCoordinates(ctx context.Context) error {
	if !p.NetCDF {
		return nil
	}
	defer p.sort()
	judged := map[*Variable]bool{}
	for i, settled := 0, len(p.Variables); i < len(p.Variables); i++ {
		v := p.Variables[i]
		if i >= settled {
			if err := p.narrow(v, v.ChosenSteps); err != nil {
				return err
			}
			p.addCompanions(v)
		}
		for _, c := range p.named(v, v.AxisNames) {
			if !judged[c] {
				judged[c] = true
				if err := p.considerAxis(ctx, c); err != nil {
					return err
				}
			}
		}
		if err := cmp.Or(p.settleTimeless(ctx, v), p.settlePadding(v)); err != nil {
			return err
		}
		for _, c := range p.named(v, v.timeNames()) {
			if !v.Timeless && p.byName[c.TreeName] == nil && c.canBeTime() {
				p.add(c, p.stepsOf(c.Variable))
			}
		}
	}
	// Bounds come last, because they keep their step axis if their variable does.
	for _, v := range p.Variables {
		if v.isBounds && v.host.Timeless {
			if err := p.dropStepsIfSame(ctx, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// named returns all variables that some names may stand for in netCDF, seen from v.
func (p *Plan) named(v *Variable, names []string) (found []*Variable) {
	for _, name := range names {
		for full := range scopes(v.TreeName, name) {
			// A variable that has others below it is stored inside its group, where netCDF does not look.
			if c := p.all[full]; c != nil && !p.names.groups[full] {
				found = append(found, c)
			}
		}
	}
	return found
}

// nearest returns the exported variable that a name stands for, seen from another.
func (p *Plan) nearest(from *Variable, name string) *Variable {
	for _, v := range p.named(from, []string{name}) {
		if p.byName[v.TreeName] != nil {
			return v
		}
	}
	return nil
}

// considerAxis makes an array the coordinate of the axis that has its name, if it can be.
func (p *Plan) considerAxis(ctx context.Context, c *Variable) error {
	if !c.liesAlongItself() || c.ShapeChanges() {
		return nil
	}
	trial := *c
	if p.byName[c.TreeName] == nil {
		trial.ChosenSteps = p.coordinateSteps(c)
		if p.narrow(&trial, trial.ChosenSteps) != nil {
			return nil
		}
	}
	err := p.dropStepsIfSame(ctx, &trial)
	if trial.Timeless {
		c.Coordinate, c.Timeless = true, true
		p.add(c, trial.ChosenSteps)
	}
	return err
}

// settleTimeless takes the step axis from a constant, and from a coordinate that does not move.
func (p *Plan) settleTimeless(ctx context.Context, v *Variable) error {
	if v.Constant() {
		return p.dropStepsIfSame(ctx, v)
	} else if !v.isAuxiliary || v.Kind() != bpindex.Global || v.ShapeChanges() {
		return nil
	}
	trial := *v
	if written := v.Steps(); len(v.ChosenSteps) == 1 && len(written) > 1 {
		// One step cannot show whether it moves.
		trial.ChosenSteps = []int{written[0], v.ChosenSteps[0], written[len(written)-1]}
	}
	err := p.dropStepsIfSame(ctx, &trial)
	v.Timeless = trial.Timeless
	return err
}

// dropStepsIfSame makes v timeless if it has the same values in all its chosen steps.
func (p *Plan) dropStepsIfSame(ctx context.Context, v *Variable) (err error) {
	if v.Timeless || v.Kind() == bpindex.Local || v.Axes() >= maxAxes {
		return nil
	}
	same, first := true, v.whole(v.Path, v.ChosenSteps[:1], false)
	for i := 1; i < len(v.ChosenSteps) && same && err == nil; i++ {
		if v.Kind() == bpindex.Scalar {
			same, err = v.sameScalar(first.Steps[0], v.ChosenSteps[i])
		} else {
			same, err = p.sameCells(ctx, first, v.whole(v.Path, v.ChosenSteps[i:i+1], false))
		}
	}
	v.Timeless = same && err == nil
	return err
}

func (v *Variable) sameScalar(step, other int) (bool, error) {
	a, errA := v.ScalarAt(step)
	b, errB := v.ScalarAt(other)
	return Identical(a, b), cmp.Or(errA, errB)
}

// sameCells compares two arrays of one step each.
func (p *Plan) sameCells(ctx context.Context, a, b *Array) (bool, error) {
	if !a.Box.Equal(b.Box) {
		return false, nil
	}
	regions, _, errA := a.Regions(p.Source, 0)
	others, _, errB := b.Regions(p.Source, 0)
	if err := cmp.Or(errA, errB); err != nil {
		return false, err
	}
	if !slices.EqualFunc(regions, others, partition.Box.Equal) {
		regions = append(regions, others...)
	}
	var buffer []byte
	for slab := range a.SlabsOf(regions) {
		n := slab.Cells() * a.Cell
		buffer = slices.Grow(buffer[:0], 2*n)[:2*n]
		err := cmp.Or(a.Read(ctx, p.Source, buffer[:n], 0, slab), b.Read(ctx, p.Source, buffer[n:], 0, slab))
		if err != nil || !bytes.Equal(buffer[:n], buffer[n:]) {
			return false, err
		}
	}
	return true, nil
}

// length returns the length of a coordinate.
func (v *Variable) length() int { return v.Dataset().Box.Count[0] }
