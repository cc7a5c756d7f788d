package reader

import (
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/partition"
)

// Inside says that the slice holds a larger array, of shape memory, in which the
// selected cells begin at offset. The cells around them, such as ghost cells, are not
// touched, and [Read] leaves them zero. With [Steps], the slice holds one such array
// for each step.
func Inside(memory, offset []int) Selector {
	return Selector{func(r *request) { r.ghosts = &ghosts{memory, offset} }}
}

// ghosts describes the caller's array, of shape memory, in which a selection begins at offset.
type ghosts struct{ memory, offset []int }

// check reports an array that cannot hold count cells of cellSize bytes.
func (g *ghosts) check(count []int, cellSize int) error {
	if !(partition.Box{Start: g.offset, Count: count}).Within(g.memory) {
		return fmt.Errorf("a selection of count %v at offset %v does not lie inside the memory shape %v", count, g.offset, g.memory)
	}
	if _, fits := partition.Size(g.memory, cellSize); !fits {
		return fmt.Errorf("the memory shape %v overflows", g.memory)
	}
	return nil
}

// size returns the bytes of the caller's array, with any ghost cells.
func (s *selection) size() int {
	if s.ghosts == nil {
		return s.Cells() * s.Type().Size()
	}
	return partition.Box{Count: s.ghosts.memory}.Cells() * s.Type().Size()
}

// fill gives the selected cells the variable's fill value.
func (s *selection) fill(dst []byte) {
	if s.ghosts == nil {
		fill(dst, s.summary.Fill)
		return
	}
	var first []byte // all rows are equally long, so the others are copies of it
	cell := s.Type().Size()
	for run := range partition.Runs(partition.Whole(s.ghosts.memory), partition.Box{Start: s.ghosts.offset, Count: s.Count}) {
		row := dst[run.Dst*cell:][:run.Len*cell]
		if first == nil {
			fill(row, s.summary.Fill)
			first = row
		}
		copy(row, first)
	}
}

// readInside is readRuns for an array with ghost cells. A long row is read straight into
// dst. Short rows are read into window together, and copied from there.
func (s *selection) readInside(dst []byte, runs []partition.Run, window []byte, read func(p []byte, at int64) error) error {
	c := s.ghosts.cursor(s.Count, s.Type().Size())
	first, last := runs[0], runs[len(runs)-1]
	if len(runs) > 1 {
		if err := read(window[:last.Src+last.Len-first.Src], int64(first.Src)); err != nil {
			return err
		}
		for _, run := range runs {
			c.advance(run.Dst - c.dense)
			if src := window[run.Src-first.Src:][:run.Len]; run.Len <= c.restOfRow() {
				copy(dst[c.position:], src)
			} else {
				c.write(dst, src)
			}
		}
		return nil
	}
	c.advance(first.Dst)
	for from, end := first.Src, first.Src+first.Len; from < end; {
		n := min(end-from, c.restOfRow())
		if n == end-from || n >= len(window) {
			if err := read(dst[c.position:][:n], int64(from)); err != nil {
				return err
			}
			c.advance(n)
		} else {
			// Aligned reads share no page, whose checksum would be computed twice.
			n = min(end-from, len(window)-from%len(window))
			if err := read(window[:n], int64(from)); err != nil {
				return err
			}
			c.write(dst, window[:n])
		}
		from += n
	}
	return nil
}

// A cursor moves forward through the selected bytes of an array with ghost cells.
type cursor struct {
	dense    int // how many selected bytes come before it
	position int // where it is in the array
	// axes has the fastest axis first. That one counts the bytes of a row, which is as many
	// selected bytes as are consecutive in the array. There are at least two.
	axes []cursorAxis
}

// A cursorAxis has count selected indices, pitch bytes apart. The cursor is on number at.
type cursorAxis struct{ at, count, pitch int }

// cursor returns a cursor on the first byte of a selection of count cells.
func (g *ghosts) cursor(count []int, cellSize int) cursor {
	c := cursor{axes: append(make([]cursorAxis, 0, len(count)+2), cursorAxis{count: cellSize, pitch: 1})}
	pitch := cellSize
	for d, n := range slices.Backward(count) {
		c.position += g.offset[d] * pitch
		if inner := &c.axes[len(c.axes)-1]; inner.count*inner.pitch == pitch {
			inner.count *= n
		} else if n > 1 {
			c.axes = append(c.axes, cursorAxis{count: n, pitch: pitch})
		}
		pitch *= g.memory[d]
	}
	c.axes = append(c.axes, cursorAxis{count: 1})
	return c
}

func (c *cursor) restOfRow() int { return c.axes[0].count - c.axes[0].at }

// advance skips n selected bytes.
func (c *cursor) advance(n int) {
	c.dense += n
	c.move(0, n)
}

// move adds n to the index on an axis, and carries into the slower axes.
func (c *cursor) move(axis, n int) {
	for i := axis; i < len(c.axes); i++ {
		a := &c.axes[i]
		at, carry := a.at+n, 0
		if at-a.count >= a.count {
			at, carry = at%a.count, at/a.count
		} else if at >= a.count { // the usual carry needs no division, which costs more than a short row
			at, carry = at-a.count, 1
		}
		c.position += (at - a.at) * a.pitch
		a.at, n = at, carry
		if n == 0 {
			return
		}
	}
}

// write copies src to the next selected bytes of dst, and moves past them.
func (c *cursor) write(dst, src []byte) {
	row, rows := &c.axes[0], &c.axes[1]
	for len(src) > 0 {
		if row.at > 0 || len(src) < row.count {
			n := copy(dst[c.position:][:c.restOfRow()], src)
			c.advance(n)
			src = src[n:]
			continue
		}
		// Up to the end of the next axis, whole rows are a fixed pitch apart.
		length, pitch, position, done := row.count, rows.pitch, c.position, 0
		for most := rows.count - rows.at; done < most && len(src) >= length; done++ {
			copy(dst[position:][:length], src[:length])
			position, src = position+pitch, src[length:]
		}
		c.dense += done * length
		c.move(1, done)
	}
}
