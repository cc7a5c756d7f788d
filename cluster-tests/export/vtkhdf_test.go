package export

import (
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

func TestVTKReadsEachKindOfMesh(t *testing.T) {
	t.Parallel()
	for kind, script := range map[string]string{
		"Examples": "vtkhdf_test.py", "Cells": "vtkhdf_test.py", "Grids": "vtkhdf_test.py", "SeveralMeshes": "vtkhdf_test.py",
		"VTKXML": "schemas_test.py", "Fides": "schemas_test.py", "OpenPMD": "schemas_test.py",
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			root := rig.Root(t)
			rig.In(t.TempDir(), tools.VTK(t), "-B", filepath.Join(root, "cluster-tests/export/testdata", script), kind).With(
				"PYTHONPATH="+filepath.Join(root, "bindings/python"), "OPENBLAS_NUM_THREADS=1",
				"SHEAF_LIBRARY="+filepath.Join(rig.Library(t), "libsheaf.so"), "SHEAF_COMMAND="+rig.Sheaf(t),
			).Output(t)
		})
	}
}
