package plot

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"
)

// corners returns a ruler's coordinate at the corners of an image's cells, row by row.
// There is one more row of them than of cells, and one more column.
func (s *subject) corners(ctx context.Context, i int, part slice) ([]float64, error) {
	c := s.rulers[i].coordinate
	centres, err := s.positions(ctx, c, part)
	if err != nil {
		return nil, err
	}
	rows, columns := part.Count[s.axes[0].number], part.Count[s.axes[1].number]
	if rows < 2 || columns < 2 {
		return nil, unfit(fmt.Sprintf("step %d has a single row or column", part.step))
	}
	// The coordinate may have the axes in the other order, or lack one.
	distance, cells := map[int]int{}, 1
	for _, d := range slices.Backward(c.along) {
		distance[d], cells = cells, cells*part.Count[d]
	}
	down, along := distance[s.axes[0].number], distance[s.axes[1].number]
	if s.direction(c) == eastwards && strings.HasPrefix(s.plan.Text(c.Variable, "units"), "degree") {
		unwrap(centres, rows, columns, down, along)
	}
	corners := make([]float64, 0, (rows+1)*(columns+1))
	for row := range rows + 1 {
		for column := range columns + 1 {
			corners = append(corners, between(row, rows, func(row int) float64 {
				return between(column, columns, func(column int) float64 { return centres[row*down+column*along] })
			}))
		}
	}
	return corners, nil
}

// unwrap moves each longitude by whole turns to lie beside its neighbour, so that
// no cell at the date line reaches around the globe.
func unwrap(longitudes []float64, rows, columns, down, along int) {
	for row := range rows {
		for column := range columns {
			at := row*down + column*along
			neighbour := at - along
			if column == 0 {
				neighbour = max(0, at-down)
			}
			longitudes[at] -= 360 * math.Round((longitudes[at]-longitudes[neighbour])/360)
		}
	}
	// 200 degrees east is a usual way to write a longitude, and -200 is not.
	if slices.Min(longitudes) < -180 {
		for i := range longitudes {
			longitudes[i] += 360
		}
	}
}

// A curvilinear is a field whose cells are quadrilaterals.
type curvilinear struct{ *field }

// paint gives each pixel the colour of the cell in which its centre lies.
func (f curvilinear) paint(img *image.Paletted, fig *figure) {
	area, width := fig.area, f.columns.cells()
	across, up := fig.rulers[1].scale(), fig.rulers[0].scale()
	for cell, v := range f.values {
		first := cell + cell/width
		var quad [4]spot
		for k, corner := range [4]int{first, first + 1, first + width + 2, first + width + 1} {
			quad[k] = fig.spot(across.place(f.borders[1][corner]), up.place(f.borders[0][corner]))
		}
		colour := uint8(missing)
		if place := fig.scale.place(v); !math.IsNaN(place) {
			colour = level(place)
		}
		fillQuad(img, area, quad, colour)
	}
}

// fillQuad colours the pixels within area whose centres lie in a quadrilateral. Two
// that share a side leave no pixel between them.
func fillQuad(img *image.Paletted, area image.Rectangle, quad [4]spot, colour uint8) {
	firstPixel := func(position float64) int { return int(math.Ceil(position - 0.5)) }
	top, bottom := min(quad[0].y, quad[1].y, quad[2].y, quad[3].y), max(quad[0].y, quad[1].y, quad[2].y, quad[3].y)
	for y := max(firstPixel(top), area.Min.Y); y < min(firstPixel(bottom), area.Max.Y); y++ {
		centre, crossings := float64(y)+0.5, make([]float64, 0, len(quad))
		for k, a := range quad {
			b := quad[(k+1)%len(quad)]
			if a.y > b.y {
				a, b = b, a
			}
			if a.y <= centre && centre < b.y {
				crossings = append(crossings, a.x+(centre-a.y)/(b.y-a.y)*(b.x-a.x))
			}
		}
		slices.Sort(crossings)
		for k := 1; k < len(crossings); k += 2 {
			for x := max(firstPixel(crossings[k-1]), area.Min.X); x < min(firstPixel(crossings[k]), area.Max.X); x++ {
				img.SetColorIndex(x, y, colour)
			}
		}
	}
}
