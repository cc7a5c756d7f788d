package adios2

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/worker"
)

func TestAnOutputHasSubfilesOnlyOnRequest(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		for _, c := range []struct {
			setting, parameters string
			subfiles            int
		}{{"", "", 0}, {"", "NumSubFiles=2", 2}, {"1", "", a.ranks()}} {
			dir := t.TempDir()
			a.launch(t, dir, "cases.cpp", "write", "BP5", c.parameters).With(a.preload(t), "SHEAF_ADIOS2_SUBFILES="+c.setting).Output(t)
			if !a.hasMPI() {
				c.subfiles = 0 // one rank writes a single file
			}
			if files, _ := filepath.Glob(filepath.Join(dir, "out.bp.dir/*")); len(files) != c.subfiles {
				t.Errorf("%v: the subfiles are %v", c, files)
			}
		}
	})
}

// writeWithSubfiles writes out.bp as a job of two ranks would, and renames its main file alone to backup.bp if asked.
func writeWithSubfiles(t *testing.T, dir string, rename bool) {
	job := jobtest.Create(t, filepath.Join(dir, "out.bp"), 2, worker.Options{Replace: true})
	job.Step(func(s *worker.Step, _ int) error {
		return worker.Put(s, "T", make([]float64, 2500), worker.Joined([]int{2500}))
	})
	job.Close()
	if rename {
		rig.Must(t, os.Rename(job.Path, filepath.Join(dir, "backup.bp")))
	}
}

func TestTheSubfilesOfARenamedOutputAreNotDeleted(t *testing.T) {
	t.Parallel()
	a, dir := serial(t), t.TempDir()
	writeWithSubfiles(t, dir, true)
	rig.Unchanged(t, filepath.Join(dir, "out.bp.dir"), func() {
		for range 2 {
			r := a.launch(t, dir, "cases.cpp", "write").With(a.preload(t)).Run(t)
			if r.Code != 0 {
				t.Error(r)
			}
			rig.Contains(t, r.Stderr, "leaving out.bp to ADIOS2", "renamed")
		}
	})
}

func TestAProgramDoesNotRestartFromAnotherOutputsSubfiles(t *testing.T) {
	t.Parallel()
	a, dir, other := serial(t), t.TempDir(), t.TempDir()
	writeWithSubfiles(t, dir, false)
	if got := a.steps(t, dir); got != "1" {
		t.Fatalf("there are %s steps", got)
	}
	writeWithSubfiles(t, other, true)
	rig.Must(t, os.Rename(filepath.Join(other, "backup.bp"), filepath.Join(dir, "out.bp")))
	r := a.launch(t, dir, "cases.cpp", "read").With(a.preload(t)).Run(t)
	if r.Code != 3 {
		t.Error(r)
	}
	rig.Contains(t, r.Stderr, "another output")
}

func TestAFileForEachStepLeaksNothing(t *testing.T) {
	t.Parallel()
	a := serial(t)
	usage := a.launch(t, t.TempDir(), "cases.cpp", "series").With(a.preload(t)).Output(t)
	var pages, descriptors [2]int
	_, err := fmt.Sscan(usage, &pages[0], &descriptors[0], &pages[1], &descriptors[1])
	rig.Must(t, err)
	// Go's heap and threads may still grow, but not by 2 MiB for each of 50 outputs.
	if (pages[1]-pages[0])*os.Getpagesize() > 100<<20 || descriptors[1] > descriptors[0]+5 {
		t.Errorf("the pages and the first free descriptor after 50 and 100 outputs are\n%s", usage)
	}
}

func TestTheExportOfOneRanksOutputDoesNotStopTheNext(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		dir := t.TempDir()
		a.launch(t, dir, "cases.cpp", "log first").With(a.preload(t), "SHEAF_EXPORT=first.h5", "SHEAF_COMMAND="+rig.Sheaf(t)).Output(t)
		if !slices.Contains(entries(t, dir), "first.h5") || a.steps(t, dir) != "1" {
			t.Errorf("it leaves %v", entries(t, dir))
		}
	})
}
