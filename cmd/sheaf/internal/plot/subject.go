package plot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/reader"
)

// A subject is a request that has been checked against the index.
type subject struct {
	Options
	file     *reader.File
	variable *reader.Variable
	animated bool
	plan     *plan.Plan
	clock    *plan.Variable // the scalar that has its times, or nil
	meaning  *plan.Variable // what the plan says of the variable

	kind  Kind
	steps []int
	// axes are those that are drawn, the horizontal one last.
	axes []axis
	// middle lists the axes that are cut at their middle for want of a box.
	middle []int
	// zoomed means that Box was not given, and is the part that was written.
	zoomed bool

	// rulers has one for each of axes. They are curvilinear if a coordinate varies along both.
	rulers      []ruler
	curvilinear bool
	// unplaced says why coordinates are not used.
	unplaced []string
}

// An axis is the indices that any frame has along one axis of the array, or the steps.
type axis struct {
	number             int
	first, last, every int
}

func (a axis) cells() int { return (a.last-a.first)/a.every + 1 }

// choose settles the steps, the axes and the kind of picture, reading no values.
func (s *subject) choose(ctx context.Context) (err error) {
	if s.variable.Type().Size() == 0 {
		return errors.New("it is a string, and only numbers can be drawn: 'sheaf dump' prints it")
	}
	if s.variable.Kind() == bpindex.Scalar && s.Box != nil {
		return errors.New("it is a scalar, so a box does not apply to it")
	}
	all, err := s.candidates()
	if err != nil {
		return err
	}
	lastOnly := s.Steps == nil && !s.animated
	s.steps = all
	if lastOnly {
		s.steps = all[len(all)-1:]
	}
	if s.axes, err = s.survey(ctx, s.steps); err != nil {
		return err
	}
	if lastOnly && len(s.axes) == 0 {
		// One cell now may have been many before, and is then no series.
		if s.axes, err = s.survey(ctx, all); err != nil {
			return err
		}
		if len(s.axes) == 0 {
			s.steps = all
		}
	}
	if err := s.zoom(); err != nil {
		return err
	}
	if s.zoomed {
		if s.axes, err = s.survey(ctx, s.steps); err != nil {
			return err
		}
	}
	for ; len(s.axes) > 2 && (s.Box == nil || s.zoomed); s.axes = s.axes[1:] {
		s.middle = append(s.middle, s.axes[0].number)
	}

	switch n := len(s.steps); {
	case len(s.axes) > 2:
		return fmt.Errorf("the box %v leaves %d axes: give a single index for all but one or two", s.Box, len(s.axes))
	case len(s.axes) == 0 && s.animated:
		return errors.New("one value in each step makes a line over the steps, which is one picture: name a .png")
	case len(s.axes) == 0:
		s.kind, s.axes = Series, []axis{{first: s.steps[0], last: s.steps[n-1], every: 1}}
	case n > 1 && !s.animated:
		return fmt.Errorf("--step %v is %d steps, and a PNG shows one: name a .gif, or one cell with --box", s.Steps, n)
	case n > maxFrames:
		return fmt.Errorf("%d steps are more than the %d frames that a GIF may have: take fewer, as with --step ::%d",
			n, maxFrames, divideUp(s.file.Steps(), maxFrames))
	case len(s.axes) == 1:
		s.kind = Line
	default:
		s.kind = Image
	}
	return nil
}

// frameSteps returns a step for each frame.
func (s *subject) frameSteps() []int {
	if s.kind == Series {
		return s.steps[:1]
	}
	return s.steps
}

// candidates returns the steps that were asked for and hold the variable. A constant holds in any.
func (s *subject) candidates() ([]int, error) {
	steps := s.variable.Steps()
	if len(steps) == 0 {
		return nil, errors.New("it was written in no step")
	}
	wanted, ok := s.Steps.Positions(s.file.Steps())
	if !ok {
		return nil, fmt.Errorf("--step %v lies outside the output's steps, 0 to %d", s.Steps, s.file.Steps()-1)
	}
	if s.Steps != nil && len(wanted) > 0 && s.variable.Constant() {
		return wanted, nil
	}
	first, last := steps[0], steps[len(steps)-1]
	steps = slices.DeleteFunc(slices.Clone(steps), func(step int) bool {
		_, found := slices.BinarySearch(wanted, step)
		return !found
	})
	if len(steps) == 0 {
		return nil, fmt.Errorf("it was not written in --step %v: its first step is %d, and its last %d", s.Steps, first, last)
	}
	return steps, nil
}

// survey returns the axes that have more than one cell in some step. The selection
// may be absent from some of the steps, but not from all.
func (s *subject) survey(ctx context.Context, steps []int) ([]axis, error) {
	var (
		axes   []axis
		long   []bool
		absent error
		found  bool
	)
	for _, step := range steps {
		part, err := s.slice(step)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		if part.absent != nil {
			absent = fmt.Errorf("step %d: %w", step, part.absent)
			continue
		}
		if found && len(part.Count) != len(axes) {
			return nil, errors.New("its number of axes changes: choose one step")
		}
		for d, count := range part.Count {
			if !found {
				axes, long = append(axes, axis{d, math.MaxInt, 0, part.stride[d]}), append(long, false)
			}
			own := part.along(d)
			axes[d].first, axes[d].last = min(axes[d].first, own.first), max(axes[d].last, own.last)
			long[d] = long[d] || count > 1
		}
		found = true
	}
	if !found {
		return nil, absent
	}
	return slices.DeleteFunc(axes, func(a axis) bool { return !long[a.number] }), nil
}

// divideUp is for a positive divisor, and gives 0 unless n is positive.
func divideUp(n, by int) int {
	if n < 1 {
		return 0
	}
	return 1 + (n-1)/by
}
