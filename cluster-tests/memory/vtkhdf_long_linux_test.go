//go:build long

package memory

import (
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/worker"
)

// The plain export is there to compare the times in the log.
func TestVTKHDFOf2GiB(t *testing.T) {
	t.Run("one block", func(t *testing.T) { exportMesh(t, 2<<10, 1, 300, "out.h5", "out.vtkhdf", "out.vtkhdf --gzip 1") })
	t.Run("parts of 1 MiB", func(t *testing.T) { exportMesh(t, 2<<10, 2<<10, 300, "out.vtkhdf") })
}

// Each case needs 40 GiB of disk.
func TestVTKHDFOf20GiB(t *testing.T) {
	t.Run("one block", func(t *testing.T) { exportMesh(t, 20<<10, 1, 300, "out.vtkhdf") })
	t.Run("parts of 1 MiB", func(t *testing.T) { exportMesh(t, 20<<10, 20<<10, 300, "out.vtkhdf") })
}

func TestVTKHDFOfManyBlocks(t *testing.T) {
	t.Run("200 steps", func(t *testing.T) { exportParticles(t, 200, 300) })
	t.Run("2000 steps", func(t *testing.T) { exportParticles(t, 2000, 300) })
}

// exportParticles writes so many steps of 1,000 blocks each, and demands that their export take less than allowedMiB.
func exportParticles(t *testing.T, steps int, allowedMiB int64) {
	tools.Need(t, export.Available())
	dir := t.TempDir()
	w, err := worker.Create(t.Context(), filepath.Join(dir, "in.bp"), worker.Options{Job: &worker.Job{Size: 1}})
	rig.Must(t, err)
	rig.Must(t, w.SetAttribute("mesh_points", "points"))
	for i := range steps {
		step := w.BeginStep()
		for block := range 1000 {
			n := 1 + (i+block)%3
			for _, name := range []string{"points", "velocity"} {
				rig.Must(t, worker.Put(step, name, make([]float64, 3*n), worker.Local([]int{n, 3})))
			}
		}
		rig.Must(t, step.Close(t.Context()))
	}
	rig.Must(t, w.Close(t.Context()))
	checkPeak(t, dir, rig.Sheaf(t), "export --no-sync in.bp out.vtkhdf", allowedMiB)
}
