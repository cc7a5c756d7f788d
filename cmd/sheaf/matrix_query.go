package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sheaf/sheaf/layouts/matrix"
)

// A matrixQuery is a command that opens a matrix and prints part of it.
type matrixQuery struct {
	what             string
	asJSON           bool
	leaves, validate bool
	dense            bool
	k                int
	row, col         string
	selectors        [2]matrix.Selector
	built            *matrix.Report // if the matrix has just been built
}

func (q *matrixQuery) command(use, short string, arguments int) *cobra.Command {
	q.what, _, _ = strings.Cut(use, " ")
	cmd := &cobra.Command{Use: use, Short: short, Args: operands(arguments, arguments), RunE: action(q.answer)}
	cmd.Flags().BoolVar(&q.asJSON, "json", false, "print JSON")
	return cmd
}

// answer reads integers as integers, since a float64 may round them.
func (q *matrixQuery) answer(ctx context.Context, args []string) error {
	m, err := matrix.Open[float64](args[0])
	if err != nil {
		return err
	}
	defer m.Close()
	if integers := m.Integers(); integers != nil {
		return answerFrom(ctx, q, integers, args)
	}
	return answerFrom(ctx, q, m, args)
}

func answerFrom[T matrix.Number](ctx context.Context, q *matrixQuery, m *matrix.Matrix[T], args []string) error {
	p := &matrixPrinter[T]{Matrix: m, asJSON: q.asJSON, toTerminal: term.IsTerminal(int(os.Stdout.Fd())), bits: 64}
	if m.Settings().DType == "float32" {
		p.bits = 32
	}
	switch {
	case q.what == "info":
		return p.info(ctx, q.leaves, q.validate, q.built)
	case q.what == "row":
		return p.pairs(m.Row(args[1]))
	case q.what == "col":
		return p.pairs(m.Col(args[1]))
	case q.what == "cell":
		return p.cell(m.Cell(args[1], args[2]))
	case q.what == "sub" && q.dense:
		return p.grid(m.Submatrix(ctx, q.selectors[0], q.selectors[1]))
	case q.what == "sub":
		return p.entries(m.Submatrix(ctx, q.selectors[0], q.selectors[1]))
	case q.row != "":
		return p.pairs(m.TopOfRow(q.row, q.k))
	case q.col != "":
		return p.pairs(m.TopOfCol(q.col, q.k))
	}
	return p.triples(m.TopK(ctx, q.k))
}

func matrixInfoCommand() *cobra.Command {
	q := new(matrixQuery)
	cmd := q.command("info FILE", "Describe a matrix", 1)
	cmd.Flags().BoolVar(&q.leaves, "leaves", false, "list every leaf")
	cmd.Flags().BoolVar(&q.validate, "validate", false, "read everything, and fail if it is not as the layout says")
	return cmd
}

func matrixTopCommand() *cobra.Command {
	q := &matrixQuery{k: 10}
	cmd := q.command("top FILE", "Print the greatest entries of a matrix, a row or a column", 1)
	intFlag(cmd, &q.k, "count", "k", 0, math.MaxInt, "how many")
	cmd.Flags().StringVar(&q.row, "row", "", "only of the row with this `LABEL`")
	cmd.Flags().StringVar(&q.col, "col", "", "only of the column with this `LABEL`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if flag := given(cmd, "row", "col"); flag != "" && (q.row == "") == (q.col == "") {
			return errors.New("give one label, with --row or with --col")
		}
		return nil
	}
	return cmd
}

func matrixSubCommand() *cobra.Command {
	q := new(matrixQuery)
	cmd := q.command("sub FILE", "Print the entries of some rows and columns: row, TAB, column, TAB, value", 1)
	cmd.Example = `  sheaf matrix sub counts.h5 --row doc7 --row doc3 --col-prefix un --dense
  sheaf matrix sub counts.h5 --row-from doc100 --row-to doc199`
	var axes [2]struct {
		labels           []string
		prefix, from, to string
	}
	names, flags := [2]string{"row", "col"}, cmd.Flags()
	for i, name := range names {
		flags.StringArrayVar(&axes[i].labels, name, nil, "a `LABEL`; may be repeated, and the order is kept")
		flags.StringVar(&axes[i].prefix, name+"-prefix", "", "the labels that begin with `TEXT`")
		flags.StringVar(&axes[i].from, name+"-from", "", "the labels from `TEXT` on, by their bytes")
		flags.StringVar(&axes[i].to, name+"-to", "", "the labels up to `TEXT`, which is included")
	}
	flags.BoolVar(&q.dense, "dense", false, "print a grid with the zeros, under a line of column labels")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for i, a := range axes {
			switch ranged := a.from+a.to != ""; {
			case a.labels != nil && (ranged || a.prefix != ""), ranged && a.prefix != "":
				return fmt.Errorf("give only one of --%s, --%[1]s-prefix and a range", names[i])
			case a.labels != nil:
				q.selectors[i] = matrix.Labels(a.labels...)
			case ranged:
				q.selectors[i] = matrix.Range(a.from, a.to)
			default:
				q.selectors[i] = matrix.Prefix(a.prefix)
			}
		}
		return nil
	}
	return cmd
}
