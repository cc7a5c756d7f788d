package inspect

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

const perLine = 6

// Text prints the values, each line after the index of its first.
func (d *Dump) Text(ctx context.Context, w io.Writer) error {
	t := textDump{Dump: d, out: buffered(w), style: textStyle}
	if d.NoIndex {
		t.comment = "# "
	}
	if d.Format != nil {
		t.style = printfStyle(d.Format)
		for _, v := range d.Variables {
			if err := d.Format.Fits(v.Type()); err != nil {
				return fmt.Errorf("%s: %w", v.Name(), err)
			}
		}
	}
	if err := d.admit(w, layout{steps: chosenSteps}); err != nil {
		return err
	}
	// After an error, what was read so far is still right.
	return cmp.Or(t.all(ctx), t.out.Flush())
}

type textDump struct {
	*Dump
	out     *bufio.Writer
	style   style
	comment string // begins the lines that have no values
}

func (t *textDump) all(ctx context.Context) error {
	if t.ByStep {
		for _, step := range t.AllSteps() {
			for _, v := range t.Variables {
				written, ok := v.ShownIn(step)
				if !ok {
					continue
				}
				if err := t.variable(ctx, v, shapeText(v, written), written); err != nil {
					return err
				}
			}
		}
	} else {
		for _, v := range t.Variables {
			if err := t.variable(ctx, v, shapeText(v, v.Steps()...), v.Chosen...); err != nil {
				return err
			}
		}
	}
	for _, a := range t.Attributes {
		t.attribute(a)
	}
	return nil
}

// attribute prints a value or, if steps were asked for and the attribute changes within them, the value of each.
func (t *textDump) attribute(a reader.Attribute) {
	heading := fmt.Sprintf("%s%s  %s  attribute", t.comment, text.Name(a.Name), a.Type)
	if !t.changes(a) || !t.ByStep && t.Steps == nil {
		fmt.Fprintf(t.out, "%s: %s\n", heading, valueText(a.Value))
		return
	}
	fmt.Fprintln(t.out, heading)
	for _, step := range t.steps {
		for _, value := range t.valuesAt(step, []string{a.Name}) {
			fmt.Fprintf(t.out, "%s  %s: %s\n", t.comment, stepTitle(t.File, step), valueText(value.Value))
		}
	}
	if a.ChangedAt == t.File.Steps() {
		fmt.Fprintf(t.out, "%s  at the close: %s\n", t.comment, valueText(a.Value))
	}
}

func (t *textDump) variable(ctx context.Context, v *Variable, shape string, steps ...int) error {
	heading := []string{text.Name(v.Name()), v.Type().String(), shape}
	if least, greatest := v.Range(); t.Long && least != nil {
		heading = append(heading, fmt.Sprintf("min %s, max %s", valueText(least), valueText(greatest)))
	}
	fmt.Fprintln(t.out, t.comment+strings.Join(append(heading, notes(v.Variable)...), "  "))
	for _, step := range steps {
		if err := t.step(ctx, v, step); err != nil {
			return err
		}
	}
	return nil
}

func (t *textDump) step(ctx context.Context, v *Variable, step int) error {
	parts, err := v.Parts(step)
	if err != nil {
		return err
	}
	title := t.comment + "  " + stepTitle(t.File, step)
	if len(parts) == 0 {
		fmt.Fprintln(t.out, title+": no blocks")
	}
	numbered := v.InBlocks()
	if t.lone(v) && !differ(parts) {
		parts, numbered = parts[:min(1, len(parts))], false
	}
	for _, p := range parts {
		fmt.Fprint(t.out, title)
		if numbered {
			fmt.Fprintf(t.out, ", block %d, rank %d", p.Block, p.Info.Rank)
		}
		err := t.cells(ctx, t.out, v, &p, t.lines(&p, t.style.appender(v.Type())))
		fmt.Fprintln(t.out)
		if err != nil {
			return err
		}
	}
	return nil
}

// lines puts before each of a part's values a space, or the start of a line.
func (t *textDump) lines(p *Part, value appender) appender {
	if len(p.Count) == 0 && !t.NoIndex {
		return func(dst, cell []byte) []byte { return value(append(dst, ": "...), cell) }
	}
	index, room := slices.Clone(p.First), 0
	return func(dst, cell []byte) []byte {
		switch {
		case room > 0:
			dst = append(dst, ' ')
		case t.NoIndex:
			dst = append(dst, '\n')
		default:
			dst = append(appendIndex(append(dst, "\n    ["...), index, ", "), "] "...)
		}
		room = cmp.Or(room, t.Columns, perLine) - 1
		if sameRow := p.Advance(index); !sameRow && t.Columns == 0 {
			room = 0
		}
		return value(dst, cell)
	}
}

func appendIndex(dst []byte, index []int, separator string) []byte {
	for d, i := range index {
		if d > 0 {
			dst = append(dst, separator...)
		}
		dst = strconv.AppendInt(dst, int64(i), 10)
	}
	return dst
}
