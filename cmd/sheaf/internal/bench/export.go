package bench

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/run"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/partition"
)

// exportFlags has those of each workload that is an export.
var exportFlags = map[string][]string{"export": {}, "export-gzip": {"--gzip", "4"}, "export-link": {"--link"}}

// export times the whole command, unsynced, and returns the size of its file.
func (w *Workload) export(ctx context.Context, job run.Job) (f figures, size int64, err error) {
	target := filepath.Join(filepath.Dir(w.Path), "out.h5")
	if f, err = w.timeCommand(ctx, job, []string{w.Path}, slices.Concat([]string{"export", "--no-sync", w.Path, target}, exportFlags[w.Name])...); err != nil {
		return f, 0, err
	}
	info, err := os.Stat(target)
	if err != nil {
		return f, 0, err
	}
	return f, info.Size(), w.checkExport(ctx, target)
}

// checkExport has libhdf5 read every value.
func (w *Workload) checkExport(ctx context.Context, path string) (err error) {
	in, err := hdf5.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	const planes = 64
	var data []float64
	for step := range w.Steps {
		for box := range partition.Whole(w.shape()).Slabs(planes * w.Block[1] * w.Block[2]) {
			data = slices.Grow(data[:0], w.Variables*box.Cells())[:w.Variables*box.Cells()]
			inStep := partition.Box{Start: append([]int{step}, box.Start...), Count: append([]int{1}, box.Count...)}
			for v := range w.Variables {
				if err := in.Read(variableName(v), inStep, data[v*box.Cells():][:box.Cells()]); err != nil {
					return err
				}
			}
			if err := errors.Join(context.Cause(ctx), w.compare(data, box, step, 1, 1)); err != nil {
				return err
			}
		}
	}
	return nil
}
