package csv

import (
	"cmp"
	"errors"
)

// A stretch is consecutive times in an hour that the clocks repeated.
type stretch struct {
	first       *cellRef
	last        int    // line
	entry, exit int    // the signs of the steps from the time before it, and to the time after it
	steps       [3]int // how many within it go back, stay and go on
	turns       [3]int // the line that the last of each leads to
}

// orderRepeats finds the lines whose times are in the second of two hours with the same clock time. The
// times must rise or fall throughout a stretch, but for one step, which is where the clocks went back.
// Every rank reads the few parts around such times again, and so finds the same lines.
func (c *column) orderRepeats(t *Table) error {
	var (
		b         Block
		s         timestamp
		stretches []*stretch
		open      *stretch
		previous  int64
		ties      bool // other times come in equal pairs too
	)
	z, near := newCalendar(&c.file.opts), c.stats.Repeats
	for part, begun := 0, 0; part < len(t.Parts); part++ {
		if !near[part-1] && !near[part] && !near[part+1] {
			continue
		} else if err := t.readPart(part, &b); err != nil {
			return err
		}
		for row := range b.Rows() {
			cell := b.Cell(row, c.hint.Column)
			if c.isEmpty(cell) || !c.parseTime(&s, cell) {
				continue
			}
			at, err := z.instant(&s, c.reading)
			step, repeated := begun*cmp.Compare(at, previous), errors.Is(err, errRepeated)
			if open != nil && (!repeated || max(at-previous, previous-at) > z.gap) {
				open.exit, open = step, nil
			}
			if open != nil {
				open.steps[step+1]++
				open.turns[step+1], open.last = b.Line(row), b.Line(row)
			} else if repeated {
				open = &stretch{first: b.ref(row, cell, nil), last: b.Line(row), entry: step}
				stretches = append(stretches, open)
			}
			previous, ties, begun = at, ties || !repeated && begun > 0 && step == 0, 1
		}
	}
	for _, r := range stretches {
		trend := cmp.Compare(2*(r.entry+r.exit)+r.steps[2], r.steps[0])
		against := 1 - trend
		if r.steps == [3]int{0, 1, 0} && !ties { // hourly times repeat without going back
			against = 1
		}
		switch told := trend != 0 && r.entry != -trend && r.exit != -trend && r.steps[against] == 1; {
		case told && trend > 0:
			c.second = append(c.second, r.turns[against], r.last+1)
		case told:
			c.second = append(c.second, r.first.Line, r.turns[against])
		case c.file.opts.RepeatedTime == "last":
			c.second = append(c.second, r.first.Line, r.last+1)
		case c.file.opts.RepeatedTime != "first":
			return c.refuse(r.first, "%v, and the order of the rows does not tell which is meant: say so with --repeated-time first or last", errRepeated)
		}
	}
	return nil
}
