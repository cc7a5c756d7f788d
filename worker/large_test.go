package worker_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func TestAFragmentOfManyPages(t *testing.T) {
	const blocks, names = 20_000, 700
	name := func(i int) string { return fmt.Sprint(strings.Repeat("n", 1000), i) }
	job := create(t, 2, worker.Options{Files: 1})
	job.Step(func(s *worker.Step, rank int) (err error) {
		if rank == 0 {
			return nil
		}
		values := ramp[float64](0, blocks)
		for i := range values {
			err = errors.Join(err, worker.Put(s, "T", values[i:i+1], line(blocks, i, 1)))
		}
		for i := range names {
			err = errors.Join(err, worker.PutScalar(s, name(i), i))
		}
		return err
	})
	segment, err := os.Stat(paths.Generation{Output: job.Path, Number: 1}.Segment(onlyTerm(t, job.Path)))
	must(t, err)
	if segment.Size() < 1<<20 {
		t.Fatalf("the step's index is only %d bytes", segment.Size())
	}
	job.Step(func(s *worker.Step, rank int) error { return worker.Put(s, "T", []float64{-1}, line(2, rank, 1)) })
	// What is set after the last step travels in pages too.
	large := ramp[float64](0, 150_000)
	must(t, job.Writers[1].SetAttribute("large", large))

	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "blocks and variables", []int{len(blocksOf(t, f, "T", 0)), len(f.Variables())}, []int{blocks, names + 1})
		equal(t, "step 0", read[float64](t, f, "T"), ramp[float64](0, blocks))
		equal(t, "step 1", read[float64](t, f, "T", reader.Step(1)), []float64{-1, -1})
		for i := range names {
			equal(t, "scalar", read[int](t, f, name(i)), []int{i})
		}
		if f.Finished() {
			equal(t, "attribute", f.Attributes()[0].Value, large)
		}
	})
}

func onlyTerm(t *testing.T, path string) uint64 {
	t.Helper()
	terms, err := paths.Generation{Output: path, Number: 1}.Terms(storage.OS)
	must(t, err)
	equal(t, "segments", len(terms), 1)
	return terms[0]
}

// Blocks are gathered below 128 KiB, and above it written in tiles of 1 MiB.
func TestBlocksAroundTheSizesAtWhichWritingChanges(t *testing.T) {
	counts := [][]int{{127, 256}, {128, 256}, {129, 257}, {1024, 256}, {3, 200_001}, {40_001, 7}}
	job := create(t, 2, worker.Options{Files: 1})
	want := make([][]float32, len(counts))
	for i, count := range counts {
		want[i] = ramp[float32](1, product(count))
		want[i][len(want[i])/2], want[i][len(want[i])-2] = float32(math.NaN()), -5
	}
	// Rank 1 has the same cells as rank 0, among ghost cells that would spoil the range.
	job.Step(func(s *worker.Step, rank int) (err error) {
		for i, count := range counts {
			values, layout := want[i], worker.Local(count)
			if rank == 1 {
				width := count[1] + 3
				values = slices.Repeat([]float32{1e9}, (count[0]+1)*width)
				for row := range count[0] {
					copy(values[(row+1)*width+2:], want[i][row*count[1]:][:count[1]])
				}
				layout = layout.Inside([]int{count[0] + 1, width}, []int{1, 2})
			}
			err = errors.Join(err, worker.Put(s, "T", values, layout))
		}
		return err
	})
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		blocks := blocksOf(t, f, "T", 0)
		equal(t, "blocks", len(blocks), 2*len(counts))
		for i, b := range blocks {
			where, count, values := fmt.Sprint("block ", i), counts[i%len(counts)], want[i%len(counts)]
			equal(t, where, summary{b.Min, b.Max, b.HasNaN}, summary{float32(-5), float32(len(values)), true})
			for _, box := range []partition.Box{
				partition.Whole(count),
				{Start: []int{0, 5}, Count: []int{count[0], 1}},
				{Start: []int{1, 1}, Count: []int{count[0] - 1, count[1] - 2}},
			} {
				var cells []float32
				for row := range box.Count[0] {
					cells = append(cells, values[(box.Start[0]+row)*count[1]+box.Start[1]:][:box.Count[1]]...)
				}
				got := read[float32](t, f, "T", reader.Block(i), reader.Box(box.Start, box.Count))
				equal(t, where+box.String(), string(mem.Bytes(got)), string(mem.Bytes(cells)))
			}
		}
	})
}

// A step of more than 8,192 blocks is packed while it waits, and written in several process groups.
func TestAStepOfVeryManyBlocks(t *testing.T) {
	const blocks, cells = 20_000, 2 * 20_000
	closeAsync := func(s *worker.Step) error {
		_, err := s.CloseAsync(t.Context())
		return err
	}
	for name, c := range map[string]struct {
		opts  worker.Options
		close func(*worker.Step) error
	}{
		"closed":         {worker.Options{Files: 1}, func(s *worker.Step) error { return s.Close(t.Context()) }},
		"compressed":     {worker.Options{Files: 1, Compression: 1}, closeAsync},
		"async":          {worker.Options{Files: 1}, closeAsync},
		"a small buffer": {worker.Options{Buffer: 1 << 20}, closeAsync},
	} {
		t.Run(name, func(t *testing.T) {
			job := create(t, 2, c.opts)
			w, idle := job.Writers[0], job.Writers[1]
			for step := range 2 {
				_, err := idle.BeginStep().CloseAsync(t.Context())
				s, values := w.BeginStep(), ramp[float64](step, cells)
				framed, flat := ramp[int32](0, 4), make([]float64, 512)
				for i := range blocks {
					at := i * 7 % blocks * 2
					err = errors.Join(err, worker.Put(s, "T", values[at:at+2], line(cells, at, 2)))
					if i%100 == 0 {
						err = errors.Join(err, worker.PutScalar(s, "i", i), worker.Put(s, "flat", flat, worker.Joined([]int{512})),
							worker.Put(s, "column", framed, worker.Joined([]int{2, 1}).Inside([]int{2, 2}, []int{0, 1})))
					}
				}
				must(t, errors.Join(err, c.close(s)))
				clear(values)
				clear(framed)
			}
			must(t, errors.Join(w.Wait(t.Context()), idle.Wait(t.Context())))
			beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
				for step := range 2 {
					equal(t, "T", read[float64](t, f, "T", reader.Step(step)), ramp[float64](step, cells))
					equal(t, "column", read[int32](t, f, "column", reader.Step(step)), slices.Repeat([]int32{1, 3}, blocks/100))
					equal(t, "flat", read[float64](t, f, "flat", reader.Step(step)), make([]float64, 512*blocks/100))
					equal(t, "i", read[int](t, f, "i", reader.Step(step), reader.Block(150)), []int{15_000})
				}
				equal(t, "range", rangeOf(find(t, f, "T")), summary{0.0, float64(cells), false})
			})
		})
	}
}
