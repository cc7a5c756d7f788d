package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

type exporting struct {
	export.Options
	alone, asJSON bool
	layout        string
}

func exportCommand() *cobra.Command {
	var e exporting
	cmd := &cobra.Command{
		Use:   "export FILE OUT.h5 [VARIABLE...]",
		Short: "Convert an output to HDF5, netCDF-4 (.nc) or VTKHDF (.vtkhdf)",
		Long: `Convert an output to HDF5, or to netCDF-4 if the name ends in .nc. The file appears
all at once, or not at all. A VARIABLE is a name or a shell pattern. Under sheaf run,
mpirun or srun, the ranks share the work.

A name that ends in .vtkhdf gets the output's grids, meshes and particles, which
ParaView opens as a time series. A VARIABLE brings its mesh along.

--link copies nothing. Its file is a read-only view of the BP files' bytes, which it
keeps through hard links in the folder FILE.links. Reading it checks no checksum.`,
		Example: `  sheaf export heat.bp heat.h5
  sheaf export heat.bp last.nc T --step -1 --box 0:64,: --gzip 4
  sheaf export flow.bp flow.vtkhdf
  srun -n 8 sheaf export heat.bp heat.h5`,
		Args: operands(2, -1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return []string{"h5", "nc", "vtkhdf"}, cobra.ShellCompDirectiveFilterFileExt
			}
			return completeOperands(-1, new(inspect.Request))(cmd, args, typed)
		},
		PreRunE: func(cmd *cobra.Command, args []string) error {
			e.Variables = args[2:]
			if e.layout == "" {
				return e.Check()
			} else if flag := given(cmd, "step", "box", "gzip", "tolerance", "digits", "link", "xdmf", "update"); flag != "" || len(args) > 2 {
				return fmt.Errorf("--layout takes all rows of all tables, and does not go with %s", cmp.Or(flag, "a VARIABLE"))
			}
			return layouts.Check(e.layout)
		},
		RunE: interruptible(func(ctx context.Context, args []string) error { return oneLine(e.run(ctx, args[0], args[1])) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&e.Steps, "step", "", "only these steps: an index from 0, or a `RANGE` as in --box")
	flags.StringVar(&e.Box, "box", "", "only these cells of the arrays with so many axes: `RANGES` such as 10:20,::4,:")
	intFlag(cmd, &e.Gzip, "gzip", "", 0, 9, "shuffle and deflate at `LEVEL` 1 to 9, on all cores")
	boundFlags(cmd, &e.Bounds)
	flags.BoolVar(&e.Link, "link", false, "copy nothing: refer to the BP files, without checksums")
	flags.BoolVar(&e.XDMF, "xdmf", false, "also write OUT.xdmf, which ParaView and VisIt open as a time series")
	flags.StringVar(&e.layout, "layout", "", "write the output's tables in the layout `NAME`: "+strings.Join(layouts.Names(), ", "))
	flags.BoolVar(&e.alone, "alone", false, "do not share the work with the other ranks of a launcher")
	flags.BoolVar(&e.Replace, "force", false, "replace the target if it exists")
	flags.BoolVar(&e.Update, "update", false, "replace the target only if it is an earlier export of this output")
	flags.BoolVar(&e.NoSync, "no-sync", false, "do not wait for the file to reach storage")
	flags.BoolVar(&e.asJSON, "json", false, "report the result as JSON")
	return cmd
}

func (e *exporting) run(ctx context.Context, source, target string) error {
	place, err := launcher.Environ().Place()
	if e.alone {
		place, err = launcher.Place{Size: 1}, nil
	}
	if err != nil {
		return err
	}
	if e.layout != "" {
		if place.Rank > 0 {
			return nil // a layout has one writer
		}
		c := converting{Options: table.Options{Replace: e.Replace, NoSync: e.NoSync}}
		return e.report(source, target, c.run(source, func(opts table.Options) error { return layouts.Export(ctx, source, target, e.layout, opts) }))
	}
	if place.Size > 1 {
		ranks, err := worker.JoinTeam(ctx, target, worker.Job{Rank: place.Rank, Size: place.Size, ID: place.Job})
		if err != nil {
			return fmt.Errorf("%w; --alone exports without the other ranks", err)
		}
		defer ranks.Leave(ctx)
		e.Team = ranks
	}
	if place.Rank > 0 {
		return export.HDF5(ctx, source, target, e.Options)
	}
	if publish.FormatOf(target) == publish.VTKHDF && launcher.Environ()["GOGC"] == "" {
		// The list of all blocks lasts to the end, and garbage would double it.
		debug.SetGCPercent(30)
	}
	e.Opened = func(f *reader.File) { printRemarks(source, f) }
	draw, wipe := progressBar(inBytes)
	e.Progress = draw
	e.Remark = func(remark string) {
		wipe()
		remarkOn(target, remark)
	}
	err = export.HDF5(ctx, source, target, e.Options)
	wipe()
	return e.report(source, target, suggestForce(err))
}

func (e *exporting) report(source, target string, failure error) error {
	if failure != nil || !e.asJSON {
		return failure
	}
	result := map[string]any{"source": source, "target": target}
	if info, err := os.Stat(target); err == nil {
		result["bytes"] = info.Size()
	} else if e.layout == "" { // a layout may write only partitions beside it
		return err
	}
	return printJSON(result)
}

// exporter returns what a coordinator exports with, or nil in a build without HDF5.
func exporter() coordinator.Exporter {
	if export.Available() != nil {
		return nil
	}
	return export.AtClose
}
