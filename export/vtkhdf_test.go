//go:build cgo

package export_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/worker"
)

// What VTK makes of the files is checked in cluster-tests/export.
func TestVTKHDFReportsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	const n = 100_000
	source := job{ranks: 2, steps: 3, attributes: map[string]any{"mesh_points": "xy"}, put: func(s *worker.Step, _, step int) error {
		return errors.Join(worker.Put(s, "xy", ramp[float32](step, 2*n), worker.Local([]int{n, 2})), worker.Put(s, "u", ramp[float64](step, n), worker.Local([]int{n})))
	}}.write(t)
	for _, gzip := range []int{0, 1} {
		dir := t.TempDir()
		target := filepath.Join(dir, "out.vtkhdf")
		ctx, cancel := context.WithCancel(t.Context())
		err := export.HDF5(ctx, source, target, export.Options{Gzip: gzip, Progress: func(done, _ int64) {
			if done > 0 {
				cancel()
			}
		}})
		cancel()
		if left, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
			t.Errorf("gzip %d: a cancelled export gave %v, and left %v", gzip, err, left)
		}
		var last, all int64
		must(t, export.HDF5(t.Context(), source, target, export.Options{Gzip: gzip, NoSync: true, Progress: func(done, total int64) { last, all = done, total }}))
		if last != all || all < 3*2*n*(12+8) {
			t.Errorf("gzip %d: the progress ended at %d of %d", gzip, last, all)
		}
	}
}
