package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// slabBytes is the most that is read of each output at a time, so that both stay in the core's cache.
const slabBytes = 256 << 10

// A pair is one variable in both outputs.
type pair struct {
	*Entry
	variables [2]*reader.Variable
	constant  [2]bool
	// guessed is set if either is a constant only because no later step has written it.
	guessed bool
	// comparable is false if one output lacks it, or has another kind of thing under its name.
	comparable bool
	// written are the steps whose values were compared last.
	written [2]int
}

// newPair returns nil for a variable that has no value in any chosen step.
func (c *comparison) newPair(names [2]string) *pair {
	p := &pair{Entry: &Entry{Name: cmp.Or(names[:]...)}, written: [2]int{-1, -1}}
	var present bool
	for side, name := range names {
		if name != "" {
			v, _ := c.files[side].Variable(name) // the output has listed it
			p.variables[side], p.constant[side] = v, v.Constant()
			_, said := v.Attribute(reader.ConstantAttribute)
			p.guessed = p.guessed || p.constant[side] && !said
			present = present || p.constant[side] || slices.ContainsFunc(c.steps[side], v.In)
		}
	}
	switch a, b := p.variables[0], p.variables[1]; {
	case !present:
		return nil
	case a == nil || b == nil:
		p.mismatch("only in %s", c.nameOf(a != nil))
	case a.Kind() != b.Kind():
		p.mismatch("the kinds are %v and %v, so no values are compared", a.Kind(), b.Kind())
	default:
		p.comparable = true
		if a.Type() != b.Type() {
			p.Types = []string{a.Type().String(), b.Type().String()}
		}
	}
	return p
}

// nameOf returns the name of the first output, or else of the second.
func (c *comparison) nameOf(first bool) string {
	if first {
		return c.names[0]
	}
	return c.names[1]
}

// compareStep compares a variable in a pair of steps. Two constants are compared only once.
func (c *comparison) compareStep(ctx context.Context, p *pair, place Place) error {
	if !p.comparable {
		return nil
	}
	written := place.Steps
	has := [2]bool{p.variables[0].In(written[0]), p.variables[1].In(written[1])}
	// A short run's rare field looks like a constant. It counts as one in a longer run too, until that writes it again.
	seemsConstant := p.guessed && !has[0] && !has[1]
	for side, v := range p.variables {
		if !has[side] && (p.constant[side] || seemsConstant) {
			near := v.StepNear(written[side])
			written[side], has[side] = near, p.constant[side] || near == 0
		}
	}
	if has[0] != has[1] {
		p.mismatch("%v: only in %s", place, c.nameOf(has[0]))
	}
	if !has[0] || !has[1] || written == p.written {
		return nil
	}
	p.written = written
	if p.variables[0].Kind() == bpindex.Global {
		return c.compareGlobal(ctx, p, place)
	}
	blocks, err := p.blocks()
	if err != nil {
		return err
	}
	if p.variables[0].Kind() == bpindex.Local {
		return c.compareLocal(ctx, p, place, blocks)
	}
	c.compareScalars(p, place, blocks)
	return context.Cause(ctx)
}

func (p *pair) blocks() (blocks [2][]reader.BlockInfo, err error) {
	for side := 0; side < len(blocks) && err == nil; side++ {
		blocks[side], err = p.variables[side].Blocks(p.written[side])
	}
	return blocks, err
}

// compareScalars pairs the ranks' values. A value that all ranks share, such as the time, counts
// as one, so that runs on different numbers of ranks can agree.
func (c *comparison) compareScalars(p *pair, place Place, blocks [2][]reader.BlockInfo) {
	varies := func(list []reader.BlockInfo) bool {
		return slices.ContainsFunc(list, func(b reader.BlockInfo) bool { return b.Value != list[0].Value && (!b.HasNaN || !list[0].HasNaN) })
	}
	n, perRank := min(len(blocks[0]), len(blocks[1])), varies(blocks[0]) || varies(blocks[1])
	if !perRank {
		n = min(n, 1)
	} else if len(blocks[0]) != len(blocks[1]) {
		p.mismatch("%v: the ranks wrote %d and %d values", place, len(blocks[0]), len(blocks[1]))
	}
	for i := range n {
		if perRank {
			place.Block = i
		}
		c.scanner.single(p.Entry, place, nil, [2]any{blocks[0][i].Value, blocks[1][i].Value}, 1)
	}
}

func (c *comparison) compareLocal(ctx context.Context, p *pair, place Place, blocks [2][]reader.BlockInfo) error {
	if len(blocks[0]) != len(blocks[1]) {
		p.mismatch("%v: the numbers of blocks are %d and %d", place, len(blocks[0]), len(blocks[1]))
		return nil
	}
	for i, a := range blocks[0] {
		place.Block = i
		if b := blocks[1][i]; !slices.Equal(a.Box.Count, b.Box.Count) {
			p.mismatch("%v: the shapes are %v and %v", place, a.Box.Count, b.Box.Count)
		} else if err := c.submit(ctx, p, place, partition.Whole(a.Box.Count)); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) compareGlobal(ctx context.Context, p *pair, place Place) error {
	a, b := p.variables[0], p.variables[1]
	whole := partition.Whole(a.Shape(p.written[0]))
	if other := b.Shape(p.written[1]); !slices.Equal(whole.Count, other) {
		p.mismatch("%v: the shapes are %v and %v", place, whole.Count, other)
		return nil
	} else if whole.Cells() <= smallRegion {
		return c.submit(ctx, p, place, whole)
	}
	var boxes []partition.Box
	for side, v := range p.variables {
		blocks, err := v.Blocks(p.written[side])
		if err != nil {
			return err
		}
		boxes = slices.Grow(boxes, len(blocks))
		for _, block := range blocks {
			boxes = append(boxes, block.Box)
		}
	}
	return eachRegion(whole, boxes, func(region partition.Box, written bool) error {
		if written {
			return c.submit(ctx, p, place, region)
		}
		c.scanner.single(p.Entry, place, region.Start, [2]any{a.Fill(), b.Fill()}, region.Cells())
		return nil
	})
}

// A slab is some cells of an array that are to be read from both outputs.
type slab struct {
	*pair
	place Place
	from  [2]int // the steps that hold the values
	box   partition.Box
}

func (c *comparison) submit(ctx context.Context, p *pair, place Place, region partition.Box) error {
	if region.Empty() {
		return nil
	}
	for box := range region.Slabs(slabBytes / max(p.variables[0].Type().Size(), p.variables[1].Type().Size())) {
		select {
		case c.slabs <- slab{p, place, p.written, box}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// compareSlabs is the work of one goroutine.
func (c *comparison) compareSlabs(ctx context.Context) error {
	scanner := &scanner{Tolerance: c.Tolerance}
	cells := [2][]byte{mem.Aligned(slabBytes), mem.Aligned(slabBytes)}
	for s := range c.slabs {
		var types [2]bpindex.Type
		for side, v := range s.variables {
			selectors := [...]reader.Selector{reader.Step(s.from[side]), reader.Box(s.box.Start, s.box.Count), {}}
			if s.place.Block >= 0 {
				selectors[2] = reader.Block(s.place.Block)
			}
			types[side] = v.Type()
			cells[side] = cells[side][:s.box.Cells()*v.Type().Size()]
			if err := c.files[side].ReadBytes(ctx, cells[side], v.Name(), selectors[:]...); err != nil {
				return err
			}
		}
		t := scanner.scan(types, cells)
		if t.different == 0 {
			s.add(s.box.Cells(), 0, nil, nil)
			continue
		}
		s.add(s.box.Cells(), t.different, s.difference(scanner, types, cells, t.first), s.difference(scanner, types, cells, t.largest))
	}
	return nil
}

// difference describes the pair of cells at a row-major position in the slab.
func (s *slab) difference(scanner *scanner, types [2]bpindex.Type, cells [2][]byte, position int) *Difference {
	d := &Difference{Place: s.place, Index: slices.Clone(s.box.Start)}
	for side, t := range types {
		cells[side] = cells[side][position*t.Size():][:t.Size()]
		d.Values[side] = t.Decode(cells[side])
	}
	d.Distance = scanner.scan(types, cells).distance
	for axis, n := range slices.Backward(s.box.Count) {
		d.Index[axis] += position % n
		position /= n
	}
	return d
}
