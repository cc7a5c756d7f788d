package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
)

// h5adImporting is the flags of a command that reads VibFrame.
type h5adImporting struct {
	converting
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
