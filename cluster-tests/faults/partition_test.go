//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
)

func TestAMinorityNeverAcknowledgesAndAMajorityGoesOn(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, 5)
	c, near, far := n.cluster(3), n.hosts[3], n.hosts[4]
	start := func(name string, env string, hosts ...host) *job {
		j := launchOn(t, play.Rank{Path: c.output(name), Run: 1, Files: 1, Pace: 5 * time.Millisecond}, hosts, append(c.env(), env)...)
		j.advance(2)
		return j
	}
	majority := start("majority", "SHEAF_LEASE=1m", far, far)
	patient, impatient := start("patient", "SHEAF_LEASE=1m", near, near), start("impatient", "SHEAF_LEASE=3s", near, near)

	// The leader and two jobs are cut off together.
	n.isolate(c.leader().host, near)
	cut := play.Now()
	inflicted("leader cut off")
	majority.advance(20)
	impatient.fail(2, "has had no leader")
	c.await("the majority has finished its output", func(s status) bool { return s.Jobs[0].Phase == "done" || len(s.Jobs) == 2 })
	impatient.checkFinished(len(checkAppended(t, impatient, nil)))
	for _, e := range slices.Concat(patient.events("ack"), impatient.events("ack")) {
		if e.Call > cut {
			t.Errorf("the minority acknowledged step %d", e.Steps-1)
		}
	}

	n.heal()
	for _, j := range []*job{patient, majority} {
		j.advance(5)
		j.finish()
		j.checkHistory(nil)
	}
}

// A nemesis does one harm, and returns what undoes it.
type nemesis struct {
	name string
	do   func() (undo func())
}

func nemeses(t *testing.T, rng *rand.Rand, n *network, c *cluster, j *job) []nemesis {
	// minority returns as many voters as may fail, the leader often among them.
	minority := func() (voters []*voter, hosts []host) {
		first := c.voters[rng.IntN(len(c.voters))]
		if rng.IntN(3) > 0 {
			first = c.leader()
		}
		rest := c.others(first)
		rng.Shuffle(len(rest), func(a, b int) { rest[a], rest[b] = rest[b], rest[a] })
		for _, v := range append(rest[:len(c.voters)/2-1], first) {
			voters, hosts = append(voters, v), append(hosts, v.host)
		}
		return voters, hosts
	}
	each := func(voters []*voter, do func(*voter)) {
		for _, v := range voters {
			do(v)
		}
	}
	return []nemesis{
		{"voters killed", func() func() {
			voters, _ := minority()
			each(voters, (*voter).kill)
			return func() { each(voters, func(v *voter) { v.start(t) }) }
		}},
		{"voters paused", func() func() {
			voters, _ := minority()
			each(voters, func(v *voter) { v.Signal(syscall.SIGSTOP) })
			return func() { each(voters, func(v *voter) { v.Signal(syscall.SIGCONT) }) }
		}},
		{"voters cut off", func() func() {
			_, hosts := minority()
			n.isolate(hosts...)
			return n.heal
		}},
		{"voters cut off from voters only", func() func() {
			_, hosts := minority()
			n.drop(fmt.Sprintf("ip saddr %s ip daddr != %[1]s tcp dport 4301", set(hosts...)), fmt.Sprintf("ip daddr %s ip saddr != %[1]s tcp dport 4301", set(hosts...)))
			return n.heal
		}},
		{"voters heard but deaf", func() func() {
			_, hosts := minority()
			n.drop("ip daddr " + set(hosts...))
			return n.heal
		}},
		{"packet loss of 5 to 20%", func() func() {
			n.drop(fmt.Sprintf("numgen random mod 100 < %d", 5+rng.IntN(16)))
			return n.heal
		}},
		{"rank cut off or paused for less than its lease", func() func() {
			if rank := rng.IntN(j.size); rng.IntN(2) == 0 {
				n.isolate(n.hosts[len(c.voters)+rank])
			} else {
				j.processes[rank].Signal(syscall.SIGSTOP)
			}
			time.Sleep(time.Duration(rng.IntN(1000)) * time.Millisecond)
			j.signal(syscall.SIGCONT)
			n.heal()
			return func() {}
		}},
	}
}

// The job must get on during each fault, and not only after it.
func TestAJobGoesOnThroughRandomFaults(t *testing.T) {
	t.Parallel()
	for round := range rounds(1, 8) {
		voters := 3 + round%2*2
		t.Run(fmt.Sprint(round, " with ", voters, " voters"), func(t *testing.T) {
			t.Parallel()
			rng, n := rig.Seeded(t), newNetwork(t, voters+3)
			c := n.cluster(voters)
			j := launchOn(t, play.Rank{Path: c.output("out"), Run: 1, Files: 1, Pace: 10 * time.Millisecond}, n.hosts[voters:], append(c.env(), "SHEAF_LEASE=1m")...)
			j.advance(1)
			var reads []play.Event
			all := nemeses(t, rng, n, c, j)
			for range rounds(1, 5) {
				for _, i := range rng.Perm(len(all)) {
					t.Log(time.Now().Format(time.StampMilli), all[i].name)
					undo := all[i].do()
					inflicted(all[i].name)
					for goal := j.acknowledged() + 3; j.acknowledged() < goal; time.Sleep(20 * time.Millisecond) {
						reads = append(reads, look(t, j.Path))
						j.failIfStuck()
					}
					undo()
					c.whole(voters)
				}
			}
			j.finish()
			j.checkHistory(append(reads, look(t, j.Path)))
			paused("random faults", j.longestCall())
		})
	}
}

func (j *job) failIfStuck() {
	j.t.Helper()
	var last int64
	for _, e := range j.events("ack") {
		last = max(last, e.Return)
	}
	if len(j.events("error")) > 0 || time.Duration(play.Now()-last) > 2*time.Minute {
		j.t.Fatalf("the job has stopped:\n%s", j.logs())
	}
}
