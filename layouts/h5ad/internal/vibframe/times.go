package vibframe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/format"
)

// Options settle what a source leaves open. The zero value changes no number.
type Options struct {
	// TimeUnit is that of times which are bare numbers: s, ms, us, ns or auto. If it is empty they
	// are microseconds, unless they are plainly in another unit.
	TimeUnit string
	// Lossy allows samples to be rounded to float32, and times to be cut to microseconds.
	Lossy bool
}

var timeUnits = map[string]time.Duration{"": time.Microsecond, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// The starts of some years, in seconds since 1970. Nanoseconds can count from 1678 to 2262.
const (
	year1678 = -9_214_560_000
	year1980 = 315_532_800
	year2262 = 9_214_646_400
)

// plainUnit returns the flag's value and the name of the unit that puts a number between 1980 and 2262.
// No two units can.
func plainUnit(count float64) (flag, name string) {
	for _, unit := range [...][2]string{{"s", "seconds"}, {"ms", "milliseconds"}, {"us", "microseconds"}, {"ns", "nanoseconds"}} {
		if count >= year1980 && count < year2262 {
			return unit[0], unit[1]
		}
		count /= 1000
	}
	return "", ""
}

// Recent reports whether microseconds are between 1980 and 2262, and so cannot be another unit.
func Recent(micros int64) bool { return micros >= year1980*1e6 && micros < year2262*1e6 }

func inRange(micros int64) bool { return micros >= year1678*1e6 && micros < year2262*1e6 }

func spellTime(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339) }

// CheckStored reports microseconds that an import with no options would have refused. If trusted is set, it
// reports only those that no import takes.
func CheckStored(micros int64, trusted bool) error {
	flag, name := plainUnit(float64(micros))
	switch {
	case inRange(micros) && (trusted || flag == "" || flag == "us"):
		return nil
	case flag == "":
		return fmt.Errorf("the time %s, which is outside the years 1678 to 2261", spellTime(micros))
	}
	return fmt.Errorf("the time %s, whose number %d looks like %s: import the source again with --time-unit %s", spellTime(micros), micros, name, flag)
}

// unitOf returns the unit of a time that is a bare number.
func (o Options) unitOf(count float64) (time.Duration, error) {
	flag, name := plainUnit(count)
	unit := timeUnits[o.TimeUnit]
	switch {
	case o.TimeUnit == "auto" && flag != "":
		return timeUnits[flag], nil
	case o.TimeUnit == "auto":
		return 0, errors.New("is between 1980 and 2261 in no unit: name its unit with --time-unit")
	case flag == "" || unit == timeUnits[flag] || o.TimeUnit == "us":
		return unit, nil
	case o.TimeUnit != "":
		return 0, fmt.Errorf("looks like %s, and --time-unit is %s: pass --time-unit %s, or --time-unit auto if the units are mixed", name, o.TimeUnit, flag)
	}
	return 0, fmt.Errorf("looks like %s, and as microseconds would be %s: pass --time-unit %s", name, spellTime(int64(count)), flag)
}

// An instant is microseconds since 1970, and the nanoseconds after those.
type instant struct {
	micros int64
	nanos  int16
}

// readTime returns the time in a cell. Its error goes after the column's name.
func (o Options) readTime(value int64, f *Form) (t instant, err error) {
	unit, count := f.Unit, f.number(value)
	if unit == 0 {
		unit, err = o.unitOf(count)
	}
	switch {
	case err != nil:
	case f.Type == format.Double:
		t = splitFloat(count, unit)
	default:
		t = split(f.integer(value), unit)
	}
	switch {
	case err != nil:
	case !inRange(t.micros) && f.Unit == 0:
		err = errors.New("is outside the years 1678 to 2261: check --time-unit")
	case !inRange(t.micros):
		err = errors.New("is outside the years 1678 to 2261")
	case t.nanos != 0 && !o.Lossy:
		err = errors.New("is not an exact number of microseconds: --lossy cuts it to one")
	default:
		return t, nil
	}
	if f.Type == format.Double {
		return t, fmt.Errorf("is %s, which %w", strconv.FormatFloat(count, 'f', -1, 64), err)
	} else if f.Unit != 0 && inRange(t.micros) {
		return t, fmt.Errorf("is %s, which %w", time.UnixMicro(t.micros).Add(time.Duration(t.nanos)).UTC().Format(time.RFC3339Nano), err)
	}
	return t, fmt.Errorf("is %d, which %w", f.integer(value), err)
}

// never stands for a time that cannot be counted.
var never = instant{micros: math.MaxInt64}

func split(count int64, unit time.Duration) instant {
	if unit == time.Nanosecond && count == math.MaxInt64 {
		return never
	} else if unit == time.Nanosecond {
		nanos := (count%1000 + 1000) % 1000
		return instant{(count - nanos) / 1000, int16(nanos)}
	}
	scale := int64(unit / time.Microsecond)
	if count > math.MaxInt64/scale || count < math.MinInt64/scale {
		return never
	}
	return instant{micros: count * scale}
}

// splitFloat takes a float for whole microseconds if it is the nearest float to those.
func splitFloat(count float64, unit time.Duration) instant {
	if !(math.Abs(count) < 1<<63) {
		return never
	}
	whole := math.Floor(count)
	t := split(int64(whole), unit)
	if t == never {
		return never
	}
	nanos := int64(t.nanos) + int64(math.Ceil((count-whole)*float64(unit)))
	nearest := t.micros + (nanos+500)/1000
	back := float64(nearest) * 1000
	if unit != time.Nanosecond {
		back = float64(nearest) / float64(unit/time.Microsecond)
	}
	if back == count {
		return instant{micros: nearest}
	}
	return instant{t.micros + nanos/1000, int16(max(1, nanos%1000))}
}

// fromInt96 returns the nanoseconds in Spark's and Impala's timestamp, which is those of a day and then a
// Julian day. If they cannot be counted it returns the greatest int64.
func fromInt96(data []byte) int64 {
	const julian1970, day = 2_440_588, 86_400
	seconds := (int64(binary.LittleEndian.Uint32(data[8:])) - julian1970) * day
	if seconds < year1678 || seconds >= year2262 {
		return math.MaxInt64
	}
	return seconds*1e9 + int64(binary.LittleEndian.Uint64(data))
}
