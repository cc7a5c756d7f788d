package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/matrix"
)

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

func (p *matrixPrinter[T]) info(ctx context.Context, listLeaves, validate bool, built *matrix.Report) error {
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
		if built != nil {
			report["merged"] = built.Merged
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
