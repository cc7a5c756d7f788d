package worker

import (
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/rounding"
)

// A stepBuffer is a step until it is settled. Its memory is reused by a later one, so
// that a job whose steps are alike allocates nothing for a block.
type stepBuffer struct {
	fragment   bpindex.Step
	payloads   []native.Payload // not yet written
	backlog    backlog          // comes before the payloads
	staged     staged
	ints       []int               // behind every shape and box
	values     []byte              // behind every scalar
	used       int64               // bytes of the data file
	rounded    []*rounding.Markers // of the arrays in which values have been rounded
	compressed bool                // so the next step's size cannot be guessed from that
	// addedVariable means that the last Put was the first of its variable.
	addedVariable bool

	// From its close on.
	attributes []bpindex.Attribute
	encoded    []byte // the fragment, or empty until all is written

	// Only after CloseAsync.
	number  int // that the caller knows it by
	weight  int // its overhead when it was closed
	held    int // the bytes of the buffer that it counts for
	pending *Pending
	// The padded length of the process group that rest gives, which is only a bound if that is compressed.
	restSize       int64
	restCompresses bool
	lease          mem.Span // behind the payloads
}

// newStepBuffer returns an empty buffer with room for a step like the given one.
func newStepBuffer(like *stepBuffer) *stepBuffer {
	variables := make([]bpindex.Variable, len(like.fragment.Variables))
	blocks := make([]bpindex.Block, len(variables))
	for i := range variables {
		variables[i].Blocks = blocks[i : i : i+1]
	}
	return &stepBuffer{
		fragment: bpindex.Step{Variables: variables[:0]},
		payloads: make([]native.Payload, 0, len(like.payloads)),
		ints:     make([]int, 0, len(like.ints)),
	}
}

func (d *stepBuffer) reset() {
	d.release()
	d.used, d.attributes, d.encoded = 0, nil, d.encoded[:0]
	d.compressed, d.rounded = false, d.rounded[:0]
	f := &d.fragment
	f.Groups, f.Variables, f.Attributes, f.Missing = f.Groups[:0], f.Variables[:0], nil, nil
	d.ints, d.values = d.ints[:0], d.values[:0]
}

// release lets go of the caller's slices.
func (d *stepBuffer) release() {
	clear(d.payloads)
	d.payloads, d.backlog = d.payloads[:0], backlog{}
}

// encodeAttributes puts the fragment's attributes in the place of those that were encoded with it.
func (d *stepBuffer) encodeAttributes() (err error) {
	var step bpindex.EncodedStep
	if err := step.Decode(d.encoded); err != nil {
		return err
	}
	step.Attributes = d.fragment.Attributes
	d.encoded, err = step.AppendBinary(make([]byte, 0, step.SizeHint()))
	return err
}

// axes returns a copy of list in stored order, or zeros if it is empty.
func (d *stepBuffer) axes(list []int, dims int, reversed bool) []int {
	d.ints = append(d.ints, make([]int, dims)...)
	stored := d.ints[len(d.ints)-dims : len(d.ints) : len(d.ints)]
	copy(stored, list)
	if reversed {
		slices.Reverse(stored)
	}
	return stored
}

// variable returns the position of a variable in the fragment, adding it if new.
func (d *stepBuffer) variable(names *variableOrder, def bpindex.Definition, shape []int) (int, error) {
	variables := d.fragment.Variables
	i, found := names.find(def.Name)
	d.addedVariable = !found
	if found {
		switch v := &variables[i]; {
		case v.Definition != def:
			return 0, fmt.Errorf("this is a %v, and an earlier Put was a %v", def, v.Definition)
		case !slices.Equal(v.Shape, shape) && def.Kind == bpindex.Joined:
			return 0, fmt.Errorf("these rows have shape %v, and an earlier Put's had %v", asGiven(def, shape[1:]), asGiven(def, v.Shape[1:]))
		case !slices.Equal(v.Shape, shape):
			return 0, fmt.Errorf("this has shape %v, and an earlier Put had %v", asGiven(def, shape), asGiven(def, v.Shape))
		}
		return i, nil
	}
	i = len(variables)
	variables = slices.Grow(variables, 1)[:i+1]
	variables[i] = bpindex.Variable{Definition: def, Shape: shape, Blocks: variables[i].Blocks[:0]}
	d.fragment.Variables = variables
	names.add(def.Name)
	return i, nil
}

// asGiven returns stored axes in the order in which the caller gave them.
func asGiven(def bpindex.Definition, stored []int) []int {
	axes := slices.Clone(stored)
	if def.ColumnMajor {
		slices.Reverse(axes)
	}
	return axes
}

// A variableOrder is the names in the open step, in order. It remembers those of the step
// before, since the next name is mostly the one that came next then.
type variableOrder struct {
	names     []string // all different; the first n are in the step
	n         int
	positions map[string]int
}

func (r *variableOrder) expects(name string) bool { return r.n < len(r.names) && r.names[r.n] == name }

func (r *variableOrder) find(name string) (int, bool) {
	if r.expects(name) {
		return 0, false
	}
	i, ok := r.positions[name]
	return i, ok && i < r.n
}

// add takes a name that is not in the step.
func (r *variableOrder) add(name string) {
	if !r.expects(name) {
		for _, stale := range r.names[r.n:] {
			delete(r.positions, stale)
		}
		r.names, r.positions[name] = append(r.names[:r.n], name), r.n
	}
	r.n++
}
