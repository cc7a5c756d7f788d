package csv

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

// A cellError is a cell that stops the survey.
type cellError struct {
	Line int
	text string
}

func (r *cellError) Error() string { return r.text }

// refuse says what is wrong with a cell. In the format, COLUMN stands for the column's name.
func (c *column) refuse(s *cellRef, format string, args ...any) *cellError {
	name, cell := c.file.Columns[c.hint.Column], "the cell"
	if !plainWord.MatchString(name) {
		name = strconv.Quote(name)
	}
	if s.Value != "" {
		cell = fmt.Sprintf("%.60q", s.Value)
	}
	why := fmt.Sprintf(strings.ReplaceAll(format, "COLUMN", strings.ReplaceAll(name, "%", "%%")), args...)
	return &cellError{s.Line, fmt.Sprintf("%s: %s %s", c.file.where(s.Part, s.Row, s.Line, c.hint.Column), cell, why)}
}

var (
	plainWord  = regexp.MustCompile(`^[\pL\pN_.]+$`)
	dottedDate = regexp.MustCompile(`^\d+\.`)
)

const (
	numberOrText  = ": say which with --number COLUMN or --text COLUMN"
	missingOrText = ": --missing %.60q reads it as missing, and --text COLUMN keeps the column as text"
)

// provenFormat returns the decimal mark or date order that this column's cells prove. Ambiguous columns of
// the same file adopt it.
func (c *column) provenFormat() readings {
	live := c.tried &^ c.stats.Dropped
	if r := (live & asNumbers).first(); live&asNumbers == 1<<r && c.stats.Results[r].Fraction {
		return 1 << r
	} else if r := (live & asTimes).first(); live&asTimes == 1<<r && c.stats.Sights[ambiguousDate] != nil {
		return 1 << r
	}
	return 0
}

// infer chooses the reading, and with it the kind and type.
func (c *column) infer(shown readings) (r *cellError) {
	t, live := c.stats, c.tried&^c.stats.Dropped
	c.reading, c.facts = live.first(), Facts{Column: c.hint.Column, Min: math.Inf(1), Max: math.Inf(-1), Distinct: -1}
	switch blank := t.Sights[anyValue] == nil; {
	case blank && c.hint.Kind == "" && t.Words > 0 && !strings.EqualFold(t.Sights[missingWord].Value, "nan"):
		c.reading = asText // in a column with no other values, NA may be Namibia's code
	case blank && c.hint.Kind != "" && live&^asNumbers != 0:
		c.reading = (live &^ asNumbers).first()
	case live&asNumbers != 0:
		r = c.chooseMark(live&asNumbers, shown&asNumbers)
	case live&asTimes != 0:
		r = c.chooseOrder(live&asTimes, shown)
	case live == 0 && c.tried != 0:
		r = c.explain()
	}
	missing := earlier(earlier(t.Sights[emptyCell], t.Sights[missingWord]), t.Sights[c.reading.sentinel()])
	if r == nil && c.reading != asText {
		r = c.inferKind(missing)
	}
	if c.reading == asText {
		missing = earlier(c.bareNA, t.Sights[emptyCell])
	}
	if s := t.Sights[strangeLevel]; s != nil {
		r = c.refuse(s, "is not one of the levels %.30q", c.Levels[:min(len(c.Levels), 20)])
	}
	if c.hint.Required && missing != nil && (r == nil || missing.Line <= r.Line) {
		return c.refuse(missing, "%s, and the column must have a value in every row%s", lacks(missing), advice(c.hint.IfMissing))
	}
	return r
}

func lacks(s *cellRef) string {
	if s.Value == "" {
		return "is empty"
	}
	return "stands for a missing value"
}

func advice(text string) string { return strings.TrimSuffix(": "+text, ": ") }

// explain refuses a column that no reading fits, unless it is plainly text. It shows the cell that ruled
// out the last reading to fail.
func (c *column) explain() *cellError {
	sights, furthest := c.stats.Sights, c.tried.first()
	for set := c.tried; set != 0; set &= set - 1 {
		// In a tie, a hint's own kind comes before OrNumbers, and a precise cause before "is not a".
		r := set.first()
		s, last := sights[r.failure()], sights[furthest.failure()]
		if s.Line > last.Line || s.Line == last.Line && asNumbers.has(furthest) && !asNumbers.has(r) && (c.hint.Kind != "" || s.Why == errNoDay.Error()) {
			furthest = r
		}
	}
	last, first, typed := sights[furthest.failure()], sights[anyValue], sights[typedStart]
	why := last.Why
	if why == errNotNumber.Error() && IsNumber([]byte(last.Value)) {
		why = "has another decimal mark than --decimal or the cells above it"
	} else if why == errNoDay.Error() && sights[ambiguousDate] != nil && sights[ambiguousDate].Line <= last.Line {
		why += " in the order of day and month that --date-order or the cells above it have"
	} else if c.format != "" {
		why += " in the format that --time-format gives"
	} else if why == errNotTime.Error() && last.Line == first.Line {
		why += " that is known without --time-format"
	}
	mostly, rows := typed != nil && typed.Part == first.Part, ""
	if before := c.file.firsts[last.Part]; mostly && last.Line < typed.Line && typed.Part == 0 {
		rows = fmt.Sprintf("; if the data begins on line %d, use --skip-rows %d or --header-line %d", typed.Line, c.file.opts.SkipRows+typed.Row, typed.Line-1)
	} else if left := c.rows - before - last.Row; left <= 10 && last.Line > first.Line {
		rows = fmt.Sprintf("; if the data ends above it, use --footer-rows %d", left+c.file.footer)
	}
	switch trouble := sights[furthest.trouble()]; {
	case c.hint.Kind != "" && trouble != nil && trouble.Line < last.Line:
		return c.refuse(trouble, "%s", trouble.Why)
	case c.hint.Kind != "" && last.Line == first.Line:
		return c.refuse(last, "%s%s%s", why, advice(c.hint.Advice), rows)
	case c.hint.Kind == table.Time && !c.hint.Required:
	case c.hint.Kind != "":
		return c.refuse(last, "%s%s", why, rows)
	case !mostly || why == errPadded.Error():
		return nil
	case last.Line == first.Line && why == errNotNumber.Error():
		why = "is unlike the cells below it"
	}
	return c.refuse(last, "%s"+missingOrText+"%s", why, last.Value, rows)
}

func (c *column) chooseMark(live, shown readings) *cellError {
	marked, res, delimiter := c.stats.Sights[markedNumber], &c.stats.Results[c.reading], c.file.delimiter
	if marked == nil || c.file.opts.Decimal != 0 || live == 1<<withPoint {
		return nil
	}
	// A program that writes 12.500 writes 987.000 too, so beside 987 that may be thousands.
	point, uneven := strings.Contains(marked.Value, "."), res.Decimals&1 != 0 && res.Zeros&(1<<3) != 0
	// Columns may differ in their marks, so thousands need a sign of their own: a cell such as 987.
	doubtful := delimiter != ',' && (shown == 1<<withComma && point && res.Decimals&1 == 0 ||
		shown == 1<<withPoint && !point && c.stats.Results[withComma].Decimals&1 == 0)
	switch {
	case live != asNumbers && (c.hint.Kind != "" || delimiter == ';' && shown.has(withComma) || delimiter != ',' && shown == live):
	case live != asNumbers:
		return c.refuse(marked, "could be text, or a number under --decimal comma"+numberOrText)
	case doubtful:
		return c.refuse(marked, "could have a thousands separator, or another decimal mark than the other columns: --decimal %s reads it as thousands, and --text COLUMN keeps it as text",
			map[bool]string{true: "comma", false: "point"}[point])
	case shown == 1<<withPoint || shown == 1<<withComma && (!point || delimiter != ','):
		c.reading = shown.first()
	case !point || shown != 0 || uneven || !c.file.plain && delimiter != ',' && delimiter != ' ':
		return c.refuse(marked, "could have a decimal mark or a thousands separator: name the decimal mark with --decimal point or --decimal comma")
	}
	return nil
}

func (c *column) chooseOrder(live, shown readings) *cellError {
	s, order := c.stats.Sights[ambiguousDate], shown&asTimes
	switch {
	case c.stats.Sights[noSeason] == nil && c.hint.Kind == "":
		return c.refuse(c.stats.Sights[anyValue], "could be a month or two years: say which with --time-format %%Y-%%m or --text COLUMN")
	case s == nil || live == 1<<c.reading:
	case order&live == 1<<order.first() && order&^live == 0:
		c.reading = order.first()
	case c.reading == dayFirst && order == 0 && dottedDate.MatchString(s.Value) && (c.file.delimiter == ';' || shown.has(withComma)):
		// Where decimals have commas, dates with points have the day first.
	case live.has(yearFirst):
		return c.refuse(s, "could have the day, the month or the year first: say which with --date-order dmy, mdy or ymd")
	default:
		return c.refuse(s, "%v", errOrder)
	}
	return nil
}

// inferKind gives the column its kind and type, or finds that it has to be text.
func (c *column) inferKind(missing *cellRef) *cellError {
	sights, res := c.stats.Sights, &c.stats.Results[min(c.reading, asList)]
	if s := sights[plusSign]; s != nil && c.hint.Kind == "" && asNumbers.has(c.reading) && !res.Real && res.Min >= 0 {
		return c.orText(s, "would lose its plus as a number (which --number COLUMN asks for)")
	}
	switch s := sights[c.reading.trouble()]; {
	case s == nil:
	case s.Why == errSpaced.Error() || s.Why == errLikeCode.Error() || s.Why == errCode.Error():
		return c.refuse(s, "%s"+numberOrText, s.Why)
	case c.hint.Kind == "" && (s.Why == errYears.Error() || s.Why == errRange.Error()):
		return c.refuse(s, "%s"+missingOrText, s.Why, s.Value)
	default:
		return c.refuse(s, "%s", s.Why)
	}
	switch c.reading {
	case withPoint, withComma:
		c.Kind = table.Number
		return c.inferType(res, missing)
	case asList:
		c.Kind, c.Longest, c.Total = table.List, res.Longest, res.Total
		if missing == nil && c.rows > 0 {
			c.Shortest = res.Shortest
		}
		return c.inferType(res, nil)
	case asBool:
		c.Kind = table.Bool
		if missing != nil {
			return c.orText(missing, "%s, which true and false cannot express", lacks(missing))
		}
	case asDuration:
		c.Kind = table.Duration
	default:
		c.Kind = table.Time
		if s, zoned := sights[zonelessTime], sights[zonedTime]; s != nil && c.file.opts.Zone == nil && zoned != nil {
			return c.refuse(s, "states no zone, and line %d does: give the zone of such times with --zone", zoned.Line)
		} else if s != nil && c.file.opts.Zone == nil && namesZone(c.file.Columns[c.hint.Column]) {
			return c.refuse(s, "states no zone, and its column's name does: give that with --zone, as in --zone -05:00 or --zone Europe/Oslo")
		} else if s != nil && c.file.opts.Zone == nil {
			c.remark = c.refuse(s, "states no zone, so the column is read as UTC; --zone names another").text
		}
	}
	return nil
}

// orText makes an inferred column text, which alone keeps its cells, and refuses one whose kind was asked for.
func (c *column) orText(s *cellRef, format string, args ...any) *cellError {
	r := c.refuse(s, format, args...)
	if c.hint.Kind != "" {
		return r
	}
	c.reading, c.remark = asText, r.text+", so the column is text"
	return nil
}

func (c *column) inferType(res *result, missing *cellRef) *cellError {
	c.facts.Min, c.facts.Max, c.facts.Whole, c.facts.Narrowest = res.Min, res.Max, !res.Real && res.Min <= res.Max, res.narrowest()
	c.Type = bpindex.Float64
	switch rounded := c.stats.Sights[roundedInteger]; {
	case c.hint.Typed:
		c.Type = c.hint.Type
		if missing != nil && c.Type != bpindex.Float32 && c.Type != bpindex.Float64 {
			return c.refuse(missing, "%s, which %v cannot express", lacks(missing), c.Type)
		}
	case c.facts.Whole && missing == nil && c.facts.Narrowest != bpindex.Float64:
		c.Type = max(c.facts.Narrowest, bpindex.Int64)
	case rounded == nil || c.hint.Kind == table.Time || c.hint.Kind == table.Duration: // counts of time are read from their digits
	case res.Real:
		return c.refuse(rounded, "%s, and the column has reals too: --text COLUMN keeps it as text", rounded.Why)
	case missing != nil:
		return c.orText(rounded, "%s, and integers cannot express the missing value on line %d", rounded.Why, missing.Line)
	default:
		return c.orText(rounded, "%s, and no integer type holds the whole column", rounded.Why)
	}
	return nil
}

func (res *result) narrowest() bpindex.Type {
	switch size := max(-res.Min-1, res.Max); {
	case res.Real && !res.Wide:
		return bpindex.Float32
	case res.Real || res.Huge || res.Unsigned && res.Min < 0:
		return bpindex.Float64
	case res.Unsigned:
		return bpindex.Uint64
	case size > math.MaxInt32:
		return bpindex.Int64
	case size > math.MaxInt16:
		return bpindex.Int32
	case size > math.MaxInt8:
		return bpindex.Int16
	}
	return bpindex.Int8
}
