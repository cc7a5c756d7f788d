package feature

import (
	"cmp"
	"math"
	"slices"

	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/layouts/h5ad/internal/dsp"
)

// A Result is a cell: a finite value, or NaN and a fault.
type Result struct {
	Value float64
	Fault Fault
}

// A Workspace holds what the features of a capture share. It is for one goroutine, and
// allocates only for a length that is new to it. Its zero value is ready.
type Workspace struct {
	wide     []float64
	results  []Result
	bins     []int
	moments  moments
	envelope envelope
}

// Widen returns samples as float64, valid until the next call.
func (w *Workspace) Widen(samples []float32) []float64 {
	w.wide = resized(w.wide, len(samples))
	dsp.Widen(w.wide, samples)
	return w.wide
}

func resized(v []float64, n int) []float64 { return slices.Grow(v[:0], n)[:n] }

// Run computes a group's features of one capture. speed is NaN if it is not known. The
// results are valid until the next call.
func (w *Workspace) Run(g *Group, samples []float64, speed float64) []Result {
	w.results, w.moments.known = w.results[:0], false
	w.envelope.reset()
	for i := range g.formulas {
		var r Result
		switch f := &g.formulas[i]; {
		case len(samples) == 0:
			r.Fault = Absent
		case f.needsSpeed && !finite(speed):
			r.Fault = NoSpeed
		case f.statistic.onSpectrum():
			r = w.ofSpectrum(f, g.Channel, samples, speed)
		case f.statistic.onEnvelope():
			r = w.ofEnvelope(f, g.Channel.Rate, samples, speed)
		default:
			if !w.moments.known {
				w.moments = momentsOf(samples, g.moments)
			}
			r.Value = w.moments.value(f.statistic)
		}
		if r.Fault == 0 && !finite(r.Value) {
			r.Fault = NotFinite
		}
		if r.Fault != 0 {
			r.Value = math.NaN()
		}
		w.results = append(w.results, r)
	}
	return w.results
}

// moments are a waveform's extremes, mean and central moments.
type moments struct {
	known                    bool
	lo, hi, mean, m2, m3, m4 float64
}

// momentsOf takes two passes, since sums of raw powers would cancel under a large offset.
func momentsOf(x []float64, central bool) moments {
	m := moments{known: true}
	var nan bool
	m.lo, m.hi, nan = kernel.MinMax(x)
	if nan {
		m.lo, m.hi = math.NaN(), math.NaN()
	}
	// The rounding of a mean must not lend a flat signal a shape.
	m.mean = m.lo
	if central && m.lo != m.hi {
		n := float64(len(x))
		m.mean = dsp.PowerSums(x, 0)[0] / n
		sums := dsp.PowerSums(x, m.mean)
		m.m2, m.m3, m.m4 = sums[1]/n, sums[2]/n, sums[3]/n
		// What the mean was rounded by would show in the third moment, at first order.
		m.m3 -= float64(3 * sums[0] / n * m.m2)
	}
	return m
}

func (m *moments) value(s statistic) float64 {
	switch s {
	case rms:
		return math.Sqrt(float64(m.mean*m.mean) + m.m2)
	case pkPositive:
		return m.hi
	case pkNegative:
		return m.lo
	case peakToPeak:
		return m.hi - m.lo
	case truePeak:
		return max(m.hi, -m.lo)
	case crestFactor:
		return m.value(truePeak) / m.value(rms)
	case kurtosis:
		return m.m4 / (m.m2 * m.m2)
	default:
		return m.m3 / (m.m2 * math.Sqrt(m.m2))
	}
}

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
