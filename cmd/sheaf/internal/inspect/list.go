package inspect

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// A Listing describes a choice from the index alone, without reading any array.
type Listing struct {
	*Choice
	Path string
	// Long adds the values of scalars that have just one, and cuts no attribute short.
	Long bool
	// Verbose adds what wrote the file.
	Verbose bool
	// ProcessGroups adds their index.
	ProcessGroups bool
}

// check leaves the blocks alone unless they are to be listed: there may be millions.
func (l *Listing) check(ctx context.Context) error {
	if l.ByStep || l.ByBlock {
		return l.Check(ctx)
	}
	return nil
}

// attributes returns all of them if nothing was named.
func (l *Listing) attributes() []reader.Attribute {
	if len(l.Masks) == 0 {
		return l.File.Attributes()
	}
	return l.Attributes
}

// Text prints a table of the variables and one of the attributes, and then those asked for.
func (l *Listing) Text(ctx context.Context, w io.Writer) error {
	if err := l.check(ctx); err != nil {
		return err
	}
	f, out := l.File, buffered(w)
	fmt.Fprintf(out, "%s: %s, %s, %s\n", text.Name(l.Path), text.Counted(f.Steps(), "step"), text.Counted(len(f.Variables()), "variable"), text.Counted(len(f.Attributes()), "attribute"))
	if l.Verbose {
		fmt.Fprintln(out, Origin(f))
	}
	for _, remark := range Remarks(f) {
		fmt.Fprintln(out, remark)
	}
	for _, section := range []func(*bufio.Writer) error{l.variables, l.steps, l.attributeTable, l.processGroups} {
		if err := section(out); err != nil {
			return err
		}
	}
	return out.Flush()
}

func columns(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func row(w io.Writer, cells ...string) { fmt.Fprintln(w, strings.Join(cells, "\t")) }

func (l *Listing) variables(w *bufio.Writer) error {
	if len(l.Variables) == 0 || l.ByStep {
		return nil
	}
	out := columns(w)
	fmt.Fprintln(out, "\nVARIABLE\tTYPE\tSTEPS\tSHAPE\tMIN\tMAX")
	for _, v := range l.Variables {
		least, greatest := v.Range()
		cells := []string{text.Name(v.Name()), v.Type().String(), fmt.Sprint(len(v.Chosen)), shapeText(v.Variable), valueText(least), valueText(greatest)}
		if l.Long && v.Kind() == bpindex.Scalar && len(v.Chosen) == 1 {
			parts, err := v.Parts(v.Chosen[0])
			if err != nil {
				return err
			}
			cells = append(cells, soleValue(parts)...)
		}
		stored, size, err := storage(v)
		if err != nil {
			return err
		}
		var compressed []string
		if size > 0 {
			compressed = append(compressed, fmt.Sprintf("compressed %.2fx to %s", float64(size)/float64(stored), humanize.IBytes(uint64(stored))))
		}
		row(out, append(cells, notes(v.Variable, compressed...)...)...)
	}
	return out.Flush()
}

// soleValue returns a cell for a scalar on which the ranks agree, or none.
func soleValue(parts []Part) []string {
	if len(parts) == 0 || parts[0].Info.Value == nil || differ(parts) {
		return nil
	}
	return []string{"= " + valueText(parts[0].Info.Value)}
}

func (l *Listing) attributeTable(w *bufio.Writer) error {
	out := columns(w)
	for i, a := range l.attributes() {
		if i == 0 {
			fmt.Fprintln(out, "\nATTRIBUTE\tTYPE\tVALUE")
		}
		value := valueText(a.Value)
		if short := fmt.Sprintf("%.100s", value); short != value && !l.Long {
			value = short + "..."
		}
		row(out, text.Name(a.Name), a.Type.String(), value)
	}
	return out.Flush()
}

// JSON prints what Text does, as one object.
func (l *Listing) JSON(ctx context.Context, w io.Writer) error {
	if err := l.check(ctx); err != nil {
		return err
	}
	f, out := l.File, buffered(w)
	fmt.Fprintf(out, `{"group":%s,"steps":%d,"finished":%t,`, text.JSONString(f.Group()), f.Steps(), f.Finished())
	if why := f.Failure(); why != "" {
		fmt.Fprintf(out, `"failure":%s,`, text.JSONString(why))
	}
	if l.Verbose {
		fmt.Fprintf(out, `"format":%s,"checksummed":%t,`, text.JSONString(f.Format()), f.Checksummed())
	}
	if err := l.processGroupsJSON(out); err != nil {
		return err
	}
	return document(out, l.Choice, l.attributes(), func(v *Variable) error {
		fmt.Fprintf(out, `,"kind":"%s","column_major":%t,"has_nan":%t`, v.Kind(), v.ColumnMajor(), v.HasNaN())
		if v.Kind() == bpindex.Global {
			fmt.Fprintf(out, `,"fill":%s`, jsonValue(v.Fill()))
		}
		if stored, size, err := storage(v); err != nil {
			return err
		} else if size > 0 {
			fmt.Fprintf(out, `,"bytes":%d,"stored_bytes":%d`, size, stored)
		}
		return l.stepsJSON(out, v)
	})
}
