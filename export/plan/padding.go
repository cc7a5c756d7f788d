package plan

import (
	"bytes"
	"context"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// settlePadding makes one dataset of an array whose shape changes, with missing values where a step is smaller
// than the largest. The array keeps a dataset for each step if no value is free for that. It also does if
// a step is mostly unwritten, since one fill value cannot stand for both those cells and the padding.
func (p *Plan) settlePadding(v *Variable) error {
	if p.unpadded || v.Stacked() || v.Kind() != bpindex.Global || v.Axes() >= maxAxes || !v.Real() {
		return nil
	}
	spare := v.outsideRange()
	if missing := p.Missing(v); missing != nil {
		spare = missing[0]
	}
	largest, differs := v.whole(v.Path, v.ChosenSteps[:1], false).Box.Count, false
	for i := range v.ChosenSteps {
		a := v.whole(v.Path, v.ChosenSteps[i:i+1], false)
		if _, sparse, err := a.Regions(p.Source, 0); err != nil || sparse {
			return err
		}
		differs = differs || !slices.Equal(a.Box.Count, largest)
		enlarge(largest, a.Box.Count)
	}
	_, fits := partition.Size(append(largest, len(v.ChosenSteps)), v.Type().Size())
	v.padded = fits && (!differs || spare != nil)
	if v.padded && differs {
		v.spare = spare
	}
	return nil
}

func enlarge(shape, other []int) {
	for d := range shape {
		shape[d] = max(shape[d], other[d])
	}
}

// pad enlarges the array's box to hold each of its steps.
func (a *Array) pad(v *Variable) {
	for _, step := range a.Steps {
		box, _, _ := v.Cut.Resolve(v.Shape(step)) // narrow has tried it
		a.Boxes = append(a.Boxes, box)
		enlarge(a.Box.Count, box.Count)
	}
	if slices.ContainsFunc(a.Boxes, func(b partition.Box) bool { return !slices.Equal(b.Count, a.Box.Count) }) {
		a.Padding = encode(v.spare)
	}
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
