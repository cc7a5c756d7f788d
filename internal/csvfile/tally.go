package csvfile

import (
	"bytes"
	"errors"
	"math"
	"math/bits"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

// A reading is one way to understand all cells of a column. The first pass tries all
// that the hint allows, and drops each at the first cell that it cannot read.
type reading int

const (
	asText reading = iota
	withPoint
	withComma
	dayFirst
	monthFirst
	yearFirst
	asBool
	asDuration
	asList
	readingCount
)

// readings is a set of them.
type readings uint

const (
	asNumbers readings = 1<<withPoint | 1<<withComma
	asTimes   readings = 1<<dayFirst | 1<<monthFirst | 1<<yearFirst
)

func (s readings) has(r reading) bool { return s&(1<<r) != 0 }

// first returns asText if there are none.
func (s readings) first() reading { return reading(bits.TrailingZeros(uint(s)) % bits.UintSize) }

// A spot is a cell that a message may have to show.
type spot struct {
	Part, Row, Line int
	Value, Why      string
}

func earlier(a, b *spot) *spot {
	if a == nil || b != nil && b.Line < a.Line {
		return b
	}
	return a
}

// What a tally remembers the first cell of.
const (
	emptyCell   = iota
	missingWord // such as NA
	anyValue
	markedNumber // with a point or a comma
	roundedInteger
	openDate // whose day and month could be swapped
	undottedOpenDate
	shortYear
	zonedTime
	zonelessTime
	namedZone
	strangeLevel
	sightCount
)

// A tally is what some parts of a column hold. Merging gives the same in any order.
type tally struct {
	Empty, Words, Values int
	Dropped              readings
	Results              map[reading]*result
	Sights               map[int]*spot
	Labels               labels

	seen    [sightCount]bool
	results [readingCount]*result
	zones   zones
	scratch []byte
	block   *Block
	row     int
}

// A result is what one reading made of the cells.
type result struct {
	// Failure dropped the reading. Trouble is a cell that it understands and must refuse.
	Failure, Trouble *spot

	Min, Max                 float64
	Real, Fraction, Negative bool
	Unsigned, Huge           bool // beyond int64, and beyond uint64 too
	Earliest, Latest         int64
	Shortest, Longest, Total int64
}

func (t *tally) result(r reading) *result {
	if t.results[r] == nil {
		t.start(r)
	}
	return t.results[r]
}

func (t *tally) start(r reading) {
	if t.Results == nil {
		t.Results = map[reading]*result{}
	}
	if t.Results[r] == nil {
		t.Results[r] = &result{Min: math.Inf(1), Max: math.Inf(-1), Earliest: math.MaxInt64, Latest: math.MinInt64, Shortest: math.MaxInt64}
	}
	t.results[r] = t.Results[r]
}

func (t *tally) spot(cell []byte, why error) *spot {
	s := &spot{Part: t.block.part, Row: t.row, Line: t.block.lines[t.row], Value: string(cell[:min(len(cell), 240)])}
	if why != nil {
		s.Why = why.Error()
	}
	return s
}

func (t *tally) see(sight int, cell []byte) {
	if !t.seen[sight] {
		t.seen[sight] = true
		t.note(sight, t.spot(cell, nil))
	}
}

func (t *tally) note(sight int, s *spot) {
	if t.Sights == nil {
		t.Sights = map[int]*spot{}
	}
	t.Sights[sight] = earlier(t.Sights[sight], s)
}

func (t *tally) drop(r reading, cell []byte, why error) {
	t.Dropped |= 1 << r
	t.result(r).Failure = t.spot(cell, why)
}

func (t *tally) trouble(r reading, cell []byte, why error) {
	if res := t.result(r); res.Trouble == nil {
		res.Trouble = t.spot(cell, why)
	}
}

func (t *tally) add(c *column, b *Block) {
	t.block, t.zones.given = b, c.file.opts.Zone
	for t.row = 0; t.row < b.Rows(); t.row++ {
		cell := b.Cell(t.row, c.hint.Column)
		if c.isEmpty(cell) {
			t.Empty++
			t.see(emptyCell, cell)
			continue
		}
		if live := c.tried &^ t.Dropped; live != 0 {
			if c.isWord(cell) {
				t.Words++
				t.see(missingWord, cell)
				t.Labels.Partial = true
				continue
			}
			t.Values++
			t.see(anyValue, cell)
			if t.try(c, live, cell); c.tried&^t.Dropped != 0 {
				t.Labels.Partial = true
				continue
			}
		}
		if c.codes != nil {
			if _, known := c.code(cell); !known {
				t.see(strangeLevel, cell)
			}
		} else if c.mostLabels > 0 && !t.Labels.Over {
			t.Labels.add(c, cell)
		}
	}
	t.block = nil
}

func (t *tally) try(c *column, live readings, cell []byte) {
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
		if d, ok := parseDuration(cell, c.hint.Kind != ""); ok {
			t.result(asDuration).instant(d)
		} else {
			t.drop(asDuration, cell, errNotDuration)
		}
	}
	if live.has(asList) {
		res := t.result(asList)
		length, err := eachElement(cell, func(n *number) error { return t.number(c, res, n, cell) })
		if res.Shortest, res.Longest, res.Total = min(res.Shortest, length), max(res.Longest, length), res.Total+length; err != nil {
			t.drop(asList, cell, err)
		}
	}
}

var (
	errNotBool = errors.New("is not true or false")
	errPadded  = errors.New("begins with a zero")
	errRounds  = errors.New("has more digits than float64 keeps")
)

func (t *tally) tryNumber(c *column, live readings, cell []byte) {
	var n number
	parsed := false
	for r := withPoint; r <= withComma; r++ {
		if !live.has(r) {
			continue
		}
		err := errNotNumber
		if parsed = parsed && !n.marked || c.parseNumber(&n, cell, r); parsed {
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

func (t *tally) number(c *column, res *result, n *number, cell []byte) (err error) {
	x := n.float(64)
	if x < res.Min {
		res.Min = x
	}
	if x > res.Max {
		res.Max = x
	}
	if !n.integer {
		res.Real, res.Fraction = true, res.Fraction || n.fraction
	} else if res.Negative = res.Negative || x < 0; n.digits >= 1<<53 {
		res.Huge = res.Huge || n.exponent > 0 || n.negative && n.digits > 1<<63
		res.Unsigned = res.Unsigned || !n.negative && n.digits >= 1<<63
		if n.rounds() {
			if t.see(roundedInteger, cell); c.hint.Typed && c.hint.Type == bpindex.Float64 {
				return errRounds
			}
		}
	}
	if c.hint.Typed {
		t.scratch, err = n.appendAs(t.scratch[:0], c.hint.Type)
	} else if n.exponent > 0 && math.IsInf(x, 0) {
		err = errTooLarge
	}
	return err
}

func (r *result) instant(at int64) { r.Earliest, r.Latest = min(r.Earliest, at), max(r.Latest, at) }

func (t *tally) tryTime(c *column, live readings, cell []byte) {
	var s stamp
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
	if s.open && (s.date[0] != s.date[1] || s.shortYear && s.separator == '-') {
		if t.see(openDate, cell); s.separator != '.' {
			t.see(undottedOpenDate, cell)
		}
	}
	var day, at int64
	failure, trouble := errNotTime, error(nil)
	for known := false; live != 0; live &= live - 1 {
		r := live.first()
		if parsed && (s.open || !known) {
			if day, failure = s.wall(r); failure == nil {
				at, trouble = t.zones.instant(&s, day)
			}
			// Hardly anybody writes the year first in 01/02/03, unless told so.
			if known = true; r == yearFirst && s.open && s.separator != '-' && c.file.opts.DateOrder == "" {
				failure = errNoDay
			}
		}
		if failure != nil {
			t.drop(r, cell, failure)
		} else if trouble != nil {
			t.trouble(r, cell, trouble)
		} else {
			t.result(r).instant(at)
		}
	}
}

func (t *tally) merge(c *column, other *tally) {
	t.Empty, t.Words, t.Values, t.Dropped = t.Empty+other.Empty, t.Words+other.Words, t.Values+other.Values, t.Dropped|other.Dropped
	for sight, s := range other.Sights {
		t.note(sight, s)
	}
	for r, b := range other.Results {
		a := t.result(r)
		*a = result{
			earlier(a.Failure, b.Failure), earlier(a.Trouble, b.Trouble), min(a.Min, b.Min), max(a.Max, b.Max),
			a.Real || b.Real, a.Fraction || b.Fraction, a.Negative || b.Negative, a.Unsigned || b.Unsigned, a.Huge || b.Huge,
			min(a.Earliest, b.Earliest), max(a.Latest, b.Latest), min(a.Shortest, b.Shortest), max(a.Longest, b.Longest), a.Total + b.Total,
		}
	}
	t.Labels.merge(c, &other.Labels)
}

// labels are the distinct values of a column, while they are few enough.
type labels struct {
	Set   map[string]bool
	Bytes int
	// Over says that they were too many, and Partial that some cells were not looked at.
	Over, Partial bool
}

func (l *labels) add(c *column, label []byte) {
	if l.Over || l.Set[string(label)] {
		return
	} else if l.Set == nil {
		l.Set = map[string]bool{}
	}
	l.Set[string(label)] = true
	most := maxInferredBytes
	if c.hint.Kind == table.Category {
		most = maxLevelBytes
	}
	if l.Bytes += len(label); len(l.Set) > c.mostLabels || l.Bytes > most {
		l.Set, l.Over = nil, true
	}
}

func (l *labels) merge(c *column, other *labels) {
	if l.Partial, l.Over = l.Partial || other.Partial, l.Over || other.Over; l.Over {
		l.Set = nil
	} else if l.Set == nil {
		l.Set, l.Bytes = other.Set, other.Bytes
	} else {
		for label := range other.Set {
			l.add(c, []byte(label))
		}
	}
}
