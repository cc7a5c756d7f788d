package selection

import (
	"regexp"
	"strings"
)

var number = regexp.MustCompile(`[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?`)

// Constants returns the variables that are constants unless their writer denies it, in an output of several
// steps. once has the variables that only one step holds, and that step.
//
// They are those of the first step, except where each step has its own names. That is so for the iterations of
// an openPMD series, and for a name such as T_0 if a later step has one that differs only in its numbers.
func Constants(once map[string]int, openPMD bool) map[string]bool {
	stem := func(name string) string { return number.ReplaceAllLiteralString(name, "0") }
	continued := map[string]bool{}
	for name, step := range once {
		if step > 0 {
			continued[stem(name)] = true
		}
	}
	constants := map[string]bool{}
	for name, step := range once {
		inIteration := openPMD && strings.HasPrefix(strings.TrimLeft(name, "/"), "data/")
		if step == 0 && !inIteration && !continued[stem(name)] {
			constants[name] = true
		}
	}
	return constants
}
