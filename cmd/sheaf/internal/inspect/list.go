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
// With ByStep or ByBlock, the choice must have passed [Choice.Check].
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

// attributes returns all of them if nothing was named.
func (l *Listing) attributes() []reader.Attribute {
	if len(l.Masks) == 0 {
		return l.allAttributes
	}
	return l.Attributes
}

// Text prints a table of the variables and one of the attributes, and then those asked for.
func (l *Listing) Text(_ context.Context, w io.Writer) error {
	f, out := l.File, buffered(w)
	fmt.Fprintf(out, "%s: %s, %s, %s\n", text.Name(l.Path), text.Counted(f.Steps(), "step"), text.Counted(len(f.Variables()), "variable"), text.Counted(len(f.Attributes()), "attribute"))
	if l.Verbose {
		fmt.Fprintln(out, Origin(f))
	}
	for _, remark := range Remarks(f) {
		fmt.Fprintln(out, remark)
	}
	for _, section := range []func(*bufio.Writer) error{l.variables, l.steps, l.lastAttributes, l.processGroups} {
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
		cells := []string{text.Name(v.Name()), v.Type().String(), fmt.Sprint(len(v.Chosen)), shapeText(v, v.Steps()...), valueText(least), valueText(greatest)}
		if l.Long && v.Kind() == bpindex.Scalar && len(v.Chosen) == 1 {
			parts, err := v.Parts(v.Chosen[0])
			if err != nil {
				return err
			}
			cells = append(cells, soleValue(parts)...)
		}
		stored, size, err := compressedSize(v)
		if err != nil {
			return err
		}
		var compressed []string
		if size > 0 {
			compressed = append(compressed, fmt.Sprintf("compressed %.2fx to %s", float64(size)/float64(stored), humanize.IBytes(uint64(stored))))
		}
		compressed = append(compressed, errorNote(v.MaxError())...)
		row(out, append(cells, notes(v.Variable, compressed...)...)...)
	}
	return out.Flush()
}

// errorNote returns a note on how far rounded values may be from the originals, or none.
func errorNote(e bpindex.MaxError) []string {
	var terms []string
	if e.Absolute > 0 {
		terms = append(terms, fmt.Sprint(e.Absolute))
	}
	if e.Relative > 0 {
		terms = append(terms, fmt.Sprint(e.Relative, " of the value"))
	}
	if terms == nil {
		return nil
	}
	return []string{"error at most " + strings.Join(terms, " + ")}
}

// soleValue returns a cell for a scalar on which the ranks agree, or none.
func soleValue(parts []Part) []string {
	if len(parts) == 0 || parts[0].Info.Value == nil || differ(parts) {
		return nil
	}
	return []string{"= " + valueText(parts[0].Info.Value)}
}

func (l *Listing) lastAttributes(w *bufio.Writer) error {
	if len(l.attributes()) > 0 {
		fmt.Fprintln(w)
	}
	return attributeTable(w, l.attributes(), "", l.Long, func(a reader.Attribute) string {
		if l.changes(a) {
			return "\tlast of several values"
		}
		return ""
	})
}

// attributeTable prints the values of attributes, each followed by its note.
func attributeTable(w io.Writer, attributes []reader.Attribute, indent string, long bool, note func(reader.Attribute) string) error {
	out := columns(w)
	for i, a := range attributes {
		if i == 0 {
			row(out, indent+"ATTRIBUTE", "TYPE", "VALUE")
		}
		value := valueText(a.Value)
		if short := fmt.Sprintf("%.100s", value); short != value && !long {
			value = short + "..."
		}
		row(out, indent+text.Name(a.Name), a.Type.String(), value+note(a))
	}
	return out.Flush()
}

// JSON prints what Text does, as one object.
func (l *Listing) JSON(_ context.Context, w io.Writer) error {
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
		fmt.Fprintf(out, `,"kind":"%s","column_major":%t,"has_nan":%t,"constant":%t`, v.Kind(), v.ColumnMajor(), v.HasNaN(), v.Constant())
		if v.Kind() == bpindex.Global {
			fmt.Fprintf(out, `,"fill":%s`, jsonValue(v.Fill()))
		}
		if stored, size, err := compressedSize(v); err != nil {
			return err
		} else if size > 0 {
			fmt.Fprintf(out, `,"bytes":%d,"stored_bytes":%d`, size, stored)
		}
		return l.stepsJSON(out, v)
	})
}

// eachGroup visits the process groups of the chosen steps, and counts them as it goes.
func (l *Listing) eachGroup(visit func(i int, g reader.ProcessGroup) error) error {
	i := -1
	return l.File.ProcessGroups(func(g reader.ProcessGroup) error {
		if !l.Takes(g.Step) {
			return nil
		}
		i++
		return visit(i, g)
	})
}

func (l *Listing) processGroups(out *bufio.Writer) error {
	if !l.ProcessGroups {
		return nil
	}
	// To fit the widths to the rows would take them all into memory.
	const layout = "%6v  %6v  %4v  %14v  %-6v  %v\n"
	fmt.Fprintf(out, "\n"+layout, "STEP", "RANK", "FILE", "OFFSET", "ORDER", "GROUP")
	return l.eachGroup(func(_ int, g reader.ProcessGroup) error {
		order, file := "row", any(g.File)
		if g.File < 0 {
			file = "-"
		}
		if g.ColumnMajor {
			order = "column"
		}
		_, err := fmt.Fprintf(out, layout, g.Step, g.Rank, file, g.Offset, order, text.Name(g.Group))
		return err
	})
}

func (l *Listing) processGroupsJSON(out *bufio.Writer) error {
	if !l.ProcessGroups {
		return nil
	}
	fmt.Fprint(out, `"process_groups":[`)
	err := l.eachGroup(func(i int, g reader.ProcessGroup) error {
		_, err := fmt.Fprintf(out, "%s\n "+`{"step":%d,"rank":%d,"file":%d,"offset":%d,"column_major":%t,"group":%s}`,
			comma(i), g.Step, g.Rank, g.File, g.Offset, g.ColumnMajor, text.JSONString(g.Group))
		return err
	})
	fmt.Fprint(out, "],\n")
	return err
}
