package plot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/reader"
)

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
	h.when += f.time
	if s.variable.Constant() {
		note("constant")
	}

	if s.Block != nil {
		note("block %d", *s.Block)
	}
	if f.absent != nil {
		note("%v", f.absent)
		return h
	}
	switch {
	case len(s.middle) > 0 && s.zoomed:
		note("the middle slice of the written part, %v", f.slice)
	case s.zoomed:
		note("the written part, %v", f.slice)
	case len(s.middle) > 0:
		note("the middle slice, %v", f.slice)
	case len(f.Count) == 0:
	case s.kind == Series && s.Box != nil:
		note("cell %v", s.Box) // -1 is another cell in each shape
	case s.Box != nil || len(f.Count) > len(s.axes):
		note("%v", f.slice)
	}
	h.notes = slices.Concat(h.notes, f.where, s.unplaced)
	if s.kind == Image {
		if rows, columns := s.thinning(0), s.thinning(1); rows > 1 || columns > 1 {
			note("one cell of each %d × %d", rows, columns)
		}
	}
	switch {
	case f.empty() && s.Log:
		note("no value is finite and positive")
	case f.empty() && s.variable.MissingValuesAt(f.written) != nil:
		note("all values are missing or not finite")
	case f.empty():
		note("no value is finite")
	case f.least == f.greatest && s.kind == Image:
		note("min and max are both %v", f.least)
	}
	return h
}

// situate gives a frame its time, and its position along each axis that is not drawn.
func (s *subject) situate(ctx context.Context, f *frame) error {
	if s.clock != nil && s.kind != Series && (s.Steps != nil || !s.variable.Constant()) {
		time, ok, err := s.plan.Time(s.meaning, f.step)
		if err != nil {
			return err
		}
		if ok {
			f.time = ", " + s.equation(s.clock, time)
		}
	}
	for d := range f.Count {
		c := s.axisCoordinate(d)
		drawn := s.kind != Series && slices.ContainsFunc(s.axes, func(a axis) bool { return a.number == d })
		if c == nil || drawn {
			continue
		}
		position, err := s.positions(ctx, c, f.slice)
		if err == nil {
			f.where = append(f.where, s.equation(c.Variable, position[0]))
		} else if _, ok := errors.AsType[unfit](err); !ok {
			return err
		}
	}
	return nil
}

// equation returns a text such as "depth = 250 m", without the digits that rounding errors add.
func (s *subject) equation(v *plan.Variable, value float64) string {
	digits := 10
	if v.Type() == bpindex.Float32 {
		digits = 7
	}
	return strings.TrimSpace(fmt.Sprintf("%s = %.*g %s", plan.Base(v.TreeName), digits, value, s.plan.Text(v, "units")))
}
