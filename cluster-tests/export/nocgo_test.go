package export

import (
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
)

func TestWithoutCgo(t *testing.T) {
	t.Parallel()
	dir, pure := t.TempDir(), rig.BuildWithoutCgo(t, "cmd/sheaf")
	rig.Contains(t, rig.In(dir, pure, "--version").Output(t), "without HDF5")
	rig.Expect(t, rig.In(dir, pure, "demo", "--size", "8").Run(t), 0, "no heat.h5", "without cgo")
	rig.Expect(t, rig.In(dir, pure, "export", "heat.bp", "heat.h5").Run(t), 1, "without cgo", "CGO_ENABLED=1")
	rig.Expect(t, rig.In(dir, pure, "run", "--export", "heat.h5", "--", "touch", "started").Run(t), 1, "without cgo")
	if got := rig.Names(t, dir); got != "heat.bp heat.bp.dir heat.png" {
		t.Errorf("the folder has %s", got)
	}
	rig.In(dir, pure, "plot", "heat.bp", "T", "-o", "T.gif").Output(t)
	if rig.In(dir, pure, "dump", "heat.bp").Output(t) != oracle.Sheaf(t, dir, "dump", "heat.bp").Output(t) {
		t.Error("the two builds read different values")
	}
}
