package csv

import (
	"bytes"
	"errors"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

var (
	errNotBool  = errors.New("is not true or false")
	errPadded   = errors.New("begins with a zero")
	errSpaced   = errors.New("could be one number or several")
	errCode     = errors.New("could be a number, or a code or time of day whose first characters count")
	errLikeCode = errors.New("could be a number with an exponent, or a code")
)

// try gives a cell to each of the readings that are left, and reports whether one is left then.
func (t *columnStats) try(c *column, live readings, cell []byte) bool {
	if t.seen&(1<<anyValue) == 0 {
		t.see(anyValue, cell, nil)
		t.sample(c)
	}
	if live&asNumbers != 0 {
		t.tryNumber(c, live, cell)
	}
	if live&asTimes != 0 {
		t.tryTime(c, live&asTimes, cell)
	}
	if live.has(asBool) {
		if _, ok := parseBool(cell, c.hint.Kind != ""); !ok {
			t.drop(asBool, cell, errNotBool)
		}
	}
	if live.has(asDuration) {
		if _, ok := parseDuration(cell, c.hint.Kind != ""); !ok {
			t.drop(asDuration, cell, errNotDuration)
		}
	}
	if live.has(asList) {
		res := &t.Results[asList]
		length, err := eachElement(cell, func(n *number) error { return t.number(c, res, n, cell) })
		res.Shortest, res.Longest, res.Total = min(res.Shortest, length), max(res.Longest, length), res.Total+length
		if err != nil {
			t.drop(asList, cell, err)
		}
	}
	return live&^t.Dropped != 0
}

// sample looks for typedStart in a hundred values. The options do not narrow what counts as a number or a time.
func (t *columnStats) sample(c *column) {
	probe, all, b := newStats(c), c.tried|asNumbers, t.block
	probe.block, probe.seen = b, ^uint64(0) // it records no cell
	if all&asTimes != 0 {
		all |= asTimes
	}
	var typed []int
	values := 0
	for row := t.row; row < b.Rows() && values < 100; row++ {
		if cell := b.Cell(row, c.hint.Column); !c.isEmpty(cell) && !c.isWord(cell) {
			values, probe.Dropped = values+1, 0
			if probe.try(c, all&^(1<<asList), cell) {
				typed = append(typed, row)
			}
		}
	}
	if 2*len(typed) >= values {
		t.Sights[typedStart] = b.ref(typed[0], nil, nil)
	}
}

func (t *columnStats) tryNumber(c *column, live readings, cell []byte) {
	var n number
	for r, parsed := withPoint, false; r <= withComma; r++ {
		if !live.has(r) {
			continue
		}
		parsed = parsed && !n.marked || c.parseNumber(&n, cell, r)
		if !parsed {
			t.drop(r, cell, errNotNumber)
		} else if n.padded && c.hint.Kind == "" && n.fraction {
			t.see(r.trouble(), cell, errCode)
		} else if n.padded && c.hint.Kind == "" {
			t.drop(r, cell, errPadded)
		} else if c.isSentinel(&n, r) {
			t.sentinel(r, &n, cell)
		} else if err := t.number(c, &t.Results[r], &n, cell); err != nil {
			// A value that does not fit is no reason to think that the decimal mark is the other.
			t.see(r.trouble(), cell, err)
		}
	}
}

// sentinel counts a number that is missing. It still shows the decimal mark.
func (t *columnStats) sentinel(r reading, n *number, cell []byte) {
	res := &t.Results[r]
	res.Sentinels, res.Fraction = res.Sentinels+1, res.Fraction || n.fraction
	t.see(r.sentinel(), cell, nil)
	if n.marked {
		t.see(markedNumber, cell, nil)
	}
}

func (t *columnStats) number(c *column, res *result, n *number, cell []byte) error {
	x, err := n.fitted(bpindex.Float64)
	if x < res.Min {
		res.Min = x
	}
	if x > res.Max {
		res.Max = x
	}
	if decimals := -n.exponent & 63; !n.scientific {
		res.Decimals, res.Zeros = res.Decimals|1<<decimals, res.Zeros|isZero[cell[len(cell)-1]]<<decimals
	}
	res.Wide = res.Wide || c.hint.Narrow && !n.survivesFloat32()
	if !n.integer() {
		res.Real, res.Fraction = true, res.Fraction || n.fraction
	} else if n.digits >= 1<<53 {
		res.Huge = res.Huge || n.exponent > 0 || n.negative && n.digits > 1<<63
		res.Unsigned = res.Unsigned || !n.negative && n.digits >= 1<<63
	}
	if n.marked {
		t.see(markedNumber, cell, nil)
	}
	if n.plus {
		t.see(plusSign, cell, nil)
	}
	switch {
	case c.hint.Typed:
		t.scratch, err = n.appendAs(t.scratch[:0], c.hint.Type)
	case err != nil && !errors.Is(err, errRange):
		t.see(roundedInteger, cell, err)
		return nil
	case c.hint.Kind != "" && !c.hint.Guessed:
	case c.hint.Guessed && n.integer() && (n.padded || n.plus && c.hint.Kind == table.Number && n.digits >= 1e6):
		return errCode
	case n.grouped && bytes.IndexByte(n.text, ' ') > 0 && (!n.fraction || n.mark == '.'):
		return errSpaced
	case n.scientific && !n.fraction && n.digits >= 1000 && !bytes.ContainsAny(n.text, "+-"):
		return errLikeCode
	}
	return err
}

func (t *columnStats) tryTime(c *column, live readings, cell []byte) {
	var s timestamp
	parsed, err := c.parseTime(&s, cell), errNotTime
	if s.zoned {
		t.see(zonedTime, cell, nil)
	} else {
		t.see(zonelessTime, cell, nil)
	}
	if len(cell) != 7 || s.date[1] != (s.date[0]+1)%100 {
		t.see(noSeason, cell, nil)
	}
	if s.ambiguous && (s.date[0] != s.date[1] || s.yearFirst) {
		t.see(ambiguousDate, cell, nil)
	}
	for first := live.first(); live != 0; live &= live - 1 {
		r := live.first()
		if parsed && (s.ambiguous || r == first) {
			_, err = t.calendar.instant(&s, r)
		}
		switch {
		case err == nil && !s.ambiguous:
			return
		case err == nil:
		case !parsed || errors.Is(err, errNoDay):
			t.drop(r, cell, err)
		case errors.Is(err, errRepeated):
			t.Repeats[t.block.part] = true
		default:
			t.see(r.trouble(), cell, err)
		}
	}
}
