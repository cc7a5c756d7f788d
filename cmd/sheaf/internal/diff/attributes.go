package diff

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"strings"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/history"
	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/reader"
)

// owner returns the name of the variable or group that an attribute belongs to.
func owner(attribute string) string {
	bare := spelling.Bare(attribute)
	return bare[:max(0, strings.LastIndexByte(bare, '/'))]
}

// compareAttributes returns those that differ in a pair of steps or, if atClose is set, in their last values.
func (c *comparison) compareAttributes(variables []*pair, atClose bool) (different []*Entry) {
	owners := map[string]*pair{}
	var names [2][]string
	for side, f := range c.files {
		for _, v := range f.Variables() {
			owners[spelling.Bare(v.Name())] = nil // unless it is compared
		}
		for _, a := range f.Attributes() {
			names[side] = append(names[side], a.Name)
		}
	}
	for _, p := range variables {
		owners[spelling.Bare(p.Name)] = p
	}
	for _, both := range pairNames(names) {
		e := &Entry{Name: cmp.Or(both[:]...)}
		switch p, ofVariable := owners[owner(e.Name)]; {
		case p == nil && (ofVariable || len(c.Variables) > 0):
			continue
		case p != nil && slices.Contains(p.variables[:], nil):
			continue // the variable itself is reported
		case p != nil && strings.HasSuffix(e.Name, "/"+reader.ConstantAttribute) && c.marksConstant(both):
			continue // it shows in the values that the steps have
		}
		c.compareHistory(e, both)
		if atClose && !e.Differs() {
			c.compareValues(e, Place{Steps: [2]int{AtClose, AtClose}, Block: -1}, c.lastValues(both))
		}
		if e.Differs() {
			different = append(different, e)
		}
	}
	return different
}

func (c *comparison) lastValues(names [2]string) (values [2]any) {
	for side, name := range names {
		if name != "" {
			a, _ := c.files[side].Attribute(name) // the output has listed it
			values[side] = a.Value
		}
	}
	return values
}

// marksConstant reports whether an attribute says no more than whether its variable is a constant.
func (c *comparison) marksConstant(names [2]string) bool {
	values := c.lastValues(names)
	return !slices.ContainsFunc(values[:], func(value any) bool {
		_, says := reader.SaysConstant(value)
		return value != nil && !says
	})
}

// compareHistory compares an attribute in each pair of steps in which either output changes it.
func (c *comparison) compareHistory(e *Entry, names [2]string) {
	var changes [2][]history.Change
	var positions []int
	for side, name := range names {
		if name != "" {
			changes[side] = history.Of(c.files[side], name, c.steps[side])
		}
		for _, change := range changes[side] {
			positions = append(positions, change.From)
		}
	}
	slices.Sort(positions)
	for _, position := range slices.Compact(positions) {
		var values [2]any
		for side, list := range changes {
			if n := sort.Search(len(list), func(i int) bool { return list[i].From > position }); n > 0 {
				values[side] = list[n-1].Value
			}
		}
		c.compareValues(e, c.place(position), values)
	}
}

// compareValues compares an attribute's values, which may be nil. A list of one element
// agrees with that element, since some formats cannot tell them apart.
func (c *comparison) compareValues(e *Entry, place Place, values [2]any) {
	a, b := elements(values[0]), elements(values[1])
	switch {
	case (a == nil) != (b == nil):
		e.mismatch("%v: only in %s", place, c.nameOf(a != nil))
	case len(a) != len(b):
		e.mismatch("%v: the lengths are %d and %d", place, len(a), len(b))
	case len(a) == 1:
		c.scanner.single(e, place, nil, [2]any{a[0], b[0]}, 1)
	default:
		for i := range a {
			c.scanner.single(e, place, []int{i}, [2]any{a[i], b[i]}, 1)
		}
	}
}

func elements(value any) (list []any) {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
	case reflect.Slice:
		for i := range v.Len() {
			list = append(list, v.Index(i).Interface())
		}
	default:
		list = []any{value}
	}
	return list
}
