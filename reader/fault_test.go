package reader_test

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// A fault on a goroutine that the read has started would end the process.
func TestABadAddressIsAnErrorOnEveryGoroutine(t *testing.T) {
	const rows, columns = 512, 1024
	for _, level := range []int{0, 1} {
		job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 2, worker.Options{Compression: level})
		job.Step(func(s *worker.Step, rank int) error {
			where := worker.Global([]int{2 * rows, columns}, []int{rank * rows, 0}, []int{rows, columns})
			return worker.Put(s, "T", make([]float64, rows*columns), where)
		})
		job.Close()
		forbidden, err := unix.Mmap(-1, 0, 8*2*rows*(columns-1), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
		must(t, err)
		err = open(t, job.Path).ReadBytes(t.Context(), forbidden, "T", reader.Box([]int{0, 0}, []int{2 * rows, columns - 1}))
		if !errors.Is(err, syscall.EFAULT) {
			t.Errorf("at level %d: got %v", level, err)
		}
		must(t, unix.Munmap(forbidden))
	}
}
