package bpindex

import (
	"slices"
	"sort"
	"strings"

	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/spelling"
)

// A Moment says when an attribute got a value. Later moments are greater.
type Moment int

// Undated is the moment of a value whose file does not say when it was set. The value
// holds from before the first step, so no rewind drops it.
const Undated Moment = 0

// InStep returns the moment of a value that was stored with a step.
func InStep(step int) Moment { return Moment(2*step + 2) }

// AtClose returns the moment of a value that was stored when an output with that many steps was closed.
func AtClose(steps int) Moment { return Moment(2*steps + 1) }

func (m Moment) atClose() bool { return m%2 == 1 }

// firstStep returns the first step that is not before m.
func (m Moment) firstStep() int { return int(m-1) / 2 }

// An AttributeHistory has the values that the attributes of an output have had. A value holds
// from the step that it was stored with until the next value. An attribute that was first set at
// a close describes the whole output, so that value holds for the earlier steps too.
//
// It grows with the number of changes, and not of steps. The zero value is empty.
type AttributeHistory struct{ timelines spelling.Map[timeline] }

// A timeline is the values of one attribute, in order. There is at least one.
type timeline []datedValue

type datedValue struct {
	Attribute
	set Moment
}

// SetAttribute records a value. It replaces the attribute's last one, unless it is from a later
// moment. An attribute with no elements means that there is no value from then on.
func (h *AttributeHistory) SetAttribute(a Attribute, set Moment) {
	values, _ := h.timelines.Exact(a.Name)
	if n := len(values); n > 0 && values[n-1].Covers(&a) {
		return // the last value must hold for the earlier steps too
	}
	if n := len(values); n > 0 && values[n-1].set >= set {
		values, set = values[:n-1], values[n-1].set
	}
	if n := len(values); n > 0 {
		a.Name, a.ChangedAt = values[0].Name, set.firstStep()
	}
	if n := len(values); n == 0 || !a.sameValue(values[n-1].Attribute) {
		values = append(values, datedValue{a, set})
	}
	h.timelines.Set(a.Name, values)
}

// RewindAttributes forgets the values that were set after the first steps and their close.
func (h *AttributeHistory) RewindAttributes(steps int) {
	var kept spelling.Map[timeline]
	for name, t := range h.timelines.All() {
		if values := slices.Clip(t[:t.countUpTo(AtClose(steps))]); len(values) > 0 {
			kept.Set(name, values)
		}
	}
	h.timelines = kept
}

func (t timeline) countUpTo(m Moment) int {
	return sort.Search(len(t), func(i int) bool { return t[i].set > m })
}

// LastValue stands for a step that has the last value of each attribute, even one that was set at the close.
const LastValue = -1

func (t timeline) at(step int) (Attribute, bool) {
	n := len(t)
	if step != LastValue {
		n = t.countUpTo(InStep(step))
	}
	if n == 0 && !t[0].set.atClose() {
		return Attribute{}, false
	}
	a := t[max(n, 1)-1].Attribute
	return a, a.Count > 0
}

// Attributes returns the attributes, sorted by name, each with its last value.
func (h *AttributeHistory) Attributes() []Attribute { return h.AttributesAt(LastValue) }

// AttributesAt returns the attributes that have a value in a step, sorted by name.
func (h *AttributeHistory) AttributesAt(step int) []Attribute {
	attributes := make([]Attribute, 0, h.timelines.Len())
	for _, t := range h.timelines.All() {
		if a, ok := t.at(step); ok {
			attributes = append(attributes, a)
		}
	}
	slices.SortFunc(attributes, func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
	return attributes
}

// AttributeAt returns the value in a step of the attribute that has exactly that name.
func (h *AttributeHistory) AttributeAt(name string, step int) (Attribute, bool) {
	if t, known := h.timelines.Exact(name); known {
		return t.at(step)
	}
	return Attribute{}, false
}

// AttributeSpellings returns the attributes' names that differ from name at most in the slashes at their ends.
func (h *AttributeHistory) AttributeSpellings(name string) []string {
	return h.timelines.Spellings(name)
}

// AppendHistory appends what BP's attributes index, which has only the last values, has no field
// for. last must be the result of [AttributeHistory.Attributes]. For each of those, with n for a varint:
//
//	n earlier values, each: n moment | value as in a fragment
//	n moment of the last value | u8 whether that is a list
func (h *AttributeHistory) AppendHistory(b []byte, last []Attribute) []byte {
	for i := range last {
		t, _ := h.timelines.Exact(last[i].Name)
		earlier := t[:len(t)-1]
		b = field.AppendNum(b, len(earlier))
		for j := range earlier {
			b = appendAttributeValue(field.AppendNum(b, int(earlier[j].set)), &earlier[j].Attribute)
		}
		b = field.AppendBool(field.AppendNum(b, int(t[len(earlier)].set)), last[i].List)
	}
	return b
}

// DecodeHistory is the inverse of AppendHistory, for an output with that many steps. The values refer to b.
func (h *AttributeHistory) DecodeHistory(b []byte, last []Attribute, steps int) error {
	d := newDecoder(b)
	for i := 0; i < len(last) && d.Err == nil; i++ {
		values := make(timeline, d.Count(7)+1)
		for j := 0; j < len(values) && d.Err == nil; j++ {
			v := &values[j]
			v.Name, v.set = last[i].Name, Moment(d.Num(int(AtClose(steps))))
			if j < len(values)-1 {
				d.attribute(&v.Attribute)
			} else {
				v.Attribute = last[i]
				v.List = d.Bool()
			}
			if v.List && (v.Count != 1 || v.Type.Size() == 0) {
				d.Fail("attribute %q is marked as a list of one number, and has %d elements of %s", v.Name, v.Count, v.Type)
			}
			if j > 0 {
				v.ChangedAt = v.set.firstStep()
			}
			if j > 0 && v.set <= values[j-1].set {
				d.Fail("the values of attribute %q are out of order", v.Name)
			}
		}
		h.timelines.Set(last[i].Name, values)
	}
	return d.Finish()
}
