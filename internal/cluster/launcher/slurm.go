package launcher

import (
	"os"
	"strings"

	"github.com/sheaf/sheaf/internal/cluster/process"
)

// A Slurm step may start another launcher, and a rank of another launcher may run srun.
// Either way a process has the variables of both. The functions here tell which is the inner.

const (
	slurmRank   = "SLURM_PROCID"
	slurmSize   = "SLURM_STEP_NUM_TASKS"
	slurmDaemon = "slurmstepd"
)

// isSlurmTask reports a step in which none of the launchers that follow Slurm in the table is at
// work. SLURM_PROCID alone proves nothing, since a batch script has it without srun.
func isSlurmTask(env Env) bool {
	// Slurm's plugins and users' scripts repeat Slurm's values under other launchers' names.
	contradicts := func(variable, slurms string) bool {
		return env[variable] != "" && env[variable] != env[slurms]
	}
	namespace := env["PMIX_NAMESPACE"]
	otherPMIx := env["PMIX_RANK"] != "" && namespace != "" && !strings.HasPrefix(namespace, "slurm.") && isNoSingleton(env)
	otherTorch := env["RANK"] != "" && contradicts("WORLD_SIZE", slurmSize)
	otherCray := contradicts("PALS_RANKID", slurmRank) || contradicts("ALPS_APP_PE", slurmRank)
	return env["SLURM_STEP_ID"] != "" && env["PMI_ID"] == "" && !otherPMIx && !otherTorch && !otherCray
}

// hasRunSrun reports whether this process has l's variables only because srun passed them on.
// That is so if Slurm's daemon is the nearest of any launcher, and its task began with them.
func (l *launcher) hasRunSrun(env Env) bool {
	if l.rank == EnvRank || l.rank == slurmRank || env["SLURM_STEP_ID"] == "" {
		return false
	}
	task := process.Relative{ID: process.ID{PID: os.Getpid()}}
	for ancestor := range process.Ancestors {
		if isDaemon(ancestor.Name) {
			return ancestor.Name == slurmDaemon && task.Getenv(l.rank) == env[l.rank] && task.Getenv(l.size) == env[l.size]
		}
		task = ancestor
	}
	return false
}
