package inspect

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// steps prints the tables of single steps. Each is aligned on its own, so that
// only one is in memory.
func (l *Listing) steps(w *bufio.Writer) error {
	if !l.ByStep {
		for _, v := range l.Variables {
			if err := l.blockTables(w, v, v.Chosen...); err != nil {
				return err
			}
		}
		return nil
	}
	changing, steps := l.changing(l.attributes()), l.AllSteps()
	if len(changing) > 0 {
		steps = l.Choice.steps
	}
	first, appearing := l.firstSteps(l.attributes()), map[int][]string{}
	for name, step := range first {
		appearing[step] = append(appearing[step], name)
	}
	for _, step := range sortedSet(steps, slices.Collect(maps.Keys(appearing))) {
		note := func(a reader.Attribute) string {
			if at, ok := first[a.Name]; ok && at == step {
				return "\tfirst set in this step"
			}
			return ""
		}
		values := l.valuesAt(step, sortedSet(changing, appearing[step]))
		if err := cmp.Or(l.stepTable(w, step), attributeTable(w, values, "  ", l.Long, note)); err != nil {
			return err
		}
		for _, v := range l.Variables {
			written, ok := v.ShownIn(step)
			if !ok {
				continue
			}
			if err := l.blockTables(w, v, written); err != nil {
				return err
			}
		}
	}
	return nil
}

func sortedSet[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (l *Listing) stepTable(w io.Writer, step int) error {
	out := columns(w)
	fmt.Fprintf(out, "\n%s\n", stepTitle(l.File, step))
	if l.holdsAny(step) {
		fmt.Fprintln(out, "  VARIABLE\tTYPE\tSHAPE\tMIN\tMAX")
	}
	for _, v := range l.Variables {
		written, ok := v.ShownIn(step)
		if !ok {
			continue
		}
		least, greatest, err := rangeIn(v.Variable, written)
		if err != nil {
			return err
		}
		cells := []string{"  " + text.Name(v.Name()), v.Type().String(), shapeText(v, written), valueText(least), valueText(greatest)}
		if l.Long && v.Kind() == bpindex.Scalar && least == nil {
			parts, _ := v.Parts(written) // Check has reported any error
			cells = append(cells, soleValue(parts)...)
		}
		if v.Constant() {
			cells = append(cells, "constant")
		}
		row(out, cells...)
	}
	return out.Flush()
}

func (l *Listing) blockTables(w io.Writer, v *Variable, steps ...int) error {
	for _, step := range steps {
		if !l.ByBlock {
			continue
		}
		parts, err := v.Parts(step)
		if err != nil {
			return err
		}
		out := columns(w)
		fmt.Fprintf(out, "\n%s, %s: %s\n", text.Name(v.Name()), stepTitle(l.File, step), text.Counted(len(parts), "block"))
		if v.Kind() == bpindex.Scalar {
			row(out, "  BLOCK", "RANK", "VALUE")
		} else if len(parts) > 0 {
			row(out, "  BLOCK", "RANK", "BOX", "MIN", "MAX")
		}
		for _, p := range parts {
			fmt.Fprintf(out, "  %d\t%d\t", p.Block, p.Info.Rank)
			if v.Kind() == bpindex.Scalar {
				row(out, valueText(p.Info.Value))
			} else {
				row(out, p.Info.Box.String(), valueText(p.Info.Min), valueText(p.Info.Max))
			}
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Listing) stepsJSON(out io.Writer, v *Variable) error {
	if !l.ByStep && !l.ByBlock {
		return nil
	}
	fmt.Fprint(out, `,"per_step":[`)
	for i, step := range v.Chosen {
		least, greatest, err := rangeIn(v.Variable, step)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n  "+`{"step":%d,"shape":%s,"min":%s,"max":%s`, comma(i), step, jsonValue(v.Shape(step)), jsonValue(least), jsonValue(greatest))
		if l.ByBlock {
			if err := blockListJSON(out, v, step); err != nil {
				return err
			}
		}
		fmt.Fprint(out, "}")
	}
	fmt.Fprint(out, "]")
	return nil
}

func blockListJSON(out io.Writer, v *Variable, step int) error {
	parts, err := v.Parts(step)
	fmt.Fprint(out, `,"blocks":[`)
	for i, p := range parts {
		fmt.Fprintf(out, `%s{"block":%d,"rank":%d,`, comma(i), p.Block, p.Info.Rank)
		if v.Kind() == bpindex.Scalar {
			fmt.Fprintf(out, `"value":%s}`, jsonValue(p.Info.Value))
			continue
		}
		fmt.Fprintf(out, `%s,"min":%s,"max":%s`, boxMembers(&p), jsonValue(p.Info.Min), jsonValue(p.Info.Max))
		if p.Info.Stored != 0 {
			fmt.Fprintf(out, `,"stored_bytes":%d`, p.Info.Stored)
		}
		fmt.Fprint(out, "}")
	}
	fmt.Fprint(out, "]")
	return err
}

// rangeIn is Range for one step.
func rangeIn(v *reader.Variable, step int) (least, greatest any, _ error) {
	blocks, err := v.Blocks(step)
	for _, b := range blocks {
		if b.Min == nil {
			// In Sheaf's files the block then has no value that counts. Another writer
			// may have left its range out, and so the step's is unknown too.
			if all, _ := v.Range(); all == nil {
				return nil, nil, nil
			}
			continue
		}
		if least == nil || less(b.Min, least) {
			least = b.Min
		}
		if greatest == nil || less(greatest, b.Max) {
			greatest = b.Max
		}
	}
	return least, greatest, err
}

// less compares two real numbers of one type.
func less(x, y any) bool {
	switch a, b := reflect.ValueOf(x), reflect.ValueOf(y); {
	case a.CanInt():
		return a.Int() < b.Int()
	case a.CanUint():
		return a.Uint() < b.Uint()
	default:
		return a.Float() < b.Float()
	}
}
