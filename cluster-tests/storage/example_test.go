package storage

import (
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/reader"
)

func TestTheCheckpointExampleGoesOnAfterEachKill(t *testing.T) {
	t.Parallel()
	program, r := rig.Build(t, "examples/checkpoint"), rig.Seeded(t)
	stepsIn := func(path string) int {
		f, err := reader.Open(path)
		if err != nil {
			return 0
		}
		defer f.Close()
		return f.Steps()
	}
	series := func(path string) []float64 {
		f, err := reader.Open(path)
		must(t, err)
		defer f.Close()
		x, err := reader.Read[float64](t.Context(), f, "x", reader.Steps(0, f.Steps()))
		must(t, err)
		return x
	}

	dir := folder(t)
	path := filepath.Join(dir, "series.bp")
	for launch := range 8 {
		size, goal := 1+r.IntN(3), stepsIn(path)+1+r.IntN(20)
		var ranks []*rig.Process
		for rank := range size {
			ranks = append(ranks, rig.In(dir, program, "1000000").With(
				launcher.EnvRank+"="+strconv.Itoa(rank), launcher.EnvSize+"="+strconv.Itoa(size), launcher.EnvJob+"="+strconv.Itoa(launch)).Start(t))
		}
		rig.Until(t, "the run has come further", func() bool {
			if ranks[0].Ended() {
				t.Fatal(ranks[0].Wait(t))
			}
			return stepsIn(path) >= goal
		})
		for _, p := range ranks {
			p.Signal(syscall.SIGKILL)
			p.Wait(t)
		}
	}

	steps := strconv.Itoa(stepsIn(path) + 30)
	sheaf(t, dir, "run", "-n", "2", "--", program, steps).Output(t)
	unbroken := folder(t)
	rig.In(unbroken, program, steps).Output(t)
	names := []string{"series.bp", "c.bp", "c.1.bp", "c.2.bp"}
	for _, name := range names {
		if !slices.Equal(series(filepath.Join(dir, name)), series(filepath.Join(unbroken, name))) {
			t.Errorf("%s is not that of a run that was never killed", name)
		}
	}
	must(t, wantOnly(dir, names...))
}
