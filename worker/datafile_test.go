package worker_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/worker"
)

// writeSmallSteps writes enough for zeros to be written ahead, and returns the open writer and its subfile.
func writeSmallSteps(t *testing.T, opts worker.Options) (w *worker.Writer, subfile string) {
	path := filepath.Join(t.TempDir(), "out.bp")
	opts.Files = 2
	w, err := worker.Create(t.Context(), path, opts)
	must(t, err)
	for range 100 {
		s := w.BeginStep()
		must(t, worker.PutScalar(s, "time", 1.5))
		must(t, s.Close(t.Context()))
	}
	return w, path + ".dir/out.bp.0"
}

func lengthOf(t *testing.T, path string) int64 {
	info, err := os.Stat(path)
	must(t, err)
	return info.Size()
}

func TestNoSpaceStaysTakenAheadOfTheSteps(t *testing.T) {
	t.Parallel()
	w, subfile := writeSmallSteps(t, worker.Options{})
	must(t, w.Close(t.Context()))
	want := lengthOf(t, subfile)

	w, subfile = writeSmallSteps(t, worker.Options{})
	w.Abort(t.Context(), errors.New("it gave up"))
	equal(t, "the length after an abort", lengthOf(t, subfile), want)

	// An allocation that fails has taken what there was.
	tries := 0
	w, subfile = writeSmallSteps(t, worker.Options{FS: faultfs.OnChange(func(op faultfs.Op) error {
		if op.Verb != "allocate" {
			return nil
		}
		tries++
		return errors.Join(os.Truncate(op.Path, op.Offset+op.Length/2), syscall.ENOSPC)
	})})
	equal(t, "the length on a full disk", lengthOf(t, subfile), want)
	equal(t, "allocations", tries, 1)
	must(t, w.Close(t.Context()))
}
