package cli

import (
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
)

func TestStatusOfACrashedOutput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sheaf := func(line string) rig.Command { return oracle.Sheaf(t, dir, strings.Fields(line)...) }
	// Started as a rank, with no launcher, the demo is one process that hosts its own coordinator.
	job := sheaf("demo --as-rank --size 512 --steps 10000 --compress 1").Start(t)
	rig.Until(t, "the job answers", func() bool { return strings.Contains(sheaf("status heat.bp").Run(t).Stdout, "writing") })
	job.Signal(syscall.SIGKILL)
	job.Wait(t)

	r := sheaf("status heat.bp").Run(t)
	rig.Expect(t, r, 1, "heat.bp: its job has crashed", "sheaf recover")
	if strings.Contains(r.Stderr, "refused") {
		t.Errorf("it tried the dead coordinator: %v", r)
	}
}

func TestStatusOfAJobThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sheaf := func(line string) rig.Command { return oracle.Sheaf(t, dir, strings.Fields(line)...) }
	job := sheaf("demo --as-rank --size 512 --steps 10000 --compress 1").Start(t)
	rig.Until(t, "the job answers", func() bool { return strings.Contains(sheaf("status heat.bp").Run(t).Stdout, "writing") })
	// A stopped process is not dead, so its coordinator is asked.
	job.Signal(syscall.SIGSTOP)
	r := sheaf("status heat.bp").Run(t)
	job.Signal(syscall.SIGKILL)
	job.Wait(t)
	rig.Expect(t, r, 1, "heat.bp: its job does not answer", "sheaf recover")
}
