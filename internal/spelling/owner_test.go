package spelling

import (
	"slices"
	"testing"
)

func TestWhoOwnsAnAttribute(t *testing.T) {
	var variables Map[bool]
	for _, name := range []string{"T", "/g/p", "g", "two", "/two", "end/"} {
		variables.Set(name, true)
	}
	for attribute, want := range map[string][]Claim{
		"title":       nil,
		"T/units":     {{"T", "units", 0}},
		"/T/axis/x":   {{"T", "axis/x", 2}},
		"T//units":    {{"T", "/units", 0}},
		"g/p/units":   {{"/g/p", "units", 1}, {"g", "p/units", 0}},
		"/two/units":  {{"/two", "units", 0}},
		"//two/units": nil,
		"end//units":  {{"end/", "units", 0}},
	} {
		if got := variables.Claims(attribute); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", attribute, got, want)
		}
	}
}
