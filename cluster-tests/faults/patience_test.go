//go:build linux

package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
)

// together runs subtests that mostly wait, all at once, whatever the limit on parallel tests.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// says waits until the job's standard error has matched a pattern so many times.
func (j *job) says(times int, pattern string) {
	j.t.Helper()
	match := regexp.MustCompile(pattern)
	j.until("it says "+pattern, func() bool {
		time.Sleep(50 * time.Millisecond) // many tests look at once
		if len(j.events("error")) > 0 {
			j.t.Fatalf("a rank failed:\n%s", j.logs())
		}
		return len(match.FindAllString(j.logs(), times)) == times
	})
}

// In each case the second reminder shows that the wait has lasted 30 s, three times the lease.
const (
	late    = `WARN.* waiting for rank %d to join: \w+ so far, of at most 30m\w+ \(set SHEAF_JOIN_TIMEOUT`
	stopped = `WARN.* waiting for %s.*, silent and perhaps stopped: \w+ so far, of at most 30m0s \(set SHEAF_LEASE`
)

// isolated starts ranks in namespaces that hide their processes from each other, as hosts do.
func isolated(hosts ...host) []host {
	hosts = slices.Clone(hosts)
	for i := range hosts {
		hosts[i].ownPIDs = true
	}
	return hosts
}

func endless(path string) play.Rank {
	return play.Rank{Path: path, Run: 1, Pace: 50 * time.Millisecond}
}

// stopAndResume stops a rank until the job has named it twice.
func stopAndResume(j *job, rank int) {
	j.t.Helper()
	j.advance(2)
	rig.Must(j.t, syscall.Kill(j.pid(rank), syscall.SIGSTOP))
	resumeWhenNamedTwice(j, rank)
}

func resumeWhenNamedTwice(j *job, rank int) {
	j.t.Helper()
	inflicted("rank or coordinator stopped for 30 s")
	j.says(2, fmt.Sprintf(stopped, fmt.Sprint("rank ", rank)))
	rig.Must(j.t, syscall.Kill(j.pid(rank), syscall.SIGCONT))
	j.advance(3)
	j.finish()
}

func TestLateAndStoppedRanksAreWaitedForAndNamed(t *testing.T) {
	t.Parallel()
	tests := stoppedBehindRelays()
	tests["no relay/rank 1 is stopped"] = func(t *testing.T) {
		c := hidden(t, 1)
		stopAndResume(launch(t, endless(c.output("out")), 2, append(c.env(), "SHEAF_RELAY=0")...), 1)
	}
	starts := map[string]func(*testing.T, func(path string) play.Rank) *job{
		"rank 0 hosts": func(t *testing.T, part func(string) play.Rank) *job { return launch(t, part(output(t)), 2) },
		"sheaf run":    func(t *testing.T, part func(string) play.Rank) *job { return run(t, part(output(t)), 2, t.TempDir()) },
		"a cluster": func(t *testing.T, part func(string) play.Rank) *job {
			c := standing(t, 1)
			return launch(t, part(c.output("out")), 2, c.env()...)
		},
	}
	for way, start := range starts {
		for rank := range 2 {
			tests[fmt.Sprint(way, "/rank ", rank, " is late in mid-run")] = func(t *testing.T) {
				j := start(t, func(path string) play.Rank {
					return play.Rank{Before: path + ".first", Path: path, Run: 1, Steps: 2, Late: []int{rank}}
				})
				j.says(2, fmt.Sprintf(late, rank))
				time.Sleep(time.Second)
				touch(t, j.Path+".go")
				j.succeed()
				j.checkFinished(2)
			}
			tests[fmt.Sprint(way, "/rank ", rank, " is stopped")] = func(t *testing.T) { stopAndResume(start(t, endless), rank) }
		}
	}
	for rank := range 2 {
		tests[fmt.Sprint("two hosts/rank ", rank, " is stopped")] = func(t *testing.T) {
			stopAndResume(launchOn(t, endless(output(t)), isolated(newNetwork(t, 2).hosts...), "SHEAF_LISTEN=eth0"), rank)
		}
		tests[fmt.Sprint("readers/rank ", rank, " is late")] = func(t *testing.T) { readWithALateRank(t, rank) }
	}
	tests["a site's NATS/rank 1 is stopped"] = func(t *testing.T) {
		rig.NeedNamespaces(t)
		c := newCluster(t)
		c.site, _, _ = strings.Cut(firstLine(t, host{}.command(actor(t, play.Part{NATS: new(play.NATS)})...).Start(t)), " ")
		c.add(host{})
		stopAndResume(launchOn(t, endless(c.output("out")), isolated(host{}, host{}), c.env()...), 1)
	}
	tests["the leader dies while rank 1 is stopped"] = func(t *testing.T) {
		c := standing(t, 3)
		// A rank that begins with the leader has no other reason to connect to its successor.
		leader := c.leader()
		c.voters = append([]*voter{leader}, c.others(leader)...)
		j := launch(t, endless(c.output("out")), 2, c.env()...)
		j.advance(40)
		rig.Must(t, syscall.Kill(j.pid(1), syscall.SIGSTOP))
		leader.kill()
		resumeWhenNamedTwice(j, 1)
	}
	tests["sheaf run's voters are stopped"] = func(t *testing.T) {
		tmp := t.TempDir()
		j := run(t, endless(output(t)), 1, tmp, "--voters", "3")
		j.advance(2)
		signalVoters := func(sig syscall.Signal) {
			for pid := range family(tmp) {
				if pid != j.processes[0].Pid() && pid != j.events("open")[0].PID {
					rig.Must(t, syscall.Kill(pid, sig))
				}
			}
		}
		signalVoters(syscall.SIGSTOP)
		inflicted("rank or coordinator stopped for 30 s")
		j.says(2, fmt.Sprintf(stopped, "the coordinator at"))
		signalVoters(syscall.SIGCONT)
		j.advance(3)
		j.finish()
	}
	for _, size := range []int{1, 3} {
		tests[fmt.Sprint(size, " voters are stopped")] = func(t *testing.T) {
			c := standing(t, size)
			j := launch(t, endless(c.output("out")), 1, c.env()...)
			j.advance(2)
			for _, v := range c.voters {
				v.Signal(syscall.SIGSTOP)
			}
			inflicted("rank or coordinator stopped for 30 s")
			opening := launch(t, play.Rank{Path: c.output("next"), Run: 1, Steps: 1}, 1, c.env()...)
			j.says(2, fmt.Sprintf(stopped, "the coordinator at"))
			opening.says(1, fmt.Sprintf(stopped, "the coordinator at"))
			for _, v := range c.voters {
				v.Signal(syscall.SIGCONT)
			}
			j.advance(3)
			j.finish()
			opening.succeed()
		}
	}
	together(t, tests)
}

// The example sets no logger, as a program in C, Fortran or Python cannot.
func readWithALateRank(t *testing.T, absent int) {
	written := launch(t, play.Rank{Path: output(t), Steps: 1}, 2)
	written.succeed()
	start := func(rank int) *rig.Process {
		return rig.In("", rig.Build(t, "examples/reader"), written.Path, "T").With("SHEAF_SIZE=2", fmt.Sprint("SHEAF_RANK=", rank)).Start(t)
	}
	first := start(1 - absent)
	(&job{t: t, processes: []*rig.Process{first}}).says(2, fmt.Sprintf(late, absent))
	second := start(absent)
	checkShares(t, second.Wait(t).Stdout+first.Wait(t).Stdout, 2)
}

func TestTheDeadAreNotWaitedFor(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T){}
	for rank, cause := range []string{"rank 0, which hosts it, is stopped or cut off", "rank 1 on host1 has not been heard from for 10s"} {
		// The defaults would outlast the test's deadline, if the host were taken for alive.
		tests[fmt.Sprint("the host of stopped rank ", rank, " dies")] = func(t *testing.T) {
			n := newNetwork(t, 2)
			j := launchOn(t, endless(output(t)), isolated(n.hosts...), "SHEAF_LISTEN=eth0")
			j.advance(2)
			rig.Must(t, syscall.Kill(j.pid(rank), syscall.SIGSTOP))
			j.says(1, fmt.Sprintf(stopped, fmt.Sprint("rank ", rank)))
			n.isolate(n.hosts[rank])
			inflicted("host of a stopped rank cut off")
			j.until("the other rank fails", func() bool { return len(j.events("error")) > 0 })
			rig.Contains(t, j.events("error")[0].Error, cause)
		}
	}
	part := func(path string) play.Rank { return play.Rank{Path: path, Run: 1, Steps: 6, Mishaps: dies(1, 3)} }
	tests["a rank on another host dies"] = func(t *testing.T) {
		j := launchOn(t, part(output(t)), isolated(newNetwork(t, 2).hosts...), "SHEAF_LISTEN=eth0", "SHEAF_LEASE=1h")
		j.fail(1, "rank 1 on host1 has died")
		j.checkFinished(3)
	}
	tests["a rank of a cluster dies"] = func(t *testing.T) {
		c := standing(t, 1)
		j := launch(t, part(c.output("out")), 2, append(c.env(), "SHEAF_LEASE=1h")...)
		j.fail(1, "rank 1 on ", "has died")
		j.checkFinished(3)
	}
	tests["a rank dies behind a site's NATS"] = func(t *testing.T) {
		rig.NeedNamespaces(t)
		c := newCluster(t)
		c.site, _, _ = strings.Cut(firstLine(t, host{}.command(actor(t, play.Part{NATS: new(play.NATS)})...).Start(t)), " ")
		c.add(host{})
		j := launchOn(t, part(c.output("out")), isolated(host{}, host{}), c.env()...)
		j.fail(1, "rank 1 on ", "has not been heard from for 10s")
	}
	tests["a rank dies while another is late"] = func(t *testing.T) {
		j := launch(t, play.Rank{Path: output(t), Steps: 1, Late: []int{2}}, 3, "SHEAF_LEASE=1h")
		(&cluster{t: t}).awaitOf(j.Path, "two ranks have joined", func(s status) bool { return s.Jobs[0].Waiting == 2 })
		j.processes[1].Signal(syscall.SIGKILL)
		rig.Contains(t, j.processes[0].Wait(t).Stderr, "rank 1 on ", "has died")
	}
	tests["a reader exits under sheaf run"] = func(t *testing.T) {
		written := launch(t, play.Rank{Path: output(t), Steps: 1}, 2)
		written.succeed()
		const script = `[ "$SHEAF_RANK" = 1 ] || exec "$@"`
		r := rig.In("", rig.Sheaf(t), "run", "-n", "2", "--", "sh", "-c", script, "sh", rig.Build(t, "examples/reader"), written.Path, "T").Run(t)
		rig.Contains(t, r.Stderr, "rank 1 of 2 exited with status 0")
	}
	together(t, tests)
}
