//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/worker"
)

// crash leaves an output whose two ranks were killed in its third step.
func crash(t *testing.T, part play.Rank, hosts []host, env ...string) {
	t.Helper()
	part.Run, part.Steps, part.Mishaps = 1, 9, []play.Mishap{{Rank: 0, Step: 2}, {Rank: 1, Step: 2}}
	j := launchOn(t, part, hosts, env...)
	j.until("both are in the step", func() bool { return len(j.events("held")) == 2 })
	for _, pid := range []int{j.pid(0), j.pid(1)} {
		rig.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	j.wait()
}

// restart appends a step. Its own timeouts are shorter than any lease that it meets.
func restart(t *testing.T, path string, env ...string) *job {
	t.Helper()
	j := launch(t, play.Rank{Path: path, Run: 2, Append: true, More: 1}, 2, append(env, "SHEAF_LEASE=2s", "SHEAF_JOIN_TIMEOUT=4s")...)
	j.succeed()
	checkAppended(t, j, []int{1, 1})
	return j
}

func blamesNoRank(t *testing.T, logs string) {
	t.Helper()
	if strings.Contains(logs, "needs the other ranks") {
		t.Errorf("the wait for a lease is blamed on ranks that are there:\n%s", logs)
	}
}

func TestARestartAfterACrash(t *testing.T) {
	t.Parallel()
	const waits = "for the lease of an earlier job to run out"
	together(t, map[string]func(*testing.T){
		"does not wait for a job that is provably dead": func(t *testing.T) {
			path := output(t)
			crash(t, play.Rank{Path: path}, make([]host, 2), "SHEAF_LEASE=1h")
			if holder, dead := new(fence.Watch).Holder(path); holder != 0 || !dead {
				t.Errorf("a reader finds the holder %d, dead: %t", holder, dead)
			}
			if client.AwaitsLease(storage.OS, path)() {
				t.Error("a restart would take itself to wait for the lease")
			}
			restart(t, path)
		},
		"does not wait for the dead ranks of a cluster": func(t *testing.T) {
			c := standing(t, 1)
			crash(t, play.Rank{Path: c.output("out"), OnLoss: worker.Wait}, make([]host, 2), append(c.env(), "SHEAF_LEASE=1h")...)
			restart(t, c.output("out"), c.env()...)
		},
		"waits for a job on another host, and says why": func(t *testing.T) {
			rig.NeedNamespaces(t)
			path := output(t)
			crash(t, play.Rank{Path: path}, isolated(host{}, host{}), "SHEAF_LEASE=12s")
			logs := restart(t, path).logs()
			rig.Contains(t, logs, waits, "SHEAF_LEASE was 12s", "waiting for rank 0 to join", "may be waiting out the lease")
			blamesNoRank(t, logs)
		},
		"by sheaf recover waits for a job on another host, and says why": func(t *testing.T) {
			rig.NeedNamespaces(t)
			path := output(t)
			crash(t, play.Rank{Path: path}, isolated(host{}, host{}), "SHEAF_LEASE=3s")
			r := rig.In("", rig.Sheaf(t), "recover", path).Run(t)
			rig.Contains(t, r.Stderr+r.Stdout, "waiting out the lease", "finished with 2 steps")
		},
		"waits for a cluster's ranks on another host, and says why": func(t *testing.T) {
			rig.NeedNamespaces(t)
			c := standing(t, 1)
			crash(t, play.Rank{Path: c.output("out")}, isolated(host{}, host{}), append(c.env(), "SHEAF_LEASE=12s")...)
			logs := restart(t, c.output("out"), c.env()...).logs()
			rig.Contains(t, logs, waits, "SHEAF_LEASE was 12s")
			blamesNoRank(t, logs)
		},
		"waits for a dead voter that may come back": func(t *testing.T) {
			c := standing(t, 1)
			j := launch(t, play.Rank{Path: c.output("out"), Run: 1, Steps: 9, Mishaps: []play.Mishap{{Step: 2}}}, 1, append(c.env(), "SHEAF_LEASE=12s")...)
			j.held()
			c.voters[0].kill()
			rig.Contains(t, restart(t, j.Path).logs(), waits)
		},
		"waits out a lease that names no process": func(t *testing.T) {
			path := output(t)
			crash(t, play.Rank{Path: path}, make([]host, 2))
			leases, _ := filepath.Glob(path + ".journal/1/*.lease")
			rig.Must(t, os.WriteFile(leases[0], fmt.Appendf(nil, "lease_ms %010d\nbeat %020d\n", 12000, 7), 0o666))
			rig.Contains(t, restart(t, path).logs(), waits, "SHEAF_LEASE was 12s")
		},
	})
}

func TestAStoppedJobKeepsItsOutput(t *testing.T) {
	t.Parallel()
	c := standing(t, 1)
	refusedWhileStopped := func(t *testing.T, j *job, env ...string) {
		j.advance(2)
		j.signal(syscall.SIGSTOP)
		inflicted("whole job stopped, and kept from a second launch")
		// A last beat may still show the job alive in the ordinary way.
		rig.Until(t, "a second launch is told that the job is stopped", func() bool {
			second := launch(t, play.Rank{Path: j.Path, Run: 2, Steps: 1, Replace: true}, 2, env...)
			second.fail(2, "another job is writing it")
			return strings.Contains(second.events("error")[0].Error, "is stopped")
		})
		if holder, dead := new(fence.Watch).Holder(j.Path); holder != 1 || dead {
			t.Errorf("a reader finds the holder %d, dead: %t", holder, dead)
		}
		j.signal(syscall.SIGCONT)
		j.advance(2)
		j.finish()
	}
	together(t, map[string]func(*testing.T){
		"rank 0 hosts": func(t *testing.T) { refusedWhileStopped(t, launch(t, endless(output(t)), 2)) },
		"from sheaf recover": func(t *testing.T) {
			j := launch(t, play.Rank{Path: output(t), Run: 1, Steps: 3, Mishaps: []play.Mishap{{Step: 2}}}, 1)
			pid := j.held()
			j.signal(syscall.SIGSTOP)
			rig.Until(t, "sheaf recover is refused before it waits", func() bool {
				r := rig.In("", rig.Sheaf(t), "recover", j.Path).Run(t)
				rig.Contains(t, r.Stderr, "another job is writing it")
				return strings.Contains(r.Stderr, fmt.Sprintf("process %d on this host is stopped", pid)) && !strings.Contains(r.Stderr, "waiting")
			})
			j.signal(syscall.SIGCONT)
			touch(t, j.Path+".go")
			j.succeed()
			j.checkFinished(3)
		},
		"a cluster": func(t *testing.T) {
			refusedWhileStopped(t, launch(t, endless(c.output("out")), 2, c.env()...), c.env()...)
		},
		"but not a copy of it": func(t *testing.T) {
			j := launch(t, play.Rank{Path: output(t), Run: 1, Steps: 9, Mishaps: []play.Mishap{{Step: 2}}}, 1, "SHEAF_LEASE=1s")
			j.held()
			copied := output(t)
			rig.In("", "cp", "-r", filepath.Dir(j.Path)+"/.", filepath.Dir(copied)).Output(t)
			restart(t, copied)
			if runs, _ := readBack(t, j.Path); !slices.Equal(runs, []int{1, 1}) {
				t.Errorf("the original has the runs %v", runs)
			}
		},
	})
}
