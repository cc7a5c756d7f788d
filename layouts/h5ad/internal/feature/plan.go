package feature

import (
	"cmp"
	"slices"
)

// A Group is the features of one channel. It never changes, so goroutines may share it.
type Group struct {
	Channel *Channel
	// Columns are places in the list that was planned, in the order of the results.
	Columns []int

	formulas []formula
	moments  bool // some formula needs more than the extremes
}

// NewPlan groups columns by channel, waveforms first.
func NewPlan(columns []Column) (plan []Group) {
	order := make([]int, len(columns))
	for i := range order {
		order[i] = i
	}
	// Features of one band are neighbours, so a workspace need hold only one envelope.
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := &columns[i].formula.band, &columns[j].formula.band
		return cmp.Or(compareChannels(columns[i].Channel, columns[j].Channel),
			cmp.Compare(a.low.value, b.low.value), cmp.Compare(a.high.value, b.high.value))
	})
	for _, i := range order {
		c := &columns[i]
		if len(plan) == 0 || plan[len(plan)-1].Channel != c.Channel {
			plan = append(plan, Group{Channel: c.Channel})
		}
		g := &plan[len(plan)-1]
		g.Columns, g.formulas = append(g.Columns, i), append(g.formulas, c.formula)
		g.moments = g.moments || c.formula.statistic == rms || c.formula.statistic.isRatio()
	}
	return plan
}

func compareChannels(a, b *Channel) int {
	switch {
	case a.Spectrum == b.Spectrum:
		return cmp.Compare(a.Index, b.Index)
	case a.Spectrum:
		return 1
	}
	return -1
}
