package plot

import (
	"context"
	"image"
	"math"
	"slices"
	"sort"
)

// wholeSide is the length up to which an axis is read whole, however small the picture.
const wholeSide = 1024

// A field is the values of an image, row by row.
type field struct {
	rows, columns axis
	values        []float64
	// borders has the cells' edges or corners, for each ruler that has a coordinate.
	borders [2][]float64
}

// thinning returns how many cells along axes[i] one stands for. It is the same in all
// frames, so that they sample the same cells.
func (s *subject) thinning(i int) int {
	pixels := []int{s.Height, s.Width}[i]
	return divideUp(s.axes[i].cells(), max(pixels, wholeSide))
}

// thinned returns the cells of a slice that an image shows.
func (s *subject) thinned(part slice) slice {
	for i, a := range s.axes {
		part = part.thinned(a.number, s.thinning(i))
	}
	return part
}

// readField reads a slice of two axes, thinned to about the picture's pixels.
func (s *subject) readField(ctx context.Context, whole slice) (_ frame, err error) {
	part := s.thinned(whole)
	f := &field{rows: part.along(s.axes[0].number), columns: part.along(s.axes[1].number)}
	if f.values, err = s.decoder().readAll(ctx, part); err != nil {
		return frame{}, err
	}
	if err := s.addMissedBlocks(ctx, f, whole); err != nil {
		return frame{}, err
	}
	l := noLimits
	for _, v := range f.values {
		if placeable(v, s.Log) {
			l = l.with(limits{v, v})
		}
	}
	borders := s.edges
	if s.curvilinear {
		borders = s.corners
	}
	for i, r := range s.rulers {
		if r.coordinate == nil {
			continue
		}
		if f.borders[i], err = borders(ctx, i, part); err != nil {
			return frame{}, err
		}
	}
	if s.curvilinear {
		return frame{slice: part, limits: l, marks: curvilinear{f}}, nil
	}
	return frame{slice: part, limits: l, marks: f}, nil
}

// paint gives each pixel the colour of its cell, or the mean place of its cells, so
// that none that was read is passed over. Indices and coordinates rise upwards.
func (f *field) paint(img *image.Paletted, fig *figure) {
	across, up := f.cover(fig, 1, fig.area.Dx()), f.cover(fig, 0, fig.area.Dy())
	width := f.columns.cells()
	for y, rows := range up {
		for x, columns := range across {
			sum, n := 0.0, 0
			for row := rows.from; row < rows.to; row++ {
				for _, v := range f.values[row*width:][columns.from:columns.to] {
					if place := fig.scale.place(v); !math.IsNaN(place) {
						sum, n = sum+max(0, min(place, 1)), n+1
					}
				}
			}
			if x, y := fig.area.Min.X+x, fig.area.Max.Y-1-y; n > 0 {
				img.SetColorIndex(x, y, level(sum/float64(n)))
			} else if rows.from < rows.to && columns.from < columns.to {
				img.SetColorIndex(x, y, missing)
			}
		}
	}
}

// A span is the positions from one up to, and without, another.
type span struct{ from, to int }

// cover returns, for each pixel along a ruler, the cells that it shows.
// There are none beyond an array that is smaller in this step than in others.
func (f *field) cover(fig *figure, i, pixels int) []span {
	a, common, extent := []axis{f.rows, f.columns}[i], fig.axes[i], fig.rulers[i].extent
	edges := slices.Clone(f.borders[i])
	if edges == nil {
		return cover(a.cells(), pixels, func(place float64) int {
			return int(math.Floor((place*common.length() - float64(a.first-common.first)) / float64(a.every)))
		})
	}
	descending := edges[0] > edges[1]
	slices.Sort(edges)
	spans := cover(a.cells(), pixels, func(place float64) int {
		return sort.SearchFloat64s(edges, extent.least+place*(extent.greatest-extent.least)) - 1
	})
	for k := 0; k < pixels && descending; k++ {
		spans[k] = span{a.cells() - spans[k].to, a.cells() - spans[k].from}
	}
	return spans
}

// cover shares out n cells among pixels, given the cell at each place from 0 to 1.
func cover(n, pixels int, cellAt func(place float64) int) []span {
	edge := func(pixel int) int { return cellAt((float64(pixel) + 0.5) / float64(pixels)) }
	// Where cells outnumber pixels, those between two centres go to the first.
	spans := make([]span, pixels)
	for i := range spans {
		from := edge(i)
		to := max(from+1, edge(i+1))
		if i == 0 {
			from = 0
		}
		spans[i] = span{max(0, min(from, n)), max(0, min(to, n))}
	}
	return spans
}
