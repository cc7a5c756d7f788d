package selection

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/spelling"
)

// A Mask is a name, a shell pattern or a regular expression, which must match all of a name.
// It need not have the slashes at the ends of a name, and may have a leading one that the name lacks.
type Mask struct {
	name    string // empty for a regular expression
	matches func(name string) bool
}

// Among returns the test by which the mask chooses among names. If the mask is one of the names it
// takes only that one, since a name such as "a[0]" would be out of reach as a pattern. Failing
// that, it takes the names that are other spellings of it.
func (m Mask) Among(names []string) func(name string) bool {
	same := func(name string) bool { return name == m.name }
	respelled := func(name string) bool { return spelling.Bare(name) == spelling.Bare(m.name) }
	for _, takes := range []func(string) bool{same, respelled} {
		if m.name != "" && slices.ContainsFunc(names, takes) {
			return takes
		}
	}
	return m.matches
}

// LeftOut returns the names of the variables, or else the attributes, that an output cannot give. They belong among the
// names for [Mask.Among], so that a mask which names one does not take another spelling in its place.
func LeftOut(unreadable []error, attributes bool) (names []string) {
	for _, err := range unreadable {
		if u, ok := errors.AsType[bpindex.Unreadable](err); ok && u.Attribute == attributes {
			names = append(names, u.Name)
		}
	}
	return names
}

// Glob returns the mask for a name or a shell pattern.
func Glob(pattern string) Mask {
	return Mask{pattern, glob(spelling.Bare(pattern))}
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
	whole := func(name string) bool { return re.FindString(name) == name }
	return Mask{matches: func(name string) bool { return whole(name) || whole(slash+spelling.Bare(name)) }}, nil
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
		return slices.EqualFunc(levels, strings.Split(spelling.Bare(name), "/"), (*regexp.Regexp).MatchString)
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
