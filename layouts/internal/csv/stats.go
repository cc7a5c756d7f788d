package csv

import (
	"maps"
	"math"
	"math/bits"

	"github.com/sheaf/sheaf/bpindex"
)

// A reading is one way to understand all cells of a column. The first pass tries all
// that the hint allows, and drops each at the first cell that it cannot read.
type reading int

const (
	asText reading = iota
	withPoint
	withComma
	asList
	dayFirst
	monthFirst
	yearFirst
	asBool
	asDuration
	readingCount
)

func (r reading) mark() byte { return [readingCount]byte{withPoint: '.', withComma: ','}[r] }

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

func (b *Block) ref(row int, cell []byte, why error) *cellRef {
	s := &cellRef{Part: b.part, Row: row, Line: b.Line(row), Value: string(cell[:min(len(cell), 240)])}
	if why != nil {
		s.Why = why.Error()
	}
	return s
}

func earlier(a, b *cellRef) *cellRef {
	if a == nil || b != nil && b.Line < a.Line {
		return b
	}
	return a
}

// A sight is a kind of cell whose first occurrence columnStats record.
type sight uint8

const (
	emptyCell   sight = iota
	missingWord       // such as NA
	anyValue
	typedStart   // the first that is not text, if at least half of a column's first values are not
	markedNumber // with a point or a comma
	plusSign
	roundedInteger
	ambiguousDate // whose fields could be swapped
	noSeason      // a time that is not like 2011-12
	zonedTime
	zonelessTime
	strangeLevel
	bareNA    // without quotes, below a quoted header
	bareValue // any other such cell
	sightCount
)

// failure is a cell that rules the reading out, and trouble one that it can parse but must refuse.
func (r reading) failure() sight { return sightCount + sight(r) }
func (r reading) trouble() sight { return sightCount + sight(readingCount+r) }

// sentinel is a cell whose number, in the reading, stands for a missing value.
func (r reading) sentinel() sight { return sightCount + sight(2*readingCount+r) }

// columnStats describe the cells in some parts of a column. Merging them gives the same result in any
// order.
type columnStats struct {
	Empty, Words int
	Dropped      readings
	Results      [asList + 1]result
	Sights       map[sight]*cellRef
	Repeats      map[int]bool // the parts with times that came twice
	Labels       labels

	seen     uint64
	calendar calendar
	scratch  []byte
	block    *Block
	row      int
}

func newStats(c *column) *columnStats {
	return &columnStats{Results: [...]result{none, none, none, none}, Sights: map[sight]*cellRef{}, Repeats: map[int]bool{}, calendar: newCalendar(&c.file.opts)}
}

// A result describes the numbers that one reading made of the cells.
type result struct {
	Min, Max       float64
	Real, Fraction bool
	Wide           bool // float32 would change the digits of one
	Unsigned, Huge bool // beyond int64, and beyond uint64 too
	// Bit n of Decimals says that a cell has n decimals, and of Zeros that such a cell ends in 0.
	Decimals, Zeros          uint64
	Shortest, Longest, Total int64
	Sentinels                int
}

var none = result{Min: math.Inf(1), Max: math.Inf(-1), Shortest: math.MaxInt64}

func (res *result) merge(b result) {
	a := *res
	*res = result{
		min(a.Min, b.Min), max(a.Max, b.Max), a.Real || b.Real, a.Fraction || b.Fraction, a.Wide || b.Wide, a.Unsigned || b.Unsigned, a.Huge || b.Huge,
		a.Decimals | b.Decimals, a.Zeros | b.Zeros, min(a.Shortest, b.Shortest), max(a.Longest, b.Longest), a.Total + b.Total, a.Sentinels + b.Sentinels,
	}
}

// isZero saves a branch that could not be predicted.
var isZero = [256]uint64{'0': 1}

func (t *columnStats) see(s sight, cell []byte, why error) {
	if t.seen&(1<<s) == 0 {
		t.seen |= 1 << s
		t.Sights[s] = t.block.ref(t.row, cell, why)
	}
}

func (t *columnStats) drop(r reading, cell []byte, why error) {
	t.Dropped |= 1 << r
	t.see(r.failure(), cell, why)
}

func (t *columnStats) add(c *column, b *Block) {
	t.block = b
	if c.file.quotedHeader {
		t.seeBare(c.hint.Column)
	}
	for t.row = 0; t.row < b.Rows(); t.row++ {
		live := c.tried &^ t.Dropped
		if live != 0 && live&^asNumbers == 0 && t.shortNumbers(c, live) {
			break
		}
		if live == 0 && c.codes == nil && (c.mostLabels == 0 || t.Labels.Over) && t.skipText(c) {
			break
		}
		cell := b.Cell(t.row, c.hint.Column)
		switch {
		case c.isEmpty(cell):
			t.Empty++
			t.see(emptyCell, cell, nil)
		case live != 0 && c.isWord(cell):
			t.Words, t.Labels.Partial = t.Words+1, true
			t.see(missingWord, cell, nil)
		case live != 0 && t.try(c, live, cell):
			t.Labels.Partial = true
		case c.codes != nil && c.codes.Code(view(cell)) < 0:
			t.see(strangeLevel, cell, nil)
		case c.mostLabels > 0 && !t.Labels.Over:
			t.Labels.add(c, cell)
		}
	}
}

// skipText passes over text of which nothing is recorded. It reports whether that reaches the end of the block.
func (t *columnStats) skipText(c *column) bool {
	b, row := t.block, t.row
	for row < b.Rows() && !c.isEmpty(b.Cell(row, c.hint.Column)) {
		row++
	}
	t.row = row
	return row == b.Rows()
}

// shortNumbers is the fast path for a run of short numbers from t.row on. It reports whether they reach
// the end of the block.
func (t *columnStats) shortNumbers(c *column, live readings) bool {
	r, b, row := live.first(), t.block, t.row
	res := &t.Results[r]
	if t.seen&(1<<anyValue) == 0 || c.hint.Typed && c.hint.Type != bpindex.Float64 || c.hint.Narrow && !res.Wide || len(c.file.opts.Missing) > 0 {
		return false
	}
	fractions := live == 1<<r && res.Fraction
	least, most, lengths, zeros := none.Min, none.Max, uint64(0), uint64(0)
	for mark := r.mark(); row < b.Rows(); row++ {
		cell := b.Cell(row, c.hint.Column)
		if len(cell) == 0 {
			break
		}
		x, decimals, ok := parseShort(cell, mark)
		if !ok || decimals > 0 && !fractions {
			break
		}
		if x < least {
			least = x
		}
		if x > most {
			most = x
		}
		lengths, zeros = lengths|1<<(decimals&63), zeros|isZero[cell[len(cell)-1]]<<(decimals&63)
	}
	for ; live != 0 && row > t.row; live &= live - 1 {
		t.Results[live.first()].merge(result{Min: least, Max: most, Decimals: lengths, Zeros: zeros})
	}
	t.row = row
	return row == b.Rows()
}

func (t *columnStats) merge(c *column, other *columnStats) {
	t.Empty, t.Words, t.Dropped = t.Empty+other.Empty, t.Words+other.Words, t.Dropped|other.Dropped
	for s, cell := range other.Sights {
		t.Sights[s] = earlier(t.Sights[s], cell)
	}
	for r, b := range other.Results {
		t.Results[r].merge(b)
	}
	maps.Copy(t.Repeats, other.Repeats)
	t.Labels.merge(c, &other.Labels)
}
