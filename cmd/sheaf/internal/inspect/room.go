package inspect

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
)

const (
	// textCell is the least that a value takes as text: a digit and a separator.
	textCell = 2
	// diskPage is what a file system is taken to allocate at a time.
	diskPage = 4096
	// A file is refused if it would spell out more unwritten cells than mostUnwritten, and
	// if fewer than leastWritten of its cells were written.
	mostUnwritten, leastWritten = 1e9, 0.01
)

// A layout says how a format stores cells.
type layout struct {
	// binary means that a cell takes the size of its type, and holes that zeros need not be stored.
	binary, holes bool
	// steps returns the steps of a variable that are printed, each as often as it is.
	steps func(*Variable) []int
}

func chosenSteps(v *Variable) []int { return v.Chosen }

// admit refuses a file that cannot fit, or that would be vast and hold little but fill values.
// It also sets the total for [Dump.Progress]. A stream is always admitted: its reader can stop it.
func (d *Dump) admit(w io.Writer, l layout) error {
	file, ok := w.(*outputFile)
	if !ok {
		return nil
	}
	var cells, unwritten, stored, read float64
	var advice string
	for _, v := range d.Variables {
		size, onDisk := float64(v.Type().Size()), float64(textCell)
		if l.binary {
			onDisk = size
		}
		for _, step := range l.steps(v) {
			parts, err := d.tableParts(v, step)
			if err != nil {
				return err
			}
			for _, p := range parts {
				c, err := p.coverage()
				if err != nil {
					return err
				}
				if l.holes && c.sparse {
					stored, read = stored+c.pages, read+c.written*size
					continue
				}
				if advice == "" && len(c.boxes) > 0 && c.written < leastWritten*c.cells {
					advice = fmt.Sprintf("; in step %d, what was written of %s lies in --box %s, and -D takes the written blocks alone", step, v.Name(), p.boxFlag(c.boxes))
				}
				cells, unwritten = cells+c.cells, unwritten+max(0, c.cells-c.written)
				stored, read = stored+c.cells*onDisk, read+c.cells*size
			}
		}
	}
	d.total = clampedSize(read)
	if unwritten > mostUnwritten && cells-unwritten < leastWritten*cells {
		return fmt.Errorf("%s would take at least %s, nearly all for cells that nobody wrote, which only a sparse .npy of zeros can leave out: %s%s",
			file.name, humanize.IBytes(uint64(clampedSize(stored))), takeLess, advice)
	}
	if err := storage.CheckFree(filepath.Dir(file.file.Name()), clampedSize(stored)); err != nil {
		return fmt.Errorf("%s: %w: %s%s", file.name, err, takeLess, advice)
	}
	return nil
}

const takeLess = "take less with --box or --step"

func clampedSize(bytes float64) int64 { return int64(min(bytes, math.MaxInt64/2)) }

// A coverage says which of a part's cells were written.
type coverage struct {
	// boxes count from the part's first cell. They may overlap.
	boxes          []partition.Box
	cells, written float64
	// pages is about the bytes that the boxes take in a file that has holes for the rest.
	pages float64
	// sparse means that the rest is zeros, and that holes would save room.
	sparse bool
}

func (p *Part) coverage() (c coverage, err error) {
	v, whole := p.variable, partition.Whole(p.Count)
	c.cells = float64(whole.Cells())
	if p.Block >= 0 {
		c.written = c.cells
		return c, nil
	}
	c.boxes, err = v.Written(p.Step, partition.Box{Start: p.First, Count: p.Count}, p.Stride)
	size := float64(v.Type().Size())
	for _, b := range c.boxes {
		c.written, c.pages = c.written+float64(b.Cells()), c.pages+pagesOf(whole, b, size)
	}
	if len(c.boxes) > 1 {
		c.pages = min(c.pages, pagesOf(whole, partition.Bounds(c.boxes), size)) // neighbours share their pages
	}
	// The text tells a negative zero from the zero that a hole reads as.
	c.sparse = c.pages < c.cells*size && valueText(v.Fill()) == valueText(v.Type().Decode(nil))
	return c, err
}

// pagesOf returns about the bytes that a box of an array takes in a file with holes. Each run of
// cells begins a page, unless the runs lie closer together than that.
func pagesOf(whole, box partition.Box, cell float64) (bytes float64) {
	extent, distance := 1.0, 1.0
	for d, count := range slices.Backward(box.Count) {
		extent += float64(count-1) * distance
		distance *= float64(whole.Count[d])
	}
	for run := range partition.Runs(whole, box) {
		bytes = float64(box.Cells()) * (cell + diskPage/float64(run.Len))
		break // all runs of a box have one length
	}
	return min(bytes, extent*cell+diskPage)
}

// boxFlag returns the value of --box that takes some boxes of a part.
func (p *Part) boxFlag(boxes []partition.Box) (flag string) {
	bounds := partition.Bounds(boxes)
	for d, every := range p.Stride {
		from := p.First[d] + bounds.Start[d]*every
		flag += fmt.Sprintf("%s%d:%d", comma(d), from, from+(bounds.Count[d]-1)*every+1)
	}
	return flag
}
