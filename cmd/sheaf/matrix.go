package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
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
		c      converting
		in     matrix.Input
		s      matrix.Settings
		target string
	)
	cmd := &cobra.Command{
		Use:   "build TRIPLES -o OUT.h5",
		Short: "Build a matrix from TSV or CSV triples, or from Matrix Market",
		Long: `Build a matrix from lines of row label, column label and value. TRIPLES may be gzipped,
or - for standard input. Under sheaf run, mpirun or srun, the ranks share the reading,
and -o NAME.bp leaves the rest to sheaf export --layout matrix.`,
		Example: `  sheaf matrix build counts.tsv -o counts.h5 --dtype float32
  sheaf matrix build ratings.csv -o ratings.h5 --duplicates last --order degree --gzip 4`,
		Args: operands(1, 1),
		PreRunE: func(_ *cobra.Command, args []string) error {
			in.Path = args[0]
			if target == "" {
				return errors.New("-o must name the output")
			}
			return errors.Join(in.Check(), s.Check())
		},
		RunE: interruptible(func(ctx context.Context, _ []string) error {
			err := c.run(target, func(opts table.Options) error { return matrix.Import(ctx, in, target, s, opts) })
			if err != nil || !c.reports() {
				return err
			} else if table.IsBP(target) {
				return printJSON(map[string]any{"target": target})
			}
			return (&matrixQuery{asJSON: true, what: "info"}).answer(ctx, []string{target})
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&target, "output", "o", "", "the `FILE` to write")
	flags.StringVar(&in.Format, "format", "", "tsv (no header or quoting), csv or mtx (default: by the name, or else tsv)")
	flags.StringSliceVar(&in.Columns, "columns", nil, "the `ROW,COL,VALUE` columns of a CSV file, by name (default: its three, in order)")
	flags.StringVar(&s.DType, "dtype", "", "float64 (the default), float32, int64 or int32")
	flags.StringVar(&s.Order, "order", "", "of the labels: label (the default, but for mtx), input or degree")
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
		Short:   "Write a matrix as triples (.tsv, .csv, or - for standard output), Matrix Market (.mtx) or .h5ad",
		Example: `  sheaf matrix export counts.h5 counts.h5ad`,
		Args:    operands(2, 2),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if args[1] == "-" && format == "h5ad" {
				return errors.New("h5ad cannot go to the standard output: name a file")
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
	choiceFlag(cmd, &format, "format", "the `FORMAT`: %s (default: by OUT's extension)", "tsv", "csv", "mtx", "h5ad")
	flags.BoolVar(&transpose, "transpose", false, "make the columns the rows")
	outputFlags(cmd, &c.Options)
	return cmd
}
