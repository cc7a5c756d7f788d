package copy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

func eachSeed(t *testing.T, n int, try func(t *testing.T, r *rand.Rand, dir string)) {
	t.Parallel()
	for i := range n {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			try(t, rig.Seeded(t), t.TempDir())
		})
	}
}

// A span is FROM:TO:EVERY.
type span struct{ from, to, every int }

func randomSpan(r *rand.Rand, n int) span {
	from := r.IntN(n)
	return span{from, from + 1 + r.IntN(n-from), 1 + r.IntN(3)}
}

func (s span) String() string  { return fmt.Sprintf("%d:%d:%d", s.from, s.to, s.every) }
func (s span) has(at int) bool { return at >= s.from && at < s.to && (at-s.from)%s.every == 0 }

func TestARandomCopyEqualsTheModel(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, r *rand.Rand, dir string) {
		m := randomModel(r)
		m.write(t, filepath.Join(dir, "a.bp"), r.IntN(2))
		args := []string{"copy", "a.bp", "b.bp", "--no-sync", "--compress", fmt.Sprint(r.IntN(2)), "--files", fmt.Sprint(r.IntN(3))}
		chosen, lastPhase := span{0, m.steps, 1}, m.phase(m.steps)
		var steps []int
		stepped := r.IntN(3) > 0
		if stepped {
			chosen = randomSpan(r, m.steps)
			args = append(args, "--step", chosen.String())
		}
		for step := chosen.from; step < chosen.to; step += chosen.every {
			steps = append(steps, step)
		}
		if stepped {
			lastPhase = m.phase(steps[len(steps)-1])
		}
		named := r.IntN(2) == 0
		present := slices.DeleteFunc(slices.Clone(m.variables), func(v *variable) bool {
			return !slices.ContainsFunc(steps, func(step int) bool { return m.at(v, step) != nil })
		})
		variables := present
		if named && len(present) > 0 {
			variables = present[r.IntN(len(present)):]
			for _, v := range variables {
				args = append(args, v.name)
			}
		}
		var box []span
		if len(variables) > 0 && slices.Index(m.variables, variables[0]) < 2 && r.IntN(3) > 0 {
			box = []span{randomSpan(r, least), randomSpan(r, least)}
			args = append(args, "--box", fmt.Sprintf("%v,%v", box[0], box[1]))
		}
		t.Log(args)
		onRanks(t, dir, 1+r.IntN(3), args...).Output(t)

		f := open(t, filepath.Join(dir, "b.bp"))
		if f.Steps() != len(steps) || len(f.Variables()) != len(variables) || !f.Finished() {
			t.Fatalf("the copy has %d steps and %d variables, want %d and %d", f.Steps(), len(f.Variables()), len(steps), len(variables))
		}
		if a, _ := f.Attribute("phase"); a.Value != lastPhase {
			t.Errorf("the last phase is %v, want %v", a.Value, lastPhase)
		}
		for i, step := range steps {
			if a, _ := f.AttributeAt("phase", i); a.Value != m.phase(step) {
				t.Errorf("step %d has the phase %v, want %v", i, a.Value, m.phase(step))
			}
			for _, v := range variables {
				checkVariable(t, f, i, v, m.constant(v), m.at(v, step), box)
			}
		}
	})
}

func checkVariable(t *testing.T, f *reader.File, step int, want *variable, constant bool, w *write, box []span) {
	v, err := f.Variable(want.name)
	rig.Must(t, err)
	written, has := v.StepFor(step)
	form := fmt.Sprint(v.Name(), v.Kind(), v.Type(), v.ColumnMajor(), v.Constant(), has, integer(v.Fill()))
	if other := fmt.Sprint(want.name, want.kind, want.typ, want.columnMajor, constant, w != nil, want.fill); form != other {
		t.Fatalf("step %d has %s, want %s", step, form, other)
	} else if !has {
		return
	}
	if v.Kind() == bpindex.Global {
		cells := w.dense(want.fill)
		if v.Axes() == len(box) {
			var taken []int
			for i, n := range cells {
				if box[0].has(i/w.shape[1]) && box[1].has(i%w.shape[1]) {
					taken = append(taken, n)
				}
			}
			cells = taken
		}
		if got := integers(t, f, v, v.Shape(written), reader.Step(written)); !slices.Equal(got, cells) {
			t.Errorf("step %d: %s has other values", step, v.Name())
		}
		if v.Axes() == len(box) {
			return
		}
	}
	infos, err := v.Blocks(written)
	rig.Must(t, err)
	var blocks []block
	for i, info := range infos {
		b := block{info.Rank, info.Box, []int{integer(info.Value)}}
		if v.Kind() != bpindex.Scalar {
			b.cells = integers(t, f, v, b.box.Count, reader.Step(written), reader.Block(i))
		}
		blocks = append(blocks, b)
	}
	if fmt.Sprint(blocks) != fmt.Sprint(w.blocks) {
		t.Errorf("step %d: %s has the blocks %.80v, want %.80v", step, v.Name(), fmt.Sprint(blocks), fmt.Sprint(w.blocks))
	}
}

func integers(t *testing.T, f *reader.File, v *reader.Variable, shape []int, selectors ...reader.Selector) (cells []int) {
	stored := make([]byte, partition.Whole(shape).Cells()*v.Type().Size())
	rig.Must(t, f.ReadBytes(t.Context(), stored, v.Name(), selectors...))
	for cell := range slices.Chunk(stored, v.Type().Size()) {
		cells = append(cells, integer(v.Type().Decode(cell)))
	}
	return cells
}

func integer(value any) (n int) {
	switch x := value.(type) {
	case int16:
		n = int(x)
	case float64:
		n = int(x)
	case complex64:
		n = int(real(x))
	case string:
		n, _ = strconv.Atoi(x)
	}
	return n
}

// The second output has the first one's global arrays in other blocks, types and fill values, with some cells changed.
func TestDiffFindsExactlyThePlantedDifferences(t *testing.T) {
	eachSeed(t, 20, func(t *testing.T, r *rand.Rand, dir string) {
		const tolerance = 2
		m := randomModel(r)
		m.write(t, filepath.Join(dir, "a.bp"), r.IntN(2))
		want := map[string]*tally{}
		for _, v := range m.variables {
			want[v.name] = new(tally)
			if v.kind == bpindex.Scalar {
				continue
			}
			oldFill := v.fill
			if v.kind == bpindex.Global && r.IntN(4) == 0 {
				v.fill = -5
			}
			v.typ = []bpindex.Type{bpindex.Int16, bpindex.Float64, bpindex.Complex64}[r.IntN(3)]
			for i, written := range slices.Sorted(maps.Keys(v.writes)) {
				w, step := v.writes[written], written
				if i == 0 && m.constant(v) {
					step = 0
				}
				if v.kind == bpindex.Local {
					for i, b := range w.blocks {
						before := slices.Clone(b.cells)
						b.cells[r.IntN(len(b.cells))] += r.IntN(2) * r.IntN(9)
						want[v.name].add(step, i, b.box.Count, before, b.cells, tolerance)
					}
					continue
				}
				before := w.dense(oldFill)
				w.rearrange(r, m.ranks)
				want[v.name].add(step, -1, w.shape, before, w.dense(v.fill), tolerance)
			}
		}
		m.write(t, filepath.Join(dir, "b.bp"), r.IntN(2))
		got := compare(t, dir, "a.bp", "b.bp", "--atol", fmt.Sprint(tolerance))
		for name, w := range want {
			e := got.Variables[name]
			found := tally{e.Different, e.First.place(), e.Largest.place(), w.distance}
			if found != *w || e.Agree != (w.different == 0) || e.Mismatch != "" {
				t.Errorf("%s: found %+v (%s), want %+v", name, found, e.Mismatch, *w)
			}
		}
		if len(got.Attributes) > 0 {
			t.Errorf("attributes differ: %v", got.Attributes)
		}
	})
}

// rearrange cuts the blocks into slabs, deals them out again in order, and may add a cell anywhere.
func (w *write) rearrange(r *rand.Rand, ranks int) {
	var blocks []block
	for _, b := range w.blocks {
		for slab := range b.box.Slabs(1 + r.IntN(b.box.Cells())) {
			blocks = append(blocks, block{box: partition.Box{Start: slices.Clone(slab.Start), Count: slices.Clone(slab.Count)}, cells: b.cells[:slab.Cells()]})
			b.cells = b.cells[slab.Cells():]
		}
	}
	for range r.IntN(3) {
		start := indexOf(r.IntN(partition.Whole(w.shape).Cells()), w.shape)
		blocks = append(blocks, block{box: partition.Box{Start: start, Count: slices.Repeat([]int{1}, len(start))}, cells: []int{r.IntN(8)}})
	}
	for i := range blocks {
		blocks[i].rank = i * ranks / len(blocks)
	}
	w.blocks = blocks
}

type tally struct {
	different      int64
	first, largest string
	distance       int
}

func (t *tally) add(step, block int, shape, a, b []int, tolerance int) {
	for i := range a {
		distance := max(a[i]-b[i], b[i]-a[i])
		if distance <= tolerance {
			continue
		}
		t.different++
		if distance > t.distance {
			t.distance, t.largest = distance, (&difference{Steps: []int{step, step}, Block: &block, Index: indexOf(i, shape), Distance: distance}).String()
		}
		if t.first == "" {
			t.first = t.largest
		}
	}
}

// place is String without the values, whose form depends on the types.
func (d *difference) place() string {
	if d == nil {
		return ""
	}
	bare := *d
	bare.Values = nil
	return bare.String()
}
