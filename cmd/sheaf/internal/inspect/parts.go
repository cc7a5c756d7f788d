package inspect

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// slabCells is how many cells are worth reading at a time.
const slabCells = 1 << 18

// A Part is the chosen cells of a global array in one step, or those of one block.
type Part struct {
	Step int
	// Block is -1, and Info empty, if the part is not that of a block.
	Block int
	Info  reader.BlockInfo
	// First is the index in the variable of the first cell, Count the number of
	// cells along each axis, and Stride their distance. A scalar has no axes.
	First, Count, Stride []int

	variable *Variable
	clipped  bool
}

// InBlocks reports whether each of the variable's parts is that of a block.
func (v *Variable) InBlocks() bool { return v.choice.ByBlock || v.Kind() != bpindex.Global }

// Parts returns what was chosen of one step.
func (v *Variable) Parts(step int) ([]Part, error) {
	blocks, err := v.Blocks(step)
	if err != nil {
		return nil, err
	}
	if !v.InBlocks() {
		p := Part{Step: step, Block: -1, variable: v}
		if err := p.cut(partition.Whole(v.Shape(step))); err != nil {
			return nil, v.errorf(step, "%w", err)
		} else if p.clipped {
			return nil, v.outside(step, fmt.Sprint("the shape ", v.Shape(step)))
		}
		return []Part{p}, nil
	}
	chosen, err := v.chosenBlocks(step, len(blocks))
	if err != nil {
		return nil, err
	}
	parts := make([]Part, len(chosen))
	for i, block := range chosen {
		parts[i] = Part{Step: step, Block: block, Info: blocks[block], variable: v}
		if err := parts[i].cut(blocks[block].Box); err != nil {
			return nil, v.errorf(step, "block %d: %w", block, err)
		}
	}
	return parts, nil
}

func (v *Variable) chosenBlocks(step, blocks int) ([]int, error) {
	chosen, ok := v.choice.Blocks.Positions(blocks)
	if !ok {
		return chosen, v.errorf(step, "there is no block %v: it has %s", v.choice.Blocks, text.Counted(blocks, "block"))
	}
	return chosen, nil
}

// cut applies the box, or the start and count, to the array or block that covers whole.
func (p *Part) cut(whole partition.Box) error {
	if p.variable.Kind() == bpindex.Scalar {
		return nil
	}
	box, stride, err := p.variable.choice.Box.Resolve(whole.Count)
	if err != nil {
		return err
	}
	if p.variable.choice.cornered() {
		var inside bool
		box, inside = p.variable.cornerBox(whole.Count)
		p.clipped = !inside
	}
	for d := range stride {
		box.Start[d] += whole.Start[d]
		if box.Count[d] < 2 {
			stride[d] = 1 // or a huge one could overflow
		}
	}
	p.First, p.Count, p.Stride = box.Start, box.Count, stride
	return nil
}

// Check finds every error in the choice, so that none comes after some output.
func (c *Choice) Check(ctx context.Context) error {
	c.dropExtras("the selection does not fit them", func(v *Variable) bool { return v.missesBox(ctx) })
	for _, v := range c.Variables {
		if err := v.check(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (v *Variable) check(ctx context.Context) error {
	// As in bpls, a start and count are clipped to each block, but must reach into at least one.
	var clipped, some bool
	for _, step := range v.Chosen {
		parts, err := v.Parts(step)
		if err != nil {
			return err
		}
		for _, p := range parts {
			clipped, some = clipped || p.clipped, some || !slices.Contains(p.Count, 0)
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	if clipped && !some {
		return v.outside(v.FirstStep(), "every block")
	}
	return nil
}

// Advance moves an index on to the part's next cell, in row-major order. It reports
// whether that is in the same row.
func (p *Part) Advance(index []int) bool {
	for d := len(index) - 1; d >= 0; d-- {
		index[d] += p.Stride[d]
		if index[d] < p.First[d]+p.Count[d]*p.Stride[d] {
			return d == len(index)-1
		}
		index[d] = p.First[d]
	}
	return false
}

// Read returns the little-endian cells of a slab, or the bytes of a string. It uses
// the memory of buf, if that has enough.
func (p *Part) Read(ctx context.Context, buf []byte, slab partition.Box) ([]byte, error) {
	v := p.variable
	if text, ok := p.Info.Value.(string); ok {
		return append(buf[:0], text...), nil
	} else if v.Kind() == bpindex.Scalar {
		return binary.Append(buf[:0], binary.LittleEndian, p.Info.Value)
	}
	start := make([]int, len(p.First))
	for d := range start {
		start[d] = p.First[d] + slab.Start[d]*p.Stride[d]
		if p.Block >= 0 {
			start[d] -= p.Info.Box.Start[d]
		}
	}
	selectors, err := v.Select(p.Step, p.Block, partition.Box{Start: start, Count: slab.Count}, p.Stride)
	if err != nil {
		return nil, err
	}
	size := slab.Cells() * v.Type().Size()
	buf = slices.Grow(buf[:0], size)[:size]
	return buf, v.choice.File.ReadBytes(ctx, buf, v.Variable.Name(), selectors...)
}

// ParseIndices reads the value of -s or -c, as in "0,2,-1" or "4x4".
func ParseIndices(text string) (indices []int, _ error) {
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",;x \t", r) }) {
		n, err := strconv.Atoi(field)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number", field)
		}
		indices = append(indices, n)
	}
	if indices == nil {
		return nil, errors.New("it is empty")
	}
	return indices, nil
}

// Narrowed reports whether a box, a start or a count was given.
func (r Request) Narrowed() bool { return r.Box != nil || r.cornered() }

func (r Request) cornered() bool { return r.Start != nil || r.Count != nil }

// corner quotes Start and Count, for a message.
func (r Request) corner() string {
	start, count := r.Start, r.Count
	if start == nil {
		start = []int{0}
	}
	if count == nil {
		count = []int{-1}
	}
	return fmt.Sprintf("the start %v and count %v", start, count)
}

// stepAxes returns 1 if Start and Count begin with the variable's steps, or else 0.
func (v *Variable) stepAxes() int {
	if v.choice.cornered() && !v.choice.ByStep && v.several {
		return 1
	}
	return 0
}

// span applies entry d of Start and Count to an axis of length n, and reports
// whether the result lies inside it. A count of -1 reaches the end, and -2 one less.
func (r Request) span(d, n int) (start, count int, ok bool) {
	count = -1
	if d < len(r.Count) {
		count = r.Count[d]
	}
	if d < len(r.Start) {
		start = r.Start[d]
	}
	if start < 0 {
		start += n
	}
	if start < 0 || start > n {
		return 0, 0, false
	}
	// Only an empty axis, or a count of 0, may start at the end.
	ok = start < n || n == 0 || count == 0
	if count < 0 {
		count += n - start + 1
	}
	return start, max(0, min(count, n-start)), ok && count >= 0 && count <= n-start
}

// cornerBox applies Start and Count to an array. If they reach outside it, it
// reports false, and the box is what lies inside.
func (v *Variable) cornerBox(shape []int) (box partition.Box, inside bool) {
	box, inside = partition.Whole(shape), true
	for d, n := range shape {
		var ok bool
		box.Start[d], box.Count[d], ok = v.choice.span(d+v.stepAxes(), n)
		inside = inside && ok
	}
	return box, inside
}

func (v *Variable) outside(step int, what string) error {
	if v.stepAxes() > 0 {
		what += " (the steps are the first axis)"
	}
	return v.errorf(step, "%s lie outside %s", v.choice.corner(), what)
}
