package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/bpcopy"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

type copying struct {
	bpcopy.Options
	alone, asJSON bool
}

func copyCommand() *cobra.Command {
	var c copying
	cmd := &cobra.Command{
		Use:   "copy FILE OUT.bp [VARIABLE...]",
		Short: "Copy an output, or some of its variables, steps or cells, into a new one",
		Long: `Copy an output, or some of its variables, steps or cells, into a new one. The source may
be any BP file, or what a crashed job has left. The copy has checksums and no unused
space, and appears all at once, or not at all.

A VARIABLE is a name or a shell pattern, and brings its coordinates and its time. Constants
come with any choice of steps. Under sheaf run, mpirun or srun, the ranks share the work.`,
		Example: `  sheaf copy heat.bp small.bp T --step ::10 --box ::4,::4 --compress 3
  sheaf copy heat.bp rounded.bp --tolerance T=1e-3
  sheaf copy adios2.bp checked.bp
  srun -n 8 sheaf copy heat.bp one-file.bp --files 1`,
		Args:              operands(2, -1),
		ValidArgsFunction: completeTwoOutputs,
		PreRunE: func(_ *cobra.Command, args []string) error {
			c.Variables = args[2:]
			return plan.Options{Steps: c.Steps, Box: c.Box}.Check()
		},
		RunE: interruptible(func(ctx context.Context, args []string) error { return oneLine(c.run(ctx, args[0], args[1])) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&c.Steps, "step", "", "only these steps: an index from 0, or a `RANGE` as in --box")
	flags.StringVar(&c.Box, "box", "", "only these cells of the arrays with so many axes: `RANGES` such as 10:20,::4,:")
	intFlag(cmd, &c.Compression, "compress", "", 0, codec.MaxLevel, "compress at `LEVEL` 1 to 9, on all cores (default: not at all, whatever the source)")
	boundFlags(cmd, &c.Bounds)
	filesFlag(cmd, &c.Files)
	flags.BoolVar(&c.alone, "alone", false, "do not share the work with the other ranks of a launcher")
	flags.BoolVar(&c.Replace, "force", false, "replace the target if it exists")
	flags.BoolVar(&c.NoSync, "no-sync", false, "do not wait for the copy to reach storage")
	flags.BoolVar(&c.asJSON, "json", false, "report the result as JSON")
	return cmd
}

func (c *copying) run(ctx context.Context, source, target string) error {
	if !c.alone {
		place, err := launcher.Environ().Place()
		if err != nil {
			return err
		}
		c.Job = worker.Job{Rank: place.Rank, Size: place.Size, ID: place.Job}
	}
	draw, wipe := progressBar(inBytes)
	c.Progress = draw
	c.Opened = func(f *reader.File) { printRemarks(source, f) }
	c.Other = func(path string) {
		remarkOn(path, "another copy has this name until it is done: if that was killed, remove it with sheaf rm")
	}
	c.LeftOut = func(what string) { remarkOn(target, "left out: "+text.Line(what)) }
	result, err := bpcopy.Copy(ctx, source, target, c.Options)
	wipe()
	if errors.Is(err, reader.ErrNotFound) && slices.ContainsFunc(c.Variables, func(name string) bool { return strings.HasSuffix(name, ".bp") }) {
		return fmt.Errorf("%w; the copy's name comes second, before the variables", err)
	}
	if err != nil || !c.asJSON || c.Job.Rank > 0 {
		return suggestForce(err)
	}
	return printJSON(map[string]any{
		"source": source, "target": target, "steps": result.Steps, "variables": result.Variables, "left_out": append([]string{}, result.LeftOut...),
	})
}
