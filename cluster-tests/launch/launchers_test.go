package launch

import (
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/script"
)

// These are further environments for [rig.Launch].
const (
	flux  = "FLUX_JOB_ID=f2b FLUX_JOB_NNODES=1 FLUX_TASK_RANK={rank} FLUX_JOB_SIZE={size}"
	pals  = "PALS_APID=a1 PALS_RANKID={rank} PALS_LOCAL_SIZE={size} PMIX_RANK={rank}"
	jsrun = "LSB_JOBID=55 PMIX_NAMESPACE=1 JSM_NAMESPACE_RANK={rank} JSM_NAMESPACE_SIZE={size} JSM_NAMESPACE_LOCAL_SIZE={size}"
	torch = "TORCHELASTIC_RUN_ID=none MASTER_PORT=29500 RANK={rank} WORLD_SIZE={size} LOCAL_WORLD_SIZE={size}"
	// A batch script has these, and so has whatever it starts without srun.
	batch = "SLURM_JOB_ID=55 SLURM_PROCID=0 SLURM_NTASKS=16"
	// mpirun's daemons are themselves a step.
	daemon = "SLURM_JOB_ID=55 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"
)

func TestLaunchers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		environment string
		ranks       []int
	}{
		"none":                 {"", []int{0}},
		"batch script":         {batch, []int{0}},
		"Open MPI":             {rig.OpenMPI, []int{2, 1, 0}},
		"MPICH":                {rig.MPICH, []int{0, 1, 2}},
		"Slurm":                {rig.Slurm, []int{1, 2, 0}},
		"Flux":                 {flux, []int{1, 0}},
		"PALS, told the size":  {pals + " SHEAF_SIZE={size}", []int{1, 0}},
		"jsrun":                {jsrun, []int{1, 0}},
		"torchrun under Slurm": {daemon + " " + torch, []int{1, 0}},
		"Open MPI under Slurm": {daemon + " " + rig.OpenMPI, []int{0, 1, 2}},
		"MPICH under Slurm":    {daemon + " " + rig.MPICH, []int{2, 0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, size := t.TempDir(), len(c.ranks)
			o := oracle.Output{Script: oracle.Everything(size, 2), BP: filepath.Join(dir, "out.bp")}
			for _, r := range rig.Launch(t, rig.In(dir, oracle.ScriptRank(t, o.Script, o.BP)...), size, c.environment, c.ranks...) {
				rig.Expect(t, r, 0)
			}
			if got := rig.Names(t, dir); got != "out.bp out.bp.dir" {
				t.Errorf("the job left %s", got)
			}
			oracle.Try(t, oracle.Dump, o)
		})
	}
}

func TestRanksThatAreNotToldTheirNumberWriteNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, r := range rig.Launch(t, rig.In(dir, rig.Build(t, "examples/writer"), "out.bp"), 2, pals, 0, 1) {
		if r.Code == 0 || !strings.Contains(r.Stderr, "set SHEAF_SIZE") {
			t.Error(r)
		}
	}
	if got := rig.Names(t, dir); got != "" {
		t.Errorf("they left %s", got)
	}
}

func TestASerialProgramThatInheritsARankHearsHowToRunAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writer := rig.In(dir, rig.Build(t, "examples/writer"), "out.bp")
	reader := rig.In(dir, rig.Build(t, "examples/reader"), "out.bp", "height")
	writer.With("PMI_RANK=5", "PMI_SIZE=8", "SHEAF_RANK=0", "SHEAF_SIZE=1").Output(t)
	writer.Args = []string{writer.Args[0], "other.bp"}
	var waiting []*rig.Process
	for i, program := range []rig.Command{writer, writer, reader, reader} {
		waiting = append(waiting, program.With(fmt.Sprint("PMI_RANK=", i%2*5), "PMI_SIZE=8", fmt.Sprint("SHEAF_JOB=", i/2)).Start(t))
	}
	for i, p := range waiting {
		rig.Until(t, "it says something", func() bool { return strings.Contains(p.Stderr(), "\n") })
		first, _, _ := strings.Cut(p.Stderr(), "\n")
		if !strings.Contains(first, fmt.Sprintf("because PMI_RANK=%d and PMI_SIZE=8", i%2*5)) || !strings.Contains(first, "set SHEAF_RANK=0 SHEAF_SIZE=1") {
			t.Errorf("process %d begins with: %s", i, first)
		}
	}
}

func TestExampleWriter(t *testing.T) {
	t.Parallel()
	dir, writer := t.TempDir(), rig.Build(t, "examples/writer")
	oracle.Sheaf(t, dir, "run", "-n", "7", "--export", "wave.h5", "--", writer, "wave.bp").Output(t)
	rig.In(dir, writer, "alone.bp").Output(t)
	if oracle.Sheaf(t, dir, "dump", "wave.bp").Output(t) != oracle.Sheaf(t, dir, "dump", "alone.bp").Output(t) {
		t.Error("seven ranks and one give different values")
	}

	s := &script.Script{Attributes: oracle.Attributes{"height/units": "m"}}
	for step := range 5 {
		p := oracle.Share("height", 0.0, []int{60, 80}, step, 0, 1)
		for i := range p.Data.([]float64) {
			p.Data.([]float64)[i] = math.Sin(math.Hypot(float64(i/80), float64(i%80))/4 - float64(step))
		}
		s.Add(step, p)
	}
	oracle.Try(t, oracle.H5py, oracle.Output{Script: s, H5: filepath.Join(dir, "wave.h5")})
}

func TestRunSharesTheCoresUnlessTheUserHasSetALimit(t *testing.T) {
	t.Parallel()
	cores := runtime.GOMAXPROCS(0)
	for given, want := range map[string]string{"": strconv.Itoa((cores + 1) / 2), "7": "7"} {
		c := oracle.Sheaf(t, t.TempDir(), "run", "-n", "2", "printenv", "GOMAXPROCS")
		c.Env = append(c.Env, "GOMAXPROCS="+given)
		if got := strings.Fields(c.Output(t)); !slices.Equal(got, []string{want, want}) {
			t.Errorf("with GOMAXPROCS=%s on %d cores, the ranks had %q", given, cores, got)
		}
	}
}

func TestRunGivesEachRankItsPlace(t *testing.T) {
	t.Parallel()
	c := oracle.Sheaf(t, t.TempDir(), "run", "-n", "3", "sh", "-c", `echo "$SHEAF_RANK/$SHEAF_SIZE:$(cat):$0"`, "--force")
	c.Stdin = "typed"
	got := strings.Fields(c.Output(t))
	slices.Sort(got)
	if !slices.Equal(got, []string{"0/3:typed:--force", "1/3::--force", "2/3::--force"}) {
		t.Errorf("the ranks printed %q", got)
	}
}
