package reader_test

import (
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

const ghost = -1.0

// surrounded returns cells, of shape count, from offset in an array of ghost cells of shape memory.
func surrounded(cells []float64, count, memory, offset []int) []float64 {
	whole := partition.Whole(memory)
	array := slices.Repeat([]float64{ghost}, whole.Cells())
	for run := range partition.Runs(whole, partition.Box{Start: offset, Count: count}) {
		copy(array[run.Dst:], cells[run.Src:][:run.Len])
	}
	return array
}

func TestRandomSelectionsInsideGhostCellsEqualTheModel(t *testing.T) {
	eachModel(t, 16, func(t *testing.T, m *model) {
		for range 40 {
			box, axes := m.box(), len(m.shape)
			stride, memory, offset := make([]int, axes), make([]int, axes), make([]int, axes)
			for d := range axes {
				stride[d] = []int{1, 1, 1, 2, 3}[m.IntN(5)]
				box.Count[d] = (box.Count[d] + stride[d] - 1) / stride[d]
				offset[d] = m.IntN(2) * m.IntN(3)
				memory[d] = offset[d] + box.Count[d] + m.IntN(2)*m.IntN(3)
			}
			steps := 1 + m.IntN(len(m.steps))
			var want []float64
			for _, arrays := range m.steps[:steps] {
				if arrays["T"] == nil {
					continue
				}
				var cells []float64
				for at := range m.cells(box, stride) {
					cells = append(cells, arrays["T"][at])
				}
				want = append(want, surrounded(cells, box.Count, memory, offset)...)
			}
			got := slices.Repeat([]float64{ghost}, len(want))
			err := reader.ReadInto(t.Context(), m.file, got, "T", reader.Steps(0, steps), reader.Box(box.Start, box.Count), reader.Stride(stride), reader.Inside(memory, offset))
			if err != nil || slices.Compare(got, want) != 0 {
				t.Fatalf("%v by %v, from %v in %v: %v\n got %v\nwant %v", box, stride, offset, memory, err, got, want)
			}
		}
	})
}

func TestALargeReadInsideGhostCellsMakesNoCopy(t *testing.T) {
	shape, memory, offset := []int{2048, 1024}, []int{2050, 1027}, []int{1, 2}
	cells := make([]float64, shape[0]*shape[1])
	for i := range cells {
		cells[i] = float64(i)
	}
	want := surrounded(cells, shape, memory, offset)
	for level := range 2 {
		job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 2, worker.Options{Compression: level, NoSync: true})
		job.Step(func(s *worker.Step, rank int) error {
			half := len(cells) / 2
			return worker.Put(s, "T", cells[rank*half:][:half], worker.Global(shape, []int{1024 * rank, 0}, []int{1024, 1024}))
		})
		job.Close()
		f, got := open(t, job.Path), slices.Repeat([]float64{ghost}, len(want))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(t, reader.ReadInto(t.Context(), f, got, "T", reader.Inside(memory, offset)))
		runtime.ReadMemStats(&after)
		if !slices.Equal(got, want) {
			t.Errorf("at level %d the array differs", level)
		}
		// The buffers for decompression depend on the number of cores.
		if used := after.TotalAlloc - before.TotalAlloc; level == 0 && used > uint64(len(cells))*8/2 {
			t.Errorf("the read allocates %d bytes", used)
		}
	}
}

// sideBySide writes an array of distinct cells as so many blocks along its last axis.
func sideBySide(t testing.TB, shape []int, blocks, level int) (*reader.File, []float64) {
	whole, last := partition.Whole(shape), len(shape)-1
	cells := make([]float64, whole.Cells())
	for i := range cells {
		cells[i] = float64(i)
	}
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 1, worker.Options{Compression: level, NoSync: true})
	job.Step(func(s *worker.Step, _ int) error {
		for i := range blocks {
			box := partition.Whole(shape)
			box.Count[last] /= blocks
			box.Start[last] = i * box.Count[last]
			must(t, worker.Put(s, "T", cells, worker.Global(shape, box.Start, box.Count).Inside(shape, box.Start)))
		}
		return nil
	})
	job.Close()
	f, err := reader.Open(job.Path)
	must(t, err)
	t.Cleanup(func() { f.Close() })
	return f, cells
}

// padded returns the memory shape and the offset for one ghost cell on every side.
func padded(shape []int) (memory, offset []int) {
	for _, n := range shape {
		memory, offset = append(memory, n+2), append(offset, 1)
	}
	return memory, offset
}

func TestRowsOfAnyLengthCrossTheEndsOfReadsAndPieces(t *testing.T) {
	for _, shape := range [][]int{{50000, 6}, {5000, 3, 1, 6}, {30, 5002}, {7, 20002}, {2, 300002}} {
		for _, c := range []struct{ blocks, level int }{{1, 0}, {2, 0}, {1, 1}, {2, 1}} {
			f, cells := sideBySide(t, shape, c.blocks, c.level)
			memory, offset := padded(shape)
			want := surrounded(cells, shape, memory, offset)
			got := slices.Repeat([]float64{ghost}, len(want))
			must(t, reader.ReadInto(t.Context(), f, got, "T", reader.Inside(memory, offset)))
			if !slices.Equal(got, want) {
				t.Errorf("the shape %v differs in %d blocks at level %d", shape, c.blocks, c.level)
			}
		}
	}
}

// BenchmarkInside compares a read into ghost cells with a read and a copy.
func BenchmarkInside(b *testing.B) {
	for _, shape := range [][]int{{1 << 19, 3}, {1 << 17, 3, 3}, {1 << 18, 6}, {2048, 1023}} {
		f, cells := sideBySide(b, shape, 2-shape[len(shape)-1]%2, 0)
		memory, offset := padded(shape)
		array := make([]float64, partition.Whole(memory).Cells())
		b.Run(fmt.Sprint(shape, "/inside"), func(b *testing.B) {
			for b.Loop() {
				must(b, reader.ReadInto(b.Context(), f, array, "T", reader.Inside(memory, offset)))
			}
		})
		b.Run(fmt.Sprint(shape, "/copied"), func(b *testing.B) {
			for b.Loop() {
				must(b, reader.ReadInto(b.Context(), f, cells, "T"))
				partition.Copy(mem.Bytes(array), partition.Whole(memory), mem.Bytes(cells), partition.Box{Start: offset, Count: shape}, 8)
			}
		})
	}
}

func TestGhostCellsThatDoNotFitAreRefused(t *testing.T) {
	job := create(t, 2, 1)
	addStep(t, job)
	job.Close()
	f := open(t, job.Path)
	for _, c := range []struct {
		memory, offset []int
		want           string
	}{
		{[]int{6}, []int{3}, "count [4] at offset [3] does not lie inside the memory shape [6]"},
		{[]int{6}, []int{-1}, "does not lie inside"},
		{[]int{6}, nil, "does not lie inside"},
		{[]int{1, 6}, []int{0, 1}, "does not lie inside"},
		{[]int{math.MaxInt}, []int{1}, "overflows"},
		{[]int{7}, []int{1}, "is 7 elements, and the slice has 6"},
	} {
		got := make([]int32, 6)
		err := reader.ReadInto(t.Context(), f, got, "T", reader.Inside(c.memory, c.offset))
		if err == nil || slices.Max(got) != 0 {
			t.Fatalf("from %v in %v it reads %v", c.offset, c.memory, got)
		}
		rig.Contains(t, err.Error(), c.want)
	}
	q, err := f.Query("T > 0")
	must(t, err)
	if _, err := q.Run(t.Context(), nil, reader.Inside([]int{6}, []int{1})); err == nil {
		t.Error("a query takes ghost cells")
	}
}
