package plot

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

// A line keeps what can be seen of any number of values: for each column of pixels,
// the first, least, greatest and last.
type line struct {
	axis
	log     bool
	breadth int // indices in a column
	columns []column
}

type point struct {
	index int
	value float64
}

type column struct {
	first, least, greatest, last point
	// filled means that there are points.
	filled bool
	// A value that has no place breaks the line.
	gapBefore, gapAfter bool
	// There are infinities, which are marked at the top and bottom.
	above, below bool
}

func (s *subject) newLine() *line {
	a := s.axes[0]
	breadth := (a.last-a.first)/s.Width + 1
	return &line{a, s.Log, breadth, make([]column, (a.last-a.first)/breadth+1)}
}

// add takes values that lie a stride apart from an index on, after any added before.
func (l *line) add(index int, values ...float64) {
	for len(values) > 0 {
		offset := index - l.first
		c, n := &l.columns[offset/l.breadth], min(len(values), divideUp(l.breadth-offset%l.breadth, l.every))
		for _, v := range values[:n] {
			c.add(point{index, v}, l.log)
			index += l.every
		}
		values = values[n:]
	}
}

func (c *column) add(p point, log bool) {
	switch {
	case !placeable(p.value, log):
		c.gapBefore, c.gapAfter = c.gapBefore || !c.filled, true
		c.above, c.below = c.above || math.IsInf(p.value, 1), c.below || math.IsInf(p.value, -1)
		return
	case !c.filled:
		c.first, c.least, c.greatest, c.filled = p, p, p, true
	case p.value < c.least.value:
		c.least = p
	case p.value > c.greatest.value:
		c.greatest = p
	}
	c.last, c.gapAfter = p, false
}

// repeat is add for n equal values, in time that depends on the columns alone.
func (l *line) repeat(index, n int, value float64) {
	hop := max(1, l.breadth/l.every)
	for i := 0; i < n-1; i += min(hop, n-1-i) {
		l.add(index+i*l.every, value)
	}
	l.add(index+(n-1)*l.every, value)
}

func (l *line) frame(part slice) frame {
	f := frame{part, noLimits, l}
	for _, c := range l.columns {
		if c.filled {
			f.limits = f.with(limits{c.least.value, c.greatest.value})
		}
	}
	return f
}

// readLine reads every written cell of a slice that has one axis.
func (s *subject) readLine(ctx context.Context, part slice) (frame, error) {
	l, in, own := s.newLine(), decoder{subject: s}, part.along(s.axes[0].number)
	stretches, err := s.written(part, own)
	if err != nil {
		return frame{}, err
	}
	done, total := 0, own.cells()
	for _, stretch := range append(stretches, span{total, total}) {
		for done < stretch.to {
			// A sparse array can be far longer than its file. One cell gives the fill value.
			n, unwritten := min(pieceCells, stretch.to-done), done < stretch.from
			if unwritten {
				n = 1
			}
			values, err := in.read(ctx, part.piece(own.number, done, n))
			if err != nil {
				return frame{}, err
			}
			if index := own.first + done*own.every; unwritten {
				n = stretch.from - done
				l.repeat(index, n, values[0])
			} else {
				l.add(index, values...)
			}
			done += n
			if !s.animated {
				s.Progress(int64(done/2), int64(total))
			}
		}
	}
	return l.frame(part), nil
}

// written returns the stretches of a line's cells that blocks may cover, in order.
func (s *subject) written(part slice, own axis) ([]span, error) {
	total := own.cells()
	if total <= pieceCells || s.Block != nil || s.variable.Kind() != bpindex.Global {
		return []span{{0, total}}, nil
	}
	blocks, err := s.variable.Blocks(part.step)
	stretches := make([]span, len(blocks))
	for i, b := range blocks {
		from := b.Box.Start[own.number] - own.first
		to := from + b.Box.Count[own.number]
		stretches[i] = span{min(divideUp(from, own.every), total), min(divideUp(to, own.every), total)}
	}
	slices.SortFunc(stretches, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	// Each read looks through all blocks, so neighbours are read as one.
	var joined []span
	for _, next := range stretches {
		if last := len(joined) - 1; last >= 0 && next.from-joined[last].to < pieceCells/64 {
			joined[last].to = max(joined[last].to, next.to)
		} else {
			joined = append(joined, next)
		}
	}
	return joined, err
}

// readSeries reads one value from each step. The line goes straight on across steps
// that lack the variable, and breaks at those whose shape lacks the cell.
func (s *subject) readSeries(ctx context.Context) (frame, error) {
	l, in := s.newLine(), decoder{subject: s}
	var last slice
	for i, step := range s.steps {
		part, err := s.slice(step)
		values := []float64{math.NaN()}
		if err == nil && part.absent == nil {
			last = part
			values, err = in.read(ctx, part)
		}
		if err != nil {
			return frame{}, err
		}
		l.add(step, values...)
		s.Progress(int64(i/2), int64(len(s.steps)))
	}
	return l.frame(last), nil
}

// fewPoints is the most that are each marked with a dot.
const fewPoints = 50

// A spot is a position in pixels, from the top left.
type spot struct{ x, y float64 }

func (l *line) paint(img *image.Paletted, fig *figure) {
	area := fig.area
	at := func(index int, place float64) spot {
		// Far enough outside for the slope to look right, and yet finite.
		place = max(-1e4, min(place, 1e4))
		return spot{float64(area.Min.X) + l.place(index)*float64(area.Dx()), float64(area.Max.Y) - place*float64(area.Dy())}
	}
	var (
		pen     = pen{img.SubImage(area).(*image.Paletted)}
		runs    [][]spot
		broken  = true
		visible int
	)
	for i, c := range l.columns {
		// Points are drawn in the middle of their column, or noise would show streaks.
		middle := l.first + min(i*l.breadth+l.breadth/2, l.last-l.first)
		if c.above {
			pen.arrow(at(middle, 1), 1, fig.unit)
		}
		if c.below {
			pen.arrow(at(middle, 0), -1, fig.unit)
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
				runs[len(runs)-1] = append(runs[len(runs)-1], at(middle, fig.scale.place(p.value)))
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
