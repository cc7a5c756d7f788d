package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
)

func h5adCommand() *cobra.Command {
	cmd := group("h5ad", "Import vibration captures to AnnData, and compute features from them",
		h5adImportCommand(), h5adTruthCommand(), h5adFeaturesCommand(),
		h5adReport("info FILE", "Summarise a file: its snapshots, channels, features, ground truth and history", describeH5ad),
		h5adReport("validate FILE", "Check a file's encodings, shapes, ids, offsets and times, without reading samples", validateH5ad))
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
	return reporting(cmd, "report the result as JSON", func(ctx context.Context, args []string, asJSON bool) error {
		if _, err := h5adSettings(cmd); err != nil {
			return oneLine(err)
		}
		return withH5ad(args[0], func(f *h5ad.File) error { return report(ctx, f, args[0], asJSON) })
	})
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

// h5adReading is the flags that settle what a source's tables leave open.
type h5adReading struct {
	timeUnit string
	lossy    bool
}

func (m *h5adReading) addFlags(cmd *cobra.Command) {
	choiceFlag(cmd, &m.timeUnit, "time-unit", "the `UNIT` of times that are bare numbers: %s (default us, unless they plainly are not)", "s", "ms", "us", "ns", "auto")
	cmd.Flags().BoolVar(&m.lossy, "lossy", false, "allow samples to be rounded to float32, and times to be cut to microseconds")
}

func (m *h5adReading) apply(cmd *cobra.Command, s *h5ad.Settings) {
	s.RawImport.TimeUnit = cmp.Or(m.timeUnit, s.RawImport.TimeUnit)
	if cmd.Flags().Changed("lossy") {
		s.RawImport.Lossy = m.lossy
	}
}

// h5adImporting is the flags of a command that reads VibFrame.
type h5adImporting struct {
	converting
	h5adReading
	output, compression, onMissing string
	level                          int
	truth                          bool
}

func (m *h5adImporting) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&m.output, "output", "o", "", "the `FILE` to write")
	choiceFlag(cmd, &m.compression, "raw-compression", "the `CODEC` of the samples: %s (default none)", "none", "lzf", "gzip")
	intFlag(cmd, &m.level, "raw-compression-level", "", 1, 9, "gzip's level (default 4)")
	choiceFlag(cmd, &m.onMissing, "on-missing-signal", "the `POLICY` for a snapshot that lacks a channel: %s (default nan)", "nan", "error", "skip_snapshot")
	flags.BoolVar(&m.truth, "ground-truth", false, "take in the sources' labels too")
	m.h5adReading.addFlags(cmd)
	tableFlags(cmd, &m.converting)
}

// settings returns those of -c, with the operands and the flags laid over them. It is for PreRunE:
// only a settings file that cannot be read is a failure, and the other errors are bad usage.
func (m *h5adImporting) settings(cmd *cobra.Command, sources []string) (h5ad.Settings, error) {
	s, err := h5adSettings(cmd)
	if err != nil {
		return s, failure{oneLine(err)}
	}
	if len(sources) > 0 {
		s.Input.Source = sources
	}
	s.Output.Path, s.Output.RawCompression = cmp.Or(m.output, s.Output.Path), cmp.Or(m.compression, s.Output.RawCompression)
	s.Output.RawCompressionLevel = cmp.Or(m.level, s.Output.RawCompressionLevel)
	s.RawImport.OnMissingSignal = cmp.Or(m.onMissing, s.RawImport.OnMissingSignal)
	m.apply(cmd, &s)
	if cmd.Flags().Changed("ground-truth") {
		s.GroundTruth.Enabled = m.truth
	}
	if len(s.Input.Source) == 0 {
		return s, errors.New("name a source, or give -c a file that has input.source")
	} else if s.Output.Path == "" {
		return s, errors.New("name the output with -o, or give -c a file that has output.path")
	}
	return s, s.Check()
}

func h5adImportCommand() *cobra.Command {
	var m h5adImporting
	cmd := &cobra.Command{
		Use:   "import SOURCE... -o OUT.h5ad",
		Short: "Turn VibFrame folders or zip files into one AnnData file, or into a .bp file to export later",
	}
	var s h5ad.Settings
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		s, err = m.settings(cmd, args)
		return err
	}
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		err := m.run(s.Output.Path, func(opts table.Options) error { return h5ad.Import(ctx, s, opts) })
		if err != nil || !m.reports() {
			return oneLine(err)
		}
		if table.IsBP(s.Output.Path) {
			return printJSON(map[string]any{"file": s.Output.Path})
		}
		return withH5ad(s.Output.Path, func(f *h5ad.File) error {
			return printJSON(map[string]any{
				"file": s.Output.Path, "snapshots": f.Rows, "waveform_channels": len(f.Channels[h5ad.Waveforms]), "spectrum_channels": len(f.Channels[h5ad.Spectra]),
			})
		})
	})
	m.addFlags(cmd)
	return cmd
}
