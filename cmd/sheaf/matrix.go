package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/layouts/matrix"
	"github.com/sheaf/sheaf/layouts/table"
)

func matrixCommand() *cobra.Command {
	return group("matrix", "Store a matrix with text labels, and fetch its rows and columns",
		matrixBuildCommand(), matrixInfoCommand(), matrixSubCommand(), matrixTopCommand(), matrixExportCommand(),
		new(matrixQuery).command("row FILE LABEL", "Print a row's entries: label, TAB, value", 2),
		new(matrixQuery).command("col FILE LABEL", "Print a column's entries: label, TAB, value", 2),
		new(matrixQuery).command("cell FILE ROW COL", "Print one value, which is 0 where there is no entry", 3))
}

func matrixBuildCommand() *cobra.Command {
	var (
		c        converting
		in       matrix.Input
		inputs   []matrix.Input
		prefixes [2][]string
		s        matrix.Settings
		target   string
	)
	cmd := &cobra.Command{
		Use:   "build INPUT... -o OUT.h5",
		Short: "Build a matrix from triples, a grid, Matrix Market or a 10x Genomics folder",
		Long: `Build a matrix from triples of row label, column label and value (TSV, CSV or Parquet), from a
grid, from Matrix Market, or from a 10x Genomics folder. Several inputs make one matrix. Text may
be gzipped, or - for standard input. Under sheaf run, mpirun or srun, the ranks share the reading,
and -o NAME.bp leaves the rest to sheaf export --layout matrix.`,
		Example: `  sheaf matrix build counts.tsv -o counts.h5 --dtype float32
  sheaf matrix build ratings-*.parquet -o ratings.h5 --duplicates last --order degree --gzip 4
  sheaf matrix build filtered_feature_bc_matrix -o cells.h5 --row-label-column 2 --repeated-labels number
  sheaf matrix build liver lung -o cells.h5 --col-prefix liver_,lung_`,
		Args: operands(1, -1),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if target == "" {
				return errors.New("-o must name the output")
			}
			inputs, err = matrixInputs(in, args, prefixes)
			return errors.Join(err, s.Check())
		},
		RunE: interruptible(func(ctx context.Context, _ []string) error {
			var report matrix.Report
			err := c.run(target, func(opts table.Options) (err error) {
				report, err = matrix.ImportAll(ctx, inputs, target, s, opts)
				return err
			})
			if err != nil || !c.reports() {
				return err
			} else if table.IsBP(target) {
				return printJSON(map[string]any{"target": target})
			}
			return (&matrixQuery{asJSON: true, what: "info", built: &report}).answer(ctx, []string{target})
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&target, "output", "o", "", "the `FILE` to write")
	flags.StringVar(&in.Format, "format", "", "tsv (triples with no header), csv, parquet, grid or mtx (default: by the name, or else tsv)")
	flags.StringSliceVar(&in.Columns, "columns", nil, "the `ROW,COL,VALUE` columns of a CSV or Parquet file, by name (default: its three, in order)")
	parsedFlag(cmd, &in.FooterCols, "footer-cols", "", pointerTo(parseRowCount), "leave out the last `N` columns of a grid, such as one of totals; 0 keeps them all")
	choiceFlag(cmd, &in.MissingAs, "missing-as", "the `VALUE` of an empty cell or NA: %s (default: refuse it)", "zero", "nan")
	for i, axis := range [2]string{"row", "col"} {
		noun := [2]string{"row", "column"}[i]
		flags.StringVar(&in.Labels[i].Path, axis+"-labels", "", "the `FILE` with a line for each "+noun+" of Matrix Market (default: that of an export or of 10x Genomics, if any)")
		flags.StringVar(&in.Labels[i].Column, axis+"-label-column", "", "that file's `COLUMN`: a number from 1, or a name if it has a header (default 1)")
		flags.StringSliceVar(&prefixes[i], axis+"-prefix", nil, "`TEXTS` to put before the "+noun+" labels, one for each input")
	}
	flags.BoolVar(&in.NoLabels, "no-labels", false, "do not look for label files beside Matrix Market, or for labels in a grid")
	choiceFlag(cmd, &in.RepeatedLabels, "repeated-labels", "the `RULE` for a label that a grid or a label file has twice: %s (default: refuse it)", "number", "merge")
	flags.StringVar(&s.DType, "dtype", "", "float64 (the default), float32, int64 or int32")
	flags.StringVar(&s.Order, "order", "", "of the labels: label (the default for triples), input or degree")
	flags.StringVar(&s.Duplicates, "duplicates", "", "what entries of one cell give: sum (the default), min, max, first, last or error")
	flags.StringVar(&s.Directions, "directions", "", "both (the default), or rows or cols for half the size")
	parsedFlag(cmd, &s.BlockShapes, "block-shapes", "", parseBlockShapes, "the `SHAPES` of the levels, each N or ROWSxCOLS (default 65536,8192,1024)")
	intFlag(cmd, &s.SplitAbove, "split-above", "", 1, math.MaxInt, "cut a sparse block that has more entries (default 1048576)")
	intFlag(cmd, &s.Gzip, "gzip", "", 0, 9, "shuffle and deflate at `LEVEL` 1 to 9")
	parsedFlag(cmd, &s.Memory, "memory", "", func(text string) (int64, error) {
		size, err := humanize.ParseBytes(text)
		if err != nil || size == 0 || size > math.MaxInt64 {
			return 0, errors.New("it must be a size such as 2GiB")
		}
		return int64(size), nil
	}, "the `SIZE` beyond which entries go to disk (default 512MiB)")
	csvFlags(cmd, &in.CSV)
	tableFlags(cmd, &c)
	return cmd
}

// matrixInputs gives each path the flags in common, and its own prefixes.
func matrixInputs(common matrix.Input, paths []string, prefixes [2][]string) ([]matrix.Input, error) {
	inputs := slices.Repeat([]matrix.Input{common}, len(paths))
	for axis, list := range prefixes {
		if list != nil && len(list) != len(paths) {
			return nil, fmt.Errorf("--%s-prefix needs one text for each input, and has %d for %d", [2]string{"row", "col"}[axis], len(list), len(paths))
		}
		for i, prefix := range list {
			inputs[i].Prefixes[axis] = prefix
		}
	}
	for i, path := range paths {
		inputs[i].Path = path
		if err := inputs[i].Check(); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func parseBlockShapes(text string) (shapes [][2]int, _ error) {
	for shape := range strings.SplitSeq(strings.ToLower(text), ",") {
		rows, cols, two := strings.Cut(strings.TrimSpace(shape), "x")
		if !two {
			cols = rows
		}
		height, err := strconv.Atoi(rows)
		width, other := strconv.Atoi(cols)
		if err != nil || other != nil {
			return nil, fmt.Errorf("%q is not like 1024 or 4096x256", shape)
		}
		shapes = append(shapes, [2]int{height, width})
	}
	return shapes, nil
}

func matrixExportCommand() *cobra.Command {
	var (
		c         converting
		format    string
		transpose bool
	)
	cmd := &cobra.Command{
		Use:     "export FILE OUT",
		Short:   "Write a matrix as triples (.tsv, .csv, .parquet, or - for standard output), Matrix Market with label files (.mtx) or .h5ad",
		Example: `  sheaf matrix export counts.h5 counts.h5ad`,
		Args:    operands(2, 2),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if args[1] == "-" && (format == "h5ad" || format == "parquet") {
				return fmt.Errorf("%s cannot go to the standard output: name a file", format)
			}
			return nil
		},
		RunE: interruptible(func(ctx context.Context, args []string) error {
			m, err := matrix.Open[float64](args[0]) // an export keeps the file's own type
			if err != nil {
				return err
			}
			defer m.Close()
			if transpose {
				m = m.T()
			}
			return c.run(args[0], func(opts table.Options) error {
				if args[1] == "-" {
					opts.Progress = nil
					return m.WriteText(ctx, os.Stdout, format, opts)
				}
				return m.Export(ctx, args[1], format, opts)
			})
		}),
	}
	flags := cmd.Flags()
	choiceFlag(cmd, &format, "format", "the `FORMAT`: %s (default: by OUT's extension)", "tsv", "csv", "mtx", "h5ad", "parquet")
	flags.BoolVar(&transpose, "transpose", false, "make the columns the rows")
	guardFlag(cmd, &c.NoGuard)
	outputFlags(cmd, &c.Options)
	onFirstRank(cmd, func(args []string) string {
		if args[1] == "-" {
			return ""
		}
		return args[1]
	})
	return cmd
}
