package inspect

import (
	"bufio"
	"context"
	"io"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/printf"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/partition"
)

// A Dump prints the values of a choice. It must have passed [Choice.Check], so
// that only damage or a failed write can cut the output short.
type Dump struct {
	*Choice
	// Progress, if set, is told how many bytes of values have been read for a file.
	Progress func(done, total int64)
	// NoGuard puts no apostrophe before text in CSV that a spreadsheet would run.
	NoGuard bool

	// The rest is for Text.

	// Long adds each variable's min and max.
	Long bool
	// Columns is the number of values in a line. With 0 it is 6, or fewer at the end of a row.
	Columns int
	// Format, if set, spells the values.
	Format *printf.Format
	// NoIndex leaves only values on their lines, and makes comments of the others.
	NoIndex bool

	slab        []byte
	done, total int64
}

func buffered(w io.Writer) *bufio.Writer { return bufio.NewWriterSize(w, 64<<10) }

// read is [Part.Read], and reports the progress.
func (d *Dump) read(ctx context.Context, p *Part, buf []byte, slab partition.Box) ([]byte, error) {
	buf, err := p.Read(ctx, buf, slab)
	if d.Progress != nil && p.variable.Kind() != bpindex.Scalar {
		d.done += int64(len(buf))
		d.Progress(d.done, d.total)
	}
	return buf, err
}

// slabs visits a part's cells a slab at a time, until visit fails.
func (d *Dump) slabs(ctx context.Context, p *Part, visit func(cells []byte) error) (err error) {
	for slab := range partition.Whole(p.Count).Slabs(slabCells) {
		if d.slab, err = d.read(ctx, p, d.slab, slab); err != nil {
			return err
		}
		if err := visit(d.slab); err != nil {
			return err
		}
	}
	return nil
}

// cells prints what spell appends for each of a part's cells.
func (d *Dump) cells(ctx context.Context, out *bufio.Writer, v *Variable, p *Part, spell appender) error {
	return d.slabs(ctx, p, func(cells []byte) (err error) {
		if v.Kind() == bpindex.Scalar { // a string has no fixed size
			_, err = out.Write(spell(out.AvailableBuffer(), cells))
			return err
		}
		for size := v.Type().Size(); len(cells) > 0 && err == nil; cells = cells[size:] {
			_, err = out.Write(spell(out.AvailableBuffer(), cells[:size]))
		}
		return err
	})
}

// differ reports whether the ranks' values of a scalar are not all the same.
func differ(parts []Part) bool {
	return slices.ContainsFunc(parts, func(p Part) bool { return valueText(p.Info.Value) != valueText(parts[0].Info.Value) })
}

// lone reports whether, in a format that is one table or array, a variable is a
// single value for each step.
func (d *Dump) lone(v *Variable) bool { return v.Kind() == bpindex.Scalar && !d.ByBlock }

// tableParts is Parts for such a format, where a scalar has the lowest rank's value.
func (d *Dump) tableParts(v *Variable, step int) ([]Part, error) {
	parts, err := v.Parts(step)
	if d.lone(v) {
		parts = parts[:min(1, len(parts))]
	}
	return parts, err
}

// remarkOnRanks says where tableParts leaves something out.
func (d *Dump) remarkOnRanks() {
	for _, v := range d.Variables {
		if d.Remark != nil && d.lone(v) && slices.ContainsFunc(v.Chosen, func(step int) bool {
			parts, _ := v.Parts(step) // Check has reported any error
			return differ(parts)
		}) {
			d.Remark(text.Name(v.Name()) + " differs between ranks: this is the lowest rank's value, and -D gives all")
		}
	}
}
