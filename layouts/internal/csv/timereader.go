package csv

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf/sheaf/layouts/table"
)

// A TimeReader reads times that are not in a CSV file, one by one, by the rules for those that are.
// Its methods return nanoseconds since 1970. If the time came twice, that is the first, and the second is gap later.
type TimeReader struct {
	// Zoned says that some time has stated a zone, and Zoneless that some has not.
	Zoned, Zoneless bool

	calendar calendar
	order    reading
	ordered  bool
}

// NewTimeReader takes the options' date order, century and zone.
func NewTimeReader(opts *table.CSV) TimeReader {
	order, given := orders[opts.DateOrder]
	return TimeReader{calendar: newCalendar(opts), order: order, ordered: given}
}

// Parse reads a time in a format from [ExpandFormat], or with "", in any that a cell may have.
func (r *TimeReader) Parse(text []byte, format string) (at, gap int64, err error) {
	var s timestamp
	if format == "" && !s.parse(text) {
		return 0, 0, fmt.Errorf("%.60q %w: write one like 2024-03-01T12:00:00Z", text, errNotTime)
	} else if format != "" && !s.parseFormat(text, format) {
		return 0, 0, fmt.Errorf("%.60q %w in the format that was given", text, errNotTime)
	}
	z := &r.calendar
	r.Zoned, r.Zoneless = r.Zoned || s.zoned, r.Zoneless || !s.zoned
	at, err = z.instant(&s, cmp.Or(r.order, dayFirst))
	if s.ambiguous && !r.ordered {
		if other, failure := z.instant(&s, monthFirst); errors.Is(err, errNoDay) {
			at, err = other, failure
		} else if other != at && !errors.Is(failure, errNoDay) {
			err = errOrder
		}
	}
	gap = z.gapOf(err)
	if err != nil && gap == 0 {
		return 0, 0, fmt.Errorf("%.60q %w", text, err)
	}
	return at, gap, nil
}

// Wall reads what a clock in the zone showed, given as if that were UTC.
func (r *TimeReader) Wall(ns int64) (at, gap int64, _ error) {
	r.Zoneless = true
	if r.calendar.given == nil {
		return ns, 0, nil
	}
	wall := time.Unix(0, ns).UTC()
	offset, err := r.calendar.offsetAt(r.calendar.given, wall.Unix())
	gap = r.calendar.gapOf(err)
	if err != nil && gap == 0 {
		return 0, 0, fmt.Errorf("%s %w", wall.Format(time.DateTime), err)
	}
	return ns - offset*1e9, gap, nil
}

// ParseTime reads one time, with the options' date order, century and zone, as nanoseconds since 1970.
func ParseTime(text string, opts table.CSV) (int64, error) {
	r := NewTimeReader(&opts)
	at, gap, err := r.Parse([]byte(text), "")
	if gap > 0 {
		return 0, fmt.Errorf("%.60q %w", text, errRepeated)
	}
	return at, err
}
