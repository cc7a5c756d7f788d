package copy

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/reader"
)

func TestARoundedCopyStatesItsWholeError(t *testing.T) {
	t.Parallel()
	const marker = 0.123456
	dir, values := t.TempDir(), make([]float64, 20_000)
	for i := range values {
		values[i] = math.Sin(float64(i) / 300)
	}
	values[7] = marker
	output(t, dir, "a.bp", 1, []put{row("T", values...), attribute("T/_FillValue", marker)})
	sheaf(t, dir, "copy", "a.bp", "b.bp", "--tolerance", "T=0.015625").Output(t)
	onRanks(t, dir, 2, "copy", "b.bp", "c.bp", "--tolerance", "*=0.0625").Output(t)
	if listing := sheaf(t, dir, "ls", "c.bp").Output(t); !strings.Contains(listing, "error at most 0.078125") {
		t.Errorf("the listing is\n%s", listing)
	}
	got, err := reader.Read[float64](t.Context(), open(t, filepath.Join(dir, "c.bp")), "T")
	rig.Must(t, err)
	var worst float64
	for i, x := range values {
		worst = max(worst, math.Abs(got[i]-x))
	}
	if worst <= 0.0625 || worst > 0.078125 || got[7] != marker {
		t.Errorf("the greatest error is %v, and the marker became %v", worst, got[7])
	}
}

func TestARoundedCopyKeepsMarkersThatTheSourceSetsLate(t *testing.T) {
	t.Parallel()
	dir, values, pairs := t.TempDir(), make([]float64, 2000), make([]complex128, 2000)
	for i := range values {
		values[i] = 3 * math.Sin(float64(i)/30)
		pairs[i] = complex(values[i], -values[i])
	}
	arrays := []put{row("T", values...), row("Z", pairs...)}
	output(t, dir, "a.bp", 2, arrays, append(arrays, attribute("T/_FillValue", -1), attribute("Z/_FillValue", -1)))
	onRanks(t, dir, 2, "copy", "a.bp", "b.bp", "--tolerance", "*=0.5").Output(t)
	f := open(t, filepath.Join(dir, "b.bp"))
	got, err := reader.Read[float64](t.Context(), f, "T", reader.Step(0))
	rig.Must(t, err)
	gotPairs, err := reader.Read[complex128](t.Context(), f, "Z", reader.Step(0))
	rig.Must(t, err)
	isMarked := func(z complex128) bool { return real(z) == -1 || imag(z) == -1 }
	if !slices.Contains(got, 1) || slices.Contains(got, -1) || slices.ContainsFunc(gotPairs, isMarked) {
		t.Error("values must be rounded onto 1, and not onto the marker -1")
	}
}

func TestBoundsComeInListsAndOneThatRoundsNothingSaysWhy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sheaf(t, dir, "demo", "--size", "32", "--steps", "1", "-n", "1").Output(t)
	output(t, dir, "a.bp", 1, []put{row("T", 1.0, 2), row("u,v", 1.0, 2), row("ids", int32(1))})
	sheaf(t, dir, "copy", "a.bp", "b.bp", "--tolerance", "T=0.25,u,v=0.5").Output(t)
	rig.Contains(t, sheaf(t, dir, "ls", "b.bp").Output(t), "error at most 0.25", "error at most 0.5")
	for said, args := range map[string][]string{
		"time is a scalar":                        {"heat.bp", "--tolerance", "time=1"},
		"ids is an array of int32":                {"a.bp", "--digits", "T=3,i*=3"},
		"u,v is not among the chosen":             {"a.bp", "T", "--digits", "u,v=3"},
		"each of several variables needs a value": {"a.bp", "--tolerance", "T,ids=1"},
		"as in T=1e-3 or T=1e-3,P=0.5":            {"a.bp", "--tolerance", "T=1,ids"},
		"as in T=4 or":                            {"a.bp", "--digits", "T=1,"},
	} {
		for _, command := range [][]string{{"copy", args[0], "c.bp"}, {"export", "--gzip", "1", args[0], "c.h5"}} {
			if r := sheaf(t, dir, append(command, args[1:]...)...).Run(t); r.Code == 0 || !strings.Contains(r.Stderr, said) {
				t.Errorf("%s %q: %v", command[0], args, r)
			}
		}
	}
}
