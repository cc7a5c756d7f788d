package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/plot"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/run"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// A Demo is one run of the demo. The launching process calls Prepare and Launch, and
// Job.Command must start a process that calls RunRank with the same settings.
type Demo struct {
	Problem
	Job                run.Job
	Dir                string
	Files, Compression int
	// Resume continues from the last step of the output.
	Resume bool
}

// Output returns the path of the BP output.
func (d *Demo) Output() string { return filepath.Join(d.Dir, "heat.bp") }

// Picture returns the path of the plot of the last step.
func (d *Demo) Picture() string { return filepath.Join(d.Dir, "heat.png") }

func (d *Demo) export() string { return filepath.Join(d.Dir, "heat.h5") }

// Prepare reports what would make the job fail at its end, and makes the folder. A demo
// that resumes takes its size from the checkpoint.
func (d *Demo) Prepare(sizeGiven bool) (err error) {
	if d.Resume {
		err = d.adoptCheckpoint(sizeGiven)
	} else if !d.Job.Force {
		err = d.checkNamesAreFree()
	}
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Clean(d.Dir), 0o777); err != nil {
		return err
	}
	if err := fence.Preflight(storage.OS, d.Output(), wire.Settings{Replace: d.Job.Force}); err != nil {
		return fmt.Errorf("%s: %w", d.Output(), err)
	}
	if d.Job.Exporter != nil {
		d.Job.Export = d.export()
	}
	return nil
}

func (d *Demo) adoptCheckpoint(sizeGiven bool) error {
	written, err := readProblem(d.Output())
	switch {
	case err != nil:
		return err
	case written.Steps > d.Steps:
		return fmt.Errorf("%s has %d steps already: give --steps with that many or more", d.Output(), written.Steps)
	case sizeGiven && written.Size != 0 && written.Size != d.Size:
		return fmt.Errorf("%s has the size %d, not %d", d.Output(), written.Size, d.Size)
	}
	d.Size, d.Job.Force = cmp.Or(written.Size, d.Size), true
	return nil
}

func (d *Demo) checkNamesAreFree() error {
	if err := fence.Preflight(storage.OS, d.Output(), wire.Settings{}); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: it already exists: --force replaces it, and --resume goes on with it", d.Output())
	}
	for _, name := range []string{d.export(), d.Picture()} {
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("%s: it already exists: --force replaces it", name)
		}
	}
	return nil
}

// Launch runs the ranks and draws the picture. It returns the output, which the caller must close.
func (d *Demo) Launch(ctx context.Context) (*reader.File, error) {
	sockets, err := d.connect(d.Job.Ranks)
	if err != nil {
		return nil, err
	}
	d.Job.Files = func(rank int) []*os.File { return sockets[rank][:] }
	if err := run.Run(ctx, d.Job); err != nil {
		return nil, err
	}
	f, err := reader.Open(d.Output())
	if err != nil {
		return nil, err
	}
	style := plot.Options{Replace: d.Job.Force, Colormap: "ember", Width: 660, Height: 580}
	if _, err := plot.Draw(ctx, f, d.Output(), "T", d.Picture(), style); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// RunRank solves and writes one rank's part of the plate.
func (d *Demo) RunRank(ctx context.Context) error {
	open, checkpoint := worker.Create, new(worker.Reader)
	if d.Resume {
		var err error
		if checkpoint, err = worker.Open(ctx, d.Output(), worker.Options{}); err != nil {
			return err
		}
		defer checkpoint.Close()
		open = worker.Append
	}
	w, err := open(ctx, d.Output(), worker.Options{Replace: d.Job.Force, Group: group, Files: d.Files, Compression: d.Compression})
	if err != nil {
		return err
	}
	if err := solve(ctx, w, d.Problem, checkpoint.File); err != nil {
		return err
	}
	return w.Close(ctx)
}

// group is the BP group of the demo's output.
const group = "heat"

// readProblem returns the size and the steps of the demo's output at path. The size is 0
// if there is no step.
func readProblem(path string) (p Problem, err error) {
	f, err := reader.Open(path)
	if err != nil {
		return p, err
	}
	defer f.Close()
	p.Steps = f.Steps()
	if p.Steps == 0 && f.Group() == group {
		return p, nil
	}
	if t, err := f.Variable("T"); err == nil && f.Group() == group && t.Type() == bpindex.Float64 {
		if shape := t.Shape(p.Steps - 1); len(shape) == 2 && shape[0] == shape[1] && shape[0] <= MaxSize {
			p.Size = shape[0]
			return p, nil
		}
	}
	return p, fmt.Errorf("%s is not an output of the demo", path)
}

// restore reads the rank's block, whichever ranks wrote its cells.
func (pl *plate) restore(ctx context.Context, checkpoint *reader.File, step int) error {
	cells, err := reader.Read[float64](ctx, checkpoint, "T", reader.Step(step), reader.Box(pl.block.Start, pl.block.Count))
	for i := 0; i < pl.block.Count[0] && err == nil; i++ {
		copy(pl.now[(i+1)*pl.cols+1:], cells[i*pl.block.Count[1]:][:pl.block.Count[1]])
	}
	return err
}
