package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
)

func h5adFeaturesCommand() *cobra.Command {
	var m h5adFeatureFlags
	var format h5ad.Format
	var opts table.Options
	var output string
	cmd := &cobra.Command{
		Use:     "features FILE [FEATURE...]",
		Aliases: []string{"export"},
		Short:   "Print a file's features as CSV, or write them as CSV or Parquet",
		Long: `Print the features that a file has as CSV, with a row for each snapshot, led by its id and
its time. A FEATURE is an id, a name, an alias or a metric_id. Without any, all are printed.`,
		Example: `  sheaf h5ad features plant.h5ad -o features.parquet
  sheaf h5ad features plant.h5ad rms kurtosis --select machine=pump-01`,
		Args: operands(1, -1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if m.selected && len(args) == 1 && !cmd.Flag("config").Changed {
				return errSelectsNothing
			}
			return nil
		},
	}
	cmd.RunE = printing(&output, func(ctx context.Context, args []string) error {
		settings, err := h5adSettings(cmd)
		if err != nil {
			return oneLine(err)
		}
		m.apply(&settings, args[1:])
		return withH5ad(args[0], func(f *h5ad.File) error {
			if output == "" {
				return f.PrintFeatures(ctx, os.Stdout, settings.Features, format, opts)
			}
			draw, wipe := progressBar(inItems)
			defer wipe()
			opts.Progress = draw
			return suggestForce(f.SaveFeatures(ctx, output, settings.Features, format, opts))
		})
	})
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, as its name says: .csv, .tsv or .jsonl, each also with .gz, or .parquet")
	cmd.Flags().BoolVar(&format.JSON, "json", false, "print a JSON object on a line for each snapshot")
	parsedFlag(cmd, &format.Zone, "zone", "", layouts.ParseZone, "the `ZONE` of the column timestamp (default: UTC)")
	m.addSelect(cmd)
	guardFlag(cmd, &opts.NoGuard)
	outputFlags(cmd, &opts)
	intFlag(cmd, &opts.Workers, "workers", "", 0, 1024, "the number of goroutines (default one for each core, up to 16)")
	onFirstRank(cmd, func([]string) string { return output })
	return cmd
}

var errSelectsNothing = errors.New("--select needs features: name some, or give settings with -c")

func describeH5ad(ctx context.Context, f *h5ad.File, path string, asJSON bool) error {
	info, err := f.Info(ctx)
	if err != nil {
		return err
	} else if info.TimeProblem != "" {
		remarkOn(path, info.TimeProblem)
	}
	if asJSON {
		return printJSON(struct {
			File string `json:"file"`
			*h5ad.Info
		}{path, info})
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s: %s", text.Line(path), text.Counted(info.Snapshots, "snapshot"))
	if info.FirstTime != "" {
		fmt.Fprintf(w, ", from %s to %s", info.FirstTime, info.LastTime)
	}
	fmt.Fprintln(w)
	for _, source := range slices.Sorted(maps.Keys(info.Machines)) {
		fmt.Fprintf(w, "source %s: %s\n", text.Line(source), text.Line(strings.Join(info.Machines[source], ", ")))
	}
	for _, family := range []h5ad.Family{h5ad.Waveforms, h5ad.Spectra} {
		if captures := info.Captures[family]; captures != nil {
			describeCaptures(w, family, captures)
		}
	}
	describeFeatures(w, info)
	fmt.Fprintf(w, "ground truth: %s\n", text.Line(describeTruth(info)))
	fmt.Fprintln(w, "history:")
	for _, e := range info.History {
		fmt.Fprintf(w, "  %s\t%s\n", text.Line(e.Date), text.Line(e.Operation))
	}
	return w.Flush()
}

func describeCaptures(w io.Writer, family h5ad.Family, info *h5ad.FamilyInfo) {
	fmt.Fprintf(w, "%s: %s, %s, compression %s\n", family, text.Counted(info.Captures, "capture"), text.Counted(info.Samples, "sample"), info.Compression)
	for _, c := range info.Channels {
		hz, length := fmt.Sprint(c.SampleRateHz), text.Counted(c.Longest, "sample")
		if family == h5ad.Spectra {
			hz, length = fmt.Sprint(c.FminHz, " to ", c.FmaxHz), text.Counted(c.Lines, "line")
		} else if c.Shortest != c.Longest {
			length = fmt.Sprint(c.Shortest, " to ", length)
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s Hz\t%s of %s\n", text.Line(c.ID), text.Line(c.SignalFamily), text.Line(c.Unit), hz, text.Counted(c.Captures, "capture"), length)
	}
}

// describeFeatures prints a line for each name, because a file can have thousands of columns.
func describeFeatures(w io.Writer, info *h5ad.Info) {
	if len(info.Features) == 0 {
		fmt.Fprintln(w, "features: none")
		return
	}
	fmt.Fprintf(w, "features: %s of %s\n", text.Counted(len(info.Features), "column"), info.Dtype)
	var names []string
	columns := map[string]int{}
	for _, feature := range info.Features {
		name := feature.Name
		if name == "" { // anndata has added it
			name = feature.ID
		}
		if columns[name] == 0 {
			names = append(names, name)
		}
		columns[name]++
	}
	for _, name := range names {
		fmt.Fprintf(w, "  %s\t%s\n", text.Line(name), text.Counted(columns[name], "column"))
	}
}

func describeTruth(info *h5ad.Info) string {
	var parts []string
	if len(info.Labels) > 0 {
		parts = append(parts, "labels of snapshots ("+strings.Join(info.Labels, ", ")+")")
	}
	if info.WaveformLabels {
		parts = append(parts, "labels of waveforms")
	}
	if info.EvaluationFiles > 0 {
		parts = append(parts, text.Counted(info.EvaluationFiles, "evaluation file"))
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}
