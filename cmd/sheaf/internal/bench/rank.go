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

	box := w.box(rank)
	memory, err := touched(8 * max(1, w.Variables*w.heldCells(box)))
	if err != nil {
		return err
	}
	data, warm := mem.View[float64](memory), new(reserve)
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
		blocked, err = w.read(ctx, data, box, warm)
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

// read reads a rank's box of every variable, step by step, and checks a sample of
// each step. It returns the time spent in Sheaf.
func (w *Workload) read(ctx context.Context, data []float64, box partition.Box, warm *reserve) (time.Duration, error) {
	var (
		clock stopwatch
		in    *worker.Reader
	)
	clock.time(func() (err error) {
		in, err = worker.Open(ctx, w.Path, worker.Options{})
		return err
	})
	for step := 0; step < w.Steps && clock.err == nil; step++ {
		clock.err = warm.keep(w.Steps - step - 1)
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
