package audata

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/sheaf/sheaf/layouts/table"
)

const originLayout = "2006-01-02 15:04:05.000000 UTC"

var (
	unixEpoch = time.Unix(0, 0).UTC()

	originSpelling = regexp.MustCompile(`^\s*(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)?)?\s*([A-Za-z]*)(?:([-+])(\d\d?):?(\d\d)?)?\s*$`)

	// abbreviations has the usual meaning of each, in minutes east of UTC.
	abbreviations = map[string]int{
		"EST": -300, "EDT": -240, "CST": -360, "CDT": -300, "MST": -420, "MDT": -360, "PST": -480, "PDT": -420,
		"AKST": -540, "AKDT": -480, "HST": -600, "WET": 0, "WEST": 60, "BST": 60, "CET": 60, "CEST": 120,
		"EET": 120, "EEST": 180, "MSK": 180, "SAST": 120, "HKT": 480, "JST": 540, "KST": 540, "AWST": 480,
		"ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
	}
)

// parseOrigin reads the value of time_origin. If it has to assume something, it says so with remarkf.
func parseOrigin(value any, remarkf func(string, ...any)) (origin time.Time, err error) {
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
	hours, _ := strconv.Atoi(m[6])
	minutes, _ := strconv.Atoi(m[7])
	east := 60*hours + minutes
	// After a name, audata takes the sign as POSIX does, and counts its offsets from that.
	if (sign == "-") == (zone == "") {
		east = -east
	}
	usual, known := abbreviations[zone]
	var doubt string
	switch {
	case sign != "" && zone != "" && east != 0:
		doubt = "is read with the opposite sign, as audata does"
	case sign != "" || zone == "UTC" || zone == "GMT" || zone == "Z":
	case zone == "":
		doubt = "has no zone, and is taken for UTC"
	case known:
		east, doubt = usual, "has an abbreviation, whose meaning in audata depends on the machine"
	default:
		doubt = "has an unknown zone, and is taken for UTC"
	}
	origin = origin.Add(-time.Duration(east) * time.Minute)
	if doubt != "" {
		remarkf("the time origin %q %s: here it is %s", text, doubt, origin.Format(originLayout))
	}
	return origin, nil
}

// exactBelow is the seconds up to which a float64 holds every nanosecond: 48 days.
const exactBelow = 1 << 22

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
