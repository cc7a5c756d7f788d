package spelling

import (
	"slices"
	"testing"
)

func TestAnotherSpellingIsTakenOnlyIfItIsTheOnlyOne(t *testing.T) {
	var m Map[string]
	for _, name := range []string{"a", "/b", "/b", "c/", "/d", "d", "/e", "e/", "g/h"} {
		m.Set(name, name)
	}
	for name, want := range map[string]string{
		"a": "a", "//a/": "a", "b": "/b", "/c": "c/", "/d": "/d", "d": "d", "d/": "", "e": "", "e/": "e/", "/g/h": "g/h", "g//h": "", "/": "", "": "",
	} {
		if got, ok := m.Find(name); got != want || ok != (want != "") {
			t.Errorf("%q finds %q, want %q", name, got, want)
		}
	}
	if got := m.Spellings("d/"); !slices.Equal(got, []string{"/d", "d"}) {
		t.Errorf("the spellings of d are %q", got)
	}
}
