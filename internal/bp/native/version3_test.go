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
		var want []int32
		for _, first := range firstCells {
			want = append(want, first, first+1, first+2, first+3)
		}
		got, err := reader.Read[int32](t.Context(), f, "T", reader.Steps(0, f.Steps()))
		if err != nil || !slices.Equal(got, want) || f.Attributes()[0].Value != "K" {
			t.Errorf("%s has %v and %v: %v", name, got, f.Attributes(), err)
		}
		rig.Must(t, f.Close())
	}
}

func TestOutputsOfVersion4StillRead(t *testing.T) {
	for name, want := range map[string]string{
		"single":     "K [7] 0 done; K [7] 1 done; K [7] 2 done; ",
		"unfinished": "K [7] 0; K [7] 11; ",
	} {
		f, err := reader.Open("testdata/v4/" + name + ".bp")
		rig.Must(t, err)
		var got strings.Builder
		for step := range f.Steps() {
			attributes, err := f.AttributesAt(step)
			rig.Must(t, err)
			var values []string
			for _, a := range attributes {
				values = append(values, fmt.Sprint(a.Value))
			}
			got.WriteString(strings.Join(values, " ") + "; ")
		}
		if got.String() != want || f.Variables()[0].Name() != "/T" {
			t.Errorf("%s has %s and %s", name, &got, f.Variables()[0].Name())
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
		"v4": {"single", "unfinished"},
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
