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
		h5adImportCommand(), h5adTruthCommand(),
		h5adReport("validate FILE", "Check a file's encodings, shapes, ids and offsets, without reading samples", validateH5ad))
	cmd.AddCommand(h5adFeatureCommands()...)
	cmd.PersistentFlags().StringP("config", "c", "", "the `YAML` file of settings, which flags override")
	return cmd
}

// h5adSettings returns those of the file that -c names, or the defaults.
func h5adSettings(cmd *cobra.Command) (h5ad.Settings, error) {
	if !cmd.Flag("config").Changed {
		return h5ad.Settings{}, nil
	}
	path := cmd.Flag("config").Value.String()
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

func withH5ad(path string, use func(*h5ad.File) error) error {
	f, err := h5ad.Open(path)
	if err != nil {
		return oneLine(err)
	}
	defer f.Close()
	return oneLine(use(f))
}

// h5adReport returns a command that reports on one file, as text or as JSON. The settings of -c are only checked.
func h5adReport(use, short string, report func(ctx context.Context, f *h5ad.File, path string, asJSON bool) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: operands(1, 1)}
	asJSON := cmd.Flags().Bool("json", false, "report the result as JSON")
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		if _, err := h5adSettings(cmd); err != nil {
			return oneLine(err)
		}
		return withH5ad(args[0], func(f *h5ad.File) error { return report(ctx, f, args[0], *asJSON) })
	})
	return cmd
}

func validateH5ad(ctx context.Context, f *h5ad.File, path string, asJSON bool) error {
	if err := f.Validate(ctx); err != nil {
		return err
	}
	waveforms, spectra := len(f.Channels[h5ad.Waveforms]), len(f.Channels[h5ad.Spectra])
	if asJSON {
		return printJSON(map[string]any{
			"file": path, "valid": true, "snapshots": f.Rows, "features": f.Columns, "waveform_channels": waveforms, "spectrum_channels": spectra,
		})
	}
	_, err := fmt.Printf("%s is valid: %s, %s, %s, %s\n", text.Line(path), text.Counted(f.Rows, "snapshot"), text.Counted(f.Columns, "feature"),
		text.Counted(waveforms, "waveform channel"), text.Counted(spectra, "spectrum channel"))
	return err
}
