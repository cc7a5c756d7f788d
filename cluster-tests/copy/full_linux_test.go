package copy

import (
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

func TestACopyThatFillsTheDiskLeavesNothing(t *testing.T) {
	t.Parallel()
	dir, volume := t.TempDir(), rig.SmallVolume(t, "2m")
	sheaf(t, dir, "demo", "-n", "2", "--size", "256", "--steps", "20").Output(t)
	for _, ranks := range []int{1, 2} {
		rig.Expect(t, onRanks(t, dir, ranks, "copy", "heat.bp", filepath.Join(volume, "copy.bp")).Run(t), 1, "no space left")
		if left := rig.Names(t, volume); left != "" {
			t.Errorf("%d ranks left %s", ranks, left)
		}
	}
}
