package plot

import (
	"context"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// sparseShare is the share of an array's cells below which the written ones would be lost among the rest.
const sparseShare = 0.01

// writtenBoxes returns the cells that were written of a slice of a global array. They count from its first.
func (s *subject) writtenBoxes(part slice) ([]partition.Box, error) {
	return reader.Component{Variable: s.variable}.Written(part.written, part.Box, part.stride)
}

// zoom sets the box to what was written, if that is a small part of an image which is too large to be read whole.
func (s *subject) zoom() error {
	large := slices.ContainsFunc(s.axes, func(a axis) bool { return a.cells() > wholeSide })
	if !large || len(s.axes) < 2 || s.Box != nil || s.Block != nil || s.variable.Kind() != bpindex.Global || s.variable.ShapeChanges() {
		return nil
	}
	var all []partition.Box
	for _, step := range s.steps {
		part, err := s.slice(step)
		if err != nil {
			return err
		}
		boxes, err := s.writtenBoxes(part)
		if err != nil {
			return err
		}
		if all = append(all, boxes...); len(all) > 0 {
			all = []partition.Box{partition.Bounds(all)}
		}
		if len(all) > 0 && float64(all[0].Cells()) >= sparseShare*float64(part.Cells()) {
			return nil
		}
	}
	if len(all) == 0 {
		return nil
	}
	// A single row would make it another kind of picture.
	for _, a := range s.axes[len(s.axes)-2:] {
		if d := a.number; all[0].Count[d] == 1 {
			all[0].Start[d], all[0].Count[d] = min(all[0].Start[d], a.last-1), 2
		}
	}
	var err error
	s.Box, err = selection.ParseList(strings.Trim(all[0].String(), "[]"))
	s.zoomed = true
	return err
}

// addMissedBlocks shows the blocks of a sparse array that lie between the cells of a thinned
// field. The middle cell of each takes the place of the one before it.
func (s *subject) addMissedBlocks(ctx context.Context, f *field, part slice) error {
	if len(f.values) == part.Cells() || s.Block != nil || s.variable.Kind() != bpindex.Global {
		return nil
	}
	boxes, err := s.writtenBoxes(part)
	written := 0.0
	for _, b := range boxes {
		written += float64(b.Cells())
	}
	if err != nil || written >= sparseShare*float64(part.Cells()) {
		return err
	}
	in := s.decoder()
	for _, b := range boxes {
		cell, at, missed := part, 0, false
		for i, a := range []axis{f.rows, f.columns} {
			d, every := a.number, s.thinning(i)
			middle := b.Start[d] + b.Count[d]/2
			cell, at = cell.piece(d, middle, 1), at*a.cells()+middle/every
			missed = missed || divideUp(b.Start[d], every)*every >= b.Start[d]+b.Count[d]
		}
		if !missed {
			continue
		}
		value, err := in.read(ctx, cell)
		if err != nil {
			return err
		}
		f.values[at] = value[0]
	}
	return nil
}
