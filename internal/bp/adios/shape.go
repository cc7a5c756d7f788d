package adios

import (
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

const (
	// These global sizes ask the reader to stack the blocks along the axis.
	sizeJoined     = 1<<64 - 2
	sizeLocalValue = 1<<64 - 3
)

// A form is what all blocks of a variable have in common.
type form struct {
	Type        bpindex.Type
	Kind        bpindex.Kind
	Dims        int
	ColumnMajor bool
	joined      int // the axis along which blocks are stacked, or -1
}

// arrange turns a set's axes into row-major ones with no time dimension, and
// returns the block's form.
func (f *File) arrange(s *set, columnMajor bool) (form, error) {
	if s.typ == bpindex.String && s.hasValue {
		s.value = s.value[2:]
	}
	global := slices.ContainsFunc(s.axes, func(a axis) bool { return a.size != 0 })
	switch {
	case s.typ == bpindex.StringArray || s.typ == bpindex.String && !s.hasValue:
		return form{}, codec.Unsupported("it is an array of strings, which Sheaf cannot read")
	case s.hasValue && (s.typ == bpindex.String || !global || s.cells() != 1):
		s.axes = s.axes[:0]
		return form{Type: s.typ, joined: -1}, nil
	case len(s.axes) == 0:
		return form{}, codec.Unsupported("it has neither dimensions nor a value")
	case len(s.axes) > bpindex.MaxDims:
		return form{}, codec.Unsupported("it has %d dimensions, and Sheaf reads up to %d", len(s.axes), bpindex.MaxDims)
	}
	last := len(s.axes) - 1
	timed := f.adios1 && global && s.axes[last].size == 0
	switch {
	case timed && columnMajor && s.axes[last].count == 1:
		s.axes = s.axes[:last]
	case timed && !columnMajor && s.axes[0].count == 1:
		// Only the counts begin with the time dimension.
		for i := range last {
			s.axes[i].count = s.axes[i+1].count
		}
		s.axes = s.axes[:last]
	}
	if columnMajor {
		slices.Reverse(s.axes)
	}
	shape := form{Type: s.typ, Kind: bpindex.Global, Dims: len(s.axes), ColumnMajor: columnMajor, joined: -1}
	for i := range s.axes {
		a := &s.axes[i]
		if !global {
			shape.Kind, a.start = bpindex.Local, 0
		} else if a.size == sizeJoined || a.size == sizeLocalValue && s.hasValue {
			shape.joined, a.size, a.start = i, 0, 0
		}
		if a.count > bpindex.MaxBytes || a.size > bpindex.MaxBytes || a.start > bpindex.MaxBytes {
			return shape, field.Damaged("a block has %d cells from %d of %d along an axis", a.count, a.start, a.size)
		}
	}
	if shape.joined >= 0 {
		for i := range s.axes {
			s.axes[i].start = 0
		}
	}
	return shape, nil
}

func (s *set) empty() bool {
	return slices.ContainsFunc(s.axes, func(a axis) bool { return a.count == 0 })
}

// A span is what the blocks of one step say about one axis of a global array.
type span struct{ least, greatest, reached int }

// widen takes in one more block.
func widen(spans []span, axes []axis, joined int, empty bool) []span {
	if spans == nil {
		spans = make([]span, len(axes))
		for i, a := range axes {
			spans[i].least = int(a.size)
		}
	}
	for i, a := range axes {
		s := &spans[i]
		s.least, s.greatest = min(s.least, int(a.size)), max(s.greatest, int(a.size))
		if i == joined {
			s.greatest = min(s.greatest+int(a.count), 2*bpindex.MaxBytes)
			s.reached = s.greatest
		} else if !empty {
			s.reached = max(s.reached, int(a.start+a.count))
		}
	}
	return spans
}

// length settles a disagreement between blocks. A writer may enlarge an array
// within a step, but a size that no block needs is more likely damage.
func (s span) length() int {
	if s.reached <= s.least {
		return s.least
	}
	return s.greatest
}
