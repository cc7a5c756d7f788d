package audata

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// Units are the usual values of [Options.Unit], by name.
var Units = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

// The epochs that are not a time.
const (
	fromOrigin = "origin"
	fromUnix   = "unix"
)

// epochOf returns what seconds of this size count from, or "" if their size does not tell. Below 3e8
// they are under ten years. From 2001 to 2038 they are Unix times. The rest may count from 1900,
// 1904, 2000 or 2001, as other clocks do, or be in a smaller unit.
func epochOf(least, most float64) string {
	switch {
	case max(most, -least) < 3e8:
		return fromOrigin
	case least >= 1e9 && most < 1<<31:
		return fromUnix
	}
	return ""
}

// likeDate reports whether a whole number reads as 20240301, 2024030112, or so on to the second.
func likeDate(number float64) bool {
	const layout = "20060102150405"
	digits := strconv.FormatFloat(number, 'f', 0, 64)
	if len(digits) < 8 || len(digits) > len(layout) || len(digits)%2 != 0 {
		return false
	}
	date, err := time.Parse(layout[:len(digits)], digits)
	return err == nil && date.Year() >= 1900 && date.Year() < 2100
}

// givenCount returns what the options say of numbers for times.
func (o *Options) givenCount() (count, error) {
	if o.Epoch == "" || o.Epoch == fromOrigin || o.Epoch == fromUnix {
		return count{Unit: o.Unit, Epoch: o.Epoch}, nil
	}
	ns, err := csv.ParseTime(o.Epoch, o.CSV)
	if err != nil {
		return count{}, fmt.Errorf("the epoch: %w", err)
	}
	// Spreadsheets count days on the wall clock, which no one instant can begin if the zone's offset changes.
	if bare, _ := csv.ParseTime(o.Epoch, table.CSV{}); o.Unit == Units["d"] && o.CSV.Zone != nil && bare != ns {
		if start, end := time.Unix(0, ns).In(o.CSV.Zone).ZoneBounds(); !start.IsZero() || !end.IsZero() {
			return count{}, fmt.Errorf("days from the epoch %s cannot follow the clock changes of %v: give the epoch the offset that the clock kept, as in 1899-12-30T00:00+01:00", o.Epoch, o.CSV.Zone)
		}
	}
	return count{Unit: o.Unit, Epoch: time.Unix(0, ns).UTC().Format(time.RFC3339Nano)}, nil
}

// countTimes settles what the numbers in a table's time and timedelta columns mean, and returns that by column.
func (p *plan) countTimes(t *surveyed, given count) (map[string]count, error) {
	counts := map[string]count{}
	for i := range t.Columns {
		c, facts := &t.Columns[i], t.Facts[i]
		kind := p.hints[facts.Column].Kind
		if kind != table.Time && kind != table.Duration {
			continue
		} else if c.Kind != table.Number {
			if given != (count{}) && facts.Missing == t.Rows() {
				counts[c.Name] = given
			}
			continue
		}
		n, err := p.settleCount(c.Name, kind, facts, given)
		if err == nil && p.hints[facts.Column].Guessed && given == (count{}) {
			err = checkCalendarNumbers(c.Name, facts)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, column %s: %w", t.Name, c.Name, err)
		} else if err := n.apply(t, i, kind); err != nil {
			return nil, err
		}
		counts[c.Name] = n
	}
	return counts, nil
}

// checkCalendarNumbers refuses to take for seconds what may be years, or a spreadsheet's days from 1990 to 2050.
func checkCalendarNumbers(name string, facts csv.Facts) error {
	switch least, most := facts.Min, facts.Max; {
	case least > most:
	case least >= 1800 && most <= 2100:
		return fmt.Errorf("its numbers, %g to %g, may be years: --time-format %s=%%Y reads whole ones so, --number %[3]s keeps them as they are, and --time-unit s takes them for seconds", least, most, name)
	case least >= 32874 && most < 55154:
		return fmt.Errorf("its numbers, %g to %g, may be a spreadsheet's days: --time-unit d --epoch 1899-12-30 reads them so, and --time-unit s takes them for seconds", least, most)
	}
	return nil
}

// settleCount takes a column's unit and epoch from the flags, then from the table, and then from its numbers.
func (p *plan) settleCount(name string, kind table.Kind, facts csv.Facts, given count) (count, error) {
	kept := p.kept.Counts[name]
	n, unsaid := count{Unit: cmp.Or(given.Unit, kept.Unit, time.Second)}, given == count{} && kept == count{}
	switch {
	case facts.Min > facts.Max:
		return n, nil
	case unsaid && p.continues && kind == table.Duration:
		return n, fmt.Errorf("its table does not say what numbers such as %g count: give their unit, as in --time-unit s", facts.Min)
	case unsaid && p.continues:
		return n, fmt.Errorf("its table does not say what numbers such as %g count: give their unit and epoch, as in --time-unit s --epoch origin", facts.Min)
	case kind == table.Duration:
		return n, nil
	}
	least, most := facts.Min*n.Unit.Seconds(), facts.Max*n.Unit.Seconds()
	inferred := epochOf(least, most)
	n.Epoch, n.Inferred = cmp.Or(given.Epoch, kept.Epoch, inferred), given.Epoch == "" && (kept.Epoch == "" || kept.Inferred)
	switch {
	case unsaid && facts.Whole && likeDate(least) && likeDate(most):
		return n, fmt.Errorf("its numbers, %.0f to %.0f, may be dates without separators: --time-format %s=%s reads them so, --type %[3]s=integer keeps them as they are, and --time-unit s takes them for seconds",
			least, most, name, "%Y%m%d%H%M%S"[:min(12, len(strconv.Itoa(int(least)))-2)])
	case max(most, -least) > float64(maxSeconds):
		return n, fmt.Errorf("%.0f is too large for a time in units of %v: --time-unit ms, us or ns gives the unit, and --type %s=real keeps the numbers",
			max(facts.Max, -facts.Min), n.Unit, name)
	case n.Epoch == "" || n.Inferred && inferred != "" && inferred != n.Epoch:
		return n, fmt.Errorf("its numbers, %g to %g, may count from 1970, from the origin or from another time: say which with --epoch unix, origin or a time, and give --time-unit unless it is %v",
			facts.Min, facts.Max, n.Unit)
	}
	return n, nil
}

// apply makes a column of numbers one of times or timedeltas. Seconds that are stored as they are stay numbers.
func (n count) apply(t *surveyed, column int, kind table.Kind) error {
	if n.Epoch != "" && n.Epoch != fromOrigin {
		from, err := unixEpoch, error(nil)
		if n.Epoch != fromUnix {
			from, err = time.Parse(time.RFC3339Nano, n.Epoch)
		}
		return cmp.Or(err, t.CountTime(column, table.Time, n.Unit, from.UnixNano()))
	}
	t.Columns[column].Meta["type"] = kindTimedelta
	if kind == table.Time {
		t.Columns[column].Meta["type"] = kindTime
	}
	if n.Unit == time.Second {
		return nil
	}
	return t.CountTime(column, table.Duration, n.Unit, 0)
}

// checkNamedTimes refuses numbers that only their column's name makes times, where they may well be a measurement.
func (p *plan) checkNamedTimes(t *surveyed, given count) error {
	dated := slices.IndexFunc(t.Columns, isAbsolute)
	timed := dated >= 0 || slices.ContainsFunc(t.Columns, isRelative)
	for i, c := range t.Columns {
		facts := t.Facts[i]
		switch hint := p.hints[facts.Column]; {
		// Only a hint that comes from the column's name has advice.
		case hint.Advice != "" && isRelative(c) && dated >= 0 && given == count{}:
			return fmt.Errorf("%s, column %s: its numbers may be seconds from the origin, or a measurement at the times of column %s: say which with --type %[2]s=time or --type %[2]s=real",
				t.Name, c.Name, t.Columns[dated].Name)
		// audata takes any numbers under this name for seconds, but whole ones count rows.
		case i == 0 && !timed && hint.Kind == "" && strings.EqualFold(c.Name, "index") && c.Kind == table.Number && !facts.Whole && facts.Min <= facts.Max:
			return fmt.Errorf("%s, column %s: its numbers may be seconds, as audata takes them, or a measurement: say which with --type %[2]s=time or --type %[2]s=real", t.Name, c.Name)
		}
	}
	return nil
}

// isAbsolute reports whether a column has times that do not depend on the file's origin.
func isAbsolute(c table.Column) bool { return c.Kind == table.Time }

// isRelative reports whether a column has times that count from the file's origin.
func isRelative(c table.Column) bool { return c.Kind != table.Time && c.Meta["type"] == kindTime }
