package native_test

import (
	"slices"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/reader"
)

func TestOutputsOfVersion2StillRead(t *testing.T) {
	for name, finished := range map[string]bool{"single": true, "unfinished": false} {
		f, err := reader.Open("testdata/v2/" + name + ".bp")
		rig.Must(t, err)
		v, err := f.Variable("T")
		rig.Must(t, err)
		for step := range 2 {
			want := make([]int32, 40_100)
			for i := range want {
				want[i] = int32(100*step + i)
			}
			got, err := reader.Read[int32](t.Context(), f, "T", reader.Step(step))
			blocks, listErr := v.Blocks(step)
			rig.Must(t, err, listErr)
			if !slices.Equal(got, want) {
				t.Errorf("%s: step %d has wrong values", name, step)
			}
			if blocks[0].Stored == 0 || (blocks[1].Stored == 0) != (step == 0) || blocks[1].Max != want[len(want)-1] {
				t.Errorf("%s: step %d has the blocks %+v", name, step, blocks)
			}
		}
		if f.Finished() != finished || f.Steps() != 2 {
			t.Errorf("%s has %d steps, finished: %t", name, f.Steps(), f.Finished())
		}
		rig.Must(t, f.Close())
	}
}
