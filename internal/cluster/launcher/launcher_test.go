package launcher

import (
	"maps"
	"slices"
	"testing"
	"time"
)

func TestLaunchesThatShareAJobHaveNamesOfTheirOwn(t *testing.T) {
	step := map[string]string{"SLURM_JOB_ID": "55", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2"}
	openMPI := map[string]string{"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2", "PMIX_NAMESPACE": "1234"}
	stepWithPMI := maps.Clone(step)
	stepWithPMI["PMI_RANK"], stepWithPMI["PMI_SIZE"] = "0", "2"
	for _, c := range []struct {
		env     map[string]string
		differs string
	}{
		{step, "SLURM_STEP_ID"},
		{step, "SLURM_RESTART_COUNT"},
		{step, "SLURM_CLUSTER_NAME"},
		{stepWithPMI, "SLURM_STEP_ID"},
		{openMPI, "OMPI_MCA_orte_precondition_transports"},
		{openMPI, EnvJob},
	} {
		other := maps.Clone(c.env)
		other[c.differs] = "7"
		if first, second := jobOf(t, c.env), jobOf(t, other); first == second || IsAnonymous(first) {
			t.Errorf("launches that differ in %s are called %q and %q", c.differs, first, second)
		}
	}
}

func jobOf(t *testing.T, env map[string]string) string {
	t.Helper()
	place, err := Env(env).Place()
	if err != nil {
		t.Fatal(err)
	}
	return place.Job
}

func TestAWaitIsMentionedSoonAndThenRarely(t *testing.T) {
	want := []time.Duration{5 * time.Second, 30 * time.Second, 3 * time.Minute, 13 * time.Minute, 23 * time.Minute}
	var reminder Reminder
	for range 2 { // the second wait starts afresh
		var got []time.Duration
		for waited := time.Duration(0); waited <= defaultWait; waited += time.Second {
			if reminder.Due(waited) {
				got = append(got, waited)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("it is mentioned after %v, not %v", got, want)
		}
	}
}
