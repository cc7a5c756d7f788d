package csv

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

func (r reading) mark() byte { return ".,"[r-withPoint] }

// readings is a set of them.
type readings uint

const (
	asNumbers readings = 1<<withPoint | 1<<withComma
	asTimes   readings = 1<<dayFirst | 1<<monthFirst | 1<<yearFirst
)

func (s readings) has(r reading) bool { return s&(1<<r) != 0 }

// first returns asText if there are none.
func (s readings) first() reading { return reading(bits.TrailingZeros(uint(s)) % bits.UintSize) }

// A cellRef is a cell that a message may have to show.
type cellRef struct {
	Part, Row, Line int
	Value, Why      string
}

func earlier(a, b *cellRef) *cellRef {
	if a == nil || b != nil && b.Line < a.Line {
		return b
	}
	return a
}

// The kinds of cell whose first occurrence columnStats record.
const (
	emptyCell   = iota
	missingWord // such as NA
	anyValue
	markedNumber // with a point or a comma
	roundedInteger
	ambiguousDate // whose day and month could be swapped
	undottedAmbiguousDate
	shortYear
	zonedTime
	zonelessTime
	namedZone
	strangeLevel
	sightCount
)

// columnStats describe the cells in some parts of a column. Merging them gives the same result in any
// order.
type columnStats struct {
	Empty, Words, Values int
	Dropped              readings
	Results              map[reading]*result
	Sights               map[int]*cellRef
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
	// Failure is the cell that ruled the reading out. Trouble is one that it can parse but must refuse.
	Failure, Trouble *cellRef

	Min, Max                 float64
	Real, Fraction           bool
	Unsigned, Huge           bool // beyond int64, and beyond uint64 too
	Shortest, Longest, Total int64
}

func (t *columnStats) result(r reading) *result {
	if t.results[r] == nil {
		t.start(r)
	}
	return t.results[r]
}

func (t *columnStats) start(r reading) {
	if t.Results == nil {
		t.Results = map[reading]*result{}
	}
	if t.Results[r] == nil {
		t.Results[r] = &result{Min: math.Inf(1), Max: math.Inf(-1), Shortest: math.MaxInt64}
	}
	t.results[r] = t.Results[r]
}

func (t *columnStats) cellRef(cell []byte, why error) *cellRef {
	s := &cellRef{Part: t.block.part, Row: t.row, Line: t.block.lines[t.row], Value: string(cell[:min(len(cell), 240)])}
	if why != nil {
		s.Why = why.Error()
	}
	return s
}

func (t *columnStats) see(sight int, cell []byte) {
	if !t.seen[sight] {
		t.seen[sight] = true
		t.note(sight, t.cellRef(cell, nil))
	}
}

func (t *columnStats) note(sight int, s *cellRef) {
	if t.Sights == nil {
		t.Sights = map[int]*cellRef{}
	}
	t.Sights[sight] = earlier(t.Sights[sight], s)
}

func (t *columnStats) drop(r reading, cell []byte, why error) {
	t.Dropped |= 1 << r
	t.result(r).Failure = t.cellRef(cell, why)
}

func (t *columnStats) trouble(r reading, cell []byte, why error) {
	if res := t.result(r); res.Trouble == nil {
		res.Trouble = t.cellRef(cell, why)
	}
}

func (t *columnStats) add(c *column, b *Block) {
	t.block, t.zones.given = b, c.file.opts.Zone
	for t.row = 0; t.row < b.Rows(); t.row++ {
		if live := c.tried &^ t.Dropped; live != 0 && live&^asNumbers == 0 {
			t.shortNumbers(c, live)
			if t.row == b.Rows() {
				break
			}
		}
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
			t.try(c, live, cell)
			if c.tried&^t.Dropped != 0 {
				t.Labels.Partial = true
				continue
			}
		}
		if c.codes != nil {
			if c.codes.Code(view(cell)) < 0 {
				t.see(strangeLevel, cell)
			}
		} else if c.mostLabels > 0 && !t.Labels.Over {
			t.Labels.add(c, cell)
		}
	}
	t.block = nil
}

// shortNumbers is the fast path for a run of short numbers from t.row on, which can change only the
// minimum and maximum.
func (t *columnStats) shortNumbers(c *column, live readings) {
	if !t.seen[anyValue] || c.hint.Typed || len(c.file.opts.Missing) > 0 {
		return
	}
	r, b, row := live.first(), t.block, t.row
	fractions := live == 1<<r && t.result(r).Fraction
	least, most := math.Inf(1), math.Inf(-1)
	for mark := r.mark(); row < b.Rows(); row++ {
		cell := b.Cell(row, c.hint.Column)
		if len(cell) == 0 {
			break
		}
		x, fraction, ok := parseShort(cell, mark)
		if !ok || fraction && !fractions {
			break
		}
		if x < least {
			least = x
		}
		if x > most {
			most = x
		}
	}
	for ; live != 0 && row > t.row; live &= live - 1 {
		res := t.result(live.first())
		res.Min, res.Max = min(res.Min, least), max(res.Max, most)
	}
	t.Values, t.row = t.Values+row-t.row, row
}

func (t *columnStats) merge(c *column, other *columnStats) {
	t.Empty, t.Words, t.Values, t.Dropped = t.Empty+other.Empty, t.Words+other.Words, t.Values+other.Values, t.Dropped|other.Dropped
	for sight, s := range other.Sights {
		t.note(sight, s)
	}
	for r, b := range other.Results {
		a := t.result(r)
		*a = result{
			earlier(a.Failure, b.Failure), earlier(a.Trouble, b.Trouble), min(a.Min, b.Min), max(a.Max, b.Max),
			a.Real || b.Real, a.Fraction || b.Fraction, a.Unsigned || b.Unsigned, a.Huge || b.Huge,
			min(a.Shortest, b.Shortest), max(a.Longest, b.Longest), a.Total + b.Total,
		}
	}
	t.Labels.merge(c, &other.Labels)
}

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
		err = errTooLarge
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
	l.Bytes += len(label)
	if len(l.Set) > c.mostLabels || l.Bytes > most {
		l.Set, l.Over = nil, true
	}
}

func (l *labels) merge(c *column, other *labels) {
	l.Partial, l.Over = l.Partial || other.Partial, l.Over || other.Over
	if l.Over {
		l.Set = nil
	} else if l.Set == nil {
		l.Set, l.Bytes = other.Set, other.Bytes
	} else {
		for label := range other.Set {
			l.add(c, []byte(label))
		}
	}
}
