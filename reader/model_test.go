package reader_test

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// A model is an output of the arrays T (float64) and N (int16), each cut up in its
// own way, with gaps and overlaps, and the scalar s, which is the step.
type model struct {
	*rand.Rand
	file  *reader.File
	shape []int
	fills map[string]float64
	steps []map[string][]float64 // without the variables that skip the step
}

// eachModel runs check on outputs that are finished or not, by turns.
func eachModel(t *testing.T, n int, check func(*testing.T, *model)) {
	first, err := strconv.Atoi(cmp.Or(os.Getenv("SHEAF_SEED"), "1"))
	must(t, err)
	for seed := first; seed < first+n; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { check(t, newModel(t, seed)) })
	}
}

func newModel(t *testing.T, seed int) *model {
	m := &model{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	for range 1 + m.IntN(3) {
		m.shape = append(m.shape, 1+m.IntN(9))
	}
	if seed%4 == 0 {
		m.shape[m.IntN(len(m.shape))] *= 40 // over several pages
	}
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 3, worker.Options{Files: m.IntN(3), AllowOverlap: true})
	fills := map[string]float64{"T": []float64{0, 7, math.NaN()}[m.IntN(3)], "N": float64(m.IntN(3))}
	m.fills = fills
	for _, w := range job.Writers {
		must(t, worker.SetFill(w, "T", fills["T"]), worker.SetFill(w, "N", int16(fills["N"])))
	}
	for step := range 4 {
		arrays, puts := map[string][]float64{}, make([][]func(*worker.Step) error, 3)
		for _, name := range []string{"T", "N"} {
			if step == 0 || m.IntN(5) > 0 {
				arrays[name] = m.draw(name, fills[name], puts)
			}
		}
		m.steps = append(m.steps, arrays)
		job.Step(func(s *worker.Step, rank int) error {
			err := worker.PutScalar(s, "s", int32(step))
			for _, put := range puts[rank] {
				err = errors.Join(err, put(s))
			}
			return err
		})
	}
	if seed%2 == 0 {
		job.Close()
	}
	m.file = open(t, job.Path)
	return m
}

// draw adds a variable's blocks to the ranks' puts, and returns the array that they make.
func (m *model) draw(name string, fill float64, puts [][]func(*worker.Step) error) []float64 {
	whole := partition.Whole(m.shape)
	array, n := slices.Repeat([]float64{fill}, whole.Cells()), 1+m.IntN(8)
	for i := range n {
		box := partition.Block(m.shape, partition.Grid(m.shape, n), i)
		if m.IntN(6) == 0 {
			box = m.box()
		}
		var floats []float64
		var ints []int16
		level, nans := m.IntN(10), []int{0, 0, 0, 3, 10}[m.IntN(5)]
		for at := range m.cells(box, nil) {
			array[at] = float64(level + m.IntN(3))
			if name == "T" && m.IntN(10) < nans {
				array[at] = math.NaN()
			}
			floats, ints = append(floats, array[at]), append(ints, int16(array[at]))
		}
		rank, layout := i*len(puts)/n, worker.Global(m.shape, box.Start, box.Count)
		puts[rank] = append(puts[rank], func(s *worker.Step) error {
			if name == "T" {
				return worker.Put(s, name, floats, layout)
			}
			return worker.Put(s, name, ints, layout)
		})
	}
	return array
}

func (m *model) box() partition.Box {
	box := partition.Whole(m.shape)
	for d, n := range m.shape {
		if m.IntN(3) > 0 {
			box.Start[d] = m.IntN(n)
			box.Count[d] = min(m.IntN(2*n), n-box.Start[d])
		}
	}
	return box
}

// cells goes through the whole array, and yields the position and index of each
// cell that a box with a stride takes.
func (m *model) cells(box partition.Box, stride []int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		for at := range partition.Whole(m.shape).Cells() {
			index, taken, rest := make([]int, len(m.shape)), true, at
			for d, n := range slices.Backward(m.shape) {
				index[d], rest = rest%n, rest/n
				offset, every := index[d]-box.Start[d], 1
				if stride != nil {
					every = stride[d]
				}
				taken = taken && offset >= 0 && offset%every == 0 && offset/every < box.Count[d]
			}
			if taken && !yield(at, index) {
				return
			}
		}
	}
}

func TestRandomSelectionsEqualTheModel(t *testing.T) {
	eachModel(t, 40, func(t *testing.T, m *model) {
		for range 30 {
			box, stride := m.box(), make([]int, len(m.shape))
			for d := range stride {
				stride[d] = []int{1, 1, 2, 3, 600}[m.IntN(5)]
				box.Count[d] = (box.Count[d] + stride[d] - 1) / stride[d]
			}
			first := m.IntN(len(m.steps))
			count := 1 + m.IntN(len(m.steps)-first)
			var want []float64
			held := false
			for _, arrays := range m.steps[first:][:count] {
				if arrays["T"] == nil {
					continue
				}
				held = true
				for at := range m.cells(box, stride) {
					want = append(want, arrays["T"][at])
				}
			}
			got := slices.Repeat([]float64{-1}, len(want))
			err := reader.ReadInto(t.Context(), m.file, got, "T", reader.Steps(first, count), reader.Box(box.Start, box.Count), reader.Stride(stride))
			if held && err != nil || !held && !errors.Is(err, reader.ErrNotFound) || slices.Compare(got, want) != 0 {
				t.Fatalf("%d steps from %d, %v cells from %v by %v: %v\n got %v\nwant %v", count, first, box.Count, box.Start, stride, err, got, want)
			}
		}
	})
}

// condition draws a query, and the same in Go. That gives 1 for true, 0 for false, and 0.5 for a missing value.
func (m *model) condition(depth int, names map[string]bool) (string, func(cell map[string]float64) float64) {
	if depth > 0 {
		a, p := m.condition(m.IntN(depth), names)
		if m.IntN(4) == 0 {
			return "!(" + a + ")", func(c map[string]float64) float64 { return 1 - p(c) }
		}
		b, q := m.condition(m.IntN(depth), names)
		if m.IntN(2) == 0 {
			return "(" + a + " || " + b + ")", func(c map[string]float64) float64 { return max(p(c), q(c)) }
		}
		return a + "&&" + b, func(c map[string]float64) float64 { return min(p(c), q(c)) }
	}
	name, x, op := []string{"T", "T", "N", "s"}[m.IntN(4)], float64(m.IntN(26)-2)/2, m.IntN(8)
	if len(names) == 0 {
		name = "T"
	}
	names[name] = true
	if x == m.fills[name] && x != 0 && (op == 2 || op == 3) {
		x++ // asking for cells that equal the missing value is an error
	}
	text := fmt.Sprintf([]string{"%s<%v", "%s <= %v", "%s == %v", "%s != %v", "%s >= %v", "%[2]v < %[1]s", "isnan(%[1]s)", "2 < %s <= %v"}[op], name, x)
	return text, func(c map[string]float64) float64 {
		v := c[name]
		const isnan = 6
		missing := m.fills[name] != 0 && cmp.Compare(v, m.fills[name]) == 0
		switch {
		case missing && op != isnan:
			return 0.5
		case missing || []bool{v < x, v <= x, v == x, v != x, v >= x, v > x, math.IsNaN(v), 2 < v && v <= x}[op]:
			return 1
		}
		return 0
	}
}

func TestRandomQueriesEqualTheModel(t *testing.T) {
	var total reader.Searched
	eachModel(t, 40, func(t *testing.T, m *model) {
		defer reader.SetSearchCells([]int{3, 20, 1 << 17}[m.IntN(3)])()
		for range 15 {
			names := map[string]bool{}
			text, holds := m.condition(m.IntN(4), names)
			q, err := m.file.Query(text)
			must(t, err)
			box, first := m.box(), m.IntN(len(m.steps))
			var want, got []string
			held := false
			for step := first; step < len(m.steps); step++ {
				arrays, varies := maps.Clone(m.steps[step]), names["s"]
				for _, name := range []string{"T", "N"} {
					if slices.ContainsFunc(m.steps[1:], func(later map[string][]float64) bool { return later[name] != nil }) {
						varies = varies || names[name]
					} else {
						arrays[name] = m.steps[0][name]
					}
				}
				if arrays["T"] == nil || names["N"] && arrays["N"] == nil || !varies && held {
					continue
				}
				held = true
				for at, index := range m.cells(box, nil) {
					cell := map[string]float64{"s": float64(step)}
					for name, array := range arrays {
						cell[name] = array[at]
					}
					if holds(cell) < 1 {
						continue
					}
					var values []float64
					for _, v := range q.Variables() {
						values = append(values, cell[v.Name()])
					}
					want = append(want, fmt.Sprint(step, index, values))
				}
			}
			where := []reader.Selector{reader.Steps(first, len(m.steps)-first), reader.Box(box.Start, box.Count)}
			listed, err := q.Run(t.Context(), func(match reader.Match) error {
				got = append(got, fmt.Sprint(match.Step, match.Index, match.Values))
				return nil
			}, where...)
			counted, countErr := q.Run(t.Context(), nil, where...)
			if !held && errors.Is(err, reader.ErrNotFound) {
				continue
			}
			must(t, err, countErr)
			if !held || !slices.Equal(got, want) || listed.Matches != int64(len(want)) || counted.Matches != listed.Matches || counted.Skipped < listed.Skipped {
				t.Fatalf("%s in %v from step %d: %+v, %+v\n got %v\nwant %v", text, box, first, listed, counted, got, want)
			}
			total.Matches, total.Blocks, total.Skipped = total.Matches+listed.Matches, total.Blocks+listed.Blocks, total.Skipped+listed.Skipped
		}
	})
	if total.Matches == 0 || total.Skipped < total.Blocks/5 {
		t.Errorf("the queries prove little: %+v", total)
	}
}
