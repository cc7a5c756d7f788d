package adios

import (
	"cmp"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/partition"
)

// A variable is what is known about one without parsing its sets again.
type variable struct {
	form
	bounds bpindex.Range
	steps  []variableStep // in order; there is at least one

	member  member
	stored  bpindex.Type // as the entry gives it
	written form         // before a local array loses its time dimension
	dialect dialect
	// settled is whether form comes from a block with cells. An empty block may state a wrong one.
	settled bool
	// timeAxis is whether each block of a local array begins with a time dimension.
	timeAxis bool
	position map[int]int // of each step in steps, once they have come out of order
	err      error
	last     []byte // the value of a scalar's first block in its last step
	lastStep int
}

// A variableStep is one variable in one step.
type variableStep struct {
	number int
	shape  []int // Global only

	sets  []extent
	spans []span
}

// An extent is consecutive sets in the index.
type extent struct{ at, end int64 }

var errUneven = codec.Unsupported("its type, kind or number of dimensions changes, which Sheaf cannot read")

func (s *scan) readVariable(e entry, stepOf func(*set) int) {
	dialect, ok := s.dialects[e.group]
	if !ok {
		dialect = s.latest // ADIOS2 names no group here
	}
	v := s.variables[e.member]
	if v == nil {
		v = &variable{member: e.member, stored: e.typ, dialect: dialect, timeAxis: dialect.timeAxis, err: checkType(e.typ)}
		s.variables[e.member], s.variableList = v, append(s.variableList, v)
	}
	if id := (memberID{e.group, e.id}); s.adios1 && s.byID[id] == nil {
		s.byID[id] = v
	}
	if v.err == nil && (e.typ != v.stored || dialect.columnMajor != v.dialect.columnMajor) {
		v.err = errUneven
	}
	if v.err != nil {
		return
	}
	v.err = s.eachSet(e, false, func(at int64) error {
		step := stepOf(&s.set)
		if s.subfiles && s.set.typ != bpindex.String { // ADIOS2 can get a string's offsets wrong
			s.noteEntry(step, &s.set)
		}
		shape, err := s.arrange(&s.set, dialect.columnMajor)
		if err == nil && !s.set.empty() {
			_, err = s.transform(&s.set)
		}
		if err != nil {
			return err
		}
		if v.settled {
			shape = s.set.pad(shape, v.form)
		}
		return v.add(&s.set, shape, step, extent{at, s.d.at})
	})
}

func (v *variable) add(s *set, shape form, number int, where extent) error {
	empty := s.empty()
	if v.settled && !empty && shape != v.form {
		return errUneven
	}
	if !v.settled && (!empty || v.steps == nil || v.Kind == bpindex.Local) {
		if shape != v.form {
			for i := range v.steps {
				v.steps[i].spans = nil
			}
		}
		v.form, v.settled, v.bounds = shape, !empty, shape.Type.RangeOf(nil)
	}
	if v.Kind == bpindex.Scalar && (v.steps == nil || number > v.lastStep) {
		v.last, v.lastStep = append(v.last[:0], s.value...), number
	}
	step := v.step(number)
	if n := len(step.sets) - 1; n >= 0 && step.sets[n].end == where.at {
		step.sets[n].end = where.end
	} else {
		step.sets = append(step.sets, where)
	}
	if shape == v.form && v.Kind == bpindex.Global {
		step.spans = widen(step.spans, s.axes, v.joined, empty)
	}
	if !empty {
		v.bounds = v.Type.Union(v.bounds, s.valueRange())
		v.timeAxis = v.timeAxis && v.Kind == bpindex.Local && s.axes[0].count == 1
	}
	return nil
}

// step finds or adds a step. ADIOS 1 may list all steps of one rank before the next.
func (v *variable) step(number int) *variableStep {
	last := len(v.steps) - 1
	if last >= 0 && v.steps[last].number == number {
		return &v.steps[last]
	}
	if last >= 0 && v.steps[last].number > number && v.position == nil {
		v.position = make(map[int]int, len(v.steps))
		for i, step := range v.steps {
			v.position[step.number] = i
		}
	}
	if i, ok := v.position[number]; ok {
		return &v.steps[i]
	} else if v.position != nil {
		v.position[number] = last + 1
	}
	v.steps = append(v.steps, variableStep{number: number})
	return &v.steps[last+1]
}

// finish settles the shapes, and returns an error if the variable cannot be read.
func (v *variable) finish() error {
	if v.err != nil {
		return v.err
	}
	slices.SortFunc(v.steps, func(a, b variableStep) int { return cmp.Compare(a.number, b.number) })
	v.written = v.form
	v.position, v.timeAxis = nil, v.timeAxis && v.settled
	if v.timeAxis {
		v.Dims--
		if v.Dims == 0 {
			v.Kind, v.ColumnMajor = bpindex.Scalar, false
		}
	}
	for i := 0; i < len(v.steps) && v.Kind == bpindex.Global; i++ {
		step := &v.steps[i]
		if step.shape, v.err = v.shapeOf(nil, step.spans); v.err != nil {
			return v.err
		}
		step.spans = nil
	}
	return nil
}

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

// padsTo reports whether a block of a local array has fewer axes than the array began with, and fits otherwise.
// It is then given last axes of length 1. DOLFINx writes its ghost flags as {n, 1} at first, and later as {n}.
func (f form) padsTo(first form) bool {
	fewer := f.Dims < first.Dims
	f.Dims = first.Dims
	return fewer && f == first && f.Kind == bpindex.Local && !f.ColumnMajor
}

// pad adds those axes to a set that has no transform, and returns its form.
func (s *set) pad(shape, first form) form {
	if len(s.method) > 0 || !shape.padsTo(first) {
		return shape
	}
	for len(s.axes) < first.Dims {
		s.axes = append(s.axes, axis{count: 1})
	}
	return first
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
	if columnMajor && f.adios1 {
		slices.Reverse(s.counts) // ADIOS2 gives them to zfp as they are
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

// widen extends the spans by one more block.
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
		if i == joined || !empty {
			s.cover(int(a.start), int(a.count), i == joined)
		}
	}
	return spans
}

// cover extends the span by a block's cells. Along a joined axis they follow those of the earlier blocks.
func (s *span) cover(start, count int, joined bool) {
	if joined {
		s.greatest = min(s.greatest+count, 2*bpindex.MaxBytes)
		s.reached = s.greatest
	} else {
		s.reached = max(s.reached, start+count)
	}
}

// shapeOf returns the shape of a global array in a step, in the memory of buffer if that is enough.
func (f *form) shapeOf(buffer []int, spans []span) ([]int, error) {
	shape := field.Resize(buffer, f.Dims)
	clear(shape)
	for d, span := range spans {
		shape[d] = span.length()
	}
	if size, ok := partition.Size(shape, f.Type.Size()); !ok || size > bpindex.MaxBytes {
		return shape, field.Damaged("it has the impossible shape %v", shape)
	}
	return shape, nil
}

// length returns the size of the axis, on which blocks may disagree. A writer may enlarge
// an array within a step, but a size that no block needs is more likely damage.
func (s span) length() int {
	if s.reached <= s.least {
		return s.least
	}
	return s.greatest
}
