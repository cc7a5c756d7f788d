//go:build linux

package faults

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

// mpiruns are Debian's two, kept to loopback. Hydra starts a proxy for each of its hosts.
var mpiruns = map[string][]string{
	"MPICH":              {"mpirun.mpich", "-launcher", "fork", "-iface", "lo"},
	"MPICH on two hosts": {"mpirun.mpich", "-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1,127.0.0.2", "-genv", "SHEAF_LISTEN", "127.0.0.1"},
	"Open MPI":           {"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"},
}

// mpirun starts two ranks, each behind a shell that runs a script first.
func mpirun(t *testing.T, name string, part play.Rank, script string, env ...string) *job {
	t.Helper()
	launcher := tools.Tool(t, mpiruns[name][0], "mpich, openmpi-bin")
	wrapper := []string{"-n", "2", "sh", "-c", `rank=$PMI_RANK$OMPI_COMM_WORLD_RANK; ` + script + `; "$@"; exit`, "sh"}
	args := slices.Concat([]string{launcher}, mpiruns[name][1:], wrapper, actor(t, play.Part{Rank: &part}))
	// Open MPI's launches race to make a session folder, if they share one.
	return &job{t: t, Rank: part, size: 2, processes: []*rig.Process{rig.In("", args...).With(env...).With("TMPDIR=" + t.TempDir()).Start(t)}}
}

// checkUnmixed waits for launches that each tried to append two steps. The values of a rank
// that had strayed into another launch would not be those of the step's run.
func checkUnmixed(t *testing.T, jobs ...*job) (winners int) {
	t.Helper()
	var want []int
	for _, j := range jobs {
		j.wait()
		if len(j.events("close")) == j.size {
			want = append(want, j.Run, j.Run)
		} else if len(j.events("open")) > 0 {
			t.Errorf("only some ranks of launch %d wrote:\n%s", j.Run, j.logs())
		}
	}
	if len(want) > 0 {
		if runs, _ := readBack(t, jobs[0].Path); !slices.Equal(slices.Sorted(slices.Values(runs)), want) {
			t.Errorf("the output has the runs %v, not %v", runs, want)
		}
	}
	return len(want) / 2
}

func TestTwoLaunchesOnOnePathNeverMix(t *testing.T) {
	t.Parallel()
	for name := range mpiruns {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := standing(t, 1)
			// A launch may get the output after one of its ranks has been refused. On another
			// host, that rank cannot be told from a late one.
			const impatient = "SHEAF_JOIN_TIMEOUT=10s"
			for way, env := range [][]string{nil, c.env()} {
				// Rank 0 of one launch and rank 1 of the other are there, and would make a job.
				first := mpirun(t, name, play.Rank{Path: c.output(fmt.Sprint(way)), Run: 1, Append: true, More: 2, Late: []int{1}}, ":", env...)
				first.until("it holds the output", func() bool {
					leases, _ := filepath.Glob(first.Path + ".journal/1/*.lease")
					return len(leases) > 0
				})
				second := mpirun(t, name, play.Rank{Path: first.Path, Run: 2, Append: true, More: 2, Late: []int{0}}, ":", append(env, impatient)...)
				second.until("its rank 1 has an answer", func() bool { return len(second.events("error"))+len(second.events("open")) > 0 })
				rig.Contains(t, second.logs()+second.processes[0].Stdout(), "another job is writing it")
				touch(t, first.Path+".go")
				first.succeed()
				checkUnmixed(t, first, second)
			}
			for round := range rounds(2, 15) {
				part := play.Rank{Path: c.output(fmt.Sprint("race", round)), Run: 1, Append: true, More: 2}
				first := mpirun(t, name, part, ":", impatient)
				part.Run = 2
				if checkUnmixed(t, first, mpirun(t, name, part, ":", impatient)) == 0 {
					t.Errorf("neither launch wrote:\n%s", first.logs())
				}
			}
		})
	}
}

func TestARankThatComesTwiceStopsLaunchesWithoutAName(t *testing.T) {
	t.Parallel()
	part := play.Rank{Path: output(t), Run: 1, Steps: 1, Late: []int{2}}
	j := launch(t, part, 3, "SHEAF_JOB=")
	(&cluster{t: t}).awaitOf(j.Path, "two ranks have joined", func(s status) bool { return s.Jobs[0].Waiting == 2 })
	twin := rig.In("", actor(t, play.Part{Rank: &part})...).With("SHEAF_SIZE=3", "SHEAF_RANK=1").Start(t)
	for _, p := range []*rig.Process{twin, j.processes[0], j.processes[1]} {
		rig.Contains(t, p.Wait(t).Stderr, "two processes are rank 1", "its own SHEAF_JOB")
	}
}

// A launcher lets the other ranks run on when one exits with status 0.
func TestARankThatExitsBeforeItJoinsIsMissed(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T){}
	for _, name := range []string{"MPICH", "Open MPI"} {
		for rank := range 2 {
			tests[fmt.Sprint(name, "/rank ", rank)] = func(t *testing.T) {
				j := mpirun(t, name, play.Rank{Path: output(t), Steps: 1}, fmt.Sprintf("[ $rank != %d ] || exit 0", rank))
				j.fail(1, fmt.Sprint("rank ", rank, " has exited without joining"))
			}
		}
		tests[name+"/a late rank is not taken for one"] = func(t *testing.T) {
			j := mpirun(t, name, play.Rank{Path: output(t), Run: 1, Steps: 1, Late: []int{1}}, ":")
			j.says(1, fmt.Sprintf(late, 1))
			touch(t, j.Path+".go")
			j.succeed()
		}
	}
	together(t, tests)
}
