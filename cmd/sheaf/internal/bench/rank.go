package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// figures are one rank's measurements. An empty one is a barrier.
type figures struct {
	Seconds, Blocked, PeakMiB float64
}

// Rank is the work of one process. It talks to Run through parent.
func Rank(ctx context.Context, rank int, parent io.ReadWriter) error {
	in, out := json.NewDecoder(parent), json.NewEncoder(parent)
	var w Workload
	if err := in.Decode(&w); err != nil {
		return err
	}
	meet := func(f figures) error {
		if err := out.Encode(f); err != nil {
			return err
		}
		return in.Decode(new(struct{}))
	}

	memory, err := touched(max(8, w.stepBytes(rank)))
	if err != nil {
		return err
	}
	data, box, warm := mem.View[float64](memory), w.box(rank), new(reserve)
	if w.writes() {
		err = w.fill(data, box)
	}
	if err == nil && !w.Cold {
		warm, err = newReserve(&w, rank)
	}
	if err != nil {
		return err
	}
	stopProfile, err := w.startProfile(rank)
	if err != nil {
		return err
	}
	if err := errors.Join(meet(figures{}), warm.keep(w.Steps), meet(figures{})); err != nil {
		return err
	}

	var (
		began   = time.Now()
		blocked time.Duration
		check   func() error
	)
	switch {
	case w.writes():
		blocked, err = w.write(ctx, data, box, warm)
		check = func() error { return w.readBack(ctx, data, box) }
	case w.Name == "open":
		var ranges map[string][2]any
		ranges, err = w.list()
		blocked, check = time.Since(began), func() error { return w.checkList(ranges) }
	default:
		blocked, err = w.read(ctx, data, box)
		check = func() error { return w.compare(data, box, w.Steps-1, 1, 1) }
	}
	if err != nil {
		return err
	}
	if err := meet(figures{}); err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	warm.notePeak()
	if err := errors.Join(stopProfile(), meet(figures{seconds, blocked.Seconds(), warm.peakMiB})); err != nil {
		return err
	}
	return check()
}

// startProfile starts the CPU profile, if one is wanted.
func (w *Workload) startProfile(rank int) (stop func() error, err error) {
	if w.Profile == "" {
		return func() error { return nil }, nil
	}
	file, err := os.Create(fmt.Sprintf("%s.%d.pprof", w.Profile, rank))
	if err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, pprof.StartCPUProfile(file)
}

// A stopwatch adds up the time in calls, and makes no more after one has failed.
type stopwatch struct {
	total time.Duration
	err   error
}

func (s *stopwatch) time(call func() error) {
	if s.err == nil {
		began := time.Now()
		s.err = call()
		s.total += time.Since(began)
	}
}

// write returns the time spent in Sheaf, which includes starting the coordinator.
func (w *Workload) write(ctx context.Context, data []float64, box partition.Box, warm *reserve) (time.Duration, error) {
	var (
		clock stopwatch
		out   *worker.Writer
	)
	names, cells, layout := make([]string, w.Variables), box.Cells(), worker.Global(w.shape(), box.Start, box.Count)
	for v := range names {
		names[v] = variableName(v)
	}
	clock.time(func() (err error) {
		out, err = worker.Create(ctx, w.Path, worker.Options{Files: w.Files, Buffer: w.Buffer, Compression: w.Compression, Durable: w.Name == "durable"})
		return err
	})
	for n := 0; n < w.Steps && clock.err == nil; n++ {
		if n > 0 {
			time.Sleep(w.Pause)
		}
		clock.err = warm.keep(w.Steps - n - 1)
		w.stamp(data, n)
		clock.time(func() error {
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
		})
	}
	clock.time(func() error { return out.Close(ctx) })
	return clock.total, clock.err
}

// stamp sets the only cells that depend on the step: one in each plane.
func (w *Workload) stamp(data []float64, step int) {
	plane := w.Block[1] * w.Block[2]
	for at := w.Block[1] / 2 * w.Block[2]; at < len(data); at += plane {
		data[at] = -float64(step + 1)
	}
}

// readBack checks every value that a rank wrote.
func (w *Workload) readBack(ctx context.Context, data []float64, box partition.Box) error {
	f, err := reader.Open(w.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	if !f.Finished() || f.Steps() != w.Steps {
		return fmt.Errorf("the output has %d of %d steps, or no footer", f.Steps(), w.Steps)
	}
	got := make([]float64, box.Cells())
	for step := range w.Steps {
		w.stamp(data, step)
		for v := range w.Variables {
			if err := reader.ReadInto(ctx, f, got, variableName(v), reader.Step(step), reader.Box(box.Start, box.Count)); err != nil {
				return err
			}
			if !slices.Equal(got, data[v*len(got):][:len(got)]) {
				return fmt.Errorf("step %d: %s does not read back as it was written", step, variableName(v))
			}
		}
	}
	return nil
}

// read reads a rank's box of every variable, step by step, and checks a sample of
// each step. It returns the time spent in Sheaf.
func (w *Workload) read(ctx context.Context, data []float64, box partition.Box) (time.Duration, error) {
	var (
		clock stopwatch
		in    *worker.Reader
	)
	clock.time(func() (err error) {
		in, err = worker.Open(ctx, w.Path, worker.Options{})
		return err
	})
	for step := 0; step < w.Steps && clock.err == nil; step++ {
		for v := range w.Variables {
			clock.time(func() error {
				return reader.ReadInto(ctx, in.File, data[v*box.Cells():][:box.Cells()], variableName(v), reader.Step(step), reader.Box(box.Start, box.Count))
			})
		}
		if clock.err == nil {
			clock.err = w.compare(data, box, step, w.Block[0], w.Block[2])
		}
	}
	clock.time(func() error { return in.Close() })
	return clock.total, clock.err
}

// list opens the output, and returns each variable's min and max.
func (w *Workload) list() (map[string][2]any, error) {
	f, err := reader.Open(w.Path)
	if err != nil {
		return nil, err
	}
	ranges := map[string][2]any{}
	for _, v := range f.Variables() {
		least, greatest := v.Range()
		ranges[v.Name()] = [2]any{least, greatest}
	}
	return ranges, f.Close()
}

func (w *Workload) checkList(ranges map[string][2]any) error {
	for v := range w.Variables {
		greatest := math.Inf(-1)
		for z := range w.shape()[0] {
			for at := range w.Block[1] * w.Block[2] {
				greatest = max(greatest, w.value(v, 0, z, at/w.Block[2], at%w.Block[2]))
			}
		}
		if got, want := ranges[variableName(v)], [2]any{-float64(w.Steps), greatest}; got != want || len(ranges) != w.Variables {
			return fmt.Errorf("%s is listed with the range %v, not %v, among %d variables", variableName(v), got, want, len(ranges))
		}
	}
	return nil
}
