package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sheaf/sheaf/internal/text"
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
		return p.info(ctx, q.leaves, q.validate)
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

// A matrixPrinter prints results as lines of fields with tabs between them, or as JSON.
// Its methods take a result with its error.
type matrixPrinter[T matrix.Number] struct {
	*matrix.Matrix[T]
	asJSON, toTerminal bool
	bits               int // of a stored float
}

// label leaves a label as it is, unless a terminal would obey it or it would break its line.
func (p *matrixPrinter[T]) label(label string) any {
	if !p.asJSON && (p.toTerminal || strings.ContainsAny(label, "\t\r\n")) {
		return text.Line(label)
	}
	return label
}

// value gives NaN and the infinities as strings, since JSON has no such numbers.
func (p *matrixPrinter[T]) value(value T) any {
	if n, integer := any(value).(int64); integer {
		return n
	}
	text := string(text.AppendFloat(nil, float64(value), p.bits))
	if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
		return text
	}
	return json.Number(text)
}

// lines prints n lists of fields.
func (p *matrixPrinter[T]) lines(n int, fields func(i int) []any) error {
	if p.asJSON {
		all := make([][]any, n)
		for i := range all {
			all[i] = fields(i)
		}
		return printJSON(all)
	}
	out := bufio.NewWriter(os.Stdout)
	for i := range n {
		line := fields(i)
		fmt.Fprintf(out, strings.Repeat("\t%v", len(line))[1:]+"\n", line...)
	}
	return out.Flush()
}

func (p *matrixPrinter[T]) pairs(pairs []matrix.Pair[T], err error) error {
	if err != nil {
		return err
	}
	return p.lines(len(pairs), func(i int) []any { return []any{p.label(pairs[i].Label), p.value(pairs[i].Value)} })
}

func (p *matrixPrinter[T]) triples(all []matrix.Triple[T], err error) error {
	if err != nil {
		return err
	}
	return p.lines(len(all), func(i int) []any { return []any{p.label(all[i].Row), p.label(all[i].Col), p.value(all[i].Value)} })
}

func (p *matrixPrinter[T]) entries(sub *matrix.Sub[T], err error) error {
	if err != nil {
		return err
	}
	return p.lines(len(sub.Entries), func(i int) []any {
		e := sub.Entries[i]
		return []any{p.label(sub.Rows[e.Row]), p.label(sub.Cols[e.Col]), p.value(e.Value)}
	})
}

func (p *matrixPrinter[T]) cell(value T, err error) error {
	if err != nil {
		return err
	} else if p.asJSON {
		return printJSON(p.value(value))
	}
	_, err = fmt.Println(p.value(value))
	return err
}

func (p *matrixPrinter[T]) grid(sub *matrix.Sub[T], err error) error {
	var cells [][]T
	if err == nil {
		cells, err = sub.Dense()
	}
	if err != nil {
		return err
	}
	values := func(row int) []any {
		line := make([]any, len(sub.Cols))
		for i, value := range cells[row] {
			line[i] = p.value(value)
		}
		return line
	}
	if p.asJSON {
		all := make([][]any, len(cells))
		for row := range all {
			all[row] = values(row)
		}
		return printJSON(map[string]any{"rows": sub.Rows, "cols": sub.Cols, "values": all})
	}
	heading := []any{""}
	for _, label := range sub.Cols {
		heading = append(heading, p.label(label))
	}
	return p.lines(1+len(cells), func(i int) []any {
		if i == 0 {
			return heading
		}
		return append([]any{p.label(sub.Rows[i-1])}, values(i-1)...)
	})
}

func (p *matrixPrinter[T]) info(ctx context.Context, listLeaves, validate bool) error {
	if validate {
		if err := p.Validate(ctx); err != nil {
			return err
		}
	}
	var listing strings.Builder
	leaves, formats := []map[string]any{}, map[string]int{}
	for leaf, err := range p.Leaves() {
		if err != nil {
			return err
		}
		name := strings.Join(leaf.Formats, "+")
		formats[name]++
		leaves = append(leaves, map[string]any{"path": leaf.Path, "origin": leaf.Origin, "shape": leaf.Shape, "nnz": leaf.NNZ, "formats": leaf.Formats})
		fmt.Fprintf(&listing, "%s\tat %d,%d\t%d x %d\t%d\t%s\n", leaf.Path, leaf.Origin[0], leaf.Origin[1], leaf.Shape[0], leaf.Shape[1], leaf.NNZ, name)
	}
	s := p.Settings()
	rows, cols := p.Shape()
	if p.asJSON {
		report := map[string]any{
			"shape": []int{rows, cols}, "nnz": p.NNZ(), "dtype": s.DType, "order": s.Order, "duplicates": s.Duplicates,
			"block_shapes": s.BlockShapes, "formats": formats,
		}
		if listLeaves {
			report["leaves"] = leaves
		}
		return printJSON(report)
	}
	summary := fmt.Sprintf("shape       %d x %d\nentries     %d\ndtype       %s\norder       %s\nduplicates  %s\nblocks     ", rows, cols, p.NNZ(), s.DType, s.Order, s.Duplicates)
	for _, shape := range s.BlockShapes {
		summary += fmt.Sprintf(" %dx%d", shape[0], shape[1])
	}
	summary += fmt.Sprintf("\nleaves      %d", len(leaves))
	for _, name := range slices.Sorted(maps.Keys(formats)) {
		summary += fmt.Sprintf(", %d %s", formats[name], name)
	}
	summary += "\n"
	if validate {
		summary += "valid       yes\n"
	}
	if listLeaves {
		summary += listing.String()
	}
	_, err := fmt.Print(text.Message(summary))
	return err
}
