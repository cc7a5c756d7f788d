package csv

import (
	"math"
	"math/bits"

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
	Wide                     bool // float32 would change the digits of one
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
	if !t.seen[anyValue] || c.hint.Typed || c.hint.Narrow && !t.result(live.first()).Wide || len(c.file.opts.Missing) > 0 {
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
			a.Real || b.Real, a.Fraction || b.Fraction, a.Wide || b.Wide, a.Unsigned || b.Unsigned, a.Huge || b.Huge,
			min(a.Shortest, b.Shortest), max(a.Longest, b.Longest), a.Total + b.Total,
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
