package plot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// A subject is a request that has been checked against the index.
type subject struct {
	Options
	file     *reader.File
	variable *reader.Variable
	animated bool

	kind  Kind
	steps []int
	// axes are those that are drawn, the horizontal one last.
	axes []axis
	// middle lists the axes that are cut at their middle for want of a box.
	middle []int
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
	for ; len(s.axes) > 2 && s.Box == nil; s.axes = s.axes[1:] {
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

// candidates returns the steps that were asked for and hold the variable.
func (s *subject) candidates() ([]int, error) {
	steps := s.variable.Steps()
	if len(steps) == 0 {
		return nil, errors.New("it was written in no step")
	}
	wanted, ok := s.Steps.Positions(s.file.Steps())
	if !ok {
		return nil, fmt.Errorf("--step %v lies outside the output's steps, 0 to %d", s.Steps, s.file.Steps()-1)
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

// A heading is a frame's title, and the smaller line under it.
type heading struct {
	name, when string
	notes      []string
}

func (h heading) String() string {
	return strings.Join(append([]string{h.name + h.when}, h.notes...), "; ")
}

func (s *subject) name() string {
	if t := s.variable.Type(); t == bpindex.Complex64 || t == bpindex.Complex128 {
		return "|" + s.variable.Name() + "|"
	}
	return s.variable.Name()
}

// units returns the end of the label for the values, such as " (K)". Units that change
// between the steps are all named.
func (s *subject) units() string {
	var all []string
	for i := len(s.steps) - 1; i >= 0; {
		attributes, _ := s.variable.AttributesAt(s.steps[i]) // the step exists
		at := slices.IndexFunc(attributes, func(a reader.Attribute) bool { return a.Name == "units" })
		if at < 0 {
			break
		}
		if units, _ := attributes[at].Value.(string); units != "" && !slices.Contains(all, units) {
			all = slices.Insert(all, 0, units)
		}
		since, _ := slices.BinarySearch(s.steps[:i], attributes[at].ChangedAt)
		i = since - 1
	}
	if len(all) == 0 {
		return ""
	}
	return " (" + strings.Join(all, ", then ") + ")"
}

func (s *subject) heading(f frame) heading {
	h := heading{name: s.name(), when: fmt.Sprintf(", step %d", f.step)}
	note := func(format string, args ...any) { h.notes = append(h.notes, fmt.Sprintf(format, args...)) }
	if s.kind == Series && len(s.steps) > 1 {
		h.when = fmt.Sprintf(", steps %d to %d", s.steps[0], s.steps[len(s.steps)-1])
		partial := 0
		for _, step := range s.steps {
			partial += min(len(s.file.Missing(step)), 1)
		}
		if partial > 0 {
			h.when += fmt.Sprintf(" (%d partial)", partial)
		}
	} else if len(s.file.Missing(f.step)) > 0 {
		h.when += " (partial)"
	}

	if s.Block != nil {
		note("block %d", *s.Block)
	}
	if f.absent != nil {
		note("%v", f.absent)
		return h
	}
	switch {
	case len(s.middle) > 0:
		note("the middle slice, %v", f.slice)
	case len(f.Count) == 0:
	case s.kind == Series && s.Box != nil:
		note("cell %v", s.Box) // -1 is another cell in each shape
	case s.Box != nil || len(f.Count) > len(s.axes):
		note("%v", f.slice)
	}
	if s.kind == Image {
		if rows, columns := s.thinning(0), s.thinning(1); rows > 1 || columns > 1 {
			note("one cell of each %d × %d", rows, columns)
		}
	}
	switch {
	case f.empty() && s.Log:
		note("no value is finite and positive")
	case f.empty():
		note("no value is finite")
	case f.least == f.greatest && s.kind == Image:
		note("min and max are both %v", f.least)
	}
	return h
}
