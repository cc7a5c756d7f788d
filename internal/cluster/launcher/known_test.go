package launcher

import (
	"strings"
	"testing"
)

// environment reads NAME=VALUE pairs, of which later ones win.
func environment(pairs ...string) Env {
	values := map[string]string{}
	for _, pair := range strings.Fields(strings.Join(pairs, " ")) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

// Each of these is rank 3 of 8, on one host.
const (
	flux     = "FLUX_TASK_RANK=3 FLUX_JOB_SIZE=8 FLUX_JOB_NNODES=1 FLUX_JOB_ID=f2b FLUX_JOB_ID_PATH=/f1a/f2b"
	pals     = "PALS_RANKID=3 PALS_LOCAL_SIZE=8 PALS_APID=a1"
	pmi      = "PMI_RANK=3 PMI_SIZE=8"
	intel    = pmi + " MPI_LOCALNRANKS=8 I_MPI_HYDRA_UUID=u1"
	jsrun    = "JSM_NAMESPACE_RANK=3 JSM_NAMESPACE_SIZE=8 JSM_NAMESPACE_LOCAL_SIZE=8 LSB_JOBID=55 PMIX_NAMESPACE=1 PMIX_RANK=3"
	spectrum = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=8"
	torch    = "RANK=3 WORLD_SIZE=8 LOCAL_WORLD_SIZE=8 MASTER_ADDR=n1 MASTER_PORT=29500"
	torchrun = torch + " TORCHELASTIC_RUN_ID=none"
	srun     = "SLURM_JOB_ID=55 SLURM_STEP_ID=0 SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8 SLURM_STEP_NUM_NODES=1"
)

// outer is a step that has started another launcher's daemons.
const outer = "SLURM_JOB_ID=55 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=2"

func TestEachLauncherGivesAPlaceAnIdentityAndItsHosts(t *testing.T) {
	for name, c := range map[string]struct{ env, otherLaunch, severalHosts string }{
		"Flux":                  {flux, "FLUX_JOB_ID=f3c", "FLUX_JOB_NNODES=2"},
		"Flux with PMI":         {flux + " " + pmi, "FLUX_JOB_ID_PATH=/f9z/f2b", "FLUX_JOB_NNODES=2"},
		"Flux on a Cray":        {flux + " PALS_RANKID=3 PALS_APID=7", "FLUX_JOB_ID=f3c", "FLUX_JOB_NNODES=2"},
		"PALS with Cray's PMI":  {pals + " " + pmi + " PMI_LOCAL_SIZE=8", "PALS_APID=a2", "PMI_LOCAL_SIZE=4"},
		"PALS with less of it":  {pals + " " + pmi, "PALS_APID=a2", "PALS_LOCAL_SIZE="},
		"PALS with PMIx":        {pals + " PMIX_RANK=3 SHEAF_SIZE=8", "PALS_APID=a2", "PALS_LOCAL_SIZE=4"},
		"Intel MPI under Slurm": {outer + " " + intel, "I_MPI_HYDRA_UUID=u2", "MPI_LOCALNRANKS=4"},
		"jsrun":                 {jsrun, "PMIX_NAMESPACE=2", "JSM_NAMESPACE_LOCAL_SIZE=4"},
		"jsrun with its MPI":    {jsrun + " " + spectrum, "LSB_JOBID=56", "JSM_NAMESPACE_LOCAL_SIZE=4"},
		"torchrun under Slurm":  {outer + " " + torchrun, "MASTER_PORT=29501", "LOCAL_WORLD_SIZE=4"},
		"its like under Slurm":  {outer + " " + torch, "MASTER_PORT=29501", "LOCAL_WORLD_SIZE=4"},
		"srun, with RANK=0":     {srun + " RANK=0 WORLD_SIZE=8", "SLURM_STEP_ID=1", "SLURM_STEP_NUM_NODES=2"},
		"one like torchrun":     {torch, "MASTER_ADDR=n2", "LOCAL_WORLD_SIZE="},
		"srun with PMI":         {srun + " " + pmi, "SLURM_STEP_ID=1", "SLURM_STEP_NUM_NODES=2"},
		"srun with PMIx":        {srun + " PMIX_RANK=3 PMIX_NAMESPACE=slurm.pmix.55.0", "SLURM_STEP_ID=1", "SLURM_STEP_NUM_NODES=2"},
		"srun on a Cray":        {srun + " PALS_RANKID=3 PALS_APID=55", "SLURM_STEP_ID=1", "SLURM_STEP_NUM_NODES=2"},
	} {
		place, err := environment(c.env).Place()
		if err != nil || place.Rank != 3 || place.Size != 8 || IsAnonymous(place.Job) {
			t.Errorf("%s gives %+v, %v", name, place, err)
		}
		if other, _ := environment(c.env, c.otherLaunch).Place(); other.Job == place.Job {
			t.Errorf("%s: with %s the launch is still %q", name, c.otherLaunch, place.Job)
		}
		if one, several := environment(c.env).Spread(), environment(c.env, c.severalHosts).Spread(); one || !several {
			t.Errorf("%s: spread is %t on one host, and %t with %s", name, one, several, c.severalHosts)
		}
		if place, err := environment(c.env, alone).Place(); err != nil || place.Size != 1 {
			t.Errorf("%s: with %s it gives %+v, %v", name, alone, place, err)
		}
	}
}

func TestARankWithoutASizeIsRefused(t *testing.T) {
	for _, sign := range []string{"PALS_RANKID=0", "PMIX_RANK=0", "PMI_ID=0", "ALPS_APP_PE=0", "PMI_RANK=0", "FLUX_TASK_RANK=0"} {
		_, err := environment(sign).Place()
		for _, phrase := range []string{sign, "communicator", "set SHEAF_SIZE", alone} {
			if err == nil || !strings.Contains(err.Error(), phrase) {
				t.Errorf("%s gives %v, without %q", sign, err, phrase)
			}
		}
	}
	if _, err := environment("SHEAF_SIZE=4").Place(); err == nil || !strings.Contains(err.Error(), "set SHEAF_RANK") {
		t.Errorf("a size without a rank gives %v", err)
	}
}

func TestAStepOfOneTaskHidesNoLauncherInsideIt(t *testing.T) {
	const shell = "SLURM_JOB_ID=55 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_STEP_NUM_NODES=1"
	for _, sign := range []string{"PMI_ID=3", "PMIX_RANK=3 PMIX_NAMESPACE=prterun-n1-7@1", "PALS_RANKID=3", "ALPS_APP_PE=3"} {
		if place, err := environment(shell, sign).Place(); err == nil {
			t.Errorf("%s gives %+v", sign, place)
		}
		if place, err := environment(shell, sign, "SHEAF_SIZE=8").Place(); err != nil || place.Rank != 3 || place.Size != 8 {
			t.Errorf("%s with a size gives %+v, %v", sign, place, err)
		}
	}
}

// A program may give its ranks their places itself.
func TestALaunchWithoutASizeHasANameAndMayBeSpread(t *testing.T) {
	if name, spread := environment(pals).Launch(), environment(pals).Spread(); name != "a1" || !spread {
		t.Errorf("it is called %q, and spread is %t", name, spread)
	}
}

func TestWhatIsNoLaunchRunsAlone(t *testing.T) {
	for _, env := range []string{
		"PMIX_RANK=0 PMIX_NAMESPACE=2678784001 OMPI_MCA_ess=singleton",
		"SLURM_JOB_ID=55 SLURM_PROCID=0 SLURM_NTASKS=16",
		"FLUX_URI=local:///run/flux/local", "LSB_JOBID=55", "RANK=3", "WORLD_SIZE=8", "SHEAF_SIZE=1",
	} {
		if place, err := environment(env).Place(); err != nil || place != (Place{Size: 1}) || environment(env).Spread() {
			t.Errorf("%s gives %+v, %v", env, place, err)
		}
	}
}
