package xdmf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
)

// LayOut returns the series that show the fields of a plan. The remarks say what is left out or ignored.
func LayOut(ctx context.Context, p *plan.Plan) (series []Series, remarks []string, err error) {
	c := &layout{Plan: p, axes: map[axisKey]Axis{}, remarked: map[string]bool{}}
	series, err = c.layOut(ctx)
	return series, c.remarks, err
}

// A layout holds the state of one call of LayOut.
type layout struct {
	*plan.Plan
	axes     map[axisKey]Axis
	remarks  []string
	remarked map[string]bool
}

func (c *layout) remark(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !c.remarked[text] {
		c.remarked[text] = true
		c.remarks = append(c.remarks, text)
	}
}

// A fieldGroup is some fields that lie on one mesh in each step.
type fieldGroup struct {
	fields []*plan.Variable
	frames map[int]*frame // by step
	// placed means that the writer said where the points are.
	placed bool
	// constant is a frame whose mesh all frames share, or nil. That mesh also serves steps that have no frame.
	constant *frame
}

type frame struct {
	Frame
	// cells tells which indices the points stand for.
	cells [3]span
}

func (c *layout) layOut(ctx context.Context) ([]Series, error) {
	var placed, others []*fieldGroup
	for _, v := range c.Variables {
		if v.Kind() == bpindex.Scalar || v.Axes() < 2 {
			continue // a viewer shows no scalars or lines, so they need no remark
		}
		if err := c.checkField(v); err != nil {
			c.remark("the XDMF file leaves out %q: %v", v.Name(), err)
			continue
		}
		switch own, err := c.groupOf(ctx, v); {
		case err != nil:
			return nil, err
		case len(own.frames) == 0:
			c.remark("the XDMF file leaves out %q: it has no cells", v.Name())
		case own.placed:
			placed = append(placed, own)
		default:
			others = append(others, own)
		}
	}
	groups := merge(slices.Concat(placed, others))
	if groups == nil {
		reasons := slices.Insert(c.remarks[:min(3, len(c.remarks))], 0, "nothing to show: XDMF needs a real global array of 2 or 3 axes")
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	// VisIt shows only the first.
	slices.SortStableFunc(groups, func(a, b *fieldGroup) int { return cmp.Compare(len(b.fields), len(a.fields)) })
	if len(groups) > 1 {
		c.remark("the XDMF file has %d meshes, of which VisIt shows only that of %q", len(groups), groups[0].fields[0].Name())
	}
	return c.series(groups)
}

func (c *layout) checkField(v *plan.Variable) error {
	switch {
	case v.Kind() != bpindex.Global:
		return errors.New("it is a local array")
	case v.Axes() > 3:
		return fmt.Errorf("it has %d axes", v.Axes())
	case !v.Real():
		return errors.New("it is complex")
	}
	for _, step := range v.ChosenSteps {
		box, _, _ := v.Cut.Resolve(v.Shape(step)) // the plan has checked the cut
		if slices.Max(box.Count) > maxAxis {
			return fmt.Errorf("it has an axis of more than %d points", maxAxis)
		}
	}
	return cmp.Or(CheckName(v.Name()), CheckName(v.Path))
}

// groupOf returns the fieldGroup of one field.
func (c *layout) groupOf(ctx context.Context, v *plan.Variable) (*fieldGroup, error) {
	own := &fieldGroup{fields: []*plan.Variable{v}, frames: map[int]*frame{}}
	return own, v.Arrays(ctx, func(a *plan.Array) (err error) {
		for row := 0; row < len(a.Steps) && a.Box.Cells() > 0; row++ {
			field := Field{Name: v.TreeName, Dataset: a.Path, Type: v.Type()}
			if a.Stacked {
				field.Row, field.Rows = row, len(a.Steps)
			}
			step, f := a.Steps[row], &frame{Frame: Frame{Fields: []Field{field}}}
			for d, r := range c.axisSources(v, step) {
				own.placed = own.placed || r.stated
				f.cells[d] = span{v.Shape(step)[d], a.Box.Start[d], a.Box.Count[d], a.Stride[d]}
				if f.Mesh[d], err = c.axis(ctx, r, step, f.cells[d]); err != nil {
					return err
				}
			}
			if len(own.frames) == 0 {
				own.constant = f
			} else if own.constant != nil && own.constant.Mesh != f.Mesh {
				own.constant = nil
			}
			own.frames[step] = f
		}
		return context.Cause(ctx)
	})
}

// merge adds each fieldGroup to the first earlier one that it fits, and returns those that remain.
func merge(all []*fieldGroup) (merged []*fieldGroup) {
	// Each field may have a mesh of its own, so only the groups that share a frame's mesh or cells are tried.
	candidates := map[any][]int{}
	for _, own := range all {
		var key any
		for _, f := range own.frames {
			key = f.cells
			if own.placed {
				key = f.Mesh
			}
			break
		}
		at := len(merged)
		if i := slices.IndexFunc(candidates[key], func(i int) bool { return own.fits(merged[i]) }); i >= 0 {
			at = candidates[key][i]
			merged[at].take(own)
		} else {
			merged = append(merged, own)
		}
		for step := range own.frames {
			f := merged[at].frames[step]
			for _, key := range []any{f.Mesh, f.cells} {
				if i, listed := slices.BinarySearch(candidates[key], at); !listed {
					candidates[key] = slices.Insert(candidates[key], i, at)
				}
			}
		}
	}
	return merged
}

// fits reports whether a field can join a fieldGroup. One that says nothing of its positions
// needs only the same cells, so that a writer need not repeat them for every field.
func (s *fieldGroup) fits(host *fieldGroup) bool {
	for step, f := range s.frames {
		other := cmp.Or(host.frames[step], host.constant)
		if other == nil || s.placed && f.Mesh != other.Mesh || !s.placed && f.cells != other.cells {
			return false
		}
	}
	return true
}

func (s *fieldGroup) take(other *fieldGroup) {
	s.fields = append(s.fields, other.fields...)
	for step, f := range other.frames {
		if own := s.frames[step]; own != nil {
			own.Fields = append(own.Fields, f.Fields...)
		} else {
			f.Mesh, s.frames[step] = s.constant.Mesh, f
		}
	}
}

func (c *layout) series(groups []*fieldGroup) (all []Series, err error) {
	times := map[int]float64{}
	for _, s := range groups {
		for step := range s.frames {
			times[step] = float64(step)
		}
	}
	if err := c.readTimes(groups[0].fields[0], times); err != nil {
		return nil, err
	}
	for i, s := range groups {
		series := Series{Name: "mesh"}
		if i > 0 {
			series.Name = fmt.Sprint("mesh", i+1)
		}
		// VisIt has one set of names for meshes and fields.
		for c.Chosen(series.Name) != nil {
			series.Name += "_"
		}
		for _, step := range slices.Sorted(maps.Keys(s.frames)) {
			s.frames[step].Time = times[step]
			series.Frames = append(series.Frames, s.frames[step].Frame)
		}
		all = append(all, series)
	}
	return all, nil
}

// readTimes replaces the step numbers in times with the values of the scalar time, if those rise.
// ParaView sorts frames by their times, and merges those that have the same.
func (c *layout) readTimes(field *plan.Variable, times map[int]float64) error {
	time := c.Visible(field, "time")
	if time == nil {
		return nil
	}
	read, steps := map[int]float64{}, slices.Sorted(maps.Keys(times))
	for i, step := range steps {
		var now []float64
		if time.Kind() == bpindex.Scalar && time.In(step) {
			blocks, err := time.Blocks(step)
			if err != nil {
				return err
			} else if len(blocks) > 0 {
				now = finite(blocks[0].Value)
			}
		}
		if now == nil || i > 0 && now[0] <= read[steps[i-1]] {
			c.remark("the XDMF file has step numbers for times: in step %d, %q is not a real scalar that has increased", step, time.Name())
			return nil
		}
		read[step] = now[0]
	}
	maps.Copy(times, read)
	return nil
}
