package reader

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader/internal/predicate"
)

// A Query finds the cells that meet a condition. It may be run any number of times,
// and concurrently.
type Query struct {
	// TrustRanges lets it skip floating-point blocks of a file that ADIOS wrote.
	// ADIOS does not flag NaN, and its min and max can be wrong in a block that has one.
	TrustRanges bool

	file      *File
	condition *predicate.Condition
	variables []*Variable
	kind      bpindex.Kind // of its arrays, or Scalar if it has none
}

// CheckCondition reports a condition for [File.Query] that is malformed, whatever the output.
func CheckCondition(condition string) error {
	_, err := predicate.Parse(condition)
	return err
}

// Query prepares a condition such as "T > 300 && P <= 2". docs/guides/inspecting.md has the
// language. Its arrays must have the same shape; a scalar holds for all their cells.
func (f *File) Query(condition string) (*Query, error) {
	expression, err := predicate.Parse(condition)
	if err != nil {
		return nil, err
	}
	q := &Query{file: f}
	var types []bpindex.Type
	var stored []string
	for _, name := range expression.Names {
		v, err := f.Variable(name)
		if err != nil {
			return nil, err
		}
		repeated := slices.Contains(stored, v.Name())
		stored = append(stored, v.Name())
		if repeated {
			continue
		}
		if q.kind == bpindex.Scalar {
			q.kind = v.Kind()
		} else if v.Kind() != q.kind && v.Kind() != bpindex.Scalar {
			return nil, fmt.Errorf("%s: %s is a %s array, and the query has a %s one too", f.name, name, v.Kind(), q.kind)
		}
		q.variables, types = append(q.variables, v), append(types, v.Type())
	}
	expression.Respell(stored)
	if q.condition, err = expression.Bind(types); err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return q, nil
}

// Variables returns those of the condition, in order of first appearance.
func (q *Query) Variables() []*Variable { return slices.Clone(q.variables) }

// A Match is a cell that meets a query's condition. Its slices are reused.
type Match struct {
	Step int
	// Block is that of local arrays, and otherwise -1.
	Block int
	Index []int
	// Values has one for each of [Query.Variables].
	Values []any
}

// Searched sums up a run of a query.
type Searched struct {
	Matches int64
	// Steps counts those that hold all of the query's variables.
	Steps int
	// Blocks counts their arrays' blocks within the box, and Skipped those of them
	// of which nothing was read.
	Blocks, Skipped int
}

// Run passes each match to visit, by step and then in row-major order, and stops at
// an error. With a nil visit it only counts, and also skips blocks in which every
// cell matches. Cells that nobody wrote count as the fill value.
//
// [Step] or [Steps], and [Box], narrow it. By default it takes all steps.
func (q *Query) Run(ctx context.Context, visit func(Match) error, selectors ...Selector) (Searched, error) {
	r := newRequest(selectors)
	steps := stepRange{0, q.file.Steps()}
	if r.step != nil {
		steps = stepRange{*r.step, 1}
	} else if r.steps != nil {
		steps = *r.steps
	}
	switch err := q.file.checkSteps(steps); {
	case err != nil:
		return Searched{}, err
	case r.block != nil || r.stride != nil:
		return Searched{}, errors.New("a query takes neither a block nor a stride")
	case r.ghosts != nil:
		return Searched{}, errors.New("a query fills no array, so ghost cells do not apply to it")
	case r.box != nil && q.kind != bpindex.Global:
		return Searched{}, fmt.Errorf("%s: the query has no global array, so a box does not apply to it", q.file.name)
	}
	s := newSearch(ctx, q, visit)
	for step := steps.first; step < steps.first+steps.count; step++ {
		if slices.ContainsFunc(q.variables, func(v *Variable) bool { return !v.In(step) }) {
			continue
		}
		s.Steps++
		if err := q.searchStep(s, r, step); err != nil {
			return s.Searched, err
		}
	}
	return s.Searched, context.Cause(ctx)
}

// searchStep searches a step's global arrays as one, and its local ones block by block.
func (q *Query) searchStep(s *search, r *request, step int) error {
	first := max(0, slices.IndexFunc(q.variables, func(v *Variable) bool { return v.Kind() == q.kind }))
	lead := q.variables[first]
	all := make([][]bpindex.Block, len(q.variables))
	for i, v := range q.variables {
		var err error
		if all[i], err = v.blocks(step); err != nil {
			return err
		}
		if v.Kind() == bpindex.Scalar {
			continue
		}
		if !slices.Equal(v.Shape(step), lead.Shape(step)) {
			return v.errorf(step, "its shape is %v, and that of %s is %v", v.Shape(step), lead.Name(), lead.Shape(step))
		}
		if q.kind == bpindex.Local && !slices.EqualFunc(all[i], all[first], func(a, b bpindex.Block) bool { return a.Box.Equal(b.Box) }) {
			return v.errorf(step, "its blocks are not of the same sizes as those of %s", lead.Name())
		}
	}
	if q.kind != bpindex.Local {
		area, err := r.within(partition.Whole(lead.Shape(step)))
		if err != nil {
			return lead.errorf(step, "%w", err)
		}
		return s.run(step, -1, area.Box, all)
	}
	one := slices.Clone(all)
	for number, b := range all[first] {
		for i, v := range q.variables {
			if v.Kind() == bpindex.Local {
				one[i] = all[i][number:][:1]
			}
		}
		if err := s.run(step, number, b.Box, one); err != nil {
			return err
		}
	}
	return nil
}
