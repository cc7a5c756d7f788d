package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
)

func h5adFeatureCommands() []*cobra.Command {
	return []*cobra.Command{
		h5adEditCommand(h5ad.Add, &cobra.Command{
			Use:   "add FILE [FEATURE...]",
			Short: "Compute features from a file's captures, as new columns of X",
			Long: `Compute features from a file's captures, as new columns of X. A FEATURE is rms,
pk_positive, pk_negative, peak_to_peak, true_peak, crest_factor, kurtosis, skewness, or a
name or metric_id that sheaf h5ad audit lists. The work is done on a copy, which then takes
the file's place, so a failure changes nothing.`,
			Example: `  sheaf h5ad add plant.h5ad rms kurtosis --select machine=pump-01
  sheaf h5ad add plant.h5ad --catalog
  sheaf h5ad add plant.h5ad -c features.yaml -o new.h5ad`,
		}),
		h5adEditCommand(h5ad.Recalculate, &cobra.Command{
			Use:   "recalculate FILE [FEATURE...]",
			Short: "Compute features again, in their columns: those named, or all",
		}),
		h5adEditCommand(h5ad.Remove, &cobra.Command{
			Use:     "remove FILE [FEATURE...]",
			Short:   "Drop features, by id or by name",
			Example: `  sheaf h5ad remove plant.h5ad kurtosis rms@pump-01/DE_H/ACC_5K`,
		}),
		h5adConvertCommand(),
		h5adReport("audit FILE", "List the descriptors of a file's catalogs as supported or not, with the reason", auditH5ad),
	}
}

// h5adFeatureFlags override the settings of features.
type h5adFeatureFlags struct {
	selection           h5ad.Selection
	selected            bool
	onConflict, onError string
	dtype               string
	blockRows           int
}

func (m *h5adFeatureFlags) addSelect(cmd *cobra.Command) {
	s := &m.selection
	lists := map[string]*h5ad.Strings{
		"channel_id": &s.ChannelID, "source": &s.Source, "machine": &s.Machine, "point_id": &s.PointID,
		"proc_mode_id": &s.ProcModeID, "config_id": &s.ConfigID, "unit": &s.Unit, "signal_family": &s.SignalFamily,
	}
	const keys = "machine, point_id, proc_mode_id, channel_id, config_id, signal_family, unit or source"
	cmd.Flags().Func("select", "`KEY=VALUE`: only the channels with this "+keys, func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || lists[key] == nil {
			return errors.New("it must be KEY=VALUE, with the key " + keys)
		}
		*lists[key], m.selected = append(*lists[key], value), true
		return nil
	})
}

func (m *h5adFeatureFlags) add(cmd *cobra.Command) {
	m.addSelect(cmd)
	if cmd.Name() == "add" {
		choiceFlag(cmd, &m.onConflict, "on-conflict", "the `POLICY` for a feature that the file has: %s (default error)", "error", "replace", "variant")
	}
	if cmd.Name() != "remove" {
		choiceFlag(cmd, &m.onError, "on-error", "the `POLICY` for a cell that cannot be computed: %s (default nan)", "nan", "error")
	}
	choiceFlag(cmd, &m.dtype, "dtype", "the `TYPE` of X: %s (default: as it is, at first float64)", "float64", "float32")
	intFlag(cmd, &m.blockRows, "block-rows", "", 0, 1<<30, "the most snapshots in a block (default 512, or 4096 to remove)")
}

// apply puts the flags into the settings. Names take the place of the settings' features.
func (m *h5adFeatureFlags) apply(s *h5ad.Settings, names []string) {
	if len(names) > 0 {
		s.Features = nil
	}
	for _, name := range names {
		s.Features = append(s.Features, h5ad.Request{Name: name})
	}
	for i := 0; i < len(s.Features) && m.selected; i++ {
		s.Features[i].Select = m.selection
	}
	s.FeaturePolicy = h5ad.FeaturePolicy{OnConflict: cmp.Or(m.onConflict, s.FeaturePolicy.OnConflict), OnError: cmp.Or(m.onError, s.FeaturePolicy.OnError)}
	s.BlockRows, s.Output.Dtype = cmp.Or(m.blockRows, s.BlockRows), cmp.Or(m.dtype, s.Output.Dtype)
}

func h5adEditCommand(edit func(context.Context, string, h5ad.Settings, table.Options) (*h5ad.FeatureChange, error), cmd *cobra.Command) *cobra.Command {
	var c converting
	var m h5adFeatureFlags
	var output string
	var catalog bool
	cmd.Args = operands(1, -1)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		named := len(args) > 1 || cmd.Flag("config").Changed
		switch {
		case m.selected && catalog:
			return errors.New("--catalog takes every channel, so it does not go with --select")
		case m.selected && !named:
			return errSelectsNothing
		case !named && !catalog && cmd.Name() != "recalculate":
			return errors.New("name some features, or give settings with -c")
		}
		return nil
	}
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		settings, err := h5adSettings(cmd)
		if err != nil {
			return oneLine(err)
		}
		m.apply(&settings, args[1:])
		settings.Output.Path = cmp.Or(output, settings.Output.Path)
		return h5adChange(&c, cmp.Or(settings.Output.Path, args[0]), func(opts table.Options) (*h5ad.FeatureChange, error) {
			if catalog {
				if err := settings.RequestCatalog(args[0], opts); err != nil {
					return nil, err
				}
			}
			return edit(ctx, args[0], settings, opts)
		})
	})
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write (default: output.path of the settings, or the input)")
	if cmd.Name() != "remove" {
		cmd.Flags().BoolVar(&catalog, "catalog", false, "also compute every supported descriptor of the catalogs")
	}
	m.add(cmd)
	intFlag(cmd, &c.Workers, "workers", "", 0, 1024, "the number of goroutines (default one for each core, up to 16)")
	tableFlags(cmd, &c)
	onFirstRank(cmd, func(args []string) string {
		settings, _ := h5adSettings(cmd) // the work reports a failure
		return cmp.Or(output, settings.Output.Path, args[0])
	})
	return cmd
}

func h5adConvertCommand() *cobra.Command {
	var in h5adImporting
	var m h5adFeatureFlags
	var names []string
	cmd := &cobra.Command{
		Use:   "convert SOURCE... -o OUT.h5ad",
		Short: "Import VibFrame and add features, in one step",
		Example: `  sheaf h5ad convert plant/ -o plant.h5ad -f rms,kurtosis
  sheaf h5ad convert -c plant.yaml`,
	}
	var settings h5ad.Settings
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		if len(names) == 0 && !cmd.Flag("config").Changed {
			return errors.New("name some features with -f, or give settings with -c")
		}
		if settings, err = in.settings(cmd, args); err != nil {
			return err
		}
		m.apply(&settings, names)
		return settings.Check()
	}
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		return h5adChange(&in.converting, settings.Output.Path, func(opts table.Options) (*h5ad.FeatureChange, error) { return h5ad.Convert(ctx, settings, opts) })
	})
	cmd.Flags().StringSliceVarP(&names, "feature", "f", nil, "the `NAMES` of features, as for sheaf h5ad add")
	m.add(cmd)
	in.addFlags(cmd)
	return cmd
}

// h5adChange runs an operation on features, and reports it.
func h5adChange(c *converting, target string, operation func(table.Options) (*h5ad.FeatureChange, error)) error {
	var change *h5ad.FeatureChange
	err := c.run(target, func(opts table.Options) (err error) {
		change, err = operation(opts)
		return err
	})
	if err != nil || !c.asJSON || change == nil { // of a job's ranks, only the first has one
		return oneLine(err)
	}
	return printJSON(struct {
		Target string `json:"target"`
		*h5ad.FeatureChange
	}{target, change})
}

func auditH5ad(_ context.Context, f *h5ad.File, path string, asJSON bool) error {
	verdicts, err := f.Audit()
	if err != nil {
		return err
	}
	supported := len(slices.DeleteFunc(slices.Clone(verdicts), func(v h5ad.Verdict) bool { return !v.Supported }))
	if asJSON {
		return printJSON(map[string]any{"file": path, "supported": supported, "unsupported": len(verdicts) - supported, "descriptors": verdicts})
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "MACHINE\tMETRIC\tNAME\tSUPPORTED")
	for _, v := range verdicts {
		answer := "yes"
		if !v.Supported {
			answer = "no: " + v.Detail
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", text.Line(v.Machine), text.Line(v.MetricID), text.Line(v.Name), text.Line(answer))
	}
	fmt.Fprintf(out, "%d of %s can be computed\n", supported, text.Counted(len(verdicts), "descriptor"))
	return out.Flush()
}
