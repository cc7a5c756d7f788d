package inspect

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/partition"
)

// NPY writes one variable as a NumPy array. Its axes are the steps, the blocks if it
// is taken in blocks, and its own. As in NumPy, a lone index drops its axis.
func (d *Dump) NPY(ctx context.Context, w io.Writer) error {
	d.dropExtras("a .npy file holds one variable", func(*Variable) bool { return true })
	if len(d.Variables) != 1 {
		return fmt.Errorf("a .npy file holds one variable, and %d are chosen: name one", len(d.Variables))
	}
	v := d.Variables[0]
	shape, letters, err := d.arrayShape(v)
	if err != nil {
		return err
	}
	header := npyHeader(dtype(v.Type(), letters), shape)
	sparse, err := d.sparseFile(w, v, len(header), shape)
	if err != nil {
		return err
	}
	d.remarkOnRanks()
	out := buffered(w)
	_, err = out.Write(header)
	write := func(cells []byte) error {
		if v.Type() == bpindex.String {
			padded := make([]rune, letters)
			copy(padded, []rune(string(cells)))
			cells = mem.Bytes(padded)
		}
		_, err := out.Write(cells)
		return err
	}
	for i := 0; i < len(v.Chosen) && err == nil; i++ {
		var parts []Part
		parts, err = d.tableParts(v, v.Chosen[i])
		for j := 0; j < len(parts) && err == nil; j++ {
			var written bool
			if sparse != nil {
				written, err = d.withHoles(ctx, out, sparse, &parts[j])
			}
			if err == nil && !written {
				err = d.slabs(ctx, &parts[j], write)
			}
		}
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// sparseFile admits a .npy file. If that can have holes, it gives the file its whole length and returns it.
func (d *Dump) sparseFile(w io.Writer, v *Variable, header int, shape []int) (_ *outputFile, err error) {
	l := layout{binary: true, steps: chosenSteps}
	file, ok := w.(*outputFile)
	if ok && !v.InBlocks() {
		if l.holes, err = file.hasHoles(); err != nil {
			return nil, err
		}
	}
	if err := d.admit(w, l); err != nil || !l.holes {
		return nil, err
	}
	size, ok := partition.Size(shape, v.Type().Size())
	if !ok {
		return nil, fmt.Errorf("%s: an array of the shape %v is larger than any file: %s", file.name, shape, takeLess)
	}
	if err := file.file.Truncate(int64(header + size)); err != nil {
		return nil, fmt.Errorf("%s cannot be %s long: %w: %s", file.name, humanize.IBytes(uint64(size)), errors.Unwrap(err), takeLess)
	}
	return file, nil
}

// withHoles writes just the written cells of a part after what out has, and moves on to the
// part's end. If that would save nothing, it does nothing and returns false.
func (d *Dump) withHoles(ctx context.Context, out *bufio.Writer, file *outputFile, p *Part) (bool, error) {
	c, err := p.coverage()
	if err != nil || !c.sparse {
		return false, err
	}
	if err := out.Flush(); err != nil {
		return false, err
	}
	size := p.variable.Type().Size()
	whole := partition.Whole(p.Count)
	end, err := file.file.Seek(int64(whole.Cells()*size), io.SeekCurrent)
	if err != nil {
		return false, file.blame(err)
	}
	for _, box := range c.boxes {
		for slab := range box.Slabs(slabCells) {
			if d.slab, err = d.read(ctx, p, d.slab, slab); err != nil {
				return false, err
			}
			for run := range partition.Runs(whole, slab) {
				if _, err := file.WriteAt(d.slab[run.Src*size:][:run.Len*size], end-int64((whole.Cells()-run.Dst)*size)); err != nil {
					return false, err
				}
			}
		}
	}
	return true, nil
}

// arrayShape also returns the number of characters in the longest string.
func (d *Dump) arrayShape(v *Variable) (shape []int, letters int, _ error) {
	var (
		first  *Part
		blocks int
		steps  = v.Chosen
	)
	if len(steps) == 0 {
		steps = []int{v.FirstStep()} // which still gives the other axes
	}
	for i, step := range steps {
		parts, err := d.tableParts(v, step)
		if err != nil {
			return nil, 0, err
		}
		if i > 0 && len(parts) != blocks {
			return nil, 0, fmt.Errorf("%s is not one array: it has %s in step %d and %d in step %d; choose with --step or --block",
				v.Name(), text.Counted(blocks, "block"), steps[0], len(parts), step)
		}
		blocks = len(parts)
		for _, p := range parts {
			first = cmp.Or(first, &p)
			if !slices.Equal(p.Count, first.Count) {
				return nil, 0, fmt.Errorf("%s is not one array: %s, and %s; choose with --step, --block or --box", v.Name(), extent(first), extent(&p))
			}
			if s, ok := p.Info.Value.(string); ok {
				letters = max(letters, utf8.RuneCountInString(s))
			}
		}
	}
	axis := func(n int, r *selection.Range) {
		if r == nil || !r.Lone {
			shape = append(shape, n)
		}
	}
	axis(len(v.Chosen), d.Steps)
	if v.InBlocks() && !d.lone(v) {
		axis(blocks, d.Blocks)
	}
	for i := 0; first != nil && i < len(first.Count); i++ {
		if d.Box == nil {
			axis(first.Count[i], nil)
		} else {
			axis(first.Count[i], &d.Box[i])
		}
	}
	return shape, max(1, letters), nil
}

func extent(p *Part) string {
	if p.Block < 0 {
		return fmt.Sprintf("step %d has the shape %v", p.Step, p.Count)
	}
	return fmt.Sprintf("block %d of step %d has the shape %v", p.Block, p.Step, p.Count)
}

func dtype(t bpindex.Type, letters int) string {
	switch {
	case t == bpindex.String:
		return fmt.Sprint("<U", letters)
	case t.Size() == 1:
		return "|" + t.String()[:1] + "1"
	}
	// NumPy's letters for the kinds are those with which the names begin.
	return fmt.Sprint("<", t.String()[:1], t.Size())
}

// npyHeader returns what comes before the cells, in version 1.0 of the format:
//
//	"\x93NUMPY"  1  0  length u16  a Python dict, spaces up to a multiple of 64, "\n"
func npyHeader(dtype string, shape []int) []byte {
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	tuple := string(appendIndex(nil, shape, ", "))
	if len(shape) == 1 {
		tuple += ","
	}
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", dtype, tuple)
	dict += strings.Repeat(" ", alignment-1-(len(magic)+2+len(dict))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(dict))), dict...)
}
