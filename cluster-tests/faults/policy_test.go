//go:build linux

package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func TestEachPolicyHoldsForARankThatQuitsOrFallsSilent(t *testing.T) {
	t.Parallel()
	for how, mishap := range map[string]play.Mishap{
		"closed the output":       {Rank: 1, Step: 2, Quit: true},
		"has not been heard from": {Rank: 1, Step: 2, Signal: syscall.SIGSTOP},
	} {
		start := func(t *testing.T, flags ...string) *job {
			t.Parallel()
			return runWith(t, play.Rank{Path: output(t), Run: 1, Steps: 4, Mishaps: []play.Mishap{mishap}}, 3, []string{"SHEAF_LEASE=2s"}, flags...)
		}
		t.Run(how+"/abort", func(t *testing.T) {
			j := start(t)
			j.fail(2, "rank 1", how)
			if lines := strings.Split(strings.TrimSpace(j.logs()), "\n"); !mishap.Quit {
				rig.Contains(t, lines[len(lines)-1], "sheaf: rank 1 "+how)
			}
			j.checkFinished(2)
		})
		t.Run(how+"/wait", func(t *testing.T) {
			j := start(t, "--restart", "1")
			j.succeed()
			j.checkFinished(4)
		})
		t.Run(how+"/continue", func(t *testing.T) {
			j := start(t, "--on-loss", "continue")
			if j.wait() != 1 || len(j.events("close")) != 2 {
				t.Fatal(j.logs())
			}
			j.checkFinished(4)
			checkMissing(t, j.Path, nil, nil, []int{1}, []int{1})
		})
	}
}

func TestRanksThatContinuedOutliveTheirOutput(t *testing.T) {
	t.Parallel()
	j := run(t, play.Rank{Path: output(t), Run: 1, Steps: 2, Linger: true, Mishaps: dies(0, 1)}, 3, t.TempDir(), "--on-loss", "continue", "--grace", "10ms")
	j.until("they have closed", func() bool { return len(j.events("close")) == 2 })
	time.Sleep(time.Second) // a hundred times the grace
	if j.processes[0].Ended() {
		t.Fatal(j.logs())
	}
	touch(t, j.Path+".go")
	j.wait()
	rig.Contains(t, j.logs(), "step 1 is partial: it lacks rank 0")
}

func TestARestartedRankPassesOverAFinishedOutput(t *testing.T) {
	t.Parallel()
	// The first output has been closed for more than a lease when the rank dies.
	part := play.Rank{Before: output(t), Path: output(t), Run: 1, Steps: 4, Pace: time.Second, Mishaps: dies(1, 3)}
	j := runWith(t, part, 2, []string{"SHEAF_LEASE=2s"}, "--restart", "1")
	j.succeed()
	j.checkFinished(4)
	first, err := reader.Open(part.Before)
	rig.Must(t, err)
	defer first.Close()
	if first.Steps() != 1 {
		t.Errorf("the first output has %d steps", first.Steps())
	}
}

// All launches have one token here, as when they are started by hand.
func TestARelaunchIsNotTakenForARankThatCameBack(t *testing.T) {
	t.Parallel()
	c := standing(t, 1)
	env := append(c.env(), "SHEAF_JOB=same", "SHEAF_LEASE=2s")
	part := play.Rank{Path: c.output("out"), Run: 1, Steps: 9, Replace: true, OnLoss: worker.Wait, Mishaps: slices.Concat(dies(0, 5), dies(1, 5))}
	launch(t, part, 2, env...).wait()
	part.Run, part.Steps, part.Mishaps = 2, 3, nil
	j := launch(t, part, 2, env...)
	j.succeed()
	j.checkFinished(3)
}

func TestARankStartedByHandRejoinsWithTheSameOptions(t *testing.T) {
	t.Parallel()
	env := []string{"SHEAF_JOB=same", "SHEAF_LEASE=2s"}
	part := play.Rank{Path: output(t), Run: 1, Steps: 4, OnLoss: worker.Wait, Mishaps: dies(1, 2)}
	j := launch(t, part, 2, env...)
	j.processes[1].Wait(t)
	again := func(part play.Rank) rig.Result {
		part.Mishaps = nil
		return rig.In("", actor(t, play.Part{Rank: &part})...).With(env...).With("SHEAF_SIZE=2", "SHEAF_RANK=1").Run(t)
	}
	part.Append, part.Files = true, 7
	rig.Contains(t, again(part).Stderr, "rank 1 cannot rejoin its job: it has Files = 7")
	part.Files = 0
	if r := again(part); r.Code != 0 || j.processes[0].Wait(t).Code != 0 {
		t.Fatal(r, j.logs())
	}
	j.checkFinished(4)
}

func TestSuspendingSheafRunSuspendsItsJob(t *testing.T) {
	t.Parallel()
	tmp := t.TempDir()
	j := run(t, play.Rank{Path: output(t), Run: 1, Pace: time.Millisecond}, 2, tmp, "--voters", "3")
	j.advance(1)
	j.signal(syscall.SIGTSTP)
	rig.Until(t, "every process is stopped", func() bool {
		for pid := range family(tmp) {
			if status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); !strings.Contains(string(status), "(stopped)") {
				return false
			}
		}
		return true
	})
	j.signal(syscall.SIGCONT)
	j.advance(3)
	j.finish()
}
