package export

import (
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestVTKReadsEachKindOfMesh(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Examples", "Cells", "Grids", "SeveralMeshes"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			root := rig.Root(t)
			rig.In(t.TempDir(), tools.VTK(t), "-B", filepath.Join(root, "cluster-tests/export/testdata/vtkhdf_test.py"), kind).With(
				"PYTHONPATH="+filepath.Join(root, "bindings/python"), "OPENBLAS_NUM_THREADS=1",
				"SHEAF_LIBRARY="+filepath.Join(rig.Library(t), "libsheaf.so"), "SHEAF_COMMAND="+rig.Sheaf(t),
			).Output(t)
		})
	}
}
