// Package selection reads selections as people type them: masks for names, and in NumPy's
// notation a range or an index for each axis, as in "10:20,:,-1".
package selection

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/partition"
)

// A Range is FROM:TO:EVERY or a lone index. TO is excluded, each part may be left
// out, and a negative position counts from the end.
type Range struct {
	from, to *int
	// Every is the stride, at least 1.
	Every int
	// Lone means that it was a single index.
	Lone bool
}

// Parse reads one range.
func Parse(text string) (Range, error) {
	parts := strings.Split(text, ":")
	var numbers [3]*int
	for i, part := range parts {
		part = strings.TrimSpace(part)
		if part == "" && len(parts) > 1 && i < len(numbers) {
			continue
		}
		n, err := strconv.Atoi(part)
		if err != nil || i >= len(numbers) {
			return Range{}, fmt.Errorf("%q is neither an index nor FROM:TO", strings.TrimSpace(text))
		}
		numbers[i] = &n
	}
	r := Range{from: numbers[0], to: numbers[1], Every: 1, Lone: len(parts) == 1}
	if numbers[2] != nil {
		r.Every = *numbers[2]
	}
	switch {
	case r.Every < 1:
		return Range{}, errors.New("a stride must be at least 1")
	case r.from != nil && r.to != nil && *r.from < 0 == (*r.to < 0) && *r.to < *r.from:
		return Range{}, fmt.Errorf("the range %v ends before it begins", r)
	}
	return r, nil
}

// Resolve returns the first position and the number of positions that r takes of n.
// It reports false if r reaches outside them: nothing is clipped.
func (r Range) Resolve(n int) (start, count int, ok bool) {
	position := func(p *int, otherwise int) int {
		switch {
		case p == nil:
			return otherwise
		case *p < 0:
			return *p + n
		}
		return *p
	}
	start, end := position(r.from, 0), position(r.to, n)
	if r.Lone {
		return start, 1, start >= 0 && start < n
	}
	if start < 0 || end > n || end <= start {
		return start, 0, start >= 0 && start == end && end <= n
	}
	return start, (end-start-1)/r.Every + 1, true
}

// Positions lists what r takes of n positions, or reports false as Resolve does. A nil range takes all.
func (r *Range) Positions(n int) ([]int, bool) {
	r = cmp.Or(r, &Range{Every: 1})
	start, count, ok := r.Resolve(n)
	positions := make([]int, count)
	for i := range positions {
		positions[i] = start + i*r.Every
	}
	return positions, ok
}

// Steps is Positions for the n steps of an output.
func (r *Range) Steps(n int) ([]int, error) {
	steps, ok := r.Positions(n)
	if !ok {
		return nil, fmt.Errorf("there is no step %v: the output has %s", r, text.Counted(n, "step"))
	}
	return steps, nil
}

// String returns r as it could be typed.
func (r Range) String() string {
	number := func(p *int) string {
		if p == nil {
			return ""
		}
		return strconv.Itoa(*p)
	}
	switch {
	case r.Lone:
		return number(r.from)
	case r.Every > 1:
		return fmt.Sprintf("%s:%s:%d", number(r.from), number(r.to), r.Every)
	}
	return number(r.from) + ":" + number(r.to)
}

// A List has a range for each axis.
type List []Range

// ParseList reads ranges with commas between them, in brackets or not.
func ParseList(text string) (list List, _ error) {
	for axis := range strings.SplitSeq(strings.Trim(text, "[] "), ",") {
		r, err := Parse(axis)
		if err != nil {
			return nil, err
		}
		list = append(list, r)
	}
	return list, nil
}

// Resolve returns what l takes of an array, for reader.Box and reader.Stride. A nil
// list takes all of it.
func (l List) Resolve(shape []int) (box partition.Box, stride []int, _ error) {
	if l != nil && len(l) != len(shape) {
		return box, nil, fmt.Errorf("the box %v lies outside the shape %v: it needs one range for each axis", l, shape)
	}
	box, stride = partition.Whole(shape), make([]int, len(shape))
	for d, n := range shape {
		r, ok := Range{Every: 1}, false
		if l != nil {
			r = l[d]
		}
		if box.Start[d], box.Count[d], ok = r.Resolve(n); !ok {
			return box, nil, fmt.Errorf("the box %v lies outside the shape %v", l, shape)
		}
		stride[d] = r.Every
	}
	return box, stride, nil
}

// String gives the ranges as in "[0:20, :, -1]".
func (l List) String() string {
	axes := make([]string, len(l))
	for d, r := range l {
		axes[d] = r.String()
	}
	return "[" + strings.Join(axes, ", ") + "]"
}
