package reader

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
)

// A Match is a cell that meets a query's condition. Its slices are reused.
type Match struct {
	Step int
	// Block is that of local arrays, and otherwise -1.
	Block int
	Index []int
	// Values has one for each of [Query.Names].
	Values []any
}

// Searched sums up a run of a query.
type Searched struct {
	Matches int64
	// Steps counts those that were searched: see [Query.Steps].
	Steps int
	// Blocks counts their arrays' blocks within the box, and Skipped those of them
	// of which nothing was read.
	Blocks, Skipped int
}

// Run passes each match to visit, by step and then in row-major order, and stops at
// an error. With a nil visit it only counts, and also skips blocks in which every
// cell matches. Cells that nobody wrote have the fill value.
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
	chosen := make([]int, steps.count)
	for i := range chosen {
		chosen[i] = steps.first + i
	}
	searched, err := q.Steps(chosen)
	if err != nil {
		return Searched{}, err
	}
	s := newSearch(ctx, q, visit)
	for _, step := range searched {
		s.Searched.Steps++
		if err := q.searchStep(s, r, step); err != nil {
			return s.Searched, err
		}
	}
	return s.Searched, context.Cause(ctx)
}

// searchStep searches a step's global arrays as one, and its local ones block by block.
func (q *Query) searchStep(s *search, r *request, step int) (err error) {
	s.written = q.written(step)
	if meanings := q.meanings(s.written); !slices.EqualFunc(meanings, s.bound, meaning.equal) {
		if s.condition.Condition, err = q.bind(meanings); err != nil {
			return err
		}
		s.bound = meanings
	}
	lead, shape := q.columns[q.lead], q.Shape(step)
	all := make([][]bpindex.Block, len(q.columns))
	for i, c := range q.columns {
		s.decoders[i] = c.decoder(s.written[i])
		if all[i], err = c.checkedBlocks(s.written[i]); err != nil {
			return err
		}
		if c.Kind() == bpindex.Scalar {
			continue
		}
		if own := c.Shape(s.written[i]); !slices.Equal(own, shape) {
			return q.mismatch(c, step, fmt.Sprintf("its shape is %v, and that of %s is %v", own, lead.Name(), shape))
		}
		sameSize := func(a, b bpindex.Block) bool { return c.project(a.Box).Equal(lead.project(b.Box)) }
		if q.kind == bpindex.Local && !slices.EqualFunc(all[i], all[q.lead], sameSize) {
			return q.mismatch(c, step, "its blocks are not of the same sizes as those of "+lead.Name())
		}
	}
	if q.kind != bpindex.Local {
		area, err := r.within(partition.Whole(shape))
		if err != nil {
			return lead.errorf(step, "%w", err)
		}
		return s.run(step, -1, area.Box, all)
	}
	one := slices.Clone(all)
	for number, b := range all[q.lead] {
		for i, c := range q.columns {
			if c.Kind() == bpindex.Local {
				one[i] = all[i][number:][:1]
			}
		}
		if err := s.run(step, number, lead.project(b.Box), one); err != nil {
			return err
		}
	}
	return nil
}

// mismatch returns the error for a column whose cells are not those of the lead.
func (q *Query) mismatch(c Component, step int, how string) error {
	// Another axis of a component's variable helps only if it is as long as the other column.
	mayFit := func(component, other Component) bool {
		whole, wanted := component.Variable.Shape(component.StepNear(step)), other.Shape(other.StepNear(step))
		return component.index != nil && (len(wanted) == 0 || slices.Contains(whole, wanted[0]))
	}
	if lead := q.columns[q.lead]; mayFit(c, lead) || mayFit(lead, c) {
		how += ": to say which axis has the components, write [:,0] or [0,:]"
	}
	return fmt.Errorf("%s: step %d: %s: %s", q.file.name, step, c.Name(), how)
}
