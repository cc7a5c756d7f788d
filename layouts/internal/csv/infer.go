package csv

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/internal/category"
	"github.com/sheaf/sheaf/layouts/table"
)

// A cellError is a cell that stops the survey.
type cellError struct {
	Line int
	text string
}

func (r *cellError) Error() string { return r.text }

func (c *column) say(s *cellRef, why string) string {
	place := c.file.where(s.Part, s.Row, s.Line, c.hint.Column)
	if s.Value == "" {
		return place + ": the cell " + why
	}
	return fmt.Sprintf("%s: %.60q %s", place, s.Value, why)
}

func (c *column) refuse(s *cellRef, why string) *cellError { return &cellError{s.Line, c.say(s, why)} }
func (c *column) remark(s *cellRef, why string)            { c.remarks = append(c.remarks, c.say(s, why)) }

// candidates returns the readings that understood every cell.
func (c *column) candidates() readings { return c.tried &^ c.stats.Dropped }

// provenFormat returns the decimal mark or date order that this column's cells prove. Ambiguous columns of
// the same file adopt it.
func (c *column) provenFormat() readings {
	live := c.candidates()
	if r := (live & asNumbers).first(); live&asNumbers == 1<<r && c.stats.result(r).Fraction {
		return 1 << r
	} else if r := (live & asTimes).first(); live&asTimes == 1<<r && c.stats.Sights[ambiguousDate] != nil {
		return 1 << r
	}
	return 0
}

// infer chooses the reading, and with it the kind and type.
func (c *column) infer(shown readings) (r *cellError) {
	t, live := c.stats, c.candidates()
	c.facts = Facts{Column: c.hint.Column, Min: math.Inf(1), Max: math.Inf(-1), Distinct: -1}
	switch {
	case c.hint.Kind == "" && t.Values == 0 && t.Words > 0 && !isAny([]byte(t.Sights[missingWord].Value), "nan"):
		// In a column with no other values, a word such as NA is text: it may be Namibia's code.
	case t.Values == 0 && live&^asNumbers != 0 && c.hint.Kind != "":
		c.reading = (live &^ asNumbers).first()
	case live&asNumbers != 0:
		r = c.chooseMark(live&asNumbers, shown&asNumbers)
	case live&asTimes != 0:
		r = c.chooseOrder(live&asTimes, shown&asTimes)
	case live != 0:
		c.reading = live.first()
	case c.tried != 0:
		r = c.explain()
	}
	if r == nil && c.reading != asText {
		r = c.inferKind()
	}
	missing := t.Sights[emptyCell]
	c.facts.Missing = t.Empty
	if c.reading == asText {
		c.Kind, c.Type, c.tried = table.Text, 0, 0
	} else {
		missing, c.facts.Missing = earlier(missing, t.Sights[missingWord]), t.Empty+t.Words
	}
	if s := t.Sights[strangeLevel]; s != nil {
		r = c.refuse(s, fmt.Sprintf("is not one of the levels %.30q", c.Levels[:min(len(c.Levels), 20)]))
	}
	if c.hint.Required && missing != nil && (r == nil || missing.Line <= r.Line) {
		return c.refuse(missing, lacks(missing)+", and the column must have a value in every row")
	}
	return r
}

func lacks(s *cellRef) string {
	if s.Value == "" {
		return "is empty"
	}
	return "stands for a missing value"
}

// nearNumber matches accountants' negatives, wide digits and spreadsheets' errors. They
// may as well be labels, so they stay text, but the user is told even of a first cell.
var nearNumber = regexp.MustCompile(`^(\([0-9.,]+\)|[0-9.,]+-|[－．０-９]+|#[A-Z/0]+[!?])$`)

// explain says why no reading fits the column. It shows the cell that ruled out the last reading to fail.
func (c *column) explain() *cellError {
	t := c.stats
	var last *cellRef
	var furthest reading
	for set := c.tried; set != 0; set &= set - 1 {
		// In a tie, a hint's own kind comes before OrNumbers, and a precise cause before "is not a".
		r := set.first()
		s := t.result(r).Failure
		if last == nil || s.Line > last.Line || s.Line == last.Line && last.Why == errNotNumber.Error() && (c.hint.Kind != "" || s.Why == errYears.Error() || s.Why == errNoDay.Error()) && !asNumbers.has(r) {
			last, furthest = s, r
		}
	}
	why := last.Why
	var s timestamp
	if value := []byte(last.Value); why == errNotNumber.Error() && IsNumber(value) {
		why = "has another decimal mark than --decimal says"
		if c.file.opts.Decimal == 0 {
			why = "has another decimal mark than the cells above it: mend the file"
			if c.hint.Kind == "" {
				why += ", or if the column is text, name the file's mark with --decimal"
			}
			return c.refuse(last, why)
		}
	} else if why == errNoDay.Error() && s.parse(value) && s.ambiguous {
		why += " in the order that --date-order gives"
		if c.file.opts.DateOrder == "" {
			why = last.Why
			if last.Line > t.Sights[anyValue].Line {
				why += " in the order of day and month that the cells above it have"
			}
		}
	}
	if c.hint.Kind != "" {
		if trouble := t.result(furthest).Trouble; trouble != nil && trouble.Line < last.Line {
			return c.refuse(trouble, trouble.Why)
		}
		if c.hint.Advice != "" && last.Line == t.Sights[anyValue].Line {
			why += ": " + c.hint.Advice
		}
		return c.refuse(last, why)
	}
	if last.Line > t.Sights[anyValue].Line && last.Why != errPadded.Error() || last.Why == errYears.Error() || nearNumber.MatchString(last.Value) {
		c.remark(last, why+", so the column is text")
	}
	return nil
}

func (c *column) chooseMark(live, shown readings) *cellError {
	marked, delimiter := c.stats.Sights[markedNumber], c.file.delimiter
	c.reading = live.first()
	if marked == nil || c.file.opts.Decimal != 0 {
		return nil
	}
	if live == 1<<withComma && delimiter == ',' && c.hint.Kind == "" {
		// Between commas, 192.168.100.200 and "1,2" are seldom numbers.
		if fraction := c.stats.result(withComma).Fraction; !fraction && !shown.has(withComma) {
			c.reading = asText
		} else if shown.has(withPoint) {
			return c.refuse(marked, "has a decimal comma, and other columns have points: if it is text, say --decimal point; if not, ask for the column as numbers")
		}
	} else if live == asNumbers {
		switch point := strings.Contains(marked.Value, "."); {
		case shown == 1<<withPoint || shown == 1<<withComma && (!point || delimiter != ','):
			c.reading = shown.first()
		case point && delimiter != ';' && !shown.has(withComma):
		default:
			return c.refuse(marked, "could have a decimal mark or a thousands separator: name the decimal mark with --decimal point or --decimal comma")
		}
	}
	return nil
}

func (c *column) chooseOrder(live, shown readings) *cellError {
	sights := c.stats.Sights
	c.reading = live.first()
	if live == 1<<c.reading || sights[ambiguousDate] == nil {
		return nil
	} else if both := live & shown; both == shown && both == 1<<both.first() {
		c.reading = both.first()
	} else if s := sights[undottedAmbiguousDate]; s != nil && live.has(yearFirst) {
		return c.refuse(s, "could have the day, the month or the year first: say which with --date-order dmy, mdy or ymd")
	} else if s != nil {
		return c.refuse(s, dayOrMonth)
	} else {
		c.remark(sights[ambiguousDate], "is read with the day first, as dates with points are; --date-order says otherwise")
	}
	return nil
}

// inferKind gives the column its kind and type, or finds that it has to be text.
func (c *column) inferKind() *cellError {
	t, res := c.stats, c.stats.result(c.reading)
	if res.Trouble != nil {
		return c.refuse(res.Trouble, res.Trouble.Why)
	}
	missing := earlier(t.Sights[emptyCell], t.Sights[missingWord])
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
			return c.orText(missing, lacks(missing)+", which true and false cannot express")
		}
		return nil
	case asDuration:
		c.Kind = table.Duration
		return nil
	}
	c.Kind = table.Time
	zoneless := t.Sights[zonelessTime]
	if zoneless != nil && c.file.opts.Zone == nil {
		if zoned := t.Sights[zonedTime]; zoned != nil {
			return c.refuse(zoneless, fmt.Sprintf("states no zone, and line %d does: give the zone of such times with --zone", zoned.Line))
		}
		c.remark(zoneless, "states no zone, so the column is read as UTC; --zone names another")
	}
	if s := t.Sights[namedZone]; s != nil && c.file.opts.Zone == nil {
		c.remark(s, "has an abbreviation for its zone, which is given its usual meaning; --zone names the place")
	}
	if s := t.Sights[shortYear]; s != nil {
		c.remark(s, "has two digits for its year, which is taken to be from 1969 to 2068")
	}
	return nil
}

// orText makes an inferred column text, and refuses one whose kind was asked for.
func (c *column) orText(s *cellRef, why string) *cellError {
	if c.hint.Kind != "" {
		return c.refuse(s, why)
	}
	c.reading = asText
	c.remark(s, why+", so the column is text")
	return nil
}

func (c *column) inferType(res *result, missing *cellRef) *cellError {
	c.facts.Min, c.facts.Max, c.facts.Whole = res.Min, res.Max, !res.Real && res.Min <= res.Max
	c.facts.Narrowest = res.narrowest()
	rounded := c.stats.Sights[roundedInteger]
	switch {
	case c.hint.Typed:
		c.Type = c.hint.Type
		if missing != nil && c.Type != bpindex.Float32 && c.Type != bpindex.Float64 {
			return c.refuse(missing, fmt.Sprintf("%s, which %v cannot express", lacks(missing), c.Type))
		}
	case c.facts.Whole && missing == nil && !res.Huge && !res.Unsigned:
		c.Type = bpindex.Int64
	case c.facts.Whole && missing == nil && !res.Huge && res.Min >= 0:
		c.Type = bpindex.Uint64
	default:
		// Numbers that count time are read from their digits.
		c.Type = bpindex.Float64
		if rounded == nil || c.hint.Kind == table.Time || c.hint.Kind == table.Duration {
			break
		} else if res.Real {
			c.remark(rounded, errRounds.Error()+", and is rounded like the column's other reals")
		} else if missing != nil {
			return c.orText(rounded, fmt.Sprintf("%v, and integers cannot express the missing value on line %d", errRounds, missing.Line))
		} else {
			return c.orText(rounded, errRounds.Error()+", and no integer type holds the whole column")
		}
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

// uncounted reports whether the column is text whose distinct values the first pass did not all collect.
func (c *column) uncounted() bool {
	return c.reading == asText && c.mostLabels > 0 && c.stats.Labels.Partial && !c.stats.Labels.Over
}

// inferLevels makes text a Category if that was asked for, or if its values, with
// the missing one, are at most a tenth of its rows.
func (c *column) inferLevels() error {
	if c.reading != asText || c.hint.Kind == table.Text {
		return nil
	}
	found := &c.stats.Labels
	if c.codes != nil {
		c.Kind, c.facts.Distinct = table.Category, len(c.Levels)
	} else if found.Over && c.hint.Kind == table.Category {
		return fmt.Errorf("%s: column %s has more than the limit of %d levels, or %d MiB of them: store it as text",
			c.file.Name, c.file.Columns[c.hint.Column], maxLevels, maxLevelBytes>>20)
	} else if found.Over {
		return nil
	} else if n := len(found.Set); c.hint.Kind == table.Category || 10*(n+min(c.facts.Missing, 1)) <= c.rows {
		c.Kind, c.facts.Distinct = table.Category, n
	} else {
		if n <= 1024 {
			c.facts.Distinct = n
		}
		return nil
	}
	whole := c.hint.WholeLevels && c.facts.Distinct > 0
	for _, label := range c.Levels {
		whole = whole && isInteger(label)
	}
	for label := range found.Set {
		whole = whole && isInteger(label)
	}
	if whole {
		c.Type = bpindex.Int64
	}
	c.AddLevels(found.Set)
	c.codes = category.Of(c.Levels)
	return nil
}

func isInteger(label string) bool {
	n, err := strconv.ParseInt(label, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == label
}
