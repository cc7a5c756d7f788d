package csv

import (
	"bytes"
	"errors"
	"math"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/internal/fit"
)

// try gives a cell to each of the readings that are left.
func (t *columnStats) try(c *column, live readings, cell []byte) {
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
		res := t.result(asList)
		length, err := eachElement(cell, func(n *number) error { return t.number(c, res, n, cell) })
		res.Shortest, res.Longest, res.Total = min(res.Shortest, length), max(res.Longest, length), res.Total+length
		if err != nil {
			t.drop(asList, cell, err)
		}
	}
}

var (
	errNotBool = errors.New("is not true or false")
	errPadded  = errors.New("begins with a zero")
	errRounds  = errors.New("has more digits than float64 keeps")
)

func (t *columnStats) tryNumber(c *column, live readings, cell []byte) {
	var n number
	parsed := false
	for r := withPoint; r <= withComma; r++ {
		if !live.has(r) {
			continue
		}
		err := errNotNumber
		parsed = parsed && !n.marked || c.parseNumber(&n, cell, r)
		if parsed {
			if n.marked {
				t.see(markedNumber, cell)
			}
			if n.padded && c.hint.Kind == "" {
				err = errPadded
			} else {
				err = t.number(c, t.result(r), &n, cell)
			}
		}
		// A value that does not fit is no reason to think that the decimal mark is the other.
		if err != nil && parsed && c.hint.Typed {
			t.trouble(r, cell, err)
		} else if err != nil {
			t.drop(r, cell, err)
		}
	}
}

func (t *columnStats) number(c *column, res *result, n *number, cell []byte) (err error) {
	x := n.float(64)
	if x < res.Min {
		res.Min = x
	}
	if x > res.Max {
		res.Max = x
	}
	res.Wide = res.Wide || c.hint.Narrow && !n.survivesFloat32()
	if !n.integer {
		res.Real, res.Fraction = true, res.Fraction || n.fraction
	} else if n.digits >= 1<<53 {
		res.Huge = res.Huge || n.exponent > 0 || n.negative && n.digits > 1<<63
		res.Unsigned = res.Unsigned || !n.negative && n.digits >= 1<<63
		if n.rounds() {
			t.see(roundedInteger, cell)
			if c.hint.Typed && c.hint.Type == bpindex.Float64 {
				return errRounds
			}
		}
	}
	if c.hint.Typed {
		t.scratch, err = n.appendAs(t.scratch[:0], c.hint.Type)
	} else if n.exponent > 0 && math.IsInf(x, 0) {
		err = fit.ErrOverflow
	}
	return err
}

func (t *columnStats) tryTime(c *column, live readings, cell []byte) {
	var s timestamp
	parsed := s.parse(cell)
	if s.zoneName != nil && bytes.IndexByte(s.zoneName, '/') < 0 {
		t.see(namedZone, cell)
	}
	if s.zoned {
		t.see(zonedTime, cell)
	} else {
		t.see(zonelessTime, cell)
	}
	if s.shortYear {
		t.see(shortYear, cell)
	}
	if s.ambiguous && (s.date[0] != s.date[1] || s.shortYear && s.separator == '-') {
		t.see(ambiguousDate, cell)
		if s.separator != '.' {
			t.see(undottedAmbiguousDate, cell)
		}
	}
	var day int64
	failure, trouble := errNotTime, error(nil)
	for known := false; live != 0; live &= live - 1 {
		r := live.first()
		if parsed && (s.ambiguous || !known) {
			if day, failure = s.dayStart(r); failure == nil {
				_, trouble = t.zones.instant(&s, day)
			}
			// Hardly anybody writes the year first in 01/02/03, unless told so.
			known = true
			if r == yearFirst && s.ambiguous && s.separator != '-' && c.file.opts.DateOrder == "" {
				failure = errNoDay
			}
		}
		if failure != nil {
			t.drop(r, cell, failure)
		} else if trouble != nil {
			t.trouble(r, cell, trouble)
		}
	}
}
