package reader_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

var must = rig.Must

func create(t *testing.T, ranks, files int) *jobtest.Job {
	t.Helper()
	return jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), ranks, worker.Options{Files: files})
}

// addStep has each rank write two cells of T, which are 100*step + their
// position. Rank 0 adds a string and an attribute.
func addStep(t *testing.T, job *jobtest.Job) {
	t.Helper()
	step := job.Writers[0].Steps()
	must(t, job.Writers[0].SetAttribute("last", step))
	job.Step(func(s *worker.Step, rank int) error {
		first := int32(100*step + 2*rank)
		err := worker.Put(s, "T", []int32{first, first + 1}, worker.Global([]int{2 * len(job.Writers)}, []int{2 * rank}, []int{2}))
		if rank == 0 {
			err = errors.Join(err, worker.PutString(s, "s", "abcdef"[step:]))
		}
		return err
	})
}

func open(t *testing.T, path string) *reader.File {
	t.Helper()
	f, err := reader.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}
