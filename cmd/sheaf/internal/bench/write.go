package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// write returns the time spent in Sheaf, which includes starting the coordinator.
func (w *Workload) write(ctx context.Context, data []float64, box partition.Box, warm *reserve) (time.Duration, error) {
	var (
		clock stopwatch
		out   *worker.Writer
	)
	names, cells, layout := make([]string, w.Variables), w.heldCells(box), worker.Global(w.shape(), box.Start, box.Count)
	for v := range names {
		names[v] = variableName(v)
	}
	if w.Ghosts > 0 {
		memory := w.memory(box)
		layout = layout.Inside(memory[:], []int{w.Ghosts, w.Ghosts, w.Ghosts})
	}
	writeStep := func() error {
		step := out.BeginStep()
		for v, name := range names {
			if err := worker.Put(step, name, data[v*cells:][:cells], layout); err != nil {
				return err
			}
		}
		if w.Async {
			_, err := step.CloseAsync(ctx) // out.Close waits, and reports a refusal
			return err
		}
		return step.Close(ctx)
	}
	for _, o := range w.outputs() {
		clock.time(func() (err error) {
			out, err = worker.Create(ctx, o.path, worker.Options{Files: w.Files, Buffer: w.Buffer, Compression: w.Compression, Durable: w.Name == "durable"})
			return err
		})
		for n := o.first; n < o.first+o.steps && clock.err == nil; n++ {
			if n > 0 {
				time.Sleep(w.Pause)
			}
			clock.err = warm.keep(w.Steps - n - 1)
			w.stamp(data, box, n)
			clock.time(writeStep)
		}
		clock.time(func() error { return out.Close(ctx) })
	}
	return clock.total, clock.err
}

// stamp sets the only cells that depend on the step: one in each plane.
func (w *Workload) stamp(data []float64, box partition.Box, step int) {
	for v := range w.Variables {
		for z := range box.Count[0] {
			w.row(data, box, v, z, w.Block[1]/2)[0] = -float64(step + 1)
		}
	}
}

// readBack checks every value that a rank wrote.
func (w *Workload) readBack(ctx context.Context, data []float64, box partition.Box) error {
	if w.Unchecked {
		return nil
	}
	for _, o := range w.outputs() {
		if err := w.readBackOutput(ctx, o, data, box); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workload) readBackOutput(ctx context.Context, o output, data []float64, box partition.Box) error {
	f, err := reader.Open(o.path)
	if err != nil {
		return err
	}
	defer f.Close()
	if !f.Finished() || f.Steps() != o.steps {
		return fmt.Errorf("the output has %d of %d steps, or no footer", f.Steps(), o.steps)
	}
	got, height, width := make([]float64, box.Cells()), box.Count[1], box.Count[2]
	for step := range o.steps {
		w.stamp(data, box, o.first+step)
		for v := range w.Variables {
			if err := reader.ReadInto(ctx, f, got, variableName(v), reader.Step(step), reader.Box(box.Start, box.Count)); err != nil {
				return err
			}
			for r := range box.Count[0] * height {
				if !slices.Equal(got[r*width:][:width], w.row(data, box, v, r/height, r%height)) {
					return fmt.Errorf("step %d: %s does not read back as it was written", o.first+step, variableName(v))
				}
			}
		}
	}
	return nil
}
