//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig"
)

// family returns the command line of each process that descends from the sheaf run
// with the temporary folder tmp, which they all have in their environment.
func family(tmp string) map[int]string {
	found := map[int]string{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if env, _ := os.ReadFile(folder + "/environ"); bytes.Contains(env, []byte("TMPDIR="+tmp+"\x00")) {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			line, _ := os.ReadFile(folder + "/cmdline")
			found[pid] = string(line)
		}
	}
	return found
}

func checkNothingLeft(t *testing.T, tmp string) {
	t.Helper()
	if entries, _ := os.ReadDir(tmp); len(entries) > 0 || len(family(tmp)) > 0 {
		t.Errorf("left behind: the files %v and the processes %v", entries, family(tmp))
	}
}

func TestASignalLeavesAFinishedOutputAndNoProcess(t *testing.T) {
	t.Parallel()
	for _, voters := range []int{1, 3} {
		for _, how := range []string{"Ctrl-C", "SIGTERM", "time limit"} {
			t.Run(fmt.Sprint(how, " with ", voters), func(t *testing.T) {
				t.Parallel()
				tmp := t.TempDir()
				j := run(t, play.Rank{Path: output(t), Run: 1, Files: voters % 3, Pace: time.Millisecond}, 3, tmp, "--voters", fmt.Sprint(voters))
				j.advance(3)
				switch inflicted("signal to a job"); how {
				case "Ctrl-C":
					j.signal(syscall.SIGINT)
				case "SIGTERM":
					j.signal(syscall.SIGTERM)
				default: // a scheduler signals every process
					for pid := range family(tmp) {
						_ = syscall.Kill(pid, syscall.SIGTERM) // it may have gone already
					}
				}
				if j.wait() != 1 {
					t.Error(j.logs())
				}
				j.checkFinished(len(checkAppended(t, j, nil)))
				checkNothingLeft(t, tmp)
			})
		}
	}
}

func TestAKilledLauncherLeavesNoProcess(t *testing.T) {
	t.Parallel()
	tmp := t.TempDir()
	j := run(t, play.Rank{Path: output(t), Run: 1, Pace: time.Millisecond}, 2, tmp, "--voters", "3")
	j.advance(3)
	j.signal(syscall.SIGKILL)
	j.wait()
	rig.Until(t, "the ranks and voters have gone", func() bool { return len(family(tmp)) == 0 })
	checkAppended(t, j, nil)
}

// Under mpirun or srun there is only rank 0 to finish the output, and it is in the
// middle of a long step.
func TestRanksFinishTheOutputOnASignal(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		for _, size := range []int{1, 3} {
			j := launch(t, play.Rank{Path: output(t), Run: 1, FinishOnSignal: true, Mishaps: []play.Mishap{{Step: 3}}}, size)
			j.held()
			j.signal(sig)
			inflicted("signal to a job")
			j.wait()
			if status := j.processes[0].Wait(t).State.Sys().(syscall.WaitStatus); status.Signal() != sig {
				t.Errorf("rank 0 did not die of %v: %s", sig, j.logs())
			}
			j.checkFinished(3)
		}
	}
}

func TestSheafRunOutlivesEachOfItsVoters(t *testing.T) {
	t.Parallel()
	for _, voters := range []int{3, 5} {
		t.Run(fmt.Sprint(voters), func(t *testing.T) {
			t.Parallel()
			tmp, c := t.TempDir(), &cluster{t: t}
			j := run(t, play.Rank{Path: output(t), Run: 1, Pace: 5 * time.Millisecond}, 2, tmp, "--voters", fmt.Sprint(voters))
			j.advance(1)
			env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", j.events("open")[0].PID))
			rig.Must(t, err)
			_, secret, _ := strings.Cut(string(env), "\x00SHEAF_SECRET=")
			secret, _, _ = strings.Cut(secret, "\x00")

			for range rounds(voters-1, 20) {
				s := c.awaitOf(j.Path, "all voters are up", func(s status) bool { return allUp(s, voters) && len(family(tmp)) == 1+voters+j.size })
				for _, line := range family(tmp) {
					if strings.Contains(line, secret) {
						t.Errorf("the secret is in %q", line)
					}
				}
				rig.Must(t, syscall.Kill(s.PID, syscall.SIGKILL))
				inflicted("leader killed at a random moment")
				j.advance(5)
			}
			j.finish()
			paused("leaders killed in turn", j.longestCall())
			rig.Contains(t, j.logs(), "starting it again")
			if strings.Contains(j.logs(), secret) {
				t.Error("the secret is in the log")
			}
			checkNothingLeft(t, tmp)
		})
	}
}
