package bindings

import (
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestDaskReadsVariablesAsNumPyDoes(t *testing.T) {
	t.Parallel()
	root := rig.Root(t)
	got := rig.In(t.TempDir(), tools.CurrentXarray(t), filepath.Join(root, "cluster-tests/bindings/dask/from_array.py")).With(
		"PYTHONPATH="+filepath.Join(root, "bindings/python"),
		"PYTHONDONTWRITEBYTECODE=1",
		"SHEAF_LIBRARY="+filepath.Join(rig.Library(t), "libsheaf.so"),
	).Output(t)
	if got != "ok\n" {
		t.Errorf("it prints %q, and so has read an output that was replaced", got)
	}
}
