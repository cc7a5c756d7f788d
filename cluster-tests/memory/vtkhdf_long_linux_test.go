//go:build long

package memory

import "testing"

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
