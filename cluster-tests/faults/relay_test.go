//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// relays returns the ranks that listen as a relay.
func (j *job) relays() (ranks []int) {
	for _, e := range j.events("start") {
		pid := j.pid(e.Rank)
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/unix", pid))
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for line := range strings.Lines(string(table)) {
			const listening = "00010000"
			f := strings.Fields(line)
			if len(f) == 8 && f[3] == listening && strings.HasPrefix(f[7], "@sheaf-relay-") && slices.ContainsFunc(descriptors, func(fd string) bool {
				target, _ := os.Readlink(fd)
				return target == "socket:["+f[6]+"]"
			}) {
				ranks = append(ranks, e.Rank)
			}
		}
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}

func (j *job) kill(rank int, sig syscall.Signal) {
	j.t.Helper()
	rig.Must(j.t, syscall.Kill(j.pid(rank), sig))
	inflicted(fmt.Sprint("relay, or rank behind one: ", sig))
}

// hidden starts a cluster whose voters cannot see the ranks' processes, as on other hosts.
func hidden(t *testing.T, size int) *cluster {
	rig.NeedNamespaces(t)
	c := newCluster(t)
	for range size {
		c.add(host{ownPIDs: true})
	}
	return c
}

// hiddenBehindSite is hidden for one voter that uses a site's NATS server.
func hiddenBehindSite(t *testing.T) *cluster {
	c := hidden(t, 0)
	c.site, _, _ = strings.Cut(firstLine(t, host{}.command(actor(t, play.Part{NATS: new(play.NATS)})...).Start(t)), " ")
	c.add(host{ownPIDs: true})
	return c
}

// The rank that relays in the jobs of launchRelayed. Rank 0 is left to end the job.
const relayRank = 1

// launchRelayed starts a job of which relayRank comes first, and waits until it has written.
func launchRelayed(t *testing.T, part play.Rank, hosts []host, env ...string) *job {
	t.Helper()
	isStanding := slices.ContainsFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "SHEAF_COORDINATOR=") })
	for rank := range hosts {
		if rank != relayRank && (rank != 0 || isStanding) {
			part.Late = append(part.Late, rank)
		}
	}
	j := launchOn(t, part, hosts, env...)
	j.until("a rank relays", func() bool { return slices.Equal(j.relays(), []int{relayRank}) })
	touch(t, j.Path+".go")
	j.advance(2)
	return j
}

func continuing(path string) play.Rank {
	part := endless(path)
	part.OnLoss = worker.Continue
	return part
}

// finishWithout ends a job that has continued, and checks that it has lost just those ranks.
func (j *job) finishWithout(lost ...int) {
	j.t.Helper()
	j.advance(3)
	touch(j.t, j.Path+".stop")
	j.until("the others have closed", func() bool { return len(j.events("close")) == j.size-len(lost) })
	steps := j.acknowledged()
	j.checkFinished(steps)
	f, err := reader.Open(j.Path)
	rig.Must(j.t, err)
	defer f.Close()
	if missing := f.Missing(steps - 1); !slices.Equal(missing, lost) {
		j.t.Errorf("the last step lacks the ranks %v, not %v", missing, lost)
	}
}

// A lease of an hour would outlast the test, so each death is noticed without one.
func TestALostRelayTakesNoRankWithIt(t *testing.T) {
	t.Parallel()
	const forever = "SHEAF_LEASE=1h"
	four := make([]host, 4)
	starts := map[string]func(*testing.T, func(string) play.Rank, string) *job{
		"a cluster": func(t *testing.T, part func(string) play.Rank, lease string) *job {
			c := hidden(t, 1)
			return launchRelayed(t, part(c.output("out")), four, append(c.env(), lease)...)
		},
		"a site's NATS": func(t *testing.T, part func(string) play.Rank, lease string) *job {
			c := hiddenBehindSite(t)
			return launchRelayed(t, part(c.output("out")), four, append(c.env(), lease)...)
		},
		"rank 0 hosts": func(t *testing.T, part func(string) play.Rank, lease string) *job {
			hosts := newNetwork(t, 2).hosts
			// The default settings choose a relay here.
			return launchRelayed(t, part(output(t)), append(isolated(hosts[0]), hosts[1], hosts[1], hosts[1]), "SHEAF_LISTEN=eth0", "SHEAF_RELAY=", lease)
		},
	}
	for way, start := range starts {
		tests := map[string]func(*testing.T){}
		for _, forks := range []bool{false, true} {
			tests[fmt.Sprint(way, "/killed, then a rank behind the next; forked: ", forks)] = func(t *testing.T) {
				j := start(t, func(path string) play.Rank {
					part := continuing(path)
					part.Fork = forks
					return part
				}, forever)
				j.kill(relayRank, syscall.SIGKILL)
				j.advance(3)
				behind := 2
				if slices.Contains(j.relays(), behind) {
					behind++
				}
				j.kill(behind, syscall.SIGKILL)
				j.finishWithout(relayRank, behind)
			}
		}
		tests[way+"/killed under abort"] = func(t *testing.T) {
			j := start(t, endless, forever)
			j.kill(relayRank, syscall.SIGKILL)
			j.fail(3, "rank 1 on ", "has died")
		}
		tests[way+"/closes and exits"] = func(t *testing.T) {
			start(t, func(path string) play.Rank {
				part := continuing(path)
				part.Mishaps = []play.Mishap{{Rank: relayRank, Step: 3, Quit: true}}
				return part
			}, forever).finishAfter(4, relayRank)
		}
		tests[way+"/stopped for longer than the lease"] = func(t *testing.T) {
			j := start(t, continuing, "SHEAF_LEASE=5s")
			j.kill(relayRank, syscall.SIGSTOP)
			j.advance(3)
			j.kill(relayRank, syscall.SIGCONT)
			rig.Contains(t, j.processes[relayRank].Wait(t).Stderr, "taken for dead")
			j.finishWithout(relayRank)
		}
		together(t, tests)
	}
}

func (j *job) finishAfter(step int, lost ...int) {
	j.t.Helper()
	j.until(fmt.Sprint("step ", step), func() bool { return j.acknowledged() >= step })
	j.finishWithout(lost...)
}

func TestARelayThatIsKilledIsRestartedAlone(t *testing.T) {
	t.Parallel()
	j := run(t, endless(output(t)), 4, t.TempDir(), "--restart", "3")
	for kills := range 3 {
		j.until("all have joined", func() bool { return len(j.events("open")) == j.size+kills })
		j.advance(2)
		j.kill(j.relays()[0], syscall.SIGKILL)
	}
	j.until("all have joined", func() bool { return len(j.events("open")) == j.size+3 })
	j.finish()
	if starts := len(j.events("start")); starts != j.size+3 {
		t.Errorf("%d processes were started", starts)
	}
}

func TestEachHostAndJobHasOneRelay(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, 3)
	c := n.cluster(1)
	a, b := n.hosts[1], n.hosts[2]
	env := append(c.env(), "SHEAF_RELAY=")
	// Rank 5 is in a container, and cannot see the processes of the others on its host.
	spread := launchOn(t, continuing(c.output("spread")), append([]host{a, a, a, b, b}, isolated(b)...), env...)
	other := launchOn(t, endless(c.output("other")), []host{a, a}, env...)
	near := launchOn(t, endless(c.output("near")), []host{n.hosts[0], n.hosts[0]}, env...)
	for j, want := range map[*job]int{spread: 3, other: 1, near: 0} {
		j.advance(2)
		if got := j.relays(); len(got) != want {
			t.Errorf("%s has the relays %v, want %d", j.Path, got, want)
		}
	}
	other.finish()
	near.finish()
	n.isolate(b)
	inflicted("host with a relay cut off")
	spread.finishWithout(3, 4, 5)
}

// stoppedBehindRelays returns cases for TestLateAndStoppedRanksAreWaitedForAndNamed.
func stoppedBehindRelays() map[string]func(*testing.T) {
	start := func(t *testing.T, c *cluster, size int) *job {
		return launchRelayed(t, continuing(c.output("out")), make([]host, size), c.env()...)
	}
	// outlast lets a stopped rank go on once it has been waited for three leases.
	outlast := func(j *job, rank int) {
		j.says(2, fmt.Sprintf(stopped, "rank"))
		j.kill(rank, syscall.SIGCONT)
	}
	killLeader := func(c *cluster) {
		s := c.whole(len(c.voters))
		c.voters[slices.IndexFunc(c.voters, func(v *voter) bool { return v.address == s.Leader })].kill()
	}
	return map[string]func(*testing.T){
		"the relay is stopped": func(t *testing.T) {
			j := start(t, hidden(t, 1), 4)
			stopAndResume(j, relayRank)
			if log := j.logs(); regexp.MustCompile(`waiting for ranks.*silent`).MatchString(log) {
				t.Errorf("others were blamed:\n%s", log)
			}
		},
		"a rank is stopped, and its relay and the leader die": func(t *testing.T) {
			c := hidden(t, 3)
			j := start(t, c, 4)
			j.advance(40) // by when the relay has reached all voters
			j.kill(2, syscall.SIGSTOP)
			j.kill(relayRank, syscall.SIGKILL)
			killLeader(c)
			outlast(j, 2)
			j.finishWithout(relayRank)
		},
		"a rank is stopped behind a site's NATS, and its relay dies": func(t *testing.T) {
			j := start(t, hiddenBehindSite(t), 3)
			j.kill(2, syscall.SIGSTOP)
			j.kill(relayRank, syscall.SIGKILL)
			outlast(j, 2)
			j.finishWithout(relayRank)
		},
		"the relay dies, and the only other rank of its host is stopped": func(t *testing.T) {
			hosts := newNetwork(t, 2).hosts
			j := launchRelayed(t, continuing(output(t)), append(isolated(hosts[0]), hosts[1], hosts[1]), "SHEAF_LISTEN=eth0")
			j.kill(2, syscall.SIGSTOP)
			j.kill(relayRank, syscall.SIGKILL)
			outlast(j, 2)
			j.finishWithout(relayRank)
		},
		"the relay dies while rank 0, which hosts, is stopped": func(t *testing.T) {
			j := launchRelayed(t, continuing(output(t)), make([]host, 4))
			j.kill(0, syscall.SIGSTOP)
			j.kill(relayRank, syscall.SIGKILL)
			j.says(4, fmt.Sprintf(stopped, "rank 0")) // twice from each of the others
			j.kill(0, syscall.SIGCONT)
			j.finishWithout(relayRank)
		},
		"the voters are stopped, and the relay dies": func(t *testing.T) {
			c := standing(t, 1)
			j := start(t, c, 3)
			c.voters[0].Signal(syscall.SIGSTOP)
			j.kill(relayRank, syscall.SIGKILL)
			j.says(2, fmt.Sprintf(stopped, "the coordinator at"))
			c.voters[0].Signal(syscall.SIGCONT)
			j.finishWithout(relayRank)
		},
	}
}
