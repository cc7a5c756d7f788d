package mesh

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/reader"
)

// A Timeline is all that a viewer can show of a plan.
type Timeline struct {
	// Frames are in order of time, which rises strictly.
	Frames []Frame
	Series []Series
	// LeftOut has the reason, by name, why a variable of the plan is not shown in some or all of its steps.
	LeftOut map[string]string
	// Remarks say what else is ignored.
	Remarks []string
}

// A Frame is a moment at which something was written. Most conventions have at most one in a step.
type Frame struct {
	Step int
	Time float64
}

// A Series is one mesh through time.
type Series struct {
	Name string
	// Meshes has one for each frame, or nil where the mesh is absent.
	Meshes []*Mesh
}

// A collector holds the state of one call of Collect.
type collector struct {
	*plan.Plan
	Timeline
	// steps has the meshes of each chosen step.
	steps []Description
	// described has the variables to which a description refers, and claimed those that need not be shown.
	described, claimed map[string]bool
	remarked           map[string]bool
	// timed means that the output gives a time to some frame.
	timed bool
}

// Collect returns the meshes of a plan's steps: those that attributes describe, and grids for the other
// arrays of 2 or 3 axes. If the plan was narrowed to some variables, it keeps only their meshes and fields.
// It checks the types and lengths of all arrays, but not the values of the cells.
func Collect(ctx context.Context, p *plan.Plan, narrowed bool) (*Timeline, error) {
	c := &collector{Plan: p, described: map[string]bool{}, claimed: map[string]bool{}, remarked: map[string]bool{}}
	c.LeftOut = map[string]string{}
	chosen, reasons := map[string]*plan.Variable{}, map[string]string{}
	for _, v := range p.Variables {
		chosen[v.Name()] = v
		if center := textOf(v.Variable, "center"); center != "" && centerOf(v.Variable) == "" {
			c.remark(`%q is ignored: it is %q, and not "point" or "cell"`, v.TreeName+"/center", center)
		}
	}
	describers, room := newDescribers(p.Source), keptArrays
	wanted := func(meshes []Mesh) []Mesh {
		return slices.DeleteFunc(meshes, func(m Mesh) bool { return narrowed && !m.narrow(chosen) })
	}
	for _, step := range p.Steps {
		d, err := describers.describe(ctx, step)
		if err != nil {
			return nil, err
		}
		c.note(&d)
		maps.Copy(reasons, d.LeftOut)
		d.Meshes = wanted(d.Meshes)
		if err := checkDescribed(d.Meshes, chosen); err != nil {
			return nil, fmt.Errorf("step %d: %w", step, err)
		}
		for i := range d.Meshes {
			if room -= d.Meshes[i].arrays(); room >= 0 {
				continue
			}
			d.Meshes[i].sample(func(ctx context.Context) ([]Part, error) {
				again, err := describers.describe(ctx, step)
				if err != nil {
					return nil, err
				}
				return wanted(again.Meshes)[i].Parts, nil
			})
		}
		c.steps = append(c.steps, d)
	}
	for name, reason := range reasons {
		if !narrowed || chosen[name] != nil {
			c.LeftOut[name] = reason
		}
	}
	if err := c.addGrids(ctx); err != nil {
		return nil, err
	}
	if err := c.arrange(); err != nil {
		return nil, err
	}
	c.findLeftOut()
	c.explainMisfits()
	return &c.Timeline, nil
}

func (c *collector) remark(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !c.remarked[text] {
		c.remarked[text] = true
		c.Remarks = append(c.Remarks, text)
	}
}

// note records which variables a description accounts for, and its remarks.
func (c *collector) note(d *Description) {
	for _, m := range d.Meshes {
		for s := range m.sources() {
			c.described[s.Variable.Name()] = true
		}
	}
	for _, name := range d.Claimed {
		c.claimed[name] = true
	}
	for _, text := range d.Remarks {
		c.remark("%s", text)
	}
}

// narrow drops the fields that come from no chosen variable. It reports whether the mesh refers to any that is.
func (m *Mesh) narrow(chosen map[string]*plan.Variable) bool {
	unwanted := func(f Field) bool {
		sources := slices.Collect(f.Sources())
		return f.Name != GhostField && sources != nil && !slices.ContainsFunc(sources, func(s *Source) bool { return chosen[s.Variable.Name()] != nil })
	}
	for i := range m.Parts {
		p := &m.Parts[i]
		p.PointData, p.CellData = slices.DeleteFunc(slices.Clone(p.PointData), unwanted), slices.DeleteFunc(slices.Clone(p.CellData), unwanted)
	}
	for s := range m.sources() {
		if chosen[s.Variable.Name()] != nil {
			return true
		}
	}
	return false
}

func checkDescribed(meshes []Mesh, chosen map[string]*plan.Variable) error {
	for _, m := range meshes {
		m.cutGrid(chosen)
		if err := m.check(); err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		for s := range m.sources() {
			if v := chosen[s.Variable.Name()]; v != nil && v.Cut != nil && s.Start == nil {
				return fmt.Errorf("%s is part of the mesh %q, and a box cuts only arrays on plain grids: choose other variables, or clip it in the viewer", v.Name(), m.Name)
			}
		}
	}
	return nil
}

// A moment is the meshes of one frame.
type moment struct {
	step   int
	time   *float64
	meshes []*Mesh
}

// moments splits a step by the times of its meshes. A mesh without a time is in all of them.
func moments(step int, meshes []Mesh) (all []moment) {
	for _, m := range meshes {
		if m.Time != nil && !slices.ContainsFunc(all, func(other moment) bool { return cmp.Compare(*other.time, *m.Time) == 0 }) {
			all = append(all, moment{step: step, time: m.Time})
		}
	}
	slices.SortFunc(all, func(a, b moment) int { return cmp.Compare(*a.time, *b.time) })
	if all == nil && len(meshes) > 0 {
		all = []moment{{step: step}}
	}
	// Meshes that share a name and a time are further frames, as when a writer never advances its time.
	var split []moment
	for _, at := range all {
		first, seen := len(split), map[string]int{}
		for i, m := range meshes {
			if m.Time != nil && cmp.Compare(*m.Time, *at.time) != 0 {
				continue
			}
			n := first + seen[m.Name]
			seen[m.Name]++
			if n == len(split) {
				split = append(split, at)
			}
			split[n].meshes = append(split[n].meshes, &meshes[i])
		}
	}
	return split
}

// stale reports whether all that the moment shows was written in other steps.
func (at moment) stale() bool {
	for _, m := range at.meshes {
		own := true // an empty mesh is news too
		for s := range m.sources() {
			if own = s.Step == at.step; own {
				break
			}
		}
		if own {
			return false
		}
	}
	return true
}

// arrange makes the frames and series. A step that adds nothing to constants is no frame, unless all are so.
func (c *collector) arrange() error {
	var all []moment
	for i, d := range c.steps {
		all = append(all, moments(c.Steps[i], d.Meshes)...)
	}
	if fresh := slices.DeleteFunc(slices.Clone(all), moment.stale); len(fresh) > 0 {
		all = fresh
	} else {
		all = all[:min(1, len(all))]
	}
	byName := map[string]int{}
	for i, at := range all {
		for _, m := range at.meshes {
			if _, known := byName[m.Name]; !known {
				byName[m.Name] = len(c.Series)
				c.Series = append(c.Series, Series{Name: m.Name, Meshes: make([]*Mesh, len(all))})
			}
			c.Series[byName[m.Name]].Meshes[i] = m
		}
	}
	return c.setTimes(all)
}

// setTimes gives the frames their times if those rise, since a viewer sorts frames and merges those of equal time.
func (c *collector) setTimes(all []moment) error {
	rising, sharedStep, fault := true, false, 0
	variables := map[*reader.Variable]*plan.Variable{}
	for i, at := range all {
		time, err := c.timeOf(at, variables)
		if err != nil {
			return err
		}
		c.Frames = append(c.Frames, Frame{Step: at.step})
		if time != nil {
			c.Frames[i].Time, c.timed = *time, true
		}
		if rising && (time == nil || !finite(*time) || i > 0 && *time <= c.Frames[i-1].Time) {
			rising, fault = false, at.step
		}
		sharedStep = sharedStep || i > 0 && at.step == all[i-1].step
	}
	if rising {
		return nil
	}
	for i := range c.Frames {
		c.Frames[i].Time = float64(c.Frames[i].Step)
		if sharedStep {
			c.Frames[i].Time = float64(i)
		}
	}
	if c.timed {
		c.remark("the times are step numbers: in step %d, the time is missing or has not increased", fault)
	}
	return nil
}

// timeOf returns the time that a description gives to a moment, or else the one that the plan finds, or nil.
func (c *collector) timeOf(at moment, variables map[*reader.Variable]*plan.Variable) (*float64, error) {
	if at.time != nil {
		return at.time, nil
	}
	for _, m := range at.meshes {
		for s := range m.sources() {
			if variables[s.Variable] == nil {
				variables[s.Variable] = c.Describe(s.Variable)
				if clock := c.Clock(variables[s.Variable]); clock != nil {
					c.claimed[clock.Name()] = true
				}
			}
			if time, ok, err := c.Time(variables[s.Variable], at.step); ok || err != nil {
				return &time, err
			}
		}
	}
	// An empty mesh has no variable from which to look for the time.
	for _, v := range c.Variables {
		if time, ok, err := c.Time(v, at.step); ok || err != nil {
			return &time, err
		}
	}
	return nil, nil
}

// findLeftOut gives a reason for each variable of which some values are in no frame.
func (c *collector) findLeftOut() {
	type write struct {
		name string
		step int
	}
	shown, ever := map[write]bool{}, map[string]bool{}
	for _, series := range c.Series {
		for _, m := range series.Meshes {
			if m == nil {
				continue
			}
			for s := range m.sources() {
				shown[write{s.Variable.Name(), s.Step}], ever[s.Variable.Name()] = true, true
			}
		}
	}
	for _, v := range c.Variables {
		name := v.Name()
		if c.claimed[name] || c.LeftOut[name] != "" {
			continue
		}
		missed := slices.IndexFunc(v.ChosenSteps, func(step int) bool { return !shown[write{name, step}] && hasValues(v.Variable, step) })
		switch {
		case missed < 0:
		case v.Kind() == bpindex.Scalar && !c.timed && len(c.Frames) > 1:
			c.LeftOut[name] = `it is a scalar; the times are step numbers, as no scalar named "time" gives them`
		case v.Kind() == bpindex.Scalar:
			c.LeftOut[name] = "it is a scalar"
		case ever[name]:
			c.LeftOut[name] = fmt.Sprintf("in some steps, the first of which is %d, it lies on no mesh", v.ChosenSteps[missed])
		default:
			c.LeftOut[name] = "it lies on no mesh"
		}
	}
}

// explainMisfits gives the lengths, in the first step in which they differ, of an array that was left out of a mesh.
func (c *collector) explainMisfits() {
	for i, d := range slices.Backward(c.steps) {
		for name, misfit := range d.misfits {
			if c.LeftOut[name] != "" {
				c.LeftOut[name] = fmt.Sprintf("where it lies on no mesh: in step %d it %s", c.Steps[i], misfit)
			}
		}
	}
}

func hasValues(v *reader.Variable, step int) bool {
	blocks, err := v.Blocks(step)
	return err != nil || len(blocks) > 0
}
