package plot

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/sheaf/sheaf/bpindex"
)

// A line keeps what can be seen of any number of values: for each column of pixels,
// the first, least, greatest and last.
type line struct {
	axis
	log   bool
	knots knots
	// starts has the first index of each column, and then one more than the last index.
	starts  []int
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

func (s *subject) newLine(ctx context.Context, part slice) (*line, error) {
	k, err := s.knots(ctx, part)
	if err != nil {
		return nil, err
	}
	l := &line{axis: s.axes[0], log: s.Log, knots: k}
	if k.indices == nil {
		breadth := (l.last-l.first)/s.Width + 1
		for i := range (l.last-l.first)/breadth + 1 {
			l.starts = append(l.starts, l.first+i*breadth)
		}
	}
	previous := -1
	for i, position := range k.positions {
		if pixel := int(s.rulers[0].scale().place(position) * float64(s.Width)); pixel != previous {
			l.starts, previous = append(l.starts, k.indices[i]), pixel
		}
	}
	l.columns, l.starts = make([]column, len(l.starts)), append(l.starts, l.last+1)
	return l, nil
}

// columnOf returns the column of an index, and how many values from that one on it takes.
func (l *line) columnOf(index int) (c *column, room int) {
	next := sort.SearchInts(l.starts, index+1)
	return &l.columns[next-1], divideUp(l.starts[next]-index, l.every)
}

// add takes values that lie a stride apart from an index on, after any added before.
func (l *line) add(index int, values ...float64) {
	for len(values) > 0 {
		c, room := l.columnOf(index)
		n := min(len(values), room)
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
	for n > 0 {
		c, room := l.columnOf(index)
		room = min(room, n)
		c.add(point{index, value}, l.log)
		c.add(point{index + (room-1)*l.every, value}, l.log)
		index, n = index+room*l.every, n-room
	}
}

func (l *line) frame(part slice) frame {
	f := frame{slice: part, limits: noLimits, marks: l}
	for _, c := range l.columns {
		if c.filled {
			f.limits = f.with(limits{c.least.value, c.greatest.value})
		}
	}
	return f
}

// readLine reads every written cell of a slice that has one axis.
func (s *subject) readLine(ctx context.Context, part slice) (frame, error) {
	l, err := s.newLine(ctx, part)
	if err != nil {
		return frame{}, err
	}
	in, own := s.decoder(), part.along(s.axes[0].number)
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
	boxes, err := s.writtenBoxes(part)
	stretches := make([]span, len(boxes))
	for i, b := range boxes {
		stretches[i] = span{b.Start[own.number], b.Start[own.number] + b.Count[own.number]}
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
	var last slice
	l, err := s.newLine(ctx, last)
	if err != nil {
		return frame{}, err
	}
	in := s.decoder()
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
