package compat

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/script"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// killInSmallSteps returns an output whose ranks were killed after they had begun to write zeros ahead of
// their steps. Both cells of its array T hold the number of the step.
func killInSmallSteps(t *testing.T) (path string) {
	path, s := filepath.Join(t.TempDir(), "out.bp"), new(script.Script)
	for step := range 50_000 {
		s.Add(step, oracle.Row("T", 0, 2, 0, int32(step)), oracle.Row("T", 1, 2, 1, int32(step)))
	}
	rank := rig.In("", oracle.ScriptRank(t, s, path)...).With("SHEAF_SIZE=2", "SHEAF_JOB=killed")
	ranks := []*rig.Process{rank.With("SHEAF_RANK=0").Start(t), rank.With("SHEAF_RANK=1").Start(t)}
	rig.Until(t, "there are 40 steps", func() bool {
		f, err := reader.Open(path)
		if err != nil {
			return false
		}
		defer f.Close()
		return f.Steps() >= 40
	})
	for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} { // so that neither sees the other die
		for _, p := range ranks {
			p.Signal(sig)
		}
	}
	for _, p := range ranks {
		p.Wait(t)
	}
	subfile, err := os.Stat(path + ".dir/out.bp.1")
	rig.Must(t, err)
	if subfile.Size() < 256<<10 {
		t.Fatalf("the subfile has %d bytes, and so no zeros were written ahead", subfile.Size())
	}
	return path
}

func TestTheZerosThatAKilledRankLeavesDisturbNoReader(t *testing.T) {
	t.Parallel()
	putNumber := func(job *jobtest.Job) {
		step := int32(job.Writers[0].Steps())
		job.Step(func(s *worker.Step, _ int) error {
			return worker.Put(s, "T", []int32{step, step}, worker.Global([]int{2}, []int{0}, []int{2}))
		})
	}
	for _, appending := range []bool{false, true} {
		path := killInSmallSteps(t)
		oracle.Sheaf(t, "", "verify", path).Output(t)
		if appending {
			job := jobtest.Append(t, path, 1, worker.Options{})
			putNumber(job)
			job.Close()
		} else {
			oracle.Sheaf(t, "", "recover", path).Output(t)
		}
		oracle.Sheaf(t, "", "verify", path).Output(t)

		f, err := reader.Open(path)
		rig.Must(t, err)
		twin := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 1, worker.Options{})
		for range f.Steps() {
			putNumber(twin)
		}
		twin.Close()
		rig.Must(t, f.Close())
		for _, bpls := range []string{tools.ADIOS1(t, "bpls"), tools.ADIOS2(t, "bpls")} {
			got, want := rig.In("", bpls, "-ld", path).Output(t), rig.In("", bpls, "-ld", twin.Path).Output(t)
			if got != want {
				t.Errorf("%s gives\n%.2000s\nwant\n%.2000s", bpls, got, want)
			}
			rig.Contains(t, got, " 39")
		}
	}
}
