package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

// converting is the flags of a command that takes tables to a layout.
type converting struct {
	table.Options
	alone, asJSON bool
}

// tableFlags adds --force, --no-sync, --alone, --json and, unless the command has its own, --workers.
func tableFlags(cmd *cobra.Command, c *converting) {
	flags := cmd.Flags()
	if flags.Lookup("workers") == nil {
		intFlag(cmd, &c.Workers, "workers", "", 0, 1024, "the number of goroutines in each process (default one for each core, up to 16)")
	}
	flags.BoolVar(&c.alone, "alone", false, "do not share the work with the other ranks of a launcher")
	flags.BoolVar(&c.asJSON, "json", false, "report the result as JSON")
	outputFlags(cmd, &c.Options)
}

// outputFlags adds --force and --no-sync.
func outputFlags(cmd *cobra.Command, opts *table.Options) {
	cmd.Flags().BoolVar(&opts.Replace, "force", false, "replace the output if it exists")
	cmd.Flags().BoolVar(&opts.NoSync, "no-sync", false, "do not wait for the output to reach storage")
}

// run gives work the options, with a progress bar, and with remarks about the file of that name.
func (c *converting) run(name string, work func(table.Options) error) error {
	opts := c.Options
	if c.alone {
		opts.Job = &worker.Job{Size: 1}
	}
	draw, wipe := progressBar(inItems)
	defer wipe()
	opts.Progress = draw
	opts.Remark = func(remark string) {
		wipe()
		remarkOn(name, strings.TrimPrefix(remark, name+": ")) // the CSV reader names its file too
	}
	return suggestForce(work(opts))
}

// place returns this process's place in its job. A bad environment is left for the conversion to report.
func (c *converting) place() launcher.Place {
	place, err := launcher.Environ().Place()
	if err != nil || c.alone {
		return launcher.Place{Size: 1}
	}
	return place
}

// reports says whether this process is to print the result as JSON: of a job's ranks, only the first does.
func (c *converting) reports() bool { return c.asJSON && c.place().Rank == 0 }
