package native_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func TestOutputsOfVersion3StillRead(t *testing.T) {
	for name, firstCells := range map[string][]int32{
		"single": {0, 1100, 1200}, "subfiles": {0, 100, 1200}, "rewound": {0, 1100}, "rewinding": {0, 100}, "replacing": {0, 100},
	} {
		f, err := reader.Open("testdata/v3/" + name + ".bp")
		rig.Must(t, err)
		if f.Steps() != len(firstCells) {
			t.Fatalf("%s has %d steps", name, f.Steps())
		}
		status := " status=done"
		if name == "rewound" {
			status = ""
		}
		for step, first := range firstCells {
			cells, cellsErr := reader.Read[int32](t.Context(), f, "/T", reader.Step(step))
			attributes, err := f.AttributesAt(step)
			rig.Must(t, cellsErr, err)
			got := fmt.Sprint(f.Variables()[0].Name(), cells)
			for _, a := range attributes {
				got += fmt.Sprint(" ", a.Name, "=", a.Value)
			}
			want := fmt.Sprintf("/T[%d %d %d %d] /T/units=K first=%[1]d one=[7]%[5]s", first, first+1, first+2, first+3, status)
			if got != want {
				t.Errorf("step %d of %s has %s, not %s", step, name, got, want)
			}
		}
		rig.Must(t, f.Close())
	}
}

// blockLines returns the lines of a listing that give a block's place and values.
func blockLines(t *testing.T, path string) []string {
	t.Helper()
	lines, err := jobtest.Listing(path)
	rig.Must(t, err)
	return slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, " block ") })
}

func TestOutputsOfEveryVersionTakeAppendsAndMoves(t *testing.T) {
	samples := map[string][]string{
		"v1": {"single", "subfiles", "appended", "unfinished", "closing", "aborted"},
		"v2": {"single", "unfinished"},
		"v3": {"single", "subfiles", "rewound", "rewinding", "replacing"},
	}
	for version, names := range samples {
		for _, name := range names {
			t.Run(version+"/"+name, func(t *testing.T) {
				for _, moveFirst := range []bool{false, true} {
					dir := t.TempDir()
					rig.Must(t, os.CopyFS(dir, os.DirFS("testdata/"+version)))
					path := filepath.Join(dir, name+".bp")
					before := blockLines(t, path)
					if moveFirst {
						rig.Must(t, worker.Move(t.Context(), path, filepath.Join(dir, "moved.bp"), worker.Options{}))
						path = filepath.Join(dir, "moved.bp")
					}
					job := jobtest.Append(t, path, 1, worker.Options{})
					job.Step(func(s *worker.Step, _ int) error { return worker.Put(s, "~added", []int8{7}, worker.Local([]int{1})) })
					crashed := job.CopyUnfinished(t.TempDir())
					job.Close()
					for _, path := range []string{crashed, path} {
						after := blockLines(t, path)
						if n := len(before); len(after) != n+1 || !slices.Equal(after[:n], before) || !strings.HasSuffix(after[n], "[7]") {
							t.Errorf("%s has %d lines about blocks, and had %d", path, len(after), n)
						}
					}
				}
			})
		}
	}
}
