package memory

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/worker"
)

func TestVTKHDFStreamsOneLargeBlock(t *testing.T) {
	t.Parallel()
	exportMesh(t, 256, 1, 128, "out.vtkhdf")
}

// exportMesh writes tetrahedra and an image of so many MiB in all, each array in so many blocks. It demands
// that an export with each of the targets take less than allowedMiB. It needs twice the size on disk.
func exportMesh(t *testing.T, mibs, blocks int, allowedMiB int64, targets ...string) {
	tools.Need(t, export.Available())
	dir := t.TempDir()
	w, err := worker.Create(t.Context(), filepath.Join(dir, "in.bp"), worker.Options{Job: &worker.Job{Size: 1}})
	rig.Must(t, err)
	rig.Must(t, w.SetAttribute("mesh_points", "points"), w.SetAttribute("mesh_cells", "cells"), w.SetAttribute("mesh_cell_type", "tetra"))
	// A point has 3 coordinates, 2 components, 2 cells of 4 corners and 3 cells of the image, which is 16 numbers.
	step, points := w.BeginStep(), mibs<<20/8/16/blocks
	for block := range blocks {
		put := func(name string, kind bpindex.Kind, count ...int) {
			r := worker.Replica{
				Definition: bpindex.Definition{Name: name, Type: bpindex.Int64, Kind: kind, Dims: 2}, Box: partition.Whole(count),
				Read: func(p []byte, at int64) error {
					values := mem.View[int](p)
					for i := range values {
						values[i] = (int(at/8) + i) % points
					}
					return nil
				},
			}
			if kind == bpindex.Global {
				r.Shape, r.Box.Start[0] = []int{blocks * count[0], count[1]}, block*count[0]
			}
			rig.Must(t, step.PutReplica(r))
		}
		put("points", bpindex.Local, points, 3)
		put("velocity", bpindex.Local, points, 2)
		put("cells", bpindex.Local, 2*points, 4)
		put("image", bpindex.Global, 3*points/1024, 1024)
	}
	rig.Must(t, step.Close(t.Context()), w.Close(t.Context()))
	for _, target := range targets {
		checkPeak(t, dir, rig.Sheaf(t), "export --no-sync in.bp "+target, allowedMiB)
		made, err := filepath.Glob(filepath.Join(dir, "out.*"))
		rig.Must(t, err)
		rig.Must(t, os.Remove(made[0]))
	}
}
