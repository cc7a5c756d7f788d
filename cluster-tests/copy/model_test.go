package copy

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/worker"
)

// A model is an output, kept as what its ranks put. All its values are small integers, so any type can hold them.
type model struct {
	ranks, steps int
	variables    []*variable
	// phases has the value that the attribute "phase" gets in a step, or at the close.
	phases map[int]int64
}

type variable struct {
	name        string
	kind        bpindex.Kind
	typ         bpindex.Type
	columnMajor bool
	fill        int
	declared    bool // as a constant
	writes      map[int]*write
}

type write struct {
	shape  []int
	blocks []block // by rank
}

type block struct {
	rank  int
	box   partition.Box
	cells []int
}

// least is the shortest axis of a global array, so that a box within it fits them all.
const least = 6

func randomModel(r *rand.Rand) *model {
	m := &model{ranks: 1 + r.IntN(3), steps: 1 + r.IntN(6), phases: map[int]int64{}}
	for step := range m.steps + 1 {
		if r.IntN(3) == 0 {
			m.phases[step] = int64(step)
		}
	}
	for i, name := range []string{"T", "/p", "fluid/u", "ids", "n", "label"} {
		v := &variable{name: name, kind: []bpindex.Kind{bpindex.Global, bpindex.Local, bpindex.Scalar}[max(0, min(i-2, 2))], writes: map[int]*write{}}
		v.typ, v.declared = []bpindex.Type{bpindex.Int16, bpindex.Float64, bpindex.Complex64}[r.IntN(3)], r.IntN(6) == 0
		axes := []int{2, 2, 3, 1 + r.IntN(2), 0, 0}[i]
		v.columnMajor = axes > 0 && r.IntN(3) == 0
		if name == "label" {
			v.typ = bpindex.String
		} else if v.kind == bpindex.Global {
			v.fill = -r.IntN(2)
		}
		// Some are in every step, some in a few, and some only in one, which may be the first.
		chance, surely, scale := []float64{1, 0.5, 0}[r.IntN(3)], r.IntN(m.steps)*r.IntN(2), 1+r.IntN(2)*(r.IntN(300)/max(1, axes*axes*axes/4))
		for step := range m.steps {
			if step == surely || r.Float64() < chance {
				v.writes[step] = m.randomWrite(r, v.kind, axes, scale)
			}
		}
		m.variables = append(m.variables, v)
	}
	return m
}

// randomWrite returns blocks that may overlap, and may leave most cells unwritten.
func (m *model) randomWrite(r *rand.Rand, kind bpindex.Kind, axes, scale int) *write {
	w := &write{shape: make([]int, axes)}
	for d := range w.shape {
		w.shape[d] = least + r.IntN(scale)
	}
	for rank := range m.ranks {
		n := r.IntN(3)
		if kind == bpindex.Scalar {
			n = 1
		}
		for range n {
			b := block{rank: rank, box: partition.Whole(w.shape)}
			for d, length := range w.shape {
				b.box.Count[d] = 1 + r.IntN(min(length, 20))
				if kind == bpindex.Global {
					b.box.Start[d] = r.IntN(min(length-b.box.Count[d]+1, 1+r.IntN(length)))
				}
			}
			for range b.box.Cells() {
				b.cells = append(b.cells, r.IntN(1000))
			}
			w.blocks = append(w.blocks, b)
		}
	}
	return w
}

func (m *model) write(t *testing.T, path string, level int) {
	job := jobtest.Create(t, path, m.ranks, worker.Options{AllowOverlap: true, Compression: level})
	for step := range m.steps + 1 {
		if phase, ok := m.phases[step]; ok {
			rig.Must(t, job.Writers[0].SetAttribute("phase", phase))
		}
		for _, v := range m.variables {
			if v.declared && step == m.steps {
				rig.Must(t, job.Writers[0].SetAttribute(v.name+"/constant", "true"))
			}
		}
		if step < m.steps {
			job.Step(func(s *worker.Step, rank int) (err error) {
				for _, v := range m.variables {
					err = errors.Join(err, v.put(job.Writers[rank], s, v.writes[step]))
				}
				return err
			})
		}
	}
	job.Close()
}

func (v *variable) put(out *worker.Writer, s *worker.Step, w *write) error {
	switch {
	case w == nil:
		return nil
	case v.typ == bpindex.String:
		return worker.PutString(s, v.name, fmt.Sprint(w.blocks[out.Rank()].cells[0]))
	case v.typ == bpindex.Int16:
		return putAs(out, s, v, w, func(n int) int16 { return int16(n) })
	case v.typ == bpindex.Float64:
		return putAs(out, s, v, w, func(n int) float64 { return float64(n) })
	}
	return putAs(out, s, v, w, func(n int) complex64 { return complex(float32(n), 0) })
}

func putAs[T bpindex.Element](out *worker.Writer, s *worker.Step, v *variable, w *write, convert func(int) T) (err error) {
	if v.kind == bpindex.Scalar {
		return worker.PutScalar(s, v.name, convert(w.blocks[out.Rank()].cells[0]))
	} else if v.fill != 0 {
		err = worker.SetFill(out, v.name, convert(v.fill))
	}
	given := func(axes []int) []int {
		if axes = slices.Clone(axes); v.columnMajor {
			slices.Reverse(axes)
		}
		return axes
	}
	// The empty block gives the step the variable even if it has no other.
	for _, b := range append([]block{{rank: out.Rank(), box: partition.Whole(make([]int, len(w.shape)))}}, w.blocks...) {
		layout := worker.Global(given(w.shape), given(b.box.Start), given(b.box.Count))
		if v.kind == bpindex.Local {
			layout = worker.Local(given(b.box.Count))
		}
		if v.columnMajor {
			layout = layout.ColumnMajor()
		}
		var data []T
		for _, n := range b.cells {
			data = append(data, convert(n))
		}
		if b.rank == out.Rank() {
			err = errors.Join(err, worker.Put(s, v.name, data, layout))
		}
	}
	return err
}

func (m *model) constant(v *variable) bool {
	return v.declared || m.steps > 1 && len(v.writes) == 1 && v.writes[0] != nil
}

// at returns what a variable has in a step, or nil.
func (m *model) at(v *variable, step int) *write {
	w := v.writes[step]
	for other := step; other >= 0 && w == nil && m.constant(v); other-- {
		w = v.writes[other]
	}
	for other := step; other < m.steps && w == nil && m.constant(v); other++ {
		w = v.writes[other]
	}
	return w
}

// phase returns the value of that attribute in a step, or nil.
func (m *model) phase(step int) any {
	for ; step >= 0; step-- {
		if phase, ok := m.phases[step]; ok {
			return phase
		}
	}
	if phase, ok := m.phases[m.steps]; ok && len(m.phases) == 1 {
		return phase
	}
	return nil
}

// dense returns all cells of a global array.
func (w *write) dense(fill int) []int {
	cells := slices.Repeat([]int{fill}, partition.Whole(w.shape).Cells())
	for _, b := range w.blocks {
		for i, n := range b.cells {
			position := 0
			for d, at := range indexOf(i, b.box.Count) {
				position = position*w.shape[d] + b.box.Start[d] + at
			}
			cells[position] = n
		}
	}
	return cells
}

func indexOf(position int, shape []int) []int {
	index := make([]int, len(shape))
	for d, n := range slices.Backward(shape) {
		index[d], position = position%n, position/n
	}
	return index
}
