package selection

import (
	"slices"
	"strings"
	"testing"
)

func TestANameComesBeforeAPattern(t *testing.T) {
	names := []string{"a0", "a[0]", "b0", "g/a0"}
	for pattern, want := range map[string]string{"a[0]": "a[0]", "b[0]": "b0", "*0": "a0 b0", "/g/*": "g/a0", "c": ""} {
		takes := Glob(pattern).Among(names)
		got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !takes(name) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s takes %q, want %s", pattern, got, want)
		}
	}
}

func TestAMaskTakesOtherSpellingsUnlessItIsAName(t *testing.T) {
	names := []string{"/a", "a", "/b[0]", "/g/c/"}
	for pattern, want := range map[string]string{"a": "a", "/a": "/a", "b[0]": "/b[0]", "*": "/a a /b[0]", "g/*": "/g/c/", "e:g/.": "/g/c/", "e:/a": "/a a"} {
		mask := Glob(pattern)
		if expression, ok := strings.CutPrefix(pattern, "e:"); ok {
			mask, _ = Regexp(expression)
		}
		takes := mask.Among(names)
		if got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !takes(name) }); strings.Join(got, " ") != want {
			t.Errorf("%s takes %q, want %s", pattern, got, want)
		}
	}
}
