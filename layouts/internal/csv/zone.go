package csv

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // compute nodes and containers often have no zone files

	"github.com/sheaf/sheaf/layouts/table"
)

// Minutes east of UTC, for abbreviations that have one meaning. PST is also that of Manila, and CDT of Havana.
var abbreviations = map[string]int{
	"WET": 0, "WEST": 60, "CET": 60, "CEST": 120, "MEZ": 60, "MESZ": 120, "EET": 120, "EEST": 180,
	"EST": -300, "EDT": -240, "MST": -420, "MDT": -360, "PDT": -420,
	"AKST": -540, "AKDT": -480, "HST": -600, "JST": 540, "KST": 540, "HKT": 480, "SGT": 480, "SAST": 120,
	"AWST": 480, "ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
}

// ParseZone reads a name such as Europe/Oslo, an offset such as +02:00, UTC or local.
func ParseZone(text string) (*time.Location, error) {
	var s timestamp
	if c := cursor(text); strings.EqualFold(text, "local") {
		return time.Local, nil
	} else if s.parseZone(&c) && len(c) == 0 && s.zoned && s.zoneName == nil {
		if s.offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(text, s.offset), nil
	} else if zone, err := time.LoadLocation(text); err == nil && text != "" {
		return zone, nil
	} else if minutes, known := abbreviations[text]; known {
		return time.FixedZone(text, 60*minutes), nil
	}
	return nil, fmt.Errorf("the zone %.40q is unknown: give a name such as Europe/Oslo, or an offset such as +02:00", text)
}

var (
	offsetInName = regexp.MustCompile(`(?i:utc|gmt) ?[-+\x{2212}] ?[0:]*[1-9]|[ (\[][-+]([0:]*[1-9]\d?:\d\d|00:[1-9]\d)|(Africa|America|Asia|Australia|Europe|Pacific)/[A-Z]`)
	lastWord     = regexp.MustCompile(`[ _(\[]([A-Z]{3,4})[)\]]?$`)
)

// namesZone reports whether a column's name has another zone than UTC, as "Time, GMT-05:00" and "time (CET)" do.
func namesZone(name string) bool {
	if m := lastWord.FindStringSubmatch(name); m != nil && (abbreviations[m[1]] != 0 || isAny([]byte(m[1]), "PST", "CST", "CDT", "BST", "IST", "MSK")) {
		return true
	}
	return offsetInName.MatchString(name)
}

// A calendar converts timestamps to instants. It is not safe for concurrent use.
type calendar struct {
	given   *time.Location
	century int
	// gap is how much later the last time that gave errRepeated came again.
	gap    int64
	loaded map[string]*time.Location
	// A cache: in the zone last, the wall-clock times between from and to have this offset.
	last             *time.Location
	from, to, offset int64
}

func newCalendar(o *table.CSV) calendar { return calendar{given: o.Zone, century: o.CenturyStart} }

var (
	orders   = map[string]reading{"dmy": dayFirst, "mdy": monthFirst, "ymd": yearFirst}
	thisYear = time.Now().UTC().Year()

	errNotTime  = errors.New("is not a date or time")
	errNoDay    = errors.New("is not a day of the calendar")
	errYears    = errors.New("is outside the years 1678 to 2261")
	errFuture   = errors.New("has a year of two digits that would lie in the future: give the first of the hundred years that are meant, as in --century-start 1930")
	errOrder    = errors.New("could have the day or the month first: say which with --date-order dmy or --date-order mdy")
	errZoneName = errors.New("has a zone that is unknown or has several meanings: name the place with --zone, as in America/Chicago")
	errRepeated = errors.New("came twice, as the clocks went back")
)

// instant returns nanoseconds since 1970. With errRepeated, it returns the first of the two.
func (z *calendar) instant(s *timestamp, order reading) (_ int64, err error) {
	year, month, day := s.date[0], s.date[1], s.date[2]
	if s.ambiguous && order == dayFirst {
		year, day = day, year
	} else if s.ambiguous && order == monthFirst {
		year, month, day = day, year, month
	} else if s.ambiguous && !s.yearFirst {
		return 0, errNoDay
	}
	if s.shortYear {
		first := cmp.Or(z.century, 1969)
		year = first + (year+100-first%100)%100
	}
	switch {
	case month < 1 || month > 12 || day < 1 || day > 28 && day > time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day():
		return 0, errNoDay
	case year < 1678 || year > 2261:
		return 0, errYears
	case s.shortYear && z.century == 0 && year > thisYear:
		return 0, errFuture
	case month < 3: // in a year that begins with March, the leap day comes last
		year, month = year-1, month+12
	}
	midnight, offset := 86400*int64(365*year+year/4-year/100+year/400+(153*(month-3)+2)/5+day-719469), int64(s.offset)
	if s.zoneName != nil {
		offset, err = z.named(s.zoneName, midnight+s.clock/1e9)
	} else if !s.zoned && z.given != nil {
		offset, err = z.offsetAt(z.given, midnight+s.clock/1e9)
	}
	return (midnight-offset)*1e9 + s.clock, err
}

func (z *calendar) named(name []byte, wall int64) (int64, error) {
	if z.given != nil {
		for _, near := range [...]int64{wall - 86400, wall + 86400} {
			if used, offset := time.Unix(near, 0).In(z.given).Zone(); used == view(name) {
				return int64(offset), nil
			}
		}
	}
	if minutes, known := abbreviations[string(name)]; known {
		return 60 * int64(minutes), nil
	}
	zone, tried := z.loaded[string(name)]
	if !tried && strings.Contains(view(name), "/") && len(z.loaded) < 1000 {
		if z.loaded == nil {
			z.loaded = map[string]*time.Location{}
		}
		zone, _ = time.LoadLocation(string(name))
		z.loaded[string(name)] = zone
	}
	if zone == nil {
		return 0, errZoneName
	}
	return z.offsetAt(zone, wall)
}

func (z *calendar) offsetAt(zone *time.Location, wall int64) (int64, error) {
	if zone == z.last && wall >= z.from && wall < z.to {
		return z.offset, nil
	}
	const day = 86400
	at := func(second int64) int64 {
		_, offset := time.Unix(second, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := at(wall-day), at(wall+day)
	early, late := at(wall-before) == before, at(wall-after) == after
	switch {
	case !early && !late:
		return 0, fmt.Errorf("never was in %v, where the clocks skipped it: if the clock kept one offset, give that with --zone, as in +01:00", zone)
	case early && late && before != after:
		z.gap = (before - after) * 1e9
		return before, errRepeated
	case !early:
		before = after
	}
	z.last, z.offset, z.from, z.to = zone, before, math.MinInt64, math.MaxInt64
	start, end := time.Unix(wall-before, 0).In(zone).ZoneBounds()
	if !start.IsZero() {
		z.from = start.Unix() + 2*day
	}
	if !end.IsZero() {
		z.to = end.Unix() - 2*day
	}
	return before, nil
}
