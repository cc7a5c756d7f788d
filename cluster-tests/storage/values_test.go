package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// Each job that writes to an output is a numbered run. In every step it writes
// the array T, whose cells say which run, step and cell they are, and from each
// rank the scalar "run".
const (
	output = "out.bp"
	// smallCells is more than a page, and more than its first extent, for each of two ranks.
	smallCells = 1536
	// mebiCells is a MiB.
	mebiCells = 1 << 17
)

// value keeps a small output to six digits, to which bpls rounds a range.
func value(run, step, cell int) float64 { return float64(run*100_000 + step*2000 + cell) }

func values(run, step, from, to int) []float64 {
	list := make([]float64, to-from)
	for i := range list {
		list[i] = value(run, step, from+i)
	}
	return list
}

func writeStep(ctx context.Context, w *worker.Writer, run, cells int) error {
	s := w.BeginStep()
	return errors.Join(putStep(s, w, run, cells), s.Close(ctx))
}

func putStep(s *worker.Step, w *worker.Writer, run, cells int) error {
	from, to := w.Rank()*cells/w.Size(), (w.Rank()+1)*cells/w.Size()
	data := values(run, w.Steps(), from, to)
	return errors.Join(
		worker.Put(s, "T", data, worker.Global([]int{cells}, []int{from}, []int{to - from})),
		worker.PutScalar(s, "run", int64(run)))
}

// A history says which run wrote each step of an output.
type history []int

func (h history) plus(run, steps int) history {
	return slices.Concat(h, slices.Repeat(history{run}, steps))
}

// errWrong is a value that a reader returned without complaint, and nobody wrote.
var errWrong = errors.New("WRONG VALUE")

// A reading is all that an output says about itself.
type reading struct {
	history
	finished bool
	intact   int // steps before the first that cannot be read
}

// read checks every cell and range of an output. It goes on after an error, which
// must not hide a wrong value in a later step.
func read(path string) (r reading, err error) {
	f, err := reader.OpenIn(filesAt(path), path)
	if err != nil {
		return r, err
	}
	defer f.Close()
	r.finished = f.Finished()
	var bounds []float64
	for step := range f.Steps() {
		run, cells, stepErr := readStep(f, step)
		r.history, err = append(r.history, run), errors.Join(err, stepErr)
		if err == nil {
			r.intact++
		}
		bounds = append(bounds, value(run, step, 0), value(run, step, cells-1))
	}
	if err != nil {
		return r, err
	}
	if v, err := f.Variable("T"); err == nil {
		if least, greatest := v.Range(); len(bounds) == 0 || least != slices.Min(bounds) || greatest != slices.Max(bounds) {
			return r, fmt.Errorf("%w: T ranges from %v to %v in the runs %v", errWrong, least, greatest, r.history)
		}
	}
	_, cancelled := f.Verify(context.Background(), func(d reader.Damage) { err = errors.Join(err, d.Err) }, nil)
	return r, errors.Join(err, cancelled)
}

func readStep(f *reader.File, step int) (run, cells int, err error) {
	ctx := context.Background()
	runs, err := reader.Read[int64](ctx, f, "run", reader.Step(step))
	if errors.Is(err, reader.ErrNotFound) {
		return 0, 0, fmt.Errorf("%w: step %d is not whole: %v", errWrong, step, err)
	} else if err != nil {
		return 0, 0, err
	}
	run = int(runs[0])
	got, err := reader.Read[float64](ctx, f, "T", reader.Step(step))
	if err != nil {
		return run, 0, err
	}
	if len(got) < smallCells || !slices.Equal(got, values(run, step, 0, len(got))) {
		return run, 0, fmt.Errorf("%w: T in step %d is not what run %d wrote", errWrong, step, run)
	}
	v, err := f.Variable("T")
	if err != nil {
		return run, 0, err
	}
	blocks, err := v.Blocks(step)
	for i, b := range blocks {
		if from := b.Box.Start[0]; b.Min != got[from] || b.Max != got[from+b.Box.Count[0]-1] {
			return run, 0, fmt.Errorf("%w: block %d of step %d ranges from %v to %v", errWrong, i, step, b.Min, b.Max)
		}
	}
	return run, len(got), err
}

// expect reports an output that does not have exactly these steps.
func expect(path string, want history, finished bool) error {
	got, err := read(path)
	if err == nil && (!slices.Equal(got.history, want) || got.finished != finished) {
		return fmt.Errorf("the steps are from the runs %v, finished %t; want %v, finished %t", got.history, got.finished, want, finished)
	}
	return err
}

// subfilesOf returns the names under which ADIOS looks for the subfiles that hold steps.
func subfilesOf(path string) (names []string, err error) {
	index, err := native.Open(filesAt(path), path)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	used, err := bpindex.DataFiles(context.Background(), index)
	for number := range used {
		names = append(names, paths.Data(path, index.Setup().Subfiles, number))
	}
	return names, err
}
