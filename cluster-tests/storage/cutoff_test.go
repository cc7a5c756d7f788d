package storage

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

func TestACutOffOutputGivesIntactStepsOrSaysWhatIsMissing(t *testing.T) {
	eachLayout(t, func(t *testing.T, files int) {
		r, cuts := rig.Seeded(t), 0
		for _, crash := range []bool{false, true} {
			dir := write(t, job{mode: create, run: 1, steps: 5, files: files, crash: crash})
			contents := filesIn(t, dir)
			for _, name := range slices.Sorted(maps.Keys(contents)) {
				whole := contents[name]
				lengths := []int{0, len(whole) - 1}
				for _, length := range r.Perm(len(whole) - 2)[:min(18, len(whole)-2)] {
					lengths = append(lengths, length+1)
				}
				for _, length := range sample(r, lengths, 4) {
					must(t, os.WriteFile(filepath.Join(dir, name), whole[:length], 0o666))
					if err := judgeCut(t, dir, name, crash); err != nil {
						t.Errorf("%s cut to %d of %d bytes: %v", name, length, len(whole), err)
					}
					cuts++
				}
				must(t, os.WriteFile(filepath.Join(dir, name), whole, 0o666))
			}
		}
		report(t, "files cut off: %d", cuts)
	})
}

var saysWhatIsMissing = regexp.MustCompile(`out\.bp.*(cut off|is missing|is empty)`)

func judgeCut(t *testing.T, dir, name string, crashed bool) error {
	ls, dump, verify := sheaf(t, dir, "ls", output).Run(t), sheaf(t, dir, "dump", "--json", output).Run(t), sheaf(t, dir, "verify", output).Run(t)
	for _, r := range []rig.Result{ls, dump, verify} {
		if r.Code != 0 && (r.Code != 1 || !saysWhatIsMissing.MatchString(r.Stdout+r.Stderr)) {
			return fmt.Errorf("a command does not say what is missing: %v", r)
		}
	}
	if verify.Code == 0 && (ls.Code != 0 || dump.Code != 0) {
		return fmt.Errorf("sheaf verify finds nothing wrong, but: %v\n%v", ls, dump)
	}
	// A journal that ends early is what an earlier crash would have left, so the
	// word for it is "unfinished". No other file may lose a step without an error.
	mayBeShort := crashed && strings.HasSuffix(name, ".seg")
	if ls.Code == 0 && (strings.Contains(ls.Stdout, "unfinished") != crashed || !mayBeShort && !strings.Contains(ls.Stdout, "5 steps")) {
		return fmt.Errorf("the listing is wrong: %v", ls)
	}
	if dump.Code != 0 {
		return nil
	}
	steps := dumpedSteps(t, dump.Stdout)
	switch {
	case !slices.Equal(slices.Concat(steps...), cellsOf(history{}.plus(1, len(steps)))):
		return errWrong
	case len(steps) != 5 && (!mayBeShort || !strings.Contains(dump.Stderr, "unfinished")):
		return fmt.Errorf("%d steps are lost in silence", 5-len(steps))
	}
	return nil
}
