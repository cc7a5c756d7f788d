package audata

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

const originLayout = "2006-01-02 15:04:05.000000 UTC"

var (
	unixEpoch = time.Unix(0, 0).UTC()

	originSpelling = regexp.MustCompile(`^\s*(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)?)?\s*([A-Za-z]*)(?:([-+])(\d\d?):?(\d\d)?)?\s*$`)

	errOriginZone = errors.New("name the place where the file was written with --zone, as in Asia/Shanghai")
)

// parseOrigin reads the value of time_origin. The place, which may be nil, settles a zone that is absent,
// or an abbreviation with several meanings. Without that, the error is errOriginZone.
func parseOrigin(value any, place *time.Location, remarkf func(string, ...any)) (origin time.Time, err error) {
	if number, ok := value.(json.Number); ok {
		seconds, _ := number.Float64()
		if ns, ok := instant(unixEpoch, seconds); ok {
			return time.Unix(0, ns).UTC(), nil
		}
	}
	text, _ := value.(string)
	m := originSpelling.FindStringSubmatch(text)
	if m != nil {
		origin, err = time.Parse(time.DateTime, m[1]+" "+cmp.Or(m[2], "00:00")+cmp.Or(m[3], ":00"))
	}
	if m == nil || err != nil {
		return origin, fmt.Errorf("the time origin %.60q is not a time such as %q", fmt.Sprint(value), originLayout)
	}
	zone, sign := m[4], m[5]
	if sign == "" {
		ns, err := csv.ParseTime(origin.Format(time.DateTime)+" "+zone, table.CSV{Zone: place})
		switch {
		case zone == "UTC" || zone == "GMT" || zone == "Z":
			return origin, nil
		case zone == "" && (err != nil || place == nil):
			return origin, fmt.Errorf("the time origin %q has no zone: %w", text, errOriginZone)
		case err != nil:
			return origin, fmt.Errorf("the time origin %q does not say what %s is: %w", text, zone, errOriginZone)
		}
		return time.Unix(ns/1e9, int64(origin.Nanosecond())).UTC(), nil
	}
	hours, _ := strconv.Atoi(m[6])
	minutes, _ := strconv.Atoi(m[7])
	east := 60*hours + minutes
	// After a name, audata takes the sign as POSIX does, and counts its offsets from that.
	if (sign == "-") == (zone == "") {
		east = -east
	}
	origin = origin.Add(-time.Duration(east) * time.Minute)
	if zone != "" && east != 0 {
		remarkf("the time origin %q is read with the opposite sign, as audata does: here it is %s", text, origin.Format(originLayout))
	}
	return origin, nil
}

// exactBelow is the seconds up to which a float64 holds every nanosecond: 48 days.
const exactBelow = 1 << 22

// microsecondsBelow is the seconds up to which it surely holds every microsecond: 68 years.
const microsecondsBelow = 1 << 31

// maxSeconds is a little less than an int64 of nanoseconds holds: 292 years.
const maxSeconds = math.MaxInt64/int64(time.Second) - 2

// secondsSince returns the float64 that is nearest to the time from origin to ns.
func secondsSince(origin time.Time, ns int64) float64 {
	whole, fraction := ns/1e9-origin.Unix(), ns%1e9-int64(origin.Nanosecond())
	switch {
	case -exactBelow < whole && whole < exactBelow:
		return float64(whole*1e9+fraction) / 1e9
	case fraction%1e3 == 0:
		return float64(whole*1e6+fraction/1e3) / 1e6
	}
	return float64(whole) + float64(fraction)/1e9
}

// split returns the whole seconds and the nanoseconds of a finite float64. Where the float is too coarse
// to resolve nanoseconds, it prefers a whole microsecond.
func split(seconds float64) (whole, fraction int64) {
	whole = int64(seconds)
	ns := (seconds - float64(whole)) * 1e9
	if size := math.Abs(seconds); size >= exactBelow {
		if near := 1e3 * math.RoundToEven(ns/1e3); math.Abs(near-ns) <= 1.5e9*(math.Nextafter(size, math.Inf(1))-size) {
			ns = near
		}
	}
	return whole, int64(math.RoundToEven(ns))
}

// instant is the inverse of secondsSince. NaN is missing. A time that nanoseconds
// cannot count is not ok, and comes back as the first or last that they can.
func instant(origin time.Time, seconds float64) (ns int64, ok bool) {
	switch rough := seconds + float64(origin.Unix()); {
	case math.IsNaN(seconds):
		return table.Missing, true
	case rough > float64(maxSeconds):
		return math.MaxInt64 - 1, false
	case rough < -float64(maxSeconds):
		return table.Missing + 1, false
	}
	whole, fraction := split(seconds)
	return (whole+origin.Unix())*1e9 + fraction + int64(origin.Nanosecond()), true
}
