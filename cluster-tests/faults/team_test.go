//go:build linux

package faults

import (
	"crypto/rand"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
)

// briefJoin is the join timeout of a team. It is shorter than the wait for a first reminder.
const briefJoin = 4 * time.Second

// launchTeam returns when two ranks have met. Rank 0 then waits for rank 1 in a barrier.
func launchTeam(t *testing.T, part play.Member, env ...string) *job {
	t.Helper()
	j := &job{t: t, Rank: play.Rank{Path: part.Path}, size: 2}
	command := rig.In("", actor(t, play.Part{Member: &part})...).With(env...)
	command = command.With("SHEAF_SIZE=2", "SHEAF_JOB="+rand.Text(), fmt.Sprint("SHEAF_JOIN_TIMEOUT=", briefJoin))
	for rank := range j.size {
		j.processes = append(j.processes, command.With(fmt.Sprint("SHEAF_RANK=", rank)).Start(t))
	}
	j.until("the ranks have met", func() bool { return len(j.events("open")) == j.size })
	return j
}

func TestATeamWaitsForTheLivingAndNotForTheDead(t *testing.T) {
	t.Parallel()
	goOn := func(j *job) {
		j.t.Helper()
		touch(j.t, j.Path+".go")
		j.succeed()
	}
	lose := func(j *job, sig syscall.Signal, how string) {
		j.t.Helper()
		j.processes[1].Signal(sig)
		rig.Expect(j.t, j.processes[0].Wait(j.t), 1, "rank 1 ", how)
	}
	tests := map[string]func(*testing.T){}
	for kind, convert := range map[string]bool{"a team": false, "a conversion": true} {
		start := func(t *testing.T, env ...string) *job {
			return launchTeam(t, play.Member{Path: output(t), Convert: convert}, env...)
		}
		tests[kind+"/slow"] = func(t *testing.T) {
			j := start(t, "SHEAF_LEASE=4s")
			time.Sleep(briefJoin * 3 / 2)
			goOn(j)
		}
		tests[kind+"/stopped"] = func(t *testing.T) {
			j := start(t)
			j.processes[1].Signal(syscall.SIGSTOP)
			j.says(1, fmt.Sprintf(stopped, "rank 1"))
			j.processes[1].Signal(syscall.SIGCONT)
			goOn(j)
		}
		tests[kind+"/stopped beyond the lease"] = func(t *testing.T) {
			lose(start(t, "SHEAF_LEASE=3s"), syscall.SIGSTOP, "has not been heard from for 3s")
		}
		tests[kind+"/dead"] = func(t *testing.T) { lose(start(t, "SHEAF_LEASE=1h"), syscall.SIGKILL, "has died") }
	}
	// A new leader has not seen the ranks meet.
	onCluster := func(t *testing.T, env ...string) (*job, *voter) {
		c := standing(t, 3)
		return launchTeam(t, play.Member{Path: c.output("out")}, append(c.env(), append(env, "SHEAF_LEASE=5s")...)...), c.leader()
	}
	tests["a new leader/slow"] = func(t *testing.T) {
		j, leader := onCluster(t, relayed)
		leader.kill()
		time.Sleep(10 * time.Second)
		goOn(j)
	}
	tests["a new leader/dead"] = func(t *testing.T) {
		j, leader := onCluster(t)
		leader.kill()
		lose(j, syscall.SIGKILL, "has not been heard from for 5s")
	}
	together(t, tests)
}
