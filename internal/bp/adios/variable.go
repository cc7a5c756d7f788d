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
		step.shape = make([]int, v.Dims)
		for d, span := range step.spans {
			step.shape[d] = span.length()
		}
		if size, ok := partition.Size(step.shape, v.Type.Size()); !ok || size > bpindex.MaxBytes {
			v.err = field.Damaged("it has the impossible shape %v", step.shape)
			return v.err
		}
		step.spans = nil
	}
	return nil
}
