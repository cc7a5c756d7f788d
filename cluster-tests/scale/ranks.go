package main

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

const (
	variables = 10
	// side is that of a rank's cube. It is small because the data never meets the
	// coordinator, and here all ranks share the cores of one host.
	side = 4
)

// An array is what the ranks write: 3-D variables, a cube of each from each rank.
type array struct {
	shape, grid []int
	names       []string
}

func (j job) array() array {
	a := array{grid: partition.Grid([]int{j.Ranks, j.Ranks, j.Ranks}, j.Ranks)}
	for _, n := range a.grid {
		a.shape = append(a.shape, n*side)
	}
	for v := range variables {
		a.names = append(a.names, fmt.Sprint("field", v, strings.Repeat("_", j.Padding)))
	}
	return a
}

// values differ in every cell, variable and step.
func (a array) values(box partition.Box, step, variable int) []float64 {
	values := make([]float64, 0, box.Cells())
	for run := range partition.Runs(box, partition.Whole(a.shape)) {
		for cell := run.Src; cell < run.Src+run.Len; cell++ {
			values = append(values, float64(step<<40+cell*variables+variable))
		}
	}
	return values
}

func (a array) write(ctx context.Context, w *worker.Writer) error {
	box, step := partition.Block(a.shape, a.grid, w.Rank()), w.BeginStep()
	for v, name := range a.names {
		if err := worker.Put(step, name, a.values(box, w.Steps(), v), worker.Global(a.shape, box.Start, box.Count)); err != nil {
			return err
		}
	}
	return step.Close(ctx)
}

// unsynced is the files of the ranks, without their syncs. Those of all simulated hosts would
// queue at one disk, with a thread each. The leader's syncs are real.
type unsynced struct{ storage.System }

type unsyncedFile struct{ storage.Handle }

func (u unsynced) OpenFile(path string, flag int, perm fs.FileMode) (storage.Handle, error) {
	file, err := u.System.OpenFile(path, flag, perm)
	if err != nil {
		return nil, err
	}
	return unsyncedFile{file}, nil
}

func (unsyncedFile) Sync() error { return nil }

// playRanks has all its ranks open, write a step or close, as it is told.
func playRanks(ctx context.Context, p part) error {
	a, writers := p.Job.array(), make([]*worker.Writer, (p.End-p.First+p.Stride-1)/p.Stride)
	do := func(order string, i int) (err error) {
		switch order {
		case "open":
			rank := p.First + i*p.Stride
			ctx := process.OnHost(ctx, fmt.Sprint("host", rank/p.Job.PerHost))
			writers[i], err = worker.Create(ctx, p.Job.Path, worker.Options{FS: storage.On(unsynced{}), Job: &worker.Job{Rank: rank, Size: p.Job.Ranks, ID: "scale"}})
			return err
		case "step":
			return a.write(ctx, writers[i])
		}
		return writers[i].Close(ctx)
	}
	orders, results := make([]chan string, len(writers)), make(chan error, len(writers))
	for i := range orders {
		orders[i] = make(chan string, 1)
		go func() {
			for order := range orders[i] {
				results <- do(order, i)
			}
		}()
	}
	return obey(func(order string) (any, error) {
		for _, rank := range orders {
			rank <- order
		}
		for range orders {
			if err := <-results; err != nil {
				return nil, err
			}
		}
		return true, nil
	})
}

// check reads every cell of the output, and returns the number of its blocks.
func (j job) check(ctx context.Context) (blocks int, err error) {
	f, err := reader.Open(j.Path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if !f.Finished() || f.Steps() != j.Steps {
		return 0, fmt.Errorf("the output has %d steps of %d, and finished is %t", f.Steps(), j.Steps, f.Finished())
	}
	a := j.array()
	for v, name := range a.names {
		variable, err := f.Variable(name)
		if err != nil {
			return 0, err
		}
		for step := range j.Steps {
			got, err := reader.Read[float64](ctx, f, name, reader.Step(step))
			if err != nil {
				return 0, err
			}
			if !slices.Equal(got, a.values(partition.Whole(a.shape), step, v)) {
				return 0, fmt.Errorf("variable %d is wrong in step %d", v, step)
			}
			list, err := variable.Blocks(step)
			if err != nil {
				return 0, err
			}
			blocks += len(list)
		}
	}
	return blocks, nil
}
