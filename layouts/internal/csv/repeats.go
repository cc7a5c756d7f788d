package csv

import (
	"cmp"
	"errors"
	"fmt"
)

var errUntold = fmt.Errorf("%v, and the order of the rows does not tell which is meant: say so with --repeated-time first or last", errRepeated)

// A stretch is consecutive times in an hour that the clocks repeated.
type stretch struct {
	first, last int    // lines
	entry, exit int    // the signs of the steps from the time before it, and to the time after it
	steps       [3]int // how many within it go back, stay and go on
	turns       [3]int // the line that the last of each leads to
}

// Repeats finds the lines whose times are in the second of two hours with the same clock time. The
// times must rise or fall throughout a stretch, but for one step, which is where the clocks went back.
type Repeats struct {
	stretches []*stretch
	open      *stretch
	previous  int64
	begun     int
	ties      bool // other times come in equal pairs too
}

// Add takes the next time. If that came twice, at is the first, and the second is gap later.
// It reports whether the line begins a stretch.
func (r *Repeats) Add(line int, at, gap int64) (begins bool) {
	step := r.begun * cmp.Compare(at, r.previous)
	if r.open != nil && (gap == 0 || max(at-r.previous, r.previous-at) > gap) {
		r.open.exit, r.open = step, nil
	}
	if r.open != nil {
		r.open.steps[step+1]++
		r.open.turns[step+1], r.open.last = line, line
	} else if gap > 0 {
		r.open, begins = &stretch{first: line, last: line, entry: step}, true
		r.stretches = append(r.stretches, r.open)
	}
	r.previous, r.ties, r.begun = at, r.ties || gap == 0 && r.begun > 0 && step == 0, 1
	return begins
}

// Second returns the start and the end of each run of lines in a second hour. Where the order does not
// tell, choice does, which is "first" or "last". Without one, it returns an error and that stretch's line.
func (r *Repeats) Second(choice string) (bounds []int, line int, _ error) {
	for _, s := range r.stretches {
		trend := cmp.Compare(2*(s.entry+s.exit)+s.steps[2], s.steps[0])
		against := 1 - trend
		if s.steps == [3]int{0, 1, 0} && !r.ties { // hourly times repeat without going back
			against = 1
		}
		switch told := trend != 0 && s.entry != -trend && s.exit != -trend && s.steps[against] == 1; {
		case told && trend > 0:
			bounds = append(bounds, s.turns[against], s.last+1)
		case told:
			bounds = append(bounds, s.first, s.turns[against])
		case choice == "last":
			bounds = append(bounds, s.first, s.last+1)
		case choice != "first":
			return nil, s.first, errUntold
		}
	}
	return bounds, 0, nil
}

// orderRepeats has every rank read the few parts around repeated times again, and so find the same lines.
func (c *column) orderRepeats(t *Table) error {
	var (
		b       Block
		s       timestamp
		repeats Repeats
	)
	z, near, firsts := newCalendar(&c.file.opts), c.stats.Repeats, map[int]*cellRef{}
	for part := range t.Parts {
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
			if repeats.Add(b.Line(row), at, z.gapOf(err)) {
				firsts[b.Line(row)] = b.ref(row, cell, nil)
			}
		}
	}
	second, line, err := repeats.Second(c.file.opts.RepeatedTime)
	if err != nil {
		return c.refuse(firsts[line], "%v", err)
	}
	c.second = second
	return nil
}

// gapOf returns how much later the time that gave this error came again, or 0 if it came once.
func (z *calendar) gapOf(err error) int64 {
	if errors.Is(err, errRepeated) {
		return z.gap
	}
	return 0
}
