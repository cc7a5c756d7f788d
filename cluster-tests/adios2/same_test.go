package adios2

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/reader"
)

// These are raised by the build tag.
var seeds, kills = 25, 3

func firstSeed(t *testing.T) int {
	seed, err := strconv.Atoi(cmp.Or(os.Getenv("SHEAF_SEED"), "1"))
	if err != nil {
		t.Fatal(err)
	}
	t.Log("SHEAF_SEED", seed)
	return seed
}

// An output has its seed as its name.
func TestRandomProgramsReadTheSame(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		operators := []string{"bzip2", "zfp"}
		if config, _ := os.ReadFile(a.path("include/adios2/common/ADIOSConfig.h")); strings.Contains(string(config), "#define ADIOS2_HAVE_BLOSC2") {
			operators = append(operators, "blosc")
		}
		count := seeds
		if a.hasMPI() {
			count /= 10 // its ranks spin while they wait
		}
		first := firstSeed(t)
		for _, mode := range []string{"steady", "reshaping"} {
			c := a.launch(t, "", "random.cpp", append([]string{fmt.Sprint(first), fmt.Sprint(count), mode}, operators...)...)
			var flags, outputs []string
			prefixes := []string{""}
			if mode == "reshaping" {
				c = c.With("SHEAF_ADIOS2_RESHAPE=1")
			}
			// By itself, BP5's reader selects only the first rank's part of a joined array.
			if mode == "reshaping" || a.hasMPI() {
				flags = []string{"--select"}
			}
			if mode == "reshaping" && a.hasMPI() {
				c, prefixes = c.With("SPLIT=1"), []string{"even-", "odd-"}
			}
			for _, prefix := range prefixes {
				for seed := range count {
					outputs = append(outputs, fmt.Sprint(prefix, first+seed, ".bp"))
				}
			}
			own, sheaf := a.both(t, c)
			a.compare(t, own, sheaf, flags, outputs...)
			first += count
		}
	})
}

func TestEveryLanguageReadsTheSame(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		for _, source := range []string{"tour.c", "tour.F90", "tour.py"} {
			t.Run(source, func(t *testing.T) {
				own, sheaf := a.both(t, a.launch(t, "", source))
				a.compare(t, own, sheaf, nil, "out.bp")
			})
		}
	})
}

func TestUnusualProgramsReadTheSame(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		for _, args := range [][]string{
			{"write", "BP3"}, {"append"}, {"no steps"}, {"new folders"}, {"destroyed"}, {"both spellings"}, {"one rank puts"},
			{"one rank's value"}, {"empty step"},
			{"ranks disagree", "BP5"}, {"ranks disagree", "BP4"}, {"late attribute", "BP5"}, {"late attribute", "BP4"},
		} {
			t.Run(strings.Join(args, " "), func(t *testing.T) {
				output := "out.bp"
				if args[0] == "new folders" {
					output = "a/b/out.bp"
				}
				own, sheaf := a.both(t, a.launch(t, "", "cases.cpp", args...))
				a.compare(t, own, sheaf, nil, output)
			})
		}
	})
}

// DOLFINx's ghost flags lose an axis after the first step, and openPMD-api stores Python's floats as long doubles.
func TestALocalArrayMayLoseAnAxisAndAnAttributeBeALongDouble(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		for _, engine := range []string{"BP4", "BP5"} {
			own, sheaf := a.both(t, a.launch(t, "", "cases.cpp", "fewer axes", engine))
			for _, dir := range []string{own, sheaf} {
				f, err := reader.Open(filepath.Join(dir, "out.bp"))
				rig.Must(t, err)
				defer f.Close()
				flags, err := reader.Read[float64](t.Context(), f, "flags", reader.Step(1), reader.Box([]int{1, 0}, []int{2, 1}))
				rig.Must(t, err)
				if half, _ := f.Attribute("half"); !slices.Equal(flags, []float64{2, 3}) || half.Value != 0.5 {
					t.Errorf("%s: the flags are %v, and the attribute is %v", engine, flags, half.Value)
				}
			}
		}
	})
}

func TestEmptyBlocksKeepTheirNumbersAndLeaveRangesAlone(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		own, sheaf := a.both(t, a.launch(t, "", "cases.cpp", "no particles"))
		a.compare(t, own, sheaf, nil, "out.bp")
		// In ADIOS2's own BP5, empty blocks can spoil the min and max.
		for _, bpls := range []string{a.path("bin/bpls"), tools.ADIOS1(t, "bpls")} {
			if listing := rig.In(sheaf, bpls, "-l", "out.bp", "all", "mine").Output(t); strings.Count(listing, "= 2 / 4") != 2 {
				t.Errorf("%s lists\n%s", bpls, listing)
			}
		}
	})
}

func TestAProgramThatExitsWithoutClosingLeavesItsStepsReadable(t *testing.T) {
	t.Parallel()
	a := serial(t)
	own, sheaf := a.both(t, a.launch(t, "", "cases.cpp", "exits"))
	a.compare(t, own, sheaf, nil, "out.bp")
}

// ADIOS2 2.10 itself gives both puts the same span.
func TestEachSpanOfAVariableHasItsOwnMemory(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		dir := t.TempDir()
		a.launch(t, dir, "cases.cpp", "two spans").With(a.preload(t)).Output(t)
		if got := a.dump(t, dir, "out.bp"); !strings.Contains(got, " [ 3 ] 01000000 02000000 03000000\n") {
			t.Error(got)
		}
	})
}

func TestOnlyAJoinedArrayOfSeveralRanksMayGrowUnasked(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		c := a.launch(t, t.TempDir(), "cases.cpp", "growing join")
		if a.hasMPI() {
			own, sheaf := a.both(t, c)
			a.compare(t, own, sheaf, []string{"--select"}, "out.bp")
		} else if r := c.With(a.preload(t)).Run(t); r.Code != 3 || !strings.Contains(r.Stderr, "rows changes its shape from [1] to [2]") {
			t.Error(r)
		}
	})
}
