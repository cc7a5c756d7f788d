package worker_test

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A model is what a reader should see. It works cell by cell, and shares no
// arithmetic with the code that it judges.
type model struct {
	steps      int
	variables  []*variable
	attributes map[string]any
	// rewound has, by number of steps, the attributes that a rewind to those leaves.
	rewound []map[string]any
}

type variable struct {
	element     // zero for a string
	label       string
	kind        bpindex.Kind
	dims        int
	columnMajor bool
	fill        []byte
	steps       map[int]*instance
}

// An instance is a variable in one step, with its axes as a reader sees them.
type instance struct {
	shape  []int
	blocks []block // by rank, and then in the order written
}

type block struct {
	rank   int
	box    partition.Box
	values []byte
}

func product(count []int) int {
	n := 1
	for _, length := range count {
		n *= length
	}
	return n
}

// cells yields the position in box and the coordinates of each cell, row-major.
func cells(box partition.Box) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		at := make([]int, len(box.Count))
		for i := range product(box.Count) {
			for d, rest := len(at)-1, i; d >= 0; d-- {
				at[d], rest = box.Start[d]+rest%box.Count[d], rest/box.Count[d]
			}
			if !yield(i, at) {
				return
			}
		}
	}
}

// position is the inverse of cells.
func position(box partition.Box, at []int) (i int, inside bool) {
	for d, n := range box.Count {
		if at[d] < box.Start[d] || at[d] >= box.Start[d]+n {
			return 0, false
		}
		i = i*n + at[d] - box.Start[d]
	}
	return i, true
}

// paint copies b's cells to the array dst, which covers box.
func (b block) paint(dst []byte, box partition.Box, size int) {
	for from, at := range cells(b.box) {
		if to, inside := position(box, at); inside {
			copy(dst[to*size:], b.values[from*size:][:size])
		}
	}
}

func (v *variable) fillValue() []byte {
	if v.fill == nil {
		return make([]byte, v.size)
	}
	return v.fill
}

func (v *variable) expect(box partition.Box, blocks ...block) []byte {
	want := bytes.Repeat(v.fillValue(), product(box.Count))
	for _, b := range blocks {
		b.paint(want, box, v.size)
	}
	return want
}

func (v *variable) summaryOf(values []byte) summary {
	if v.size == 0 {
		return summary{}
	}
	return v.summarise(values)
}

// rewind forgets the steps from the given one on.
func (m *model) rewind(steps int) {
	m.steps, m.attributes, m.rewound = steps, maps.Clone(m.rewound[steps]), m.rewound[:steps+1]
	for _, v := range m.variables {
		maps.DeleteFunc(v.steps, func(step int, _ *instance) bool { return step >= steps })
	}
}

// check compares all of the output at path with the model.
func (m *model) check(t *rapid.T, path string, finished bool) {
	f, err := reader.Open(path)
	must(t, err)
	defer func() { must(t, f.Close()) }()
	equal(t, "finished", f.Finished(), finished)
	equal(t, "steps", f.Steps(), m.steps)
	attributes := map[string]any{}
	for _, a := range f.Attributes() {
		attributes[a.Name] = a.Value
	}
	equal(t, "attributes", attributes, m.attributes)
	written := 0
	for _, v := range m.variables {
		if len(v.steps) > 0 {
			v.check(t, f)
			written++
		}
	}
	equal(t, "variables", len(f.Variables()), written)
}

func (v *variable) check(t *rapid.T, f *reader.File) {
	got, err := f.Variable(v.label)
	must(t, err)
	kind, steps := v.kind, slices.Sorted(maps.Keys(v.steps))
	if kind == bpindex.Joined {
		kind = bpindex.Global
	}
	equal(t, v.label, []any{got.Type().String(), got.Kind(), got.ColumnMajor(), got.Steps()}, []any{v.name, kind, v.columnMajor, steps})
	if kind == bpindex.Global {
		equal(t, v.label+": fill", fmt.Sprint(got.Fill()), fmt.Sprint(v.decode(v.fillValue())))
	}
	var all []byte
	changes := false
	for _, step := range steps {
		in, where := v.steps[step], fmt.Sprintf("%s, step %d", v.label, step)
		equal(t, where+": shape", got.Shape(step), in.shape)
		changes = changes || !slices.Equal(in.shape, v.steps[steps[0]].shape)
		infos, err := got.Blocks(step)
		must(t, err)
		equal(t, where+": blocks", len(infos), len(in.blocks))
		for i, b := range in.blocks {
			info, where := infos[i], fmt.Sprintf("%s, block %d", where, i)
			equal(t, where, []any{info.Rank, info.Box.String()}, []any{b.rank, b.box.String()})
			equal(t, where+": range", summary{info.Min, info.Max, info.HasNaN}, v.summaryOf(b.values))
			v.checkBlock(t, f, where, b, reader.Step(step), reader.Block(i))
			all = append(all, b.values...)
		}
		switch kind {
		case bpindex.Global:
			box := drawBox(t, in.shape)
			v.checkRead(t, f, where, v.expect(partition.Whole(in.shape), in.blocks...), reader.Step(step))
			v.checkRead(t, f, where+box.String(), v.expect(box, in.blocks...), reader.Step(step), reader.Box(box.Start, box.Count))
		case bpindex.Scalar:
			v.checkBlock(t, f, where, in.blocks[0], reader.Step(step))
		}
	}
	equal(t, v.label+": range", rangeOf(got), v.summaryOf(all))
	equal(t, v.label+": shape changes", got.ShapeChanges(), changes)
}

func (v *variable) checkBlock(t *rapid.T, f *reader.File, where string, b block, selectors ...reader.Selector) {
	if v.size == 0 {
		got, err := reader.ReadString(t.Context(), f, v.label, selectors...)
		must(t, err)
		equal(t, where, got, string(b.values))
		return
	}
	v.checkRead(t, f, where, b.values, selectors...)
	box := drawBox(t, b.box.Count)
	b.box = partition.Whole(b.box.Count)
	v.checkRead(t, f, where+box.String(), v.expect(box, b), append(selectors, reader.Box(box.Start, box.Count))...)
}

func (v *variable) checkRead(t *rapid.T, f *reader.File, where string, want []byte, selectors ...reader.Selector) {
	got, err := v.read(f, v.label, selectors...)
	must(t, err)
	equal(t, where, string(got), string(want))
	// A buffer that is not zero shows cells that the reader forgot.
	dirty := bytes.Repeat([]byte{0xa5}, len(want))
	must(t, f.ReadBytes(t.Context(), dirty, v.label, selectors...))
	equal(t, where+" into a buffer", string(dirty), string(want))
}

// drawBox draws a box inside shape. It is seldom empty, unless shape is.
func drawBox(t *rapid.T, shape []int) partition.Box {
	box := partition.Whole(shape)
	for d, n := range shape {
		if n > 0 && rapid.Bool().Draw(t, "narrow") {
			box.Start[d] = rapid.IntRange(0, n-1).Draw(t, "start")
			box.Count[d] = n - box.Start[d] - rapid.IntRange(0, n-box.Start[d]).Draw(t, "short")
		}
	}
	return box
}
