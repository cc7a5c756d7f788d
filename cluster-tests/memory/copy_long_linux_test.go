//go:build long

package memory

import "testing"

func TestCopyAndDiffOf2GiB(t *testing.T) {
	t.Run("one block", func(t *testing.T) { copyAndDiff(t, 2<<10, 1, 300) })
	t.Run("blocks of 256 KiB", func(t *testing.T) { copyAndDiff(t, 2<<10, 8<<10, 300) })
}

// Each case needs 40 GiB of disk.
func TestCopyAndDiffOf20GiB(t *testing.T) {
	t.Run("one block", func(t *testing.T) { copyAndDiff(t, 20<<10, 1, 300) })
	t.Run("blocks of 256 KiB", func(t *testing.T) { copyAndDiff(t, 20<<10, 80<<10, 300) })
}
