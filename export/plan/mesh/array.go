package mesh

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A Source is the elements of a global array, or of one block of any array, in row-major order.
type Source struct {
	Variable *reader.Variable
	// Step is the step in which they were written.
	Step int
	// Block is -1 for a global array that is not taken by blocks.
	Block int
	// Rank wrote the block.
	Rank  int
	Shape []int
	// Start and Stride, if not nil, make it only so many elements from there on, as for [reader.Box].
	Start, Stride []int
}

// Sources returns what holds a variable's values in a step: one source for a global array, and one for each
// block of a local array. A constant has them in every step. It returns none if the step lacks the variable.
func Sources(v *reader.Variable, step int) ([]*Source, error) {
	written, ok := v.StepFor(step)
	switch {
	case v.Kind() == bpindex.Scalar:
		return nil, fmt.Errorf("%s is not an array", v.Name())
	case !ok:
		return nil, nil
	case v.Kind() == bpindex.Global:
		return []*Source{{Variable: v, Step: written, Block: -1, Shape: v.Shape(written)}}, nil
	}
	blocks, err := v.Blocks(written)
	sources := make([]*Source, len(blocks))
	for i, b := range blocks {
		sources[i] = &Source{Variable: v, Step: written, Block: i, Rank: b.Rank, Shape: b.Box.Count}
	}
	return sources, err
}

// Len returns the number of elements.
func (s *Source) Len() int { return partition.Whole(s.Shape).Cells() }

// Written returns the number of elements in all the blocks of the source's variable in its step.
func (s *Source) Written() (elements int, _ error) {
	blocks, err := s.Variable.Blocks(s.Step)
	for _, b := range blocks {
		elements += b.Box.Cells()
	}
	return elements, err
}

// Table returns the elements as rows of so many components.
func (s *Source) Table(components int) Array {
	a := Array{Rows: s.Len() / max(1, components), Components: make([]Component, components)}
	for i := range components {
		a.Components[i] = Component{Source: s, First: i, Every: components}
	}
	return a
}

// Rows returns the elements with a row for each index along the first axis.
func (s *Source) Rows() Array { return s.Table(s.rowLen()) }

// writersShape returns the shape with its axes in the order that the writer gave them.
func (s *Source) writersShape() []int {
	shape := slices.Clone(s.Shape)
	if s.Variable.ColumnMajor() {
		slices.Reverse(shape)
	}
	return shape
}

func (s *Source) rowLen() int { return partition.Whole(s.Shape[1:]).Cells() }

// An Array is a table of numbers, each of whose columns may come from somewhere else.
type Array struct {
	Rows       int
	Components []Component
}

// Uniform returns an array of one component that has the same value in all rows.
func Uniform(rows int, value float64) Array {
	return Array{Rows: rows, Components: []Component{{Offset: value}}}
}

// A Component is one column of an [Array]. Its value in row i is
//
//	Source[First + i*Every]*Scale + Offset + Plus[i]
type Component struct {
	// Source is nil if that term is absent.
	Source       *Source
	First, Every int
	// Scale is taken as 1 if it is zero.
	Scale, Offset float64
	// Plus is nil if that term is absent.
	Plus *Component
}

// plain reports whether the values are those of the source, with no arithmetic.
func (c *Component) plain() bool {
	return c.Source != nil && (c.Scale == 0 || c.Scale == 1) && c.Offset == 0 && c.Plus == nil
}

// Sources yields the source of each term.
func (a Array) Sources() iter.Seq[*Source] {
	return func(yield func(*Source) bool) {
		for i := range a.Components {
			for c := &a.Components[i]; c != nil; c = c.Plus {
				if c.Source != nil && !yield(c.Source) {
					return
				}
			}
		}
	}
}

// Slice returns so many rows from first on.
func (a Array) Slice(first, rows int) Array {
	b := Array{Rows: rows, Components: slices.Clone(a.Components)}
	for i := range b.Components {
		for c := &b.Components[i]; c != nil; c = c.Plus {
			c.First += first * c.Every
			if c.Plus != nil {
				c.Plus = new(*c.Plus)
			}
		}
	}
	return b
}

// Padded returns the array with at least so many components. Those that are added are zero.
func (a Array) Padded(components int) Array {
	if lacking := components - len(a.Components); lacking > 0 {
		a.Components = slices.Concat(a.Components, make([]Component, lacking))
	}
	return a
}

// Missing returns for each component the numbers that stand for a missing value, or nil if no component has any.
// NaN is not among them.
func (a Array) Missing() (missing [][]float64) {
	for i, c := range a.Components {
		if !c.plain() {
			continue
		}
		for _, value := range c.Source.Variable.MissingValuesAt(c.Source.Step) {
			if number := finiteNumbers(value); number != nil {
				missing = append(missing, make([][]float64, len(a.Components)-len(missing))...)
				missing[i] = append(missing[i], number...)
			}
		}
	}
	return missing
}

// Packings returns for each component how its numbers are packed, or nil if those of no component are.
func (a Array) Packings() (packings []*reader.Packing) {
	for i, c := range a.Components {
		if !c.plain() {
			continue
		}
		if packing := c.Source.Variable.PackingAt(c.Source.Step); packing != nil {
			packings = append(packings, make([]*reader.Packing, len(a.Components)-len(packings))...)
			packings[i] = packing
		}
	}
	return packings
}

// Whole returns the source if the array is just its elements in their order, and otherwise nil.
func (a Array) Whole() *Source {
	if s := a.contiguous(); s != nil && s.Len() == a.Rows*len(a.Components) {
		return s
	}
	return nil
}

// contiguous returns the source if the array is a run of its elements, and otherwise nil.
func (a Array) contiguous() *Source {
	var source *Source
	for i, c := range a.Components {
		source = cmp.Or(source, c.Source)
		if !c.plain() || c.Source != source || c.First != a.Components[0].First+i || c.Every != len(a.Components) {
			return nil
		}
	}
	return source
}

// Type returns the type of the array's sources if that holds all its values, and otherwise float64.
func (a Array) Type() bpindex.Type {
	var sources []bpindex.Type
	for _, c := range a.Components {
		switch {
		case c.plain():
			sources = append(sources, c.Source.Variable.Type())
		case c.Source != nil || c.Offset != 0 || c.Plus != nil:
			return bpindex.Float64
		}
	}
	if len(slices.Compact(sources)) != 1 {
		return bpindex.Float64
	}
	return sources[0]
}

// Key returns a text that two arrays share only if they have the same values from the same places.
func (a Array) Key() string {
	key := fmt.Append(nil, a.Rows)
	for i := range a.Components {
		key = append(key, ';')
		for c := &a.Components[i]; c != nil; c = c.Plus {
			key = fmt.Append(key, "+", c.First, c.Every, c.Scale, c.Offset)
			if s := c.Source; s != nil {
				key = fmt.Appendf(key, "%q%d %d%d%d%d", s.Variable.Name(), s.Step, s.Block, s.Shape, s.Start, s.Stride)
			}
		}
	}
	return string(key)
}

// String names the variables from which the array comes.
func (a Array) String() string {
	var names []string
	for s := range a.Sources() {
		if !slices.Contains(names, s.Variable.Name()) {
			names = append(names, s.Variable.Name())
		}
	}
	return cmp.Or(strings.Join(names, ", "), "a constant")
}
