package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

func isReal(t bpindex.Type) bool { return readers[t] != nil }

func isInteger(t bpindex.Type) bool { return isReal(t) && t != bpindex.Float32 && t != bpindex.Float64 }

// check reports arrays whose types or lengths do not fit the mesh. It reads none of them.
func (m *Mesh) check() error {
	for i := range m.Parts {
		switch err := m.Parts[i].check(); {
		case err != nil && len(m.Parts) > 1:
			return fmt.Errorf("block %d: %w", i, err)
		case err != nil:
			return err
		}
	}
	return m.checkWritten()
}

// checkWritten reports a global array of points or cells of which a part was never written. Its fill value would be taken for theirs.
func (m *Mesh) checkWritten() error {
	seen := map[*Source]bool{}
	for i := range m.Parts {
		for _, a := range m.Parts[i].Geometry() {
			for s := range a.Sources() {
				if s.Block >= 0 || s.Start != nil || seen[s] {
					continue
				}
				seen[s] = true
				written, err := s.Written()
				if err == nil && written < s.Len() {
					err = fmt.Errorf("only %d of the %d numbers of %s were written", written, s.Len(), s.Variable.Name())
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *Part) check() error {
	for _, a := range p.Geometry() {
		if err := a.check(); err != nil {
			return err
		}
	}
	points, cells := p.Count()
	switch {
	case len(p.Points.Components) > 3:
		return fmt.Errorf("the points (%v) have %d coordinates each, and at most 3 are possible", p.Points, len(p.Points.Components))
	case p.Curvilinear() && p.Points.Rows != points:
		return fmt.Errorf("the grid has %d points, and there are positions (%v) for %d", points, p.Points, p.Points.Rows)
	}
	return cmp.Or(p.Grid.check(), p.Cells.check(), checkFields(p.PointData, points, "points"), checkFields(p.CellData, cells, "cells"))
}

func (a Array) check() error {
	for i := range a.Components {
		for c := &a.Components[i]; c != nil; c = c.Plus {
			switch s := c.Source; {
			case s == nil:
			case !isReal(s.Variable.Type()):
				return fmt.Errorf("%s is of type %v, and a mesh needs real numbers", s.Variable.Name(), s.Variable.Type())
			case a.Rows > 0 && c.First+(a.Rows-1)*c.Every >= s.Len():
				return fmt.Errorf("%s has the shape %v, which is too small for %d rows", s.Variable.Name(), s.Shape, a.Rows)
			}
		}
	}
	return nil
}

func checkFields(fields []Field, rows int, of string) error {
	for _, f := range fields {
		if f.Rows != rows || len(f.Components) == 0 {
			return fmt.Errorf("%s has %d values, and there are %d %s", f.Name, f.Rows*min(1, len(f.Components)), rows, of)
		}
		if err := f.check(); err != nil {
			return err
		}
	}
	return nil
}

func (g *Grid) check() error {
	if g == nil {
		return nil
	}
	var taken []int
	for _, a := range g.Axes {
		switch {
		case a.Along < 0 || a.Along > 2 || slices.Contains(taken, a.Along):
			return errors.New("each axis of a grid must lie along another of x, y and z")
		case a.Points < 0:
			return fmt.Errorf("an axis has %d points", a.Points)
		case a.Positions != nil && a.Positions.Rows != a.Points:
			return fmt.Errorf("%v has %d positions for an axis of %d points", *a.Positions, a.Positions.Rows, a.Points)
		case !finite(a.Origin) || !finite(a.Spacing):
			return fmt.Errorf("an axis has the origin %g and the spacing %g", a.Origin, a.Spacing)
		}
		taken = append(taken, a.Along)
	}
	return nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func (c *Cells) check() error {
	if c == nil {
		return nil
	}
	for _, a := range []*Array{&c.Connectivity, c.Sizes, c.Offsets} {
		if a != nil && a.Rows > 0 && !isInteger(a.Type()) {
			return fmt.Errorf("%v is of type %v, and cells are described by integers", *a, a.Type())
		}
	}
	switch n := c.Types.Rows; {
	case c.Sizes != nil && c.Sizes.Rows != n:
		return fmt.Errorf("%v has %d sizes, and there are types for %d cells", *c.Sizes, c.Sizes.Rows, n)
	case c.Offsets != nil && c.Offsets.Rows != n && c.Offsets.Rows != n+1:
		return fmt.Errorf("%v has %d offsets, and there are types for %d cells", *c.Offsets, c.Offsets.Rows, n)
	case c.Width > 0 && c.Connectivity.Rows != n*c.Width:
		return fmt.Errorf("%v has %d numbers, and %d cells of %d need %d", c.Connectivity, c.Connectivity.Rows, n, c.Width, n*c.Width)
	}
	return nil
}
