package plan

import "slices"

// Bring chooses a variable in some steps, besides any in which it is chosen already, and cuts it as the others are.
func (p *Plan) Bring(v *Variable, steps []int) error {
	if p.byName[v.TreeName] == nil {
		p.add(v, steps)
	} else {
		v.ChosenSteps = slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.ChosenSteps, steps))))
	}
	return p.narrow(v, v.ChosenSteps)
}

// BringAxes chooses the arrays that give the positions along the chosen variables' axes, and the scalars that
// give their times. Unlike [Plan.FindCoordinates] it reads nothing, and also takes positions that move.
func (p *Plan) BringAxes() error {
	defer p.sort()
	for i := 0; i < len(p.Variables); i++ {
		v := p.Variables[i]
		if err := p.narrow(v, v.ChosenSteps); err != nil {
			return err
		}
		p.addCompanions(v)
		for axis := range v.Axes() {
			// An array that the box does not fit is no coordinate, whatever its name.
			if c := p.AxisCoordinate(v, axis); c != nil && p.byName[c.TreeName] == nil && p.narrow(c, p.coordinateSteps(c)) == nil {
				p.add(c, p.coordinateSteps(c))
			}
		}
		for _, name := range append(v.timeNames(), "time") {
			if c := p.visible(v, name); c != nil && p.byName[c.TreeName] == nil && c.canBeTime() && !v.Constant() {
				p.add(c, p.stepsOf(c.Variable))
			}
		}
	}
	return nil
}
