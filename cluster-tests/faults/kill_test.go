//go:build linux

package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/reader"
)

// Jobs append to one output, each with its own number of ranks, and each is killed
// at a random moment: taking over, opening, writing or closing.
func TestAKilledJobLosesNoAcknowledgedStep(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"one rank", "the coordinator", "every process"} {
		for chain := range rounds(3, 30) {
			t.Run(fmt.Sprint(victim, "/", chain), func(t *testing.T) {
				t.Parallel()
				rng, part := rig.Seeded(t), play.Rank{Path: output(t), Append: true, More: 12, Files: chain % 3, Pace: 300 * time.Microsecond}
				if chain%3 == chain/3%3 {
					part.Ahead, part.Pace = 5, 50*time.Microsecond
				}
				var runs []int
				for kills := 0; kills < rounds(4, 10); {
					part.Run++
					j, killed := killAtRandom(t, rng, part, victim)
					runs = checkAppended(t, j, runs)
					if killed {
						inflicted("kill of " + victim + " at a random moment")
						kills++
					}
				}
				part.Run++
				last := launch(t, part, 2)
				last.succeed()
				checkAppended(t, last, runs)
				if _, finished := readBack(t, part.Path); !finished {
					t.Error("the last job did not finish the output")
				}
			})
		}
	}
}

// killAtRandom reports false if the job was over first.
func killAtRandom(t *testing.T, rng *rand.Rand, part play.Rank, victim string) (_ *job, killed bool) {
	env := []string{"SHEAF_LEASE=400ms", "SHEAF_JOIN_TIMEOUT=400ms"}
	var coordinator *voter
	if rng.IntN(2) == 0 {
		c := newCluster(t)
		coordinator, env = c.addActor(nil, false), append(env, c.env()...)
		defer coordinator.kill()
	}
	j := launch(t, part, 2+rng.IntN(3), env...)
	one, after, delay := j.processes[rng.IntN(j.size)], rng.IntN(part.More+4)-3, time.Duration(rng.IntN(2000))*time.Microsecond
	if after < 0 {
		delay = []time.Duration{5 * delay, 250 * delay}[rng.IntN(2)] // into the open, with or without a takeover
	}
	j.until("the moment", func() bool {
		return len(j.events("start")) == j.size && len(j.events("ack")) >= after*j.size || len(j.events("error")) > 0
	})
	time.Sleep(delay)
	killed = len(j.events("close"))+len(j.events("error")) == 0
	switch {
	case victim == "one rank":
		one.Signal(syscall.SIGKILL)
	case victim == "every process":
		j.signal(syscall.SIGKILL)
		fallthrough
	case coordinator != nil:
		if coordinator != nil {
			coordinator.kill()
		}
	default:
		j.processes[0].Signal(syscall.SIGKILL)
	}
	j.wait()
	return j, killed
}

// checkAppended checks that the output is the runs before, then every step that j
// acknowledged, and at most those that it had not heard of yet.
func checkAppended(t *testing.T, j *job, before []int) []int {
	t.Helper()
	least := max(len(before), j.acknowledged())
	if f, err := reader.Open(j.Path); err == nil {
		f.Close()
	} else if _, statErr := os.Stat(j.Path); least == 0 && errors.Is(statErr, fs.ErrNotExist) {
		return nil // it never came to be
	}
	runs, _ := readBack(t, j.Path)
	if len(runs) < least || len(runs) > least+1+j.Ahead || !slices.Equal(runs, append(before, slices.Repeat([]int{j.Run}, len(runs)-len(before))...)) {
		t.Fatalf("run %d acknowledged %d steps after %v, and the output has %v\n%s", j.Run, j.acknowledged(), before, runs, j.logs())
	}
	return runs
}

func TestASecondJobIsRefusedWhileTheFirstLives(t *testing.T) {
	t.Parallel()
	c := standing(t, 1)
	ways := map[string][]string{"rank 0": nil, "a cluster": c.env()}
	for firstWay, firstEnv := range ways {
		// The first job is slow, not dead: a rank is in the middle of a step.
		first := launch(t, play.Rank{Path: c.output(firstWay), Run: 1, Steps: 4, Mishaps: []play.Mishap{{Rank: 1, Step: 2}}}, 2, firstEnv...)
		first.held()
		for _, env := range ways {
			launch(t, play.Rank{Path: first.Path, Run: 2, Steps: 1, Replace: true}, 2, env...).fail(2, "another job is writing it")
			launch(t, play.Rank{Path: first.Path, Run: 2, Steps: 1, Append: true}, 1, env...).fail(1, "another job is writing it")
		}
		touch(t, first.Path+".go")
		first.succeed()
		first.checkFinished(4)
	}
}

// A whole job sleeps, with its coordinator, while another takes its output over. That
// other is as on another host, or it would see that the job lives.
func TestAJobThatSleptAcknowledgesNothingMore(t *testing.T) {
	t.Parallel()
	rig.NeedNamespaces(t)
	for round := range rounds(4, 40) {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			t.Parallel()
			rng := rig.Seeded(t)
			part := play.Rank{Path: output(t), Run: 1, Files: 1 + round%2}
			zombie := launch(t, part, 2, "SHEAF_LEASE=1s")
			zombie.advance(1 + rng.IntN(10))
			zombie.signal(syscall.SIGSTOP)
			inflicted("whole job paused and taken over")

			part.Run, part.Pace, part.Append, part.Replace = 2, time.Millisecond, round%4 < 2, round%4 >= 2
			heir := launchOn(t, part, isolated(make([]host, 3)...))
			heir.until("it opens", func() bool { return len(heir.events("open")) > 0 })
			inherited := heir.events("open")[0].Steps
			takenOver := play.Now()
			heir.advance(2)
			zombie.signal(syscall.SIGCONT)
			zombie.until("it fails", func() bool {
				over := len(zombie.events("error")) == zombie.size
				for _, e := range zombie.events("ack") {
					if e.Call > takenOver || part.Append && e.Steps > inherited {
						t.Fatalf("the zombie acknowledged step %d, and the heir took over %d", e.Steps-1, inherited)
					}
				}
				return over
			})
			zombie.fail(2)
			heir.advance(2)
			touch(t, part.Path+".stop")
			heir.succeed()
			checkAppended(t, heir, slices.Repeat([]int{1}, inherited))
		})
	}
}
