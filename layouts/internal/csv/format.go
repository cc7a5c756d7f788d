package csv

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	// %O is Sheaf's own: a fraction of a second, if there is one.
	shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%T", "%H:%M:%S", "%R", "%H:%M",
		"%OS", "%S%O", ".%f", "%O", ",%f", "%O", "%-", "%", "%:z", "%z", "%Z", "%z", "%B", "%b", "%A", "%a", "%e", " %d")
	knownDirectives = regexp.MustCompile(`^([^%]|%[YymbdjaHIpMSfOz%])*`)
)

// ExpandFormat checks a format of strptime, and leaves only the directives of [timestamp.parseFormat].
func ExpandFormat(given string) (string, error) {
	format := shorthands.Replace(given)
	if rest := format[len(knownDirectives.FindString(format)):]; rest != "" {
		return "", fmt.Errorf("the time format %q has the unknown directive %.2s", given, rest)
	} else if !strings.Contains(strings.ToLower(format), "%y") || strings.Contains(format, "%I") != strings.Contains(format, "%p") {
		return "", fmt.Errorf("the time format %q must have a year, and both or neither of %%I and %%p", given)
	}
	return format, nil
}

func (s *timestamp) parseFormat(c cursor, format string) bool {
	*s = timestamp{}
	// The value of each directive is kept under its letter.
	field := [128]int32{'m': 1, 'd': 1, 'j': -1, 'I': -1}
	for ok := true; format != ""; format = format[1:] {
		switch format[0] {
		case ' ':
			c.spaces()
		case '%':
			format = format[1:]
			ok = s.parseDirective(&c, format[0], &field)
		default:
			ok = c.take(format[0])
		}
		if !ok {
			return false
		}
	}
	if field['I'] >= 0 {
		field['H'] = field['I']%12 + field['p']
	}
	s.date = [3]int{int(field['Y'] + field['y']), int(field['m']), int(field['d'])}
	if field['j'] >= 0 {
		day := time.Date(s.date[0], 1, int(field['j']), 0, 0, 0, 0, time.UTC)
		s.date[1], s.date[2] = int(day.Month())+12*(day.Year()-s.date[0]), day.Day()
	}
	s.clock += int64(field['H']*3600+field['M']*60+field['S']) * 1e9
	return len(c) == 0 && field['I'] <= 12 && field['M'] < 60 && field['S'] < 60 && s.clock <= 24*3600e9
}

func (s *timestamp) parseDirective(c *cursor, letter byte, field *[128]int32) bool {
	switch letter {
	case '%':
		return c.take('%')
	case 'z':
		return s.parseZone(c) && s.zoned
	case 'a':
		return named(c.word(), weekdays) > 0
	case 'b':
		field['m'] = int32(named(c.word(), months))
		return field['m'] > 0
	case 'p':
		half := c.word()
		if isAny(half, "pm") {
			field['p'] = 12
		}
		return isAny(half, "am", "pm")
	case 'O':
		s.clock = c.fraction()
		return true
	}
	value, count := c.digits(max(int(widths[letter]), 2))
	field[letter], s.shortYear = int32(value), s.shortYear || letter == 'y'
	if letter == 'f' {
		s.clock = int64(value) * int64(powers[9-count])
	}
	return count > 0 && (letter != 'Y' || count == 4)
}

var widths = [128]byte{'Y': 4, 'j': 3, 'f': 9}
