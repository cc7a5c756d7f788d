package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
)

// mostThroughSockets is the size of the largest job whose ranks reach their relays as real ones
// do. That takes five more descriptors for each rank, and two more goroutines.
const mostThroughSockets = 10_000

type job struct {
	Ranks, Voters, Steps int
	PerHost, Padding     int
	// Failover kills the leader before the last step.
	Failover bool
	// Progress reports each order as it ends.
	Progress bool
	// Idle is a pause before the close, in which the leader has only heartbeats to answer.
	Idle           time.Duration
	Path, Profiles string
}

type figures struct {
	// These run from the order until the last rank has returned. step is the median
	// of those after the first.
	open, first, step, last, close time.Duration
	// commit, from the last fragment to the last answer, and cpu are the leader's medians.
	commit, cpu time.Duration
	peak, index int64
	blocks      int
	// messages is the median of what the leader gets in a step, and connections the most that a voter had.
	messages    int64
	connections int
	// These add up all voters.
	committed, lost, dropped uint64
	elections                uint64
}

// measure runs the job in a folder of its own under parent, and reads its output back.
func (j job) measure(ctx context.Context, parent string) (f figures, err error) {
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return f, err
	}
	defer os.RemoveAll(dir)
	j.Path = filepath.Join(dir, "scale.bp")
	if f, err = j.write(ctx, dir); err != nil {
		return f, err
	}
	info, err := os.Stat(j.Path)
	if err != nil {
		return f, err
	}
	f.index = info.Size()
	f.blocks, err = j.check(ctx)
	return f, err
}

func (j job) write(ctx context.Context, dir string) (f figures, err error) {
	var voters, ranks []*child
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	defer func() {
		if err != nil {
			kill()
		}
		if stopped := errors.Join(stop(ranks), stop(voters)); err == nil {
			err = stopped
		}
	}()
	secret := launcher.EnvSecret + "=" + rand.Text()
	var addresses []string
	for i := range j.Voters {
		p := part{Job: j, Voter: true, First: i, Join: addresses}
		if j.Voters > 1 {
			p.Dir = filepath.Join(dir, fmt.Sprint("voter", i))
		}
		c, err := start(ctx, p, secret)
		if err != nil {
			return f, err
		}
		voters = append(voters, c)
		reports, err := ask[report](voters[i:], "report")
		if err != nil {
			return f, err
		}
		addresses = append(addresses, reports[0].Address)
	}
	for _, p := range j.rankParts() {
		c, err := start(ctx, p, secret, launcher.EnvCoordinator+"="+strings.Join(addresses, ","))
		if err != nil {
			return f, err
		}
		ranks = append(ranks, c)
	}
	return j.drive(voters, ranks)
}

// rankParts deals the ranks out to processes, within their limit on open files. Each host's ranks
// are spread over all the processes, or in a very large job are together in one.
func (j job) rankParts() (parts []part) {
	if j.Ranks <= mostThroughSockets {
		processes := min(j.Ranks, max(4, j.Ranks/1000))
		for first := range processes {
			parts = append(parts, part{Job: j, First: first, End: j.Ranks, Stride: processes})
		}
		return parts
	}
	size := max(1, 2500/j.PerHost) * j.PerHost
	for first := 0; first < j.Ranks; first += size {
		parts = append(parts, part{Job: j, First: first, End: min(first+size, j.Ranks), Stride: 1})
	}
	return parts
}

func (j job) drive(voters, ranks []*child) (f figures, err error) {
	initial, err := ask[report](voters, "report")
	if err != nil {
		return f, err
	}
	var walls, commits, cpus []time.Duration
	var messages []int64
	var killed []report
	before := initial
	for i, order := range slices.Concat([]string{"open"}, slices.Repeat([]string{"step"}, j.Steps), []string{"close"}) {
		if leader := slices.IndexFunc(before, func(r report) bool { return r.Leading }); j.Failover && i == j.Steps {
			if leader < 0 {
				return f, errors.New("there is no leader to kill")
			}
			voters[leader].kill()
			killed = append(killed, before[leader])
			voters, before = slices.Delete(slices.Clone(voters), leader, leader+1), slices.Delete(slices.Clone(before), leader, leader+1)
		}
		if order == "close" && j.Idle > 0 {
			if before, err = j.idle(voters, before); err != nil {
				return f, err
			}
		}
		began := time.Now()
		if _, err := ask[bool](ranks, order); err != nil {
			return f, err
		}
		walls = append(walls, time.Since(began))
		after, err := ask[report](voters, "report")
		if err != nil {
			return f, err
		}
		var commit, cpu time.Duration
		var received int64
		for i, r := range after {
			f.peak = max(f.peak, r.Peak)
			received, f.connections = max(received, int64(r.Messages-before[i].Messages)), max(f.connections, r.Connections)
			commit, cpu = max(commit, r.CommitTime-before[i].CommitTime), max(cpu, r.CPU-before[i].CPU)
		}
		before, commits, cpus = after, append(commits, commit), append(cpus, cpu)
		messages = append(messages, received)
		if j.Progress {
			fmt.Fprintf(os.Stderr, "%s: %s, commit %s, leader's CPU %s and peak %d MiB, %d messages\n", order, ms(walls[i]), ms(commit), ms(cpu), f.peak>>20, received)
		}
	}
	f.messages = median(messages[2 : j.Steps+1])
	f.open, f.first, f.last, f.close = walls[0], walls[1], walls[j.Steps], walls[j.Steps+1]
	f.step, f.commit, f.cpu = median(walls[2:j.Steps+1]), median(commits[2:j.Steps+1]), median(cpus[2:j.Steps+1])
	for _, r := range append(before, killed...) {
		f.peak, f.elections = max(f.peak, r.Peak), max(f.elections, r.Term-initial[0].Term)
		f.committed, f.lost, f.dropped = f.committed+r.Steps, f.lost+r.RanksLost, f.dropped+r.Dropped
	}
	return f, nil
}

// idle reports the leader's CPU during a pause, and returns how the voters stand after it.
func (j job) idle(voters []*child, before []report) ([]report, error) {
	time.Sleep(j.Idle)
	after, err := ask[report](voters, "report")
	for i, r := range after {
		if r.Leading {
			fmt.Fprintf(os.Stderr, "idle: leader's CPU %s a second\n", ms(time.Duration(float64(r.CPU-before[i].CPU)/j.Idle.Seconds())))
		}
	}
	return after, err
}

func median[T ~int64](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
