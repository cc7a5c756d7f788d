package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5pack"
	"github.com/sheaf/sheaf/layouts/table"
)

type packing struct {
	converting
	*verbosity
	pack                    h5pack.PackOptions
	config, dataset, output string
	unattended              bool
}

func h5packPackCommand(v *verbosity) *cobra.Command {
	p := packing{verbosity: v, pack: h5pack.PackOptions{Storage: h5pack.Storage{Level: new(4)}}}
	cmd := &cobra.Command{
		Use:   "pack -d DATASET -o OUT",
		Short: "Pack a data set of h5pack.yaml into HDF5 files",
		Long: `Pack a data set of h5pack.yaml into HDF5 files. Everything is checked first, and no
file gets its name before all are complete. Under sheaf run, mpirun or srun, the ranks
share the work. An OUT that ends in .bp is a BP file, for sheaf export --layout h5pack.`,
		Example: `  sheaf h5pack pack -d speech -o speech.h5
  sheaf h5pack pack -c corpus/h5pack.yaml -d train -o train -f 10000 --create-virtual -u`,
		Args: operands(0, 0),
		PreRunE: func(*cobra.Command, []string) error {
			if p.dataset == "" || p.output == "" {
				return errors.New("--dataset and --output are both needed")
			}
			return p.pack.Check()
		},
		RunE: interruptible(func(ctx context.Context, _ []string) error { return oneLine(p.packAll(ctx)) }),
	}
	flags := cmd.Flags()
	flags.StringVarP(&p.config, "config", "c", "h5pack.yaml", "the configuration `FILE`")
	flags.StringVarP(&p.dataset, "dataset", "d", "", "the `NAME` of the data set in it")
	flags.StringVarP(&p.output, "output", "o", "", "the `FILE` to write, with or without .h5")
	intFlag(cmd, &p.pack.Partitions, "partitions", "p", 1, math.MaxInt32, "split the rows among so many files (default 1)")
	intFlag(cmd, &p.pack.RowsPerPartition, "files-per-partition", "f", 1, math.MaxInt32, "instead, put at most so many rows in each")
	intFlag(cmd, &p.Workers, "workers", "w", 0, 1024, "the number of goroutines in each process (default one for each core, up to 16)")
	flags.BoolVar(&p.pack.Virtual, "create-virtual", false, "also write a virtual file that joins the partitions")
	flags.StringVar(&p.pack.Compression, "compression", "none", "`none`, gzip or lzf, for fields of a fixed shape")
	intFlag(cmd, p.pack.Level, "compression-level", "", 0, 9, "gzip's `LEVEL`, 0 to 9")
	flags.BoolVar(&p.pack.SkipChecksum, "skip-checksum", false, "do not write OUT.sha256")
	flags.BoolVar(&p.pack.SkipFilepaths, "skip-filepaths", false, "do not store where the audio came from")
	flags.Bool("skip-validation", false, "has no effect: the pass that checks also finds the shapes")
	flags.BoolVar(&p.pack.Lossy, "lossy", false, "allow audio to be stored with fewer bits than it has")
	flags.BoolVar(&p.pack.DryRun, "dry-run", false, "check everything, and write nothing")
	flags.BoolVarP(&p.unattended, "unattended", "u", false, "do not ask before writing, even at a terminal")
	flags.BoolVar(&p.Replace, "overwrite", false, "the same as --force")
	csvFlags(cmd, &p.pack.CSV)
	tableFlags(cmd, &p.converting)
	return cmd
}

func (p *packing) packAll(ctx context.Context) error {
	place := p.place()
	if p.pack.DryRun && place.Rank > 0 {
		return nil
	}
	if !p.unattended && place.Size == 1 && atTerminal() {
		p.pack.Confirm = func(plan h5pack.Plan) error { return confirm(ctx, "Pack "+describePlan(plan)) }
	}
	var plan h5pack.Plan
	err := p.run(p.dataset, func(opts table.Options) (err error) {
		p.pack.Options = opts
		if p.quiet {
			p.pack.Progress = nil
		}
		plan, err = h5pack.Pack(ctx, p.config, p.dataset, p.output, p.pack)
		return err
	})
	switch {
	case err != nil || place.Rank > 0:
		return err
	case p.reports():
		return printJSON(plan)
	case p.pack.DryRun:
		fmt.Println("would pack", describePlan(plan))
	case !p.quiet:
		fmt.Println("packed", describePlan(plan))
	}
	for i := 0; p.verbose && i < len(plan.Files); i++ {
		fmt.Println(text.Name(plan.Files[i]))
	}
	return nil
}

func describePlan(plan h5pack.Plan) string {
	files := plan.Files
	if len(files) > 5 {
		files = append([]string{files[0], "..."}, files[len(files)-3:]...)
	}
	return text.Line(fmt.Sprintf("%s of %s into %s", text.Counted(plan.Rows, "row"), text.Counted(len(plan.Fields), "field"), strings.Join(files, ", ")))
}

func h5packInitCommand(v *verbosity) *cobra.Command {
	var (
		c      converting
		opts   h5pack.InitOptions
		output string
	)
	cmd := &cobra.Command{
		Use:     "init CSV",
		Short:   "Write a configuration for a CSV file, with a parser guessed for each column",
		Example: "  sheaf h5pack init dataset.csv -d speech",
		Args:    operands(1, 1),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			var guess h5pack.Guess
			err := c.run(args[0], func(shared table.Options) (err error) {
				opts.Options = shared
				guess, err = h5pack.Init(ctx, args[0], output, opts)
				return err
			})
			if err != nil || v.quiet && !c.asJSON {
				return oneLine(err)
			} else if c.asJSON {
				return printJSON(guess)
			}
			fmt.Printf("%s has the data set %s:\n", text.Name(output), text.Name(guess.Dataset))
			for _, f := range guess.Fields {
				fmt.Printf("  %-16s %s\n", f.Parser, text.Name(f.Name))
			}
			return nil
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "h5pack.yaml", "the `FILE` to write")
	cmd.Flags().StringVarP(&opts.Dataset, "dataset", "d", "", "the `NAME` of the data set (default the CSV file's, without .csv)")
	cmd.Flags().BoolVar(&c.Replace, "overwrite", false, "the same as --force")
	csvFlags(cmd, &opts.CSV)
	tableFlags(cmd, &c)
	onFirstRank(cmd, func([]string) string { return output })
	return cmd
}
