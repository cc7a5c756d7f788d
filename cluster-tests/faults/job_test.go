//go:build linux

package faults

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/reader"
)

// A job is the processes that run one part as all of its ranks.
type job struct {
	t *testing.T
	play.Rank
	size      int
	processes []*rig.Process // the ranks, or the one sheaf run
	parsed    []int          // bytes of each one's output
	seen      []play.Event
}

// relayed has even a small job on one host use a relay, as a large one does.
const relayed = "SHEAF_RELAY=1"

func output(t *testing.T) string { return filepath.Join(t.TempDir(), "out.bp") }

// launch starts ranks as a scheduler would: each by itself, and nobody watching.
func launch(t *testing.T, part play.Rank, size int, env ...string) *job {
	t.Helper()
	return launchOn(t, part, slices.Repeat([]host{{}}, size), env...)
}

func launchOn(t *testing.T, part play.Rank, hosts []host, env ...string) *job {
	t.Helper()
	j := &job{t: t, Rank: part, size: len(hosts)}
	env = slices.Concat([]string{fmt.Sprint("SHEAF_SIZE=", len(hosts)), "SHEAF_JOB=" + rand.Text(), relayed}, env)
	for rank, h := range hosts {
		command := h.command(actor(t, play.Part{Rank: &part})...).With(env...).With(fmt.Sprint("SHEAF_RANK=", rank))
		j.processes = append(j.processes, command.Start(t))
	}
	return j
}

// run starts ranks under sheaf run, whose temporary files go in tmp.
func run(t *testing.T, part play.Rank, size int, tmp string, flags ...string) *job {
	t.Helper()
	return runWith(t, part, size, []string{"TMPDIR=" + tmp}, flags...)
}

func runWith(t *testing.T, part play.Rank, size int, env []string, flags ...string) *job {
	t.Helper()
	args := slices.Concat([]string{rig.Sheaf(t), "run", "-n", fmt.Sprint(size)}, flags, []string{"--"}, actor(t, play.Part{Rank: &part}))
	return &job{t: t, Rank: part, size: size, processes: []*rig.Process{rig.In("", args...).With(relayed).With(env...).Start(t)}}
}

// events returns those of a kind so far.
func (j *job) events(kind string) (events []play.Event) {
	j.t.Helper()
	if j.parsed == nil {
		j.parsed = make([]int, len(j.processes))
	}
	for i, p := range j.processes {
		for line := range strings.Lines(p.Stdout()[j.parsed[i]:]) {
			var e play.Event
			if strings.HasSuffix(line, "\n") && !strings.HasPrefix(line, "{") {
				j.parsed[i] += len(line) // a launcher's own words
			} else if strings.HasSuffix(line, "\n") {
				rig.Must(j.t, json.Unmarshal([]byte(line), &e))
				j.seen, j.parsed[i] = append(j.seen, e), j.parsed[i]+len(line)
			}
		}
	}
	for _, e := range j.seen {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

// acknowledged returns the most steps that any rank has been told of.
func (j *job) acknowledged() (steps int) {
	for _, e := range slices.Concat(j.events("open"), j.events("ack")) {
		steps = max(steps, e.Steps)
	}
	return steps
}

func (j *job) until(what string, holds func() bool) {
	j.t.Helper()
	rig.Until(j.t, what, func() bool {
		over := !slices.ContainsFunc(j.processes, func(p *rig.Process) bool { return !p.Ended() })
		if held := holds(); held || !over {
			return held
		}
		j.t.Fatalf("the job ended before %s:\n%s", what, j.logs())
		return false
	})
}

// advance waits for so many more steps.
func (j *job) advance(steps int) {
	j.t.Helper()
	goal := j.acknowledged() + steps
	j.until(fmt.Sprint("step ", goal), func() bool { return j.acknowledged() >= goal })
}

// held waits for a mishap, and returns the process that it befell.
func (j *job) held() (pid int) {
	j.t.Helper()
	j.until("its mishap", func() bool { return len(j.events("held")) > 0 })
	return j.events("held")[0].PID
}

// pid returns the process of a rank that has started, as this process numbers it.
func (j *job) pid(rank int) (pid int) {
	j.t.Helper()
	if len(j.processes) < j.size || j.Fork {
		for _, e := range j.events("start") {
			if e.Rank == rank {
				pid = e.PID
			}
		}
		return pid
	}
	// It is the last of any wrappers.
	for next := (process.Relative{ID: process.ID{PID: j.processes[rank].Pid()}}); ; {
		children := next.Children()
		if len(children) == 0 {
			return next.PID
		}
		next = children[0]
	}
}

func (j *job) signal(sig syscall.Signal) {
	for _, p := range j.processes {
		p.Signal(sig)
	}
}

// wait fails the test if a process hangs, and returns the worst exit status.
func (j *job) wait() (status int) {
	j.t.Helper()
	for _, p := range j.processes {
		if r := p.Wait(j.t); strings.Contains(r.Stderr, "panic:") || strings.Contains(r.Stderr, "DATA RACE") {
			j.t.Fatal(r.Stderr)
		} else {
			status = cmp.Or(status, r.Code)
		}
	}
	return status
}

// succeed waits for every rank to close without an error.
func (j *job) succeed() {
	j.t.Helper()
	if j.wait() != 0 || len(j.events("close")) != j.size {
		j.t.Fatalf("the job failed:\n%s", j.logs())
	}
}

// finish has a job without an end close its output, and checks that.
func (j *job) finish() {
	j.t.Helper()
	touch(j.t, j.Path+".stop")
	j.succeed()
	j.checkFinished(j.acknowledged())
}

// fail waits for the job, in which so many ranks must get an error with the words.
func (j *job) fail(ranks int, words ...string) {
	j.t.Helper()
	status, failures := j.wait(), j.events("error")
	if status == 0 || len(failures) != ranks {
		j.t.Fatalf("status %d and %d errors, not %d:\n%s", status, len(failures), ranks, j.logs())
	}
	for _, e := range failures {
		rig.Contains(j.t, e.Error, words...)
	}
}

func (j *job) logs() (text string) {
	for _, p := range j.processes {
		text += p.Stderr()
	}
	return text
}

func (j *job) longestCall() (d time.Duration) {
	for _, e := range slices.Concat(j.events("open"), j.events("ack"), j.events("close")) {
		d = max(d, time.Duration(e.Return-e.Call))
	}
	return d
}

// checkFinished checks an output that only this job has written.
func (j *job) checkFinished(steps int) {
	j.t.Helper()
	if runs, finished := readBack(j.t, j.Path); !finished || !slices.Equal(runs, slices.Repeat([]int{j.Run}, steps)) {
		j.t.Fatalf("finished: %t, with %d steps, not %d, of the runs %v\n%s", finished, len(runs), steps, slices.Compact(runs), j.logs())
	}
	if _, err := os.Stat(j.Path + ".journal"); err == nil {
		j.t.Fatalf("the journal is left:\n%s", rig.Snapshot(j.t, j.Path+".journal"))
	}
}

// readBack checks every cell of an output, and returns the run that wrote each step.
func readBack(t *testing.T, path string) (runs []int, finished bool) {
	t.Helper()
	f, err := reader.Open(path)
	rig.Must(t, err)
	defer f.Close()
	for step := range f.Steps() {
		run, err := play.Check(t.Context(), f, step)
		rig.Must(t, err)
		runs = append(runs, run)
	}
	tally.Lock()
	defer tally.Unlock()
	tally.steps += len(runs)
	return runs, f.Finished()
}
