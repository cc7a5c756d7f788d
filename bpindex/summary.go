package bpindex

import (
	"slices"
	"sort"
)

// A Summary is what an index knows about a variable without reading its blocks.
type Summary struct {
	Definition
	// Range covers every block of every step.
	Range Range
	// ID is the position of the variable in [Catalog.ByID].
	ID int

	runs []run
}

// A run is consecutive steps in which a variable has the same shape and the
// same amount of index, so that the sets of any of them are found by arithmetic.
type run struct {
	first, steps int
	shape        []int
	each         Amount // in each step
	before       Amount // in all earlier runs
}

// An Amount is a number of blocks and the length of their characteristic sets.
type Amount struct {
	Blocks int
	Bytes  int64
}

// upTo returns the amount in all steps before the run's n-th.
func (r *run) upTo(n int) Amount {
	return Amount{r.before.Blocks + n*r.each.Blocks, r.before.Bytes + int64(n)*r.each.Bytes}
}

// Total returns the amount in all steps.
func (s *Summary) Total() Amount {
	if len(s.runs) == 0 {
		return Amount{}
	}
	last := &s.runs[len(s.runs)-1]
	return last.upTo(last.steps)
}

// search returns the position of the first run that holds the given step or a later one.
func (s *Summary) search(step int) int {
	// This shortcut serves a writer, which asks only about the newest step.
	if last := len(s.runs) - 1; last >= 0 && step >= s.runs[last].first {
		if step-s.runs[last].first < s.runs[last].steps {
			return last
		}
		return last + 1
	}
	return sort.Search(len(s.runs), func(i int) bool { return step < s.runs[i].first+s.runs[i].steps })
}

// Before returns the amount in the steps before this one.
func (s *Summary) Before(step int) Amount {
	i := s.search(step)
	if i == len(s.runs) {
		return s.Total()
	}
	return s.runs[i].upTo(max(0, step-s.runs[i].first))
}

// find returns the run that holds step, or nil.
func (s *Summary) find(step int) *run {
	i := s.search(step)
	if i == len(s.runs) || step < s.runs[i].first {
		return nil
	}
	return &s.runs[i]
}

// Steps returns the steps that hold the variable, in order. There is at least one.
func (s *Summary) Steps() []int {
	var steps []int
	for _, r := range s.runs {
		for i := range r.steps {
			steps = append(steps, r.first+i)
		}
	}
	return steps
}

// In reports whether a step holds the variable.
func (s *Summary) In(step int) bool { return s.find(step) != nil }

// FirstStep returns the first step that holds the variable.
func (s *Summary) FirstStep() int { return s.runs[0].first }

// LastStep returns the last step that holds the variable.
func (s *Summary) LastStep() int {
	last := &s.runs[len(s.runs)-1]
	return last.first + last.steps - 1
}

// Shape returns the shape of a Global variable in a step that holds it, and otherwise nil.
func (s *Summary) Shape(step int) []int {
	if r := s.find(step); r != nil {
		return slices.Clone(r.shape)
	}
	return nil
}

// ShapeChanges reports whether the shape differs between steps.
func (s *Summary) ShapeChanges() bool {
	return slices.ContainsFunc(s.runs, func(r run) bool { return !slices.Equal(r.shape, s.runs[0].shape) })
}

// Cover widens the range to that of blocks.
func (s *Summary) Cover(blocks []Block) {
	for i := range blocks {
		s.Range = s.Type.Union(s.Range, blocks[i].Range)
	}
}

// AddStep notes that a step, later than all before, holds the variable with that shape
// and that amount of index. Only Sheaf's own format uses the amount.
func (s *Summary) AddStep(step int, shape []int, each Amount) {
	if last := s.find(step - 1); last != nil && last.each == each && slices.Equal(last.shape, shape) {
		last.steps++
		return
	}
	s.runs = append(s.runs, run{first: step, steps: 1, shape: slices.Clone(shape), each: each, before: s.Total()})
}

// Compressed reports whether Sheaf compressed any block of the variable.
func (s *Summary) Compressed() bool {
	// The sets of those blocks are longer.
	total := s.Total()
	return s.Kind != Scalar && total.Bytes != int64(total.Blocks)*int64(setHeaderSize+placeSize+extentSize(&s.Definition))
}
