package selection

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Mask is a name, a shell pattern or a regular expression, which must match all of a name.
// Names have lost their leading slash, so a mask may have one or not.
type Mask struct {
	name    string // empty for a regular expression
	matches func(name string) bool
}

// Among returns the test by which the mask chooses among names. If the mask is one of the names it
// takes only that one, since a name such as "a[0]" would be out of reach as a pattern.
func (m Mask) Among(names []string) func(name string) bool {
	if m.name != "" && slices.Contains(names, m.name) {
		return func(name string) bool { return name == m.name }
	}
	return m.matches
}

// Glob returns the mask for a name or a shell pattern.
func Glob(pattern string) Mask {
	pattern = strings.TrimLeft(pattern, "/")
	return Mask{pattern, glob(pattern)}
}

// Regexp returns the mask for a regular expression.
func Regexp(expression string) (Mask, error) {
	re, err := regexp.Compile(expression)
	if err != nil {
		return Mask{}, fmt.Errorf("the mask %q: %w", expression, err)
	}
	re.Longest()
	slash := ""
	if strings.HasPrefix(strings.TrimPrefix(expression, "^"), "/") {
		slash = "/"
	}
	return Mask{matches: func(name string) bool { return re.FindString(slash+name) == slash+name }}, nil
}

// glob returns the test for a shell pattern, in which only a slash matches a slash.
func glob(mask string) func(name string) bool {
	var levels []*regexp.Regexp
	for level := range strings.SplitSeq(mask, "/") {
		re, err := Pattern(level)
		if err != nil { // as for [z-a], which may still be a name
			return func(string) bool { return false }
		}
		levels = append(levels, re)
	}
	return func(name string) bool {
		return slices.EqualFunc(levels, strings.Split(name, "/"), (*regexp.Regexp).MatchString)
	}
}

// Pattern compiles a shell pattern in which a slash is a character like any other.
func Pattern(pattern string) (*regexp.Regexp, error) {
	return regexp.Compile(`^(?s:` + globToken.ReplaceAllStringFunc(pattern, translate) + `)$`)
}

var (
	// A set, an escaped character or any other. A bracket that is not closed is itself.
	globToken = regexp.MustCompile(`(?s)\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\\.|.`)
	setToken  = regexp.MustCompile(`(?s)\[:\w+:\]|\\.|.`)
)

// translate turns one token of a shell pattern into a regular expression.
func translate(token string) string {
	switch {
	case token == "*":
		return ".*"
	case token == "?":
		return "."
	case token[0] != '[' || len(token) < 3:
		return literal(token)
	}
	open, members := "[", token[1:len(token)-1]
	if members[0] == '!' || members[0] == '^' {
		open, members = "[^", members[1:]
	}
	return open + setToken.ReplaceAllStringFunc(members, func(member string) string {
		if member == "-" || strings.HasPrefix(member, "[:") {
			return member
		}
		return strings.ReplaceAll(literal(member), "-", `\-`)
	}) + "]"
}

func literal(token string) string {
	if len(token) > 1 {
		token = strings.TrimPrefix(token, `\`)
	}
	return regexp.QuoteMeta(token)
}
