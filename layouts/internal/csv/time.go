package csv

import (
	"bytes"
	"slices"
	"strings"
)

// A timestamp is a date and time as it is written. Unlike time.Parse, its parser needs no layout and can
// leave the order of day and month to the whole column. BenchmarkTimes compares the two.
type timestamp struct {
	// date is year, month and day, unless ambiguous says that their order is not known.
	date      [3]int
	ambiguous bool
	separator byte
	shortYear bool
	yearFirst bool  // is possible, as in 24/03/15
	clock     int64 // nanoseconds since midnight
	zoned     bool
	offset    int    // seconds east
	zoneName  []byte // instead of an offset
}

// A cursor is what is left of a cell.
type cursor []byte

func (c *cursor) take(b byte) bool {
	if len(*c) == 0 || (*c)[0] != b {
		return false
	}
	*c = (*c)[1:]
	return true
}

func (c *cursor) spaces() {
	if len(*c) > 0 && ((*c)[0] == ' ' || (*c)[0] >= 0x80) {
		c.skipSpaces()
	}
}

func (c *cursor) skipSpaces() {
	for c.take(' ') {
	}
	if len(*c) > 0 && (*c)[0] >= 0x80 {
		*c = bytes.TrimLeft(*c, " \u00a0\u202f")
	}
}

// punctuation skips what may separate the fields of a date, and returns its length.
func (c *cursor) punctuation() (n int) {
	rest := *c
	for n < len(rest) && (rest[n] == ' ' || rest[n] >= ',' && rest[n] <= '/') { // , - . /
		n++
	}
	*c = rest[n:]
	return n
}

func startsWithLetter(text []byte) bool { return len(text) > 0 && text[0]|0x20-'a' < 26 }

func (c *cursor) digits(most int) (value, count int) {
	rest := *c
	for ; count < most && count < len(rest) && isDigit(rest[count]); count++ {
		value = value*10 + int(rest[count]-'0')
	}
	*c = rest[count:]
	return value, count
}

func (c *cursor) word() []byte {
	n := 0
	for n < len(*c) && (*c)[n]|0x20 >= 'a' && (*c)[n]|0x20 <= 'z' {
		n++
	}
	word := (*c)[:n]
	*c = (*c)[n:]
	return word
}

// fraction reads the nanoseconds of a second, if there is a decimal mark. Further digits round.
func (c *cursor) fraction() int64 {
	if len(*c) < 2 || (*c)[0] != '.' && (*c)[0] != ',' || !isDigit((*c)[1]) {
		return 0
	}
	*c = (*c)[1:]
	value, count := c.digits(9)
	if next, more := c.digits(1); more > 0 {
		value += next / 5
		c.digits(len(*c))
	}
	return int64(value) * int64(powers[9-count])
}

// named returns the position, from 1, of the name that word abbreviates with at least three letters, or 0.
func named(word []byte, names []string) int {
	for i, name := range names {
		if len(word) >= 3 && len(word) <= len(name) && word[0]|0x20 == name[0] && word[2]|0x20 == name[2] && strings.EqualFold(view(word), name[:len(word)]) {
			return i + 1
		}
	}
	return 0
}

var (
	months   = strings.Fields("january february march april may june july august september october november december")
	weekdays = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

func (s *timestamp) parse(cell []byte) bool {
	*s = timestamp{}
	c := cursor(cell)
	if len(c) >= 19 && c[4] == '-' && c[7] == '-' && c[13] == ':' && c[16] == ':' && (c[10] == 'T' || c[10] == ' ') {
		// Most are ISO 8601, where each field has its place.
		var bad bool
		two := func(i int) int {
			a, b := c[i]-'0', c[i+1]-'0'
			bad = bad || a > 9 || b > 9
			return int(a)*10 + int(b)
		}
		s.date = [3]int{two(0)*100 + two(2), two(5), two(8)}
		hour, minute, second := two(11), two(14), two(17)
		rest := c[19:]
		s.clock = int64(hour*3600+minute*60+second)*1e9 + rest.fraction()
		if !bad && hour < 24 && minute < 60 && second < 60 && s.parseZone(&rest) && len(rest) == 0 {
			return true
		}
		*s = timestamp{}
	}
	c.spaces()
	if rest := c; startsWithLetter(c) && named(rest.word(), weekdays) > 0 {
		rest.punctuation()
		c = rest
	}
	if rest := c; s.parseDate(&rest) {
		rest.spaces()
		if len(rest) == 0 {
			return true
		}
		_ = rest.take('T') || rest.take('t') || rest.take(',') || rest.take('_')
		rest.spaces()
		rest, _ = bytes.CutPrefix(rest, []byte("at "))
		if s.parseClock(&rest) && s.parseZone(&rest) && len(rest) == 0 {
			return true
		}
	}
	return len(c) >= 7 && slices.ContainsFunc(otherFormats, func(format string) bool { return s.parseFormat(c, format) })
}

// otherFormats are months, and what ctime and date(1) print.
var otherFormats = []string{"%Y-%m", "%b %Y", "%b-%Y", "%b %d %H:%M:%S%O %Y", "%b %d %H:%M:%S %z %Y"}

// parseDate reads the three fields of a date.
func (s *timestamp) parseDate(c *cursor) bool {
	var value, count [3]int
	month := -1
	for i := range value {
		if i > 0 {
			before := *c
			if gap := c.punctuation(); gap > 2 || gap == 0 && month < 0 && (len(*c) == 0 || isDigit((*c)[0])) {
				return false
			} else if i == 1 && len(before) > 0 {
				s.separator = before[0]
			} else if month < 0 && (len(before) == 0 || before[0] != s.separator) {
				return false
			}
		}
		value[i], count[i] = c.digits(8)
		if count[i] == 8 && i == 0 {
			// Without a time, 20240301 is a number.
			s.date = [3]int{value[0] / 10000, value[0] / 100 % 100, value[0] % 100}
			return len(*c) > 0
		} else if count[i] == 0 {
			value[i] = named(c.word(), months)
			if value[i] == 0 || month >= 0 || i == 2 {
				return false
			}
			month = i
		} else if rest := *c; count[i] <= 2 && startsWithLetter(rest) && isAny(rest.word(), "st", "nd", "rd", "th") {
			*c = rest
		}
	}
	if count[1] > 2 || month < 0 && s.separator != '-' && s.separator != '/' && s.separator != '.' {
		return false
	} else if count[0] == 4 {
		s.date = value
		return count[2] <= 2
	}
	s.shortYear = count[2] == 2
	// 1.2.10 is a version.
	if count[0] > 2 || count[2] != 4 && !s.shortYear || s.shortYear && month < 0 && s.separator == '.' && count[0]+count[1] < 4 && len(*c) == 0 {
		return false
	}
	s.date, s.ambiguous, s.yearFirst = value, month < 0, s.shortYear && count[0] == 2
	if month >= 0 {
		s.date = [3]int{value[2], value[month], value[1-month]}
	}
	return true
}

func (s *timestamp) parseClock(c *cursor) bool {
	hour, count := c.digits(2)
	var minute, second, minutes, seconds int
	if count == 0 {
		return false
	}
	colon := c.take(':')
	minute, minutes = c.digits(2)
	if minutes == 2 && (!colon || c.take(':')) {
		second, seconds = c.digits(2)
		if seconds == 2 {
			s.clock = c.fraction()
		} else if colon || seconds == 1 {
			return false
		}
	}
	rest := *c
	rest.spaces()
	half := rest.word()
	if len(half) == 2 && isAny(half, "am", "pm") || len(half) == 1 && isAny(half, "a", "p") && rest.take('.') && isAny(rest.word(), "m") {
		rest.take('.')
		if hour > 12 || minutes == 1 {
			return false
		}
		*c, hour = rest, hour%12
		if half[0]|0x20 == 'p' {
			hour += 12
		}
	} else if minutes != 2 {
		return false
	}
	s.clock += int64(hour*3600+minute*60+second) * 1e9
	return minute < 60 && second < 60 && (hour < 24 || s.clock == 24*3600e9)
}

func (s *timestamp) parseZone(c *cursor) bool {
	c.spaces()
	if len(*c) == 0 {
		return true
	} else if len(*c) == 1 && c.take('Z') {
		s.zoned = true
		return true
	}
	if word := c.word(); len(word) > 0 && !isAny(word, "z", "utc", "gmt", "ut") {
		// The name may be one such as America/Port-au-Prince.
		end := len(word) + len(*c)
		if i := bytes.IndexByte(*c, ' '); i >= 0 {
			end = len(word) + i
		}
		s.zoned, s.zoneName, *c = true, word[:end], (*c)[end-len(word):]
		c.spaces()
		return bytes.IndexByte(s.zoneName, '/') > 0 || end >= 3 && end <= 5 && len(word) == end && word[0] <= 'Z' && word[end-1] <= 'Z'
	} else if len(word) > 0 {
		s.zoned = true
		c.spaces()
	}
	if west := c.take('-'); west || c.take('+') {
		hours, count := c.digits(2)
		colon := c.take(':')
		minutes, more := c.digits(2)
		if count == 0 || more == 1 || colon && more == 0 || hours > 18 || minutes > 59 {
			return false
		}
		s.zoned, s.offset = true, hours*3600+minutes*60
		if west {
			s.offset = -s.offset
		}
		// A name after the offset only repeats it.
		c.spaces()
		if len(*c) > 2 && ((*c)[0] == '[' && (*c)[len(*c)-1] == ']' || (*c)[0] == '(' && (*c)[len(*c)-1] == ')') {
			*c = nil
		} else if rest := *c; len(rest) <= 5 && len(rest.word()) >= 3 {
			*c = rest
		}
		c.spaces()
	}
	return s.zoned
}
