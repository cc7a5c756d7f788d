package plan

import (
	"bytes"
	"context"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A padded array may have maxPadding cells for each that was written, or else freeCells in all.
const (
	maxPadding = 10
	freeCells  = 1 << 22
)

// settlePadding makes one dataset of an array whose shape changes, with missing values where a step is smaller
// than the largest. The array keeps a dataset for each step if no value is free for that, or if padding costs too much.
func (p *Plan) settlePadding(v *Variable) (err error) {
	if p.unpadded || v.Stacked() || v.Kind() != bpindex.Global || v.Axes() >= maxAxes || !v.Real() {
		return nil
	}
	spare := v.outsideRange()
	if missing := p.Missing(v); missing != nil {
		spare = missing[0]
	}
	all := v.whole(v.Path, v.ChosenSteps, true)
	differs := all.enclose(v)
	_, fits := partition.Size(all.Shape(), all.Cell)
	if !fits || !differs || spare == nil {
		v.padded = fits && !differs
		return nil
	}
	v.padded, err = p.worthPadding(v, partition.Whole(all.Shape()).Cells())
	if v.padded {
		v.spare = spare
	}
	return err
}

// worthPadding reports whether enough of v is written for a dataset of so many cells. Unwritten cells do not count.
// They would have to be stored, since one fill value cannot stand for both them and the padding.
func (p *Plan) worthPadding(v *Variable, cells int) (bool, error) {
	if cells <= freeCells {
		return true, nil
	}
	lacking := cells / maxPadding
	for i := 0; i < len(v.ChosenSteps) && lacking > 0; i++ {
		boxes, err := v.whole(v.Path, v.ChosenSteps[i:i+1], false).Written(p.Source, 0)
		if err != nil {
			return false, err
		}
		for _, box := range boxes {
			lacking -= box.Cells()
		}
	}
	return lacking <= 0, nil
}

// enclose enlarges the array's box to hold each of its steps. It reports whether their shapes differ.
func (a *Array) enclose(v *Variable) (differs bool) {
	for _, step := range a.Steps {
		box, _, _ := v.Cut.Resolve(v.Shape(step)) // narrow has tried it
		a.Boxes = append(a.Boxes, box)
		differs = differs || !slices.Equal(box.Count, a.Box.Count)
		for d, length := range box.Count {
			a.Box.Count[d] = max(a.Box.Count[d], length)
		}
	}
	return differs
}

// readPadded is Read for a box that reaches beyond own, which is the step's cells.
func (a *Array) readPadded(ctx context.Context, in *reader.File, dst []byte, row int, box, own partition.Box) error {
	copy(dst, bytes.Repeat(a.Padding, box.Cells()))
	shared, ok := own.Intersect(box)
	if !ok || shared.Empty() {
		return nil
	}
	cells := make([]byte, shared.Cells()*a.Cell)
	err := a.Read(ctx, in, cells, row, shared)
	partition.Copy(dst, box, cells, shared, a.Cell)
	return err
}
