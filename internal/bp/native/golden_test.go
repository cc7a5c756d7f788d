package native_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
)

func TestOutputsOfVersion1StillRead(t *testing.T) {
	for _, name := range []string{"single", "subfiles", "appended", "unfinished", "closing"} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile("testdata/v1/" + name + ".txt")
			rig.Must(t, err)
			got, err := jobtest.Listing("testdata/v1/" + name + ".bp")
			rig.Must(t, err)
			want := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
			for i := range min(len(got), len(want)) {
				if got[i] != want[i] {
					t.Fatalf("line %d:\n got %s\nwant %s", i+1, got[i], want[i])
				}
			}
			if len(got) != len(want) {
				t.Errorf("got %d lines, want %d", len(got), len(want))
			}
		})
	}
}

func TestVersion1SaysWhyAJobEndedEarly(t *testing.T) {
	f, err := reader.Open("testdata/v1/aborted.bp")
	rig.Must(t, err)
	defer f.Close()
	if x, err := reader.Read[float64](t.Context(), f, "x"); err != nil || x[0] != 1.5 || f.Failure() != "rank 0 on node failed: the solver diverged" {
		t.Error(x, err, f.Failure())
	}
}
