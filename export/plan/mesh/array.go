package mesh

import (
	"fmt"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A Source is the elements of a global array, or of one block of a local array, in row-major order.
type Source struct {
	Variable *reader.Variable
	// Step is the step in which they were written.
	Step int
	// Block is -1 for a global array.
	Block int
	// Rank wrote the block.
	Rank  int
	Shape []int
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

// Table returns the elements as rows of so many components.
func (s *Source) Table(components int) Array {
	a := Array{Rows: s.Len() / max(1, components)}
	for i := range components {
		a.Components = append(a.Components, Component{Source: s, First: i, Every: components})
	}
	return a
}

// Rows returns the elements with a row for each index along the first axis.
func (s *Source) Rows() Array { return s.Table(partition.Whole(s.Shape[1:]).Cells()) }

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
