package inspect

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// JSON prints the values as one object, which docs/reference/script-output.md describes.
func (d *Dump) JSON(ctx context.Context, w io.Writer) error {
	attributes := d.Attributes
	if !d.WithAttributes && !d.OnlyAttributes {
		attributes = d.allAttributes
	}
	if err := d.admit(w, layout{steps: chosenSteps}); err != nil {
		return err
	}
	out := buffered(w)
	fmt.Fprint(out, "{")
	return document(out, d.Choice, attributes, func(v *Variable) error {
		switch {
		case v.Kind() == bpindex.Scalar:
			return d.scalarJSON(out, v)
		case v.InBlocks():
			return byStep(out, "blocks", v, func(parts []Part) error { return d.blocksJSON(ctx, out, v, parts) })
		case d.Narrowed():
			if err := boxJSON(out, v); err != nil {
				return err
			}
		}
		return byStep(out, "values", v, func(parts []Part) error { return d.arrayJSON(ctx, out, v, &parts[0]) })
	})
}

// byStep prints a member that has a list for each step.
func byStep(out io.Writer, member string, v *Variable, items func([]Part) error) error {
	fmt.Fprintf(out, `,"%s":[`, member)
	for i, step := range v.Chosen {
		parts, err := v.Parts(step)
		if err != nil {
			return err
		}
		fmt.Fprint(out, comma(i), "[")
		if err := items(parts); err != nil {
			return err
		}
		fmt.Fprint(out, "]")
	}
	fmt.Fprint(out, "]")
	return nil
}

// boxJSON says which cells of a global array follow. A box that counts from the
// end moves with the shape, and then each step's is given too.
func boxJSON(out io.Writer, v *Variable) error {
	var boxes []string
	for _, step := range v.Chosen {
		parts, err := v.Parts(step)
		if err != nil {
			return err
		}
		boxes = append(boxes, boxMembers(&parts[0]))
		if !v.ShapeChanges() {
			break
		}
	}
	if len(boxes) > 0 {
		fmt.Fprint(out, ",", boxes[0])
	}
	if slices.ContainsFunc(boxes, func(box string) bool { return box != boxes[0] }) {
		fmt.Fprintf(out, `,"boxes":[{%s}]`, strings.Join(boxes, "},{"))
	}
	return nil
}

func boxMembers(p *Part) string {
	members := fmt.Sprintf(`"start":%s,"count":%s`, jsonValue(p.First), jsonValue(p.Count))
	if slices.ContainsFunc(p.Stride, func(every int) bool { return every > 1 }) {
		members += `,"stride":` + jsonValue(p.Stride)
	}
	return members
}

func (d *Dump) arrayJSON(ctx context.Context, out *bufio.Writer, v *Variable, p *Part) error {
	value, separator := jsonStyle.appender(v.Type()), ""
	return d.cells(ctx, out, v, p, func(dst, cell []byte) []byte {
		dst, separator = append(dst, separator...), ","
		return value(dst, cell)
	})
}

func (d *Dump) blocksJSON(ctx context.Context, out *bufio.Writer, v *Variable, parts []Part) error {
	for i, p := range parts {
		members := `"count":` + jsonValue(p.Count)
		if d.ByBlock || d.Narrowed() {
			members = fmt.Sprintf(`"block":%d,"rank":%d,%s`, p.Block, p.Info.Rank, boxMembers(&p))
		}
		fmt.Fprintf(out, `%s{%s,"values":[`, comma(i), members)
		if err := d.arrayJSON(ctx, out, v, &p); err != nil {
			return err
		}
		fmt.Fprint(out, "]}")
	}
	return nil
}

func (d *Dump) scalarJSON(out io.Writer, v *Variable) error {
	perRank := d.ByBlock
	values := func(all bool) func([]Part) error {
		return func(parts []Part) error {
			perRank = perRank || differ(parts)
			for i := 0; i < len(parts) && (all || i == 0); i++ {
				fmt.Fprint(out, comma(i), jsonValue(parts[i].Info.Value))
			}
			return nil
		}
	}
	if err := byStep(out, "values", v, values(false)); err != nil || !perRank {
		return err
	}
	return byStep(out, "per_rank", v, values(true))
}

// document prints the members that a listing and a dump share, and the last brace.
func document(out *bufio.Writer, c *Choice, attributes []reader.Attribute, members func(*Variable) error) error {
	f := c.File
	fmt.Fprint(out, `"variables":{`)
	for i, v := range c.Variables {
		fmt.Fprintf(out, "%s\n %s:{", comma(i), text.JSONString(v.Name()))
		describe(out, v)
		if err := members(v); err != nil {
			return err
		}
		fmt.Fprint(out, "}")
	}
	fmt.Fprint(out, "},\n\"attributes\":{")
	for i, a := range attributes {
		fmt.Fprintf(out, "%s\n %s:%s", comma(i), text.JSONString(a.Name), jsonValue(a.Value))
	}
	if changing := c.changing(attributes); len(changing) > 0 && (c.ByStep || c.Steps != nil) {
		fmt.Fprint(out, "},\n\"attributes_per_step\":{")
		for i, step := range c.steps {
			fmt.Fprintf(out, "%s\n \"%d\":{", comma(i), step)
			for j, a := range c.valuesAt(step, changing) {
				fmt.Fprintf(out, "%s%s:%s", comma(j), text.JSONString(a.Name), jsonValue(a.Value))
			}
			fmt.Fprint(out, "}")
		}
	}
	if first := c.firstSteps(attributes); len(first) > 0 && c.ByStep {
		fmt.Fprint(out, "},\n\"attributes_first_step\":{")
		for i, name := range slices.Sorted(maps.Keys(first)) {
			fmt.Fprintf(out, "%s%s:%d", comma(i), text.JSONString(name), first[name])
		}
	}
	if partial := partialSteps(f); len(partial) > 0 {
		fmt.Fprint(out, "},\n\"missing_ranks\":{")
		for i, step := range partial {
			fmt.Fprintf(out, `%s"%d":%s`, comma(i), step, jsonValue(f.Missing(step)))
		}
	}
	fmt.Fprint(out, "}")
	if unreadable := f.Unreadable(); len(unreadable) > 0 {
		fmt.Fprint(out, ",\n\"left_out\":[")
		for i, err := range unreadable {
			fmt.Fprint(out, comma(i), text.JSONString(err.Error()))
		}
		fmt.Fprint(out, "]")
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

// describe prints a variable's members, apart from its values.
func describe(out io.Writer, v *Variable) {
	steps := v.Chosen
	least, greatest := v.Range()
	fmt.Fprintf(out, `"type":"%s","shape":%s,"steps":%d,"min":%s,"max":%s`,
		v.Type(), jsonValue(v.Shape(v.FirstStep())), len(steps), jsonValue(least), jsonValue(greatest))
	if n := len(steps); n != len(v.Steps()) || n > 0 && steps[n-1] != n-1 {
		fmt.Fprintf(out, `,"step_ids":%s`, jsonValue(steps))
	}
	if v.ShapeChanges() {
		shapes := make([][]int, len(steps))
		for i, step := range steps {
			shapes[i] = v.Shape(step)
		}
		fmt.Fprintf(out, `,"shapes":%s`, jsonValue(shapes))
	}
}

func comma(i int) string {
	if i == 0 {
		return ""
	}
	return ","
}
