//go:build linux

package faults

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func dies(rank, step int) []play.Mishap {
	return []play.Mishap{{Rank: rank, Step: step, Signal: syscall.SIGKILL}}
}

func TestALostRankAbortsItsJob(t *testing.T) {
	t.Parallel()
	part := play.Rank{Run: 1, Steps: 6, Mishaps: dies(1, 3)}
	t.Run("under sheaf run", func(t *testing.T) {
		part := part
		part.Path = output(t)
		j := run(t, part, 3, t.TempDir())
		j.fail(2, "rank 1", "was killed by SIGKILL")
		rig.Contains(t, rig.In("", rig.Sheaf(t), "ls", j.Path).Output(t), "ended early: rank 1 on ", "was killed by SIGKILL")
		j.checkFinished(3)
	})
	t.Run("by itself", func(t *testing.T) {
		part := part
		part.Path, part.Files = output(t), 1
		j := launch(t, part, 3, "SHEAF_LEASE=1h")
		j.fail(2, "rank 1", "has died")
		j.checkFinished(3)
	})
}

func TestASlowRankIsNotLost(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	j := launch(t, play.Rank{Path: output(t), Run: 1, Steps: 2, Mishaps: []play.Mishap{{Rank: 1, Step: 1}}}, 2, fmt.Sprint("SHEAF_LEASE=", lease))
	j.held()
	c := &cluster{t: t}
	c.awaitOf(j.Path, "rank 0 has waited for longer than the lease", func(s status) bool { return s.Jobs[0].Waited > lease*3/2 })
	rig.Contains(t, c.sheaf("status", j.Path).Output(t), "writing", "waiting for rank 1 on", "which is alive")
	touch(t, j.Path+".go")
	j.succeed()
	j.checkFinished(2)
	rig.Contains(t, c.sheaf("status", j.Path).Run(t).Stderr, "no job is writing it")
}

func TestARestartedRankRedoesItsStep(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		part := play.Rank{Path: output(t), Run: 1, Steps: 6, Files: size % 3, Mishaps: []play.Mishap{
			{Rank: size - 1, Step: 2, Signal: syscall.SIGKILL}, {Rank: size - 1, Attempt: 1, Step: 4, Signal: syscall.SIGKILL},
		}}
		j := run(t, part, size, t.TempDir(), "--restart", "2")
		j.succeed()
		j.checkFinished(6)
		var resumed []int
		for _, e := range j.events("open")[size:] {
			resumed = append(resumed, e.Steps)
		}
		if !slices.Equal(resumed, []int{2, 4}) {
			t.Errorf("the restarted ranks were told to redo the steps %v", resumed)
		}

		part.Path = output(t)
		j = run(t, part, size, t.TempDir(), "--restart", "1")
		j.fail(size-1, fmt.Sprint("rank ", size-1), "will not be started again")
		j.checkFinished(4)
	}
}

func TestARankThatFailsAfterItsJobIsNotRestarted(t *testing.T) {
	t.Parallel()
	j := run(t, play.Rank{Path: output(t), Run: 1, Steps: 2, Mishaps: dies(0, 99)}, 1, t.TempDir(), "--restart", "3", "--force")
	if j.wait() != 1 || len(j.events("start")) != 1 {
		t.Errorf("it was started %d times:\n%s", len(j.events("start")), j.logs())
	}
	j.checkFinished(2)
}

func TestRanksKilledAtRandomAreRestarted(t *testing.T) {
	t.Parallel()
	for round := range rounds(2, 10) {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			t.Parallel()
			rng := rig.Seeded(t)
			j := run(t, play.Rank{Path: output(t), Run: 1, Files: round % 3, Pace: time.Millisecond}, 3, t.TempDir(),
				"--restart", "100", "--voters", fmt.Sprint(1+round%2*2))
			for kills := range rounds(4, 15) {
				j.until("all have joined", func() bool { return len(j.events("open")) == j.size+kills })
				j.advance(1 + rng.IntN(3))
				time.Sleep(time.Duration(rng.IntN(2000)) * time.Microsecond)
				rank, pid := rng.IntN(j.size), 0
				for _, e := range j.events("open") {
					if e.Rank == rank {
						pid = e.PID
					}
				}
				rig.Must(t, syscall.Kill(pid, syscall.SIGKILL))
				inflicted("kill and restart of a rank at a random moment")
			}
			j.until("all have joined", func() bool { return len(j.events("open")) == j.size+rounds(4, 15) })
			j.finish()
		})
	}
}

func TestAJobContinuesWithoutALostRank(t *testing.T) {
	t.Parallel()
	j := run(t, play.Rank{Path: output(t), Run: 1, Steps: 5, Mishaps: dies(1, 3)}, 3, t.TempDir(), "--on-loss", "continue")
	if j.wait() != 1 || len(j.events("close")) != 2 {
		t.Fatal(j.logs())
	}
	rig.Contains(t, j.logs(), "step 3 is partial: it lacks rank 1", "rank 1 was killed by SIGKILL")
	j.checkFinished(5)
	checkMissing(t, j.Path, nil, nil, nil, []int{1}, []int{1})
	for _, args := range [][]string{{"ls", "missing_ranks"}, {"dump", "missing_ranks"}, {"verify", "partial_steps"}} {
		rig.Contains(t, rig.In("", rig.Sheaf(t), args[0], j.Path).Output(t), "partial")
		rig.Contains(t, rig.In("", rig.Sheaf(t), args[0], "--json", j.Path).Output(t), args[1])
	}
	for variable, title := range map[string]string{"T": "T, step 4 (partial)", "run": "run, steps 0 to 4 (2 partial)"} {
		rig.Contains(t, rig.In(t.TempDir(), rig.Sheaf(t), "plot", j.Path, variable, "-o", "a.png", "--json").Output(t), title)
	}
	table := rig.In("", rig.Sheaf(t), "dump", "--csv", "--step", "2:4", j.Path, "T").Run(t)
	rig.Contains(t, table.Stdout, "step,partial,", "\n2,0,", "\n3,1,")
	rig.Contains(t, table.Stderr, "partial: steps 3 to 4")
	rig.Contains(t, rig.In("", rig.Sheaf(t), "query", j.Path, "T == 0", "--limit=1", "--csv").Output(t), "step,partial,i0,i1,T\n3,1,1,0,")
	rig.Contains(t, rig.In("", rig.Sheaf(t), "query", j.Path, "T == 0", "--limit=1", "--json").Output(t), `"partial":true`)
	if tools.Has(t, export.Available()) {
		rig.In("", rig.Sheaf(t), "export", j.Path, j.Path+".h5").Output(t)
		const script = `import h5py, sys; print(h5py.File(sys.argv[1]).attrs["_sheaf_partial_steps"])`
		rig.Contains(t, rig.In("", tools.H5py(t), "-c", script, j.Path+".h5").Output(t), "[3 4]")
	}
}

func checkMissing(t *testing.T, path string, want ...[]int) {
	t.Helper()
	f, err := reader.Open(path)
	rig.Must(t, err)
	defer f.Close()
	for step := range want {
		if got := f.Missing(step); !slices.Equal(got, want[step]) {
			t.Errorf("step %d lacks the ranks %v, not %v", step, got, want[step])
		}
	}
}

// A rank sleeps through the end of its job and the whole of the next, and then
// writes on in the single file that all three have shared.
func TestARankThatSleptHarmsNothing(t *testing.T) {
	t.Parallel()
	for round := range rounds(2, 40) {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			t.Parallel()
			rng, policy := rig.Seeded(t), []worker.Policy{worker.Abort, worker.Continue}[round%2]
			part := play.Rank{Path: output(t), Run: 1, Files: 1, OnLoss: policy, Pace: time.Millisecond}
			j := launch(t, part, 3, "SHEAF_LEASE=2s")
			j.advance(1 + rng.IntN(7))
			time.Sleep(time.Duration(rng.IntN(2000)) * time.Microsecond)
			zombie := j.processes[2]
			zombie.Signal(syscall.SIGSTOP)
			inflicted("rank paused beyond its lease")
			if policy == worker.Continue {
				j.advance(5)
				touch(t, part.Path+".stop")
			}
			j.processes[0].Wait(t)
			j.processes[1].Wait(t)
			before := checkAppended(t, j, nil)

			next := launch(t, play.Rank{Path: part.Path, Run: 2, Append: true, More: 7}, 2)
			next.succeed()
			zombie.Signal(syscall.SIGCONT)
			if r := zombie.Wait(t); r.Code == 0 {
				t.Errorf("the zombie finished: %v", r)
			}
			checkAppended(t, next, before)
		})
	}
}
