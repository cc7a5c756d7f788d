package export

import (
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/worker"
)

func TestVTKReadsEachKindOfMesh(t *testing.T) {
	t.Parallel()
	for kind, script := range map[string]string{
		"Examples": "vtkhdf_test.py", "Cells": "vtkhdf_test.py", "Grids": "vtkhdf_test.py", "SeveralMeshes": "vtkhdf_test.py",
		"ColumnMajor": "vtkhdf_test.py", "ManyBlocks": "vtkhdf_test.py", "VTKXML": "schemas_test.py", "Fides": "schemas_test.py", "OpenPMD": "schemas_test.py",
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			root, dir := rig.Root(t), t.TempDir()
			if kind == "ColumnMajor" {
				writeColumnMajor(t, dir)
			}
			rig.In(dir, tools.VTK(t), "-B", filepath.Join(root, "cluster-tests/export/testdata", script), kind).With(
				"PYTHONPATH="+filepath.Join(root, "bindings/python"), "OPENBLAS_NUM_THREADS=1",
				"SHEAF_LIBRARY="+filepath.Join(rig.Library(t), "libsheaf.so"), "SHEAF_COMMAND="+rig.Sheaf(t),
			).Output(t)
		})
	}
}

// writeColumnMajor writes meshes as Fortran does, with all shapes in its order.
func writeColumnMajor(t *testing.T, dir string) {
	write := func(name string, attributes map[string]any, put func(*worker.Step)) {
		w, err := worker.Create(t.Context(), filepath.Join(dir, name+".bp"), worker.Options{Job: &worker.Job{Size: 1}})
		rig.Must(t, err)
		for key, value := range attributes {
			rig.Must(t, w.SetAttribute(key, value))
		}
		s := w.BeginStep()
		put(s)
		rig.Must(t, s.Close(t.Context()), w.Close(t.Context()))
	}
	type layout func(shape []int) worker.Layout
	global := func(shape []int) worker.Layout { return worker.Global(shape, make([]int, len(shape)), shape) }
	ramp := func(s *worker.Step, name string, as layout, shape ...int) {
		values := make([]float64, partition.Whole(shape).Cells())
		for i := range values {
			values[i] = float64(i)
		}
		rig.Must(t, worker.Put(s, name, values, as(shape).ColumnMajor()))
	}
	origin, spacing := []float64{10, 20, 30}, []float64{1, 2, 3}
	write("image", map[string]any{"T/origin": origin, "T/spacing": spacing, "first/components": "first", "last/components": "last"}, func(s *worker.Step) {
		ramp(s, "T", global, 4, 5, 6)
		ramp(s, "inner", global, 3, 4, 5, 6)
		ramp(s, "first", global, 3, 4, 5, 6)
		ramp(s, "outer", global, 4, 5, 6, 3)
		ramp(s, "last", global, 4, 5, 6, 3)
	})
	for name, as := range map[string]layout{"global": global, "local": worker.Local, "joined": worker.Joined} {
		write(name, map[string]any{"mesh_points": "xyz", "mesh_cells": "cells", "mesh_cell_type": "tetra", "mesh_base": int32(1)}, func(s *worker.Step) {
			ramp(s, "xyz", as, 3, 5)
			ramp(s, "velocity", as, 3, 5)
			ramp(s, "stress", as, 6, 2)
			rig.Must(t, worker.Put(s, "cells", []int32{1, 2, 3, 4, 5, 4, 3, 2}, as([]int{4, 2}).ColumnMajor()))
		})
	}
	write("refined", map[string]any{"mesh_blocks": "blocks", "mesh_origin": origin, "mesh_spacing": spacing}, func(s *worker.Step) {
		ramp(s, "rho", worker.Local, 2, 3, 4)
		ramp(s, "rho", worker.Local, 2, 3, 4)
		rig.Must(t, worker.Put(s, "blocks", []int32{0, 0, 0, 0, 1, 0, 2, 4}, global([]int{4, 2}).ColumnMajor()))
	})
	write("transposed", map[string]any{"mesh_points": "xyz"}, func(s *worker.Step) { ramp(s, "xyz", global, 9, 3) })
}
