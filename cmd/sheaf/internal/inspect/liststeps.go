package inspect

import (
	"bufio"
	"fmt"
	"io"
	"reflect"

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
	for _, step := range l.AllSteps() {
		if err := l.stepTable(w, step); err != nil {
			return err
		}
		for _, v := range l.Variables {
			if err := l.blockTables(w, v, step); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Listing) stepTable(w io.Writer, step int) error {
	out := columns(w)
	fmt.Fprintf(out, "\n%s\n  VARIABLE\tTYPE\tSHAPE\tMIN\tMAX\n", stepTitle(l.File, step))
	for _, v := range l.Variables {
		if !v.Has(step) {
			continue
		}
		least, greatest, err := rangeIn(v.Variable, step)
		if err != nil {
			return err
		}
		cells := []string{"  " + text.Name(v.Name()), v.Type().String(), shapeIn(v, step), valueText(least), valueText(greatest)}
		if l.Long && v.Kind() == bpindex.Scalar && least == nil {
			parts, _ := v.Parts(step) // check has reported any error
			cells = append(cells, soleValue(parts)...)
		}
		row(out, cells...)
	}
	return out.Flush()
}

func (l *Listing) blockTables(w io.Writer, v *Variable, steps ...int) error {
	for _, step := range steps {
		if !l.ByBlock || !v.Has(step) {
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
