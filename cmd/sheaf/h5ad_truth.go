package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
)

func h5adTruthCommand() *cobra.Command {
	cmd := group("truth", "Add ground truth to a file, and list, read and export its evaluation files",
		truthAddCommand(), truthListCommand(), truthReadCommand(), truthExportCommand())
	cmd.Aliases = []string{"ground-truth"}
	return cmd
}

func truthAddCommand() *cobra.Command {
	var c converting
	var settings h5ad.Settings
	var given h5ad.GroundTruthSettings
	var reading h5adReading
	var output string
	var replace bool
	cmd := &cobra.Command{
		Use:   "add FILE [SOURCE...]",
		Short: "Give a file the labels of the sources that it was imported from",
		Long: `Give a file the labels of the sources that it was imported from. No samples are read.
The work is done on a copy, which then takes the file's place, so a failure changes nothing.`,
		Example: `  sheaf h5ad truth add plant.h5ad plant.vibframe.zip --on-missing ignore`,
		Args:    cobra.MinimumNArgs(1),
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			if settings, err = h5adSettings(cmd); err != nil {
				return failure{err}
			} else if len(args) > 1 {
				settings.Input.Source = args[1:]
			} else if len(settings.Input.Source) == 0 {
				return errors.New("a SOURCE is needed, here or as input.source in the settings")
			}
			reading.apply(cmd, &settings)
			truth := &settings.GroundTruth
			truth.Scope, truth.OnMissing = cmp.Or(given.Scope, truth.Scope), cmp.Or(given.OnMissing, truth.OnMissing)
			truth.MaxSidecarMiB, settings.Output.Path = cmp.Or(given.MaxSidecarMiB, truth.MaxSidecarMiB), cmp.Or(output, settings.Output.Path)
			settings.FeaturePolicy.OnConflict = "error"
			if replace {
				settings.FeaturePolicy.OnConflict = "replace"
			}
			return settings.Check()
		},
		RunE: interruptible(func(ctx context.Context, args []string) error {
			target := cmp.Or(settings.Output.Path, args[0])
			err := c.run(target, func(opts table.Options) error { return h5ad.AddGroundTruth(ctx, args[0], settings, opts) })
			if err != nil || !c.asJSON {
				return oneLine(err)
			}
			return withH5ad(target, func(f *h5ad.File) error {
				return printJSON(map[string]any{"target": target, "ground_truth": f.History[len(f.History)-1].Details})
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write to this `FILE`, and leave the first as it is")
	flags.StringVar(&given.Scope, "scope", "", "all, or snapshot for only the labels of snapshots (default all)")
	flags.StringVar(&given.OnMissing, "on-missing", "", "for labels that are missing or ambiguous: error or ignore (default error)")
	flags.Float64Var(&given.MaxSidecarMiB, "max-sidecar-mib", 0, "the most `MiB` of files to take (default 512)")
	flags.BoolVar(&replace, "replace", false, "replace the ground truth that the file has")
	reading.addFlags(cmd)
	outputFlags(cmd, &c.Options)
	flags.BoolVar(&c.asJSON, "json", false, "report the result as JSON")
	onFirstRank(cmd, func(args []string) string { return cmp.Or(settings.Output.Path, args[0]) })
	return cmd
}

func truthListCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:     "list FILE",
		Aliases: []string{"ls"},
		Short:   "List the evaluation files: source, path, size and SHA-256",
		Args:    operands(1, 1),
	}, "print JSON", func(_ context.Context, args []string, asJSON bool) error {
		return withH5ad(args[0], func(f *h5ad.File) error {
			files, err := f.EvaluationFiles()
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(map[string]any{"evaluation_files": append([]h5ad.EvaluationFile{}, files...)})
			} else if len(files) == 0 {
				remarkOn(args[0], "it has no evaluation files")
			}
			w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			for _, e := range files {
				fmt.Fprintf(w, "%s\t%s\t%d\t%s\n", text.Line(e.Source), text.Line(e.Path), e.Size, text.Line(e.SHA256))
			}
			return w.Flush()
		})
	})
}

func truthReadCommand() *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use:     "read FILE PATH",
		Short:   "Print an evaluation file, after checking its hash",
		Example: `  sheaf h5ad truth read plant.h5ad ground-truth/notes.json`,
		Args:    operands(2, 2),
		RunE: action(func(_ context.Context, args []string) error {
			return withH5ad(args[0], func(f *h5ad.File) error {
				data, err := f.ReadEvaluationFile(source, args[1])
				if err == nil {
					_, err = os.Stdout.Write(data)
				}
				return err
			})
		}),
	}
	cmd.Flags().StringVar(&source, "source", "", "the `NAME` of its source, if several have that path")
	return cmd
}

func truthExportCommand() *cobra.Command {
	var opts table.Options
	cmd := &cobra.Command{
		Use:   "export FILE DIR",
		Short: "Write the evaluation files below a folder, overwriting nothing",
		Args:  operands(2, 2),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			return withH5ad(args[0], func(f *h5ad.File) error { return f.ExportEvaluationFiles(ctx, args[1], opts) })
		}),
	}
	cmd.Flags().BoolVar(&opts.NoSync, "no-sync", false, "do not wait for the files to reach storage")
	onFirstRank(cmd, func(args []string) string { return args[1] })
	return cmd
}
