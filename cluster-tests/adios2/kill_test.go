package adios2

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

// ended returns the most steps that any rank has seen end, and the processes of the ranks that have reported.
func ended(stdout string) (steps int, pids []int) {
	seen := map[int]bool{}
	for line := range strings.Lines(stdout) {
		var pid, n int
		if _, err := fmt.Sscanf(line, "%d %d\n", &pid, &n); err != nil || !strings.HasSuffix(line, "\n") {
			continue
		}
		steps = max(steps, n)
		if !seen[pid] {
			seen[pid], pids = true, append(pids, pid)
		}
	}
	return steps, pids
}

// Each job appends to what the last one left. With AsyncWrite, EndStep returns before its step is stored, as in BP5.
func TestAKilledProgramKeepsEveryStepThatEnded(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		random := rand.New(rand.NewPCG(uint64(firstSeed(t)), 0))
		for parameters, mayLose := range map[string]int{"AsyncWrite=Off": 0, "AsyncWrite=On": 1} {
			dir := t.TempDir()
			for range kills {
				job := a.launch(t, dir, "cases.cpp", "endless", "BP5", parameters).With(a.preload(t)).Start(t)
				var pids []int
				rig.Until(t, "every rank has ended a step", func() bool {
					_, pids = ended(job.Stdout())
					return len(pids) >= a.ranks() || job.Ended()
				})
				if job.Ended() {
					t.Fatal(job.Wait(t))
				}
				time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
				if err := syscall.Kill(pids[random.IntN(len(pids))], syscall.SIGKILL); err != nil {
					t.Fatal(err)
				}
				want, _ := ended(job.Wait(t).Stdout)
				if got, _ := strconv.Atoi(a.steps(t, dir)); got < want-mayLose {
					t.Fatalf("with %s, %d steps had ended, and %d are left", parameters, want, got)
				}
			}
		}
	})
}

func TestSeveralReadersMayFindACrashedOutputAtOnce(t *testing.T) {
	t.Parallel()
	a, dir := serial(t), t.TempDir()
	a.launch(t, dir, "cases.cpp", "dies").With(a.preload(t)).Output(t)
	var readers []*rig.Process
	for range 4 {
		readers = append(readers, a.launch(t, dir, "cases.cpp", "read", "BP5").With(a.preload(t)).Start(t))
	}
	for _, reader := range readers {
		if r := reader.Wait(t); r.Stdout != "2\n" {
			t.Error(r)
		}
	}
}
