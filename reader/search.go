package reader

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader/internal/predicate"
)

// searchCells is how many cells of each variable a search holds at a time. Tests lower it.
var searchCells = 1 << 17

// A search is one run of a query. It cuts space in two, again and again, and drops
// each region in which the blocks' ranges rule a match out. So the variables need
// not be decomposed alike, and empty space costs nothing.
//
// The first cuts keep to row-major order, until a region is a slab that fits the
// buffers. Further ones follow the blocks' faces, to find which of them to read.
type search struct {
	*Query
	Searched
	ctx        context.Context
	visit      func(Match) error
	condition  predicate.Evaluator
	bound      []meaning // what the condition was bound to
	random     *rand.Rand
	match      Match
	written    []int               // by variable: the step that its values are read from
	decoders   []func([]byte) any  // by variable
	values     [][]byte            // by variable: the slab, or a scalar
	background []predicate.Outlook // by variable: that of its fill value, or of a scalar
}

// A candidate is a block that reaches into a region.
type candidate struct {
	block            *bpindex.Block
	Box              partition.Box // along the axes of the query
	variable, number int
	outlook          predicate.Outlook
	wanted, read     bool // it must be read for this slab; it has been read for any
}

func newSearch(ctx context.Context, q *Query, visit func(Match) error) *search {
	n := len(q.columns)
	return &search{
		Query: q, ctx: ctx, visit: visit, random: rand.New(rand.NewPCG(1, 2)),
		match: Match{Values: make([]any, n)}, values: make([][]byte, n),
		decoders: make([]func([]byte) any, n), background: make([]predicate.Outlook, n),
	}
}

// run searches a box of arrays that consist of blocks, by variable.
func (s *search) run(step, block int, box partition.Box, blocks [][]bpindex.Block) error {
	s.match.Step, s.match.Block, s.match.Index = step, block, make([]int, len(box.Count))
	var all []*candidate
	for i, v := range s.columns {
		s.background[i] = s.condition.Exactly(i, v.Fill())
		if v.Kind() == bpindex.Scalar {
			s.values[i] = append(make([]byte, 0, 8), blocks[i][0].Value...) // which aligns it
			s.background[i] = s.condition.Exactly(i, v.Type().Decode(s.values[i]))
			continue
		}
		for n := range blocks[i] {
			b := &blocks[i][n]
			if own := v.project(b.Box); !own.Empty() && own.Overlaps(box) {
				all = append(all, &candidate{block: b, Box: own, variable: i, number: max(block, n), outlook: s.outlook(i, b)})
			}
		}
	}
	if box.Empty() {
		return nil
	}
	err := s.divide(box, all)
	for _, c := range all {
		// After an error, a block that was not read may just not have been reached, so it is not counted.
		if c.read || err == nil {
			s.Blocks++
		}
		if !c.read && err == nil {
			s.Skipped++
		}
	}
	return err
}

func (s *search) outlook(variable int, b *bpindex.Block) predicate.Outlook {
	t := s.columns[variable].Type()
	least, greatest := b.Range.Bounds(t)
	if float := t == bpindex.Float32 || t == bpindex.Float64; !s.file.Checksummed() {
		if least == nil || float && !s.TrustRanges {
			return s.condition.Unknown(variable)
		}
		return s.condition.Within(variable, least, greatest, float)
	}
	return s.condition.Within(variable, least, greatest, b.Range.HasNaN())
}

// narrow returns the candidates that are visible in a region, in their order. The region is
// settled, and need not be read, if no cell can match, or if all match and have been counted.
func (s *search) narrow(region partition.Box, all []*candidate) (visible []*candidate, settled bool) {
	var outlook predicate.Outlook
	covered := make([]bool, len(s.columns))
	for _, c := range slices.Backward(all) {
		if !covered[c.variable] && c.Box.Overlaps(region) {
			visible, outlook, covered[c.variable] = append(visible, c), outlook.And(c.outlook), c.Box.Contains(region)
		}
	}
	slices.Reverse(visible)
	for variable, background := range s.background {
		if !covered[variable] {
			outlook = outlook.And(background)
		}
	}
	mayMatch, mayMiss := s.condition.Judge(outlook)
	if !mayMiss && s.visit == nil {
		s.Matches += int64(region.Cells())
		return nil, true
	}
	return visible, !mayMatch
}

func (s *search) divide(region partition.Box, all []*candidate) error {
	visible, settled := s.narrow(region, all)
	if err := context.Cause(s.ctx); settled || err != nil {
		return err
	}
	if region.Cells() <= searchCells {
		return s.scan(region, visible)
	}
	axis := slices.IndexFunc(region.Count, func(n int) bool { return n > 1 })
	before, after := cut(region, axis, region.Start[axis]+region.Count[axis]/2)
	if err := s.divide(before, visible); err != nil {
		return err
	}
	return s.divide(after, visible)
}

// shortlist appends the parts of a region that must be read, and marks their blocks.
func (s *search) shortlist(parts []partition.Box, region partition.Box, visible []*candidate) []partition.Box {
	// As in quicksort, only a random choice cuts evenly whatever order the blocks are in.
	first := s.random.IntN(max(1, len(visible)))
	for i := range visible {
		b := visible[(first+i)%len(visible)].Box
		for axis, start := range region.Start {
			for _, face := range [2]int{b.Start[axis], b.Start[axis] + b.Count[axis]} {
				if face <= start || face >= start+region.Count[axis] {
					continue
				}
				before, after := cut(region, axis, face)
				for _, half := range [2]partition.Box{before, after} {
					if within, settled := s.narrow(half, visible); !settled && s.ctx.Err() == nil {
						parts = s.shortlist(parts, half, within)
					}
				}
				return parts
			}
		}
	}
	for _, c := range visible {
		c.wanted = true
	}
	return append(parts, region)
}

// scan reads the parts of a slab that may match, and tests their cells.
func (s *search) scan(slab partition.Box, visible []*candidate) error {
	parts := s.shortlist(nil, slab, visible)
	if err := context.Cause(s.ctx); err != nil || len(parts) == 0 {
		return err
	}
	if err := s.load(slab, visible); err != nil {
		return err
	}
	matches := s.condition.Match(slab.Cells(), s.values)
	var runs []partition.Run
	for _, part := range parts {
		runs = slices.AppendSeq(runs, partition.Runs(slab, part))
	}
	slices.SortFunc(runs, func(a, b partition.Run) int { return a.Dst - b.Dst })
	for _, run := range runs {
		for i, match := range matches[run.Dst:][:run.Len] {
			if !match {
				continue
			}
			s.Matches++
			if s.visit == nil {
				continue
			}
			if err := s.report(slab, run.Dst+i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) load(slab partition.Box, visible []*candidate) error {
	for i, v := range s.columns {
		if v.Kind() == bpindex.Scalar {
			continue
		}
		part := selection{Variable: v.Variable, step: s.written[i], lattice: lattice{Box: v.expand(slab)}}
		s.values[i] = slices.Grow(s.values[i][:0], max(8, part.size()))[:part.size()]
		if !slices.ContainsFunc(visible, func(c *candidate) bool { return c.variable == i && c.wanted && c.Box.Contains(slab) }) {
			fill(s.values[i], v.summary.Fill)
		}
		for _, c := range visible {
			if c.variable != i || !c.wanted {
				continue
			}
			c.wanted, c.read = false, true
			if err := part.readBlock(s.ctx, s.values[i], c.block); err != nil {
				return v.errorf(part.step, "block %d: %w", c.number, err)
			}
		}
	}
	return nil
}

func (s *search) report(slab partition.Box, cell int) error {
	for i, v := range s.columns {
		at := 0
		if v.Kind() != bpindex.Scalar {
			at = cell * v.Type().Size()
		}
		s.match.Values[i] = s.decoders[i](s.values[i][at:][:v.Type().Size()])
	}
	for axis, n := range slices.Backward(slab.Count) {
		s.match.Index[axis], cell = slab.Start[axis]+cell%n, cell/n
	}
	return s.visit(s.match)
}

// cut divides a box before a position along an axis.
func cut(b partition.Box, axis, at int) (before, after partition.Box) {
	before = partition.Box{Start: b.Start, Count: slices.Clone(b.Count)}
	after = partition.Box{Start: slices.Clone(b.Start), Count: slices.Clone(b.Count)}
	before.Count[axis] = at - b.Start[axis]
	after.Start[axis], after.Count[axis] = at, b.Count[axis]-before.Count[axis]
	return before, after
}
