package worker_test

import (
	"errors"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// unreadable returns an array such as a C program may pass by mistake.
func unreadable(t *testing.T) []byte {
	memory, err := unix.Mmap(-1, 0, 4<<20, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	must(t, err)
	t.Cleanup(func() { must(t, unix.Munmap(memory)) })
	return memory
}

// A rank that went on without the step would put its next one into the others' present one.
func TestAStepWithABadAddressEndsTheWriter(t *testing.T) {
	t.Parallel()
	bad := unreadable(t)
	for name, end := range map[string]func(*worker.Step) error{
		"Flush": func(s *worker.Step) error { return s.Flush(t.Context()) },
		"Close": func(s *worker.Step) error { return s.Close(t.Context()) },
		"CloseAsync": func(s *worker.Step) error {
			_, err := s.CloseAsync(t.Context())
			return err
		},
	} {
		for _, level := range []int{0, 1} {
			path := t.TempDir() + "/out.bp"
			w, err := worker.Create(t.Context(), path, worker.Options{Compression: level})
			must(t, err)
			_, err = w.BeginStep().CloseAsync(t.Context())
			must(t, err)
			s := w.BeginStep()
			must(t, worker.Put(s, "T", bad, line(len(bad), 0, len(bad))))
			for _, err := range []error{end(s), w.BeginStep().Close(t.Context()), w.Close(t.Context())} {
				if !errors.Is(err, syscall.EFAULT) {
					t.Errorf("%s at level %d: got %v", name, level, err)
				}
			}
			f, err := reader.Open(path)
			must(t, err)
			equal(t, "steps", f.Steps(), 1)
			must(t, f.Close())
		}
	}
}

func TestStagingABadAddressUndoesItsPut(t *testing.T) {
	t.Parallel()
	bad, job := unreadable(t), create(t, 1, worker.Options{})
	job.Step(func(s *worker.Step, _ int) error {
		must(t, worker.Put(s, "old", []byte{7}, worker.Local([]int{1})))
		for _, name := range []string{"old", "new"} {
			must(t, worker.Put(s, name, bad, worker.Local([]int{len(bad)})))
			_, err := s.Stage()
			wantError(t, err, name, "bad address")
		}
		return worker.PutScalar(s, "new", 1.5)
	})
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "blocks", len(blocksOf(t, f, "old", 0)), 1)
		equal(t, "new", read[float64](t, f, "new"), []float64{1.5})
	})
}
