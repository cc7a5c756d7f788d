package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad"
)

func h5adCommand() *cobra.Command {
	cmd := group("h5ad", "Import vibration captures to AnnData, and compute features from them",
		h5adImportCommand(), h5adValidateCommand(), h5adTruthCommand())
	cmd.AddCommand(h5adFeatureCommands()...)
	cmd.PersistentFlags().StringP("config", "c", "", "the `YAML` file of settings, which flags override")
	return cmd
}

// h5adSettings returns those of the file that -c names, or the defaults.
func h5adSettings(cmd *cobra.Command) (h5ad.Settings, error) {
	if flag := cmd.Flag("config"); flag.Changed {
		path := flag.Value.String()
		settings, err := h5ad.ReadSettings(path)
		if err != nil {
			return settings, err
		}
		output := settings.Output.Path
		if given := cmd.Flag("output"); given != nil && given.Changed {
			output = given.Value.String()
		}
		return settings, publish.VictimsOf(output).Spare(path)
	}
	return h5ad.Settings{}, nil
}

func withH5ad(path string, use func(*h5ad.File) error) error {
	f, err := h5ad.Open(path)
	if err != nil {
		return oneLine(err)
	}
	defer f.Close()
	return oneLine(use(f))
}

// h5adReading is action for work on the file that is the first operand. The settings of -c are only checked.
func h5adReading(cmd *cobra.Command, work func(context.Context, *h5ad.File, []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		if _, err := h5adSettings(cmd); err != nil {
			return oneLine(err)
		}
		return withH5ad(args[0], func(f *h5ad.File) error { return work(ctx, f, args) })
	})
}

func h5adValidateCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a file's encodings, shapes, ids and offsets, without reading samples",
		Args:  operands(1, 1),
	}
	cmd.RunE = h5adReading(cmd, func(ctx context.Context, f *h5ad.File, args []string) error {
		if err := f.Validate(ctx); err != nil {
			return err
		}
		waveforms, spectra := len(f.Channels[h5ad.Waveforms]), len(f.Channels[h5ad.Spectra])
		if asJSON {
			return printJSON(map[string]any{
				"file": args[0], "valid": true, "snapshots": f.Rows, "features": f.Columns, "waveform_channels": waveforms, "spectrum_channels": spectra,
			})
		}
		_, err := fmt.Printf("%s is valid: %s, %s, %s, %s\n", text.Line(args[0]), text.Counted(f.Rows, "snapshot"), text.Counted(f.Columns, "feature"),
			text.Counted(waveforms, "waveform channel"), text.Counted(spectra, "spectrum channel"))
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "report the result as JSON")
	return cmd
}
