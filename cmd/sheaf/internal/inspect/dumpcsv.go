package inspect

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/partition"
)

// CSV prints a header and a line for each cell: its step, block and index, and then
// the variables side by side. A scalar is repeated on each line of its step, and a
// constant in each step.
func (d *Dump) CSV(ctx context.Context, w io.Writer) error {
	t, err := d.table()
	if err != nil {
		return err
	}
	if err := d.admit(w, layout{steps: t.stepsOf}); err != nil {
		return err
	}
	d.remarkOnRanks()
	out := buffered(w)
	fmt.Fprintln(out, t.header())
	for _, step := range t.rows {
		lead, err := t.load(step)
		if err != nil {
			return err
		}
		parts := []Part{{Block: -1}} // a step that has only scalars takes one line
		if lead != nil {
			parts = lead.parts
		}
		for i := range parts {
			if err := t.lines(ctx, out, step, &parts[i], i); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

type table struct {
	*Dump
	columns []*column
	rows    []int // the steps that have lines
	// These say which columns come before the variables'.
	partial, blocks bool
	axes            int
}

// A column is a variable, in the step that is being printed.
type column struct {
	*Variable
	value appender
	step  int // from which it is read
	parts []Part
	slab  []byte
}

// table makes sure that the variables go side by side in every step.
func (d *Dump) table() (*table, error) {
	if len(d.Variables) == 0 {
		return nil, errors.New("there is no variable to make a table of")
	}
	t := &table{Dump: d, rows: d.tableSteps()}
	d.dropExtras("they do not have the table's cells", t.misfits)
	spelling := csvFloats.style("", "", t.cell)
	for _, v := range d.Variables {
		t.columns = append(t.columns, &column{Variable: v, value: spelling.appender(v.Type())})
		t.blocks = t.blocks || v.InBlocks() && !d.lone(v)
		t.axes = max(t.axes, len(v.Shape(v.FirstStep())))
	}
	for _, step := range t.rows {
		lead, err := t.load(step)
		if err != nil {
			return nil, err
		}
		if lead != nil && len(lead.parts) > 0 {
			t.axes = max(t.axes, len(lead.parts[0].Count))
		}
		t.partial = t.partial || len(d.File.Missing(step)) > 0
	}
	return t, nil
}

// tableSteps returns the steps that have lines. Constants add none to those of other variables.
func (d *Dump) tableSteps() []int {
	varying := d.varying()
	return slices.DeleteFunc(d.AllSteps(), func(step int) bool {
		return len(varying) > 0 && !slices.ContainsFunc(varying, func(v *Variable) bool { return v.Has(step) })
	})
}

// misfits reports whether a constant has other cells than the lines that the table has without the extra constants.
func (t *table) misfits(constant *Variable) bool {
	if t.lone(constant) {
		return false
	}
	compared := false
	for _, step := range t.rows {
		lead := slices.IndexFunc(t.Variables, func(v *Variable) bool {
			written, ok := v.StepFor(step)
			return ok && v.Has(written) && !v.extra && !t.lone(v)
		})
		if lead < 0 {
			continue
		}
		if !slices.EqualFunc(t.Variables[lead].partsFor(step), constant.partsFor(step), sameCells) {
			return true
		}
		compared = true
	}
	return !compared
}

// partsFor is Parts for the values that a variable has in a step. [Choice.Check] has reported any error.
func (v *Variable) partsFor(step int) []Part {
	written, _ := v.StepFor(step)
	parts, _ := v.Parts(written)
	return parts
}

// stepsOf returns the step that a variable is read from, for each step in which it has a column.
func (t *table) stepsOf(v *Variable) (steps []int) {
	for _, step := range t.rows {
		if written, ok := v.StepFor(step); ok && v.Has(written) {
			steps = append(steps, written)
		}
	}
	return steps
}

// load finds the columns' parts in a step, and returns the first column that says
// which lines there are, if any does.
func (t *table) load(step int) (lead *column, err error) {
	for _, c := range t.columns {
		c.parts = nil
		var ok bool
		if c.step, ok = c.StepFor(step); !ok || !c.Has(c.step) {
			continue
		}
		if c.parts, err = t.tableParts(c.Variable, c.step); err != nil {
			return nil, err
		}
		switch {
		case t.lone(c.Variable):
		case lead == nil:
			lead = c
		case !slices.EqualFunc(lead.parts, c.parts, sameCells):
			return nil, fmt.Errorf("step %d: %s (%s) and %s (%s) do not have the same cells, so they cannot share a table: name variables of one shape",
				step, lead.Name(), shapeText(lead.Variable, lead.step), c.Name(), shapeText(c.Variable, c.step))
		}
	}
	return lead, nil
}

func sameCells(a, b Part) bool {
	return a.Block == b.Block && a.Info.Rank == b.Info.Rank && slices.Equal(a.First, b.First) && slices.Equal(a.Count, b.Count)
}

func (t *table) cell(s string) string { return text.GuardFormulas.Unless(t.NoGuard).CSVCell(s) }

func (t *table) header() string {
	own := []string{"step"}
	if t.partial {
		own = append(own, "partial")
	}
	if t.blocks {
		own = append(own, "block", "rank")
	}
	var names []string
	for _, c := range t.columns {
		if isComplex(c.Type()) {
			names = append(names, t.cell(c.Name()+".re"), t.cell(c.Name()+".im"))
		} else {
			names = append(names, t.cell(c.Name()))
		}
	}
	return csvHeader(own, t.axes, names)
}

// csvHeader has our own columns, one for each axis, and then the variables'.
func csvHeader(own []string, axes int, names []string) string {
	for d := range axes {
		own = append(own, fmt.Sprint("i", d))
	}
	// Many outputs have a variable called "step", which keeps its name.
	for i := range own {
		for slices.Contains(names, own[i]) {
			own[i] += "_"
		}
	}
	return strings.Join(append(own, names...), ",")
}

func isComplex(t bpindex.Type) bool { return t == bpindex.Complex64 || t == bpindex.Complex128 }

// lines prints the cells of the columns' n-th parts, which are all like p.
func (t *table) lines(ctx context.Context, out *bufio.Writer, step int, p *Part, n int) (err error) {
	lead, index := t.lead(step, p), slices.Clone(p.First)
	for slab := range partition.Whole(p.Count).Slabs(max(1, slabCells/len(t.columns))) {
		for _, c := range t.columns {
			if len(c.parts) == 0 {
				continue
			}
			if c.slab, err = t.read(ctx, &c.parts[min(n, len(c.parts)-1)], c.slab, slab); err != nil {
				return err
			}
		}
		for cell := range slab.Cells() {
			line := append(out.AvailableBuffer(), lead...)
			for d := range t.axes {
				line = append(line, ',')
				if d < len(index) {
					line = strconv.AppendInt(line, int64(index[d]), 10)
				}
			}
			for _, c := range t.columns {
				line = c.append(append(line, ','), cell)
			}
			if _, err := out.Write(append(line, '\n')); err != nil {
				return err
			}
			p.Advance(index)
		}
	}
	return nil
}

// lead returns what all the lines of a part begin with.
func (t *table) lead(step int, p *Part) string {
	lead := strconv.Itoa(step)
	if t.partial {
		lead += "," + strconv.Itoa(min(1, len(t.File.Missing(step))))
	}
	if t.blocks && p.Block >= 0 {
		lead += fmt.Sprintf(",%d,%d", p.Block, p.Info.Rank)
	} else if t.blocks {
		lead += ",,"
	}
	return lead
}

// append appends one cell of the slab, or nothing in a step that lacks the variable.
func (c *column) append(line []byte, cell int) []byte {
	switch size := c.Type().Size(); {
	case len(c.parts) == 0 && isComplex(c.Type()):
		return append(line, ',')
	case len(c.parts) == 0:
		return line
	case c.Kind() == bpindex.Scalar:
		return c.value(line, c.slab)
	default:
		return c.value(line, c.slab[cell*size:][:size])
	}
}
