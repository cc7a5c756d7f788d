package play

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// Width returns the length of T's rows in a step. It changes, so that ranks must
// ask for space, and is sometimes large enough for the path that makes no copy.
func Width(step int) int { return []int{40, 40, 700, 3, 17000, 40, 1500}[step%7] }

// Value returns a cell of T. No two cells of any run, step or rank are equal.
func Value(run, step, rank, column int) float64 {
	return float64(run<<42|step<<22|rank<<16|column) + 0.5
}

// Begin begins step n of a run, and puts this rank's values in it.
func Begin(w *worker.Writer, run, n int) (*worker.Step, error) {
	row := make([]float64, Width(n))
	for i := range row {
		row[i] = Value(run, n, w.Rank(), i)
	}
	step := w.BeginStep()
	return step, errors.Join(
		w.SetAttribute("origin", []int{run, n}),
		worker.Put(step, "T", row, worker.Global([]int{w.Size(), len(row)}, []int{w.Rank(), 0}, []int{1, len(row)})),
		worker.PutScalar(step, "run", int64(run)))
}

// ErrWrong means that a read succeeded, and gave a value that was not put.
var ErrWrong = errors.New("wrong value")

// Check compares every cell and the attribute of a step with what was put, and returns the run that wrote it.
func Check(ctx context.Context, f *reader.File, step int) (run int, err error) {
	runs, err := reader.Read[int64](ctx, f, "run", reader.Step(step))
	if err != nil {
		return 0, err
	}
	run = int(runs[0])
	cells, err := reader.Read[float64](ctx, f, "T", reader.Step(step))
	if err != nil {
		return 0, err
	}
	if origin, err := f.AttributeAt("origin", step); err != nil || !reflect.DeepEqual(origin.Value, []int64{runs[0], int64(step)}) {
		return 0, fmt.Errorf("%w: step %d of run %d: the attribute is %v: %v", ErrWrong, step, run, origin.Value, err)
	}
	missing := f.Missing(step)
	for at, got := range cells {
		rank, want := at/Width(step), 0.0
		if !slices.Contains(missing, rank) {
			want = Value(run, step, rank, at%Width(step))
		}
		if got != want {
			return 0, fmt.Errorf("%w: step %d of run %d: cell %d is %v, not %v", ErrWrong, step, run, at, got, want)
		}
	}
	return run, nil
}
