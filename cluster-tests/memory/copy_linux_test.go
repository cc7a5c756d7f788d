package memory

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/worker"
)

func TestCopyAndDiffStreamOneLargeBlock(t *testing.T) {
	t.Parallel()
	copyAndDiff(t, 256, 1, 128)
}

// copyAndDiff writes an array of so many MiB and blocks, and demands that copying and comparing it take
// less than allowedMiB. It needs twice the array's size on disk.
func copyAndDiff(t *testing.T, mibs, blocks int, allowedMiB int64) {
	dir := t.TempDir()
	w, err := worker.Create(t.Context(), filepath.Join(dir, "a.bp"), worker.Options{Job: &worker.Job{Size: 1}})
	rig.Must(t, err)
	step, cells := w.BeginStep(), mibs<<20/8
	for first := 0; first < cells; first += cells / blocks {
		rig.Must(t, step.PutReplica(worker.Replica{
			Definition: bpindex.Definition{Name: "big", Type: bpindex.Int64, Kind: bpindex.Global, Dims: 1},
			Shape:      []int{cells}, Box: partition.Box{Start: []int{first}, Count: []int{cells / blocks}},
			Read: func(p []byte, at int64) error {
				values := mem.View[int](p)
				for i := range values {
					values[i] = first + int(at/8) + i
				}
				return nil
			},
		}))
	}
	rig.Must(t, step.Close(t.Context()), w.Close(t.Context()))
	for _, line := range []string{"copy --no-sync a.bp b.bp", "diff a.bp b.bp", "rm b.bp", "copy --no-sync --compress 1 a.bp b.bp", "diff a.bp b.bp"} {
		checkPeak(t, dir, rig.BuildWithoutCgo(t, "cmd/sheaf"), line, allowedMiB)
	}
}

// checkPeak runs a program on many threads, and demands that it take less than allowedMiB.
func checkPeak(t *testing.T, dir, program, line string, allowedMiB int64) {
	t.Helper()
	command := rig.In(dir, append([]string{program}, strings.Fields(line)...)...).With("GOMAXPROCS=16")
	command.Deadline = 20 * time.Minute
	// A child's figure starts from its parent's peak, which this resets.
	debug.FreeOSMemory()
	rig.Must(t, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	start := time.Now()
	result := command.Run(t)
	rig.Expect(t, result, 0)
	peak := result.State.SysUsage().(*syscall.Rusage).Maxrss >> 10
	t.Logf("%s: %d MiB, in %.1f s and %.1f s of CPU", line, peak, time.Since(start).Seconds(), (result.State.UserTime() + result.State.SystemTime()).Seconds())
	if peak >= allowedMiB {
		t.Errorf("%s took %d MiB, which is not under %d", line, peak, allowedMiB)
	}
}
