package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/layouts"
	"github.com/sheaf/sheaf/layouts/audata"
	"github.com/sheaf/sheaf/layouts/table"
)

func audataCommand() *cobra.Command {
	return group("audata", "Pack time series from CSV or Parquet in the audata layout, and read windows of them",
		audataImportCommand(), audataAppendCommand(), audataLsCommand(), audataReadCommand())
}

type audataImport struct {
	converting
	audata audata.Options
}

func audataImportCommand() *cobra.Command {
	var m audataImport
	var target, origin string
	cmd := &cobra.Command{
		Use:   "import INPUT [-o OUT.h5]",
		Short: "Convert a CSV or Parquet file, or all below a folder, to an audata file",
		Long: `Convert a CSV or Parquet file, or all below a folder, to an audata file. Each becomes the
table of its relative path, and so does a folder of Parquet parts.
Under sheaf run, mpirun or srun, the ranks share the work, and
-o NAME.bp leaves the rest to sheaf export --layout audata.

Dates are times, and so are numbers in a column called time or timestamp. Text is a factor
if its distinct values are at most 10% of the rows. --type overrides all that.`,
		Example: `  sheaf audata import bed7 -o bed7.h5 --origin 2024-03-01T08:00Z
  sheaf audata import log.csv --time-unit ms --type zip=string --zone Europe/Oslo`,
		Args: operands(1, 1),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if origin != "" {
				ns, err := layouts.ParseTime(origin, m.audata.CSV)
				if err != nil {
					return fmt.Errorf("--origin: %w", err)
				}
				m.audata.Meta["time_origin"] = time.Unix(0, ns).UTC().Format(time.RFC3339Nano)
			}
			if path, err := filepath.Abs(args[0]); target == "" && err == nil && args[0] != "-" {
				name := strings.TrimSuffix(filepath.Base(path), ".gz")
				if info, err := os.Stat(path); err != nil || !info.IsDir() || filepath.Ext(name) == ".parquet" {
					name = strings.TrimSuffix(name, filepath.Ext(name))
				}
				target = name + ".h5"
			}
			if target == "" || target == ".h5" || target == "/.h5" {
				return errors.New("-o must name the output")
			}
			return m.check()
		},
		RunE: interruptible(func(ctx context.Context, args []string) error { return m.convert(ctx, audata.Import, args[0], target) }),
	}
	cmd.Flags().StringVarP(&target, "output", "o", "", "the `FILE` to write (default: the input's name, with .h5)")
	cmd.Flags().StringVar(&origin, "origin", "", "the `TIME` that the file's times count from (default: midnight UTC before the first date, or 1970 if numbers count from it)")
	m.addFlags(cmd)
	return cmd
}

func audataAppendCommand() *cobra.Command {
	var m audataImport
	cmd := &cobra.Command{
		Use:   "append FILE [TABLE] INPUT",
		Short: "Add the rows of CSV or Parquet files to an audata file",
		Long: `Add the rows of CSV or Parquet files to the tables of their names, or to TABLE, or as new tables.
Cells are read with the zone, unit, epoch, date order, missing words and other settings of
the table's import, unless a flag overrides one. Factors gain levels, and integers widen.
Rows that the table has already are refused. The work is done on a copy, which then takes
the file's place, so a failure changes nothing.`,
		Example: `  sheaf audata append bed7.h5 waveform/ecg more.csv
  sheaf audata append bed7.h5 tuesday/ --duplicates skip`,
		Args: operands(2, 3),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 3 && m.audata.Table != "" {
				return errors.New("the table is named twice")
			} else if len(args) == 3 {
				m.audata.Table = args[1]
			}
			return m.check()
		},
		RunE: interruptible(func(ctx context.Context, args []string) error {
			return m.convert(ctx, audata.AppendCSV, args[len(args)-1], args[0])
		}),
	}
	m.addFlags(cmd)
	choiceFlag(cmd, &m.audata.Duplicates, "duplicates", "the `POLICY` for rows that the table has already: %s (default error)",
		audata.RefuseDuplicates, audata.SkipDuplicates, audata.KeepDuplicates)
	cmd.Flags().BoolVar(&m.audata.Fresh, "fresh", false, "read cells as an import would, without the settings that are kept with the table")
	cmd.Flags().Lookup("force").Hidden = true // an append always replaces the file
	return cmd
}

// pairFlag adds a flag that takes NAME=VALUE, any number of times.
func pairFlag[T any](cmd *cobra.Command, into *map[string]T, name string, parse func(string) (T, error), usage string) {
	*into = map[string]T{}
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return errors.New("it must be a name, an equals sign and a value")
		}
		(*into)[key], err = parse(value)
		return err
	})
}

func (m *audataImport) addFlags(cmd *cobra.Command) {
	o, flags := &m.audata, cmd.Flags()
	o.Meta = map[string]string{}
	flags.StringVar(&o.Table, "table", "", "the `PATH` of a file's table, or the group of a folder's tables")
	pairFlag(cmd, &o.Types, "type", func(name string) (string, error) { return name, audata.CheckType(name) },
		"`COLUMN=TYPE`: time, timedelta, real, integer, boolean, string, factor, a number such as uint16, or skip")
	pairFlag(cmd, &o.Levels, "levels", func(list string) ([]string, error) { return strings.Split(list, ","), nil },
		"`COLUMN=A,B,...`: a factor with just these levels, in this order")
	flags.StringArrayVar(&o.Ordered, "ordered", nil, "a `COLUMN` that is an ordered factor")
	pairFlag(cmd, &o.Comments, "comment", func(text string) (string, error) { return text, nil }, "`COLUMN=TEXT` to keep with a column")
	pairFlag(cmd, &o.Ranges, "time-range", func(list string) ([2]string, error) {
		if bounds := strings.Split(list, ","); len(bounds) == 2 {
			return [2]string(bounds), nil
		}
		return [2]string{}, errors.New("it must be NAME=START,END")
	}, "`NAME=START,END`: a meta-column for the interval between two time columns")
	parsedFlag(cmd, &o.Unit, "time-unit", "", func(name string) (time.Duration, error) {
		if audata.Units[name] == 0 {
			return 0, errors.New("it must be ns, us, ms, s, min, h or d")
		}
		return audata.Units[name], nil
	}, "the `UNIT` of numbers in time and timedelta columns: ns, us, ms, s, min, h or d (default s)")
	flags.StringVar(&o.Epoch, "epoch", "", "what numbers in time columns count from: origin, unix or a `TIME` (default: origin, or unix if they then lie in 2001 to 2038)")
	flags.BoolVar(&o.Lossy, "lossy", false, "allow times to be rounded that are over 48 days from the origin and have nanoseconds, and reals that are appended to float32")
	for _, key := range []string{"title", "author", "organization"} {
		flags.Func(key, "the `TEXT` of the file's "+key, func(text string) error { o.Meta[key] = text; return nil })
	}
	flags.Func("meta", "`[GROUP=]JSON`: an object of keys for the file's .meta, or for a group's", func(text string) error {
		group, object, named := strings.Cut(text, "=")
		if strings.HasPrefix(strings.TrimSpace(text), "{") || !named {
			o.Meta[".meta"] = text
		} else {
			o.Meta[group+"/.meta"] = object
		}
		return nil
	})
	csvFlags(cmd, &o.CSV)
	tableFlags(cmd, &m.converting)
}

func (m *audataImport) check() error {
	if epoch := cmp.Or(m.audata.Epoch, "unix"); epoch != "unix" && epoch != "origin" {
		if _, err := layouts.ParseTime(epoch, m.audata.CSV); err != nil {
			return fmt.Errorf("--epoch must be origin, unix or a time: %w", err)
		}
	}
	return nil
}

func (m *audataImport) convert(ctx context.Context, convert func(context.Context, string, string, audata.Options) ([]audata.Summary, error), source, target string) error {
	var tables []audata.Summary
	err := m.run(target, func(opts table.Options) (err error) {
		m.audata.Options = opts
		tables, err = convert(ctx, source, target, m.audata)
		return err
	})
	if err != nil || !m.reports() {
		return oneLine(err)
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	return printJSON(map[string]any{"source": source, "target": target, "bytes": info.Size(), "tables": tables})
}
