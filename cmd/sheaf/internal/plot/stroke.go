package plot

import (
	"image"
	"math"
)

// fewPoints is the most that are each marked with a dot.
const fewPoints = 50

// A spot is a position in pixels, from the top left.
type spot struct{ x, y float64 }

// spot returns where two places from 0 to 1 lie in the area.
func (f *figure) spot(across, up float64) spot {
	return spot{float64(f.area.Min.X) + across*float64(f.area.Dx()), float64(f.area.Max.Y) - up*float64(f.area.Dy())}
}

func (l *line) paint(img *image.Paletted, fig *figure) {
	area := fig.area
	// Points are drawn in the middle of their column, or noise would show streaks.
	at := func(column, index int, place float64) spot {
		first, end := l.starts[column], l.starts[column+1]
		across := l.place(first + (end-first)/2)
		if l.knots.indices != nil {
			columns := float64(fig.Width)
			across = (math.Floor(fig.rulers[0].scale().place(l.knots.at(index))*columns) + 0.5) / columns
		}
		// Far enough outside for the slope to look right, and yet finite.
		return fig.spot(across, max(-1e4, min(place, 1e4)))
	}
	var (
		pen     = pen{img.SubImage(area).(*image.Paletted)}
		runs    [][]spot
		broken  = true
		visible int
	)
	for i, c := range l.columns {
		if c.above {
			pen.arrow(at(i, l.starts[i], 1), 1, fig.unit)
		}
		if c.below {
			pen.arrow(at(i, l.starts[i], 0), -1, fig.unit)
		}
		broken = broken || c.gapBefore
		if !c.filled {
			continue
		}
		if broken {
			runs = append(runs, nil)
		}
		if c.least.index > c.greatest.index {
			c.least, c.greatest = c.greatest, c.least
		}
		previous := -1
		for _, p := range []point{c.first, c.least, c.greatest, c.last} {
			if p.index != previous {
				runs[len(runs)-1] = append(runs[len(runs)-1], at(i, p.index, fig.scale.place(p.value)))
				previous, visible = p.index, visible+1
			}
		}
		broken = c.gapAfter
	}
	for _, run := range runs {
		for i, s := range run {
			pen.segment(run[max(i-1, 0)], s, 0.9*fig.unit)
			if visible <= fewPoints {
				pen.segment(s, s, 3*fig.unit)
			} else if len(run) == 1 {
				pen.segment(s, s, 1.6*fig.unit)
			}
		}
	}
}

// A pen draws in the tints of the line's colour. A general rasteriser takes seconds
// over the thousands of crossings in a line of noise, and would leave the palette.
type pen struct{ img *image.Paletted }

// segment covers what is within radius of the segment from a to b, with a soft edge.
func (p pen) segment(a, b spot, radius float64) {
	reach := int(radius) + 2
	box := image.Rect(int(a.x), int(a.y), int(b.x), int(b.y)).Inset(-reach).Intersect(p.img.Rect)
	dx, dy := b.x-a.x, b.y-a.y
	squared := max(dx*dx+dy*dy, 1e-9)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			px, py := float64(x)+0.5-a.x, float64(y)+0.5-a.y
			along := max(0, min((px*dx+py*dy)/squared, 1))
			px, py = px-along*dx, py-along*dy
			// The faintest tints would rub out the grid.
			if cover := radius + 0.5 - math.Sqrt(px*px+py*py); cover > 0.1 {
				pixel := &p.img.Pix[p.img.PixOffset(x, y)]
				*pixel = max(*pixel, level(cover))
			}
		}
	}
}

// arrow draws a head whose tip is at the frame, and whose base lies down or up from it.
func (p pen) arrow(tip spot, down, unit float64) {
	for _, side := range []float64{-1, 1} {
		p.segment(spot{tip.x, tip.y + down*2*unit}, spot{tip.x + side*4*unit, tip.y + down*9*unit}, unit)
	}
}
