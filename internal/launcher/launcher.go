// Package launcher learns a process's place in its job from the environment
// that sheaf run, Open MPI, MPICH or Slurm gave it.
package launcher

import (
	"fmt"
	"strconv"
	"strings"
)

// The variables through which sheaf run, or a user, talks to a worker.
const (
	EnvRank        = "SHEAF_RANK"
	EnvSize        = "SHEAF_SIZE"
	EnvJob         = "SHEAF_JOB"
	EnvAttempt     = "SHEAF_ATTEMPT"
	EnvCoordinator = "SHEAF_COORDINATOR"
	EnvSecret      = "SHEAF_SECRET"
	EnvExport      = "SHEAF_EXPORT"
	EnvForce       = "SHEAF_FORCE"
	EnvOnLoss      = "SHEAF_ON_LOSS"
	EnvBuffer      = "SHEAF_BUFFER"
	EnvLease       = "SHEAF_LEASE"
	EnvJoinTimeout = "SHEAF_JOIN_TIMEOUT"
)

// MaxSize is the most ranks in a job.
const MaxSize = 1 << 20

// A Place is a rank of a job.
type Place struct {
	Rank, Size int
	// Job tells launches apart. It is empty under MPICH, which has no such name.
	Job string
}

// Check reports a rank that is not one of the job's.
func (p Place) Check() error {
	if p.Size < 1 || p.Size > MaxSize {
		return fmt.Errorf("a job has 1 to %d ranks, not %d", MaxSize, p.Size)
	}
	if p.Rank < 0 || p.Rank >= p.Size {
		return fmt.Errorf("a job of %d ranks has no rank %d", p.Size, p.Rank)
	}
	return nil
}

// Innermost first: mpirun inside a Slurm allocation leaves Slurm's variables set.
// SLURM_PROCID alone proves nothing, since a batch script has it without srun.
var launchers = []struct {
	sign, rank, size string
	job              []string
}{
	{EnvRank, EnvRank, EnvSize, nil},
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", []string{"PMIX_NAMESPACE"}},
	{"PMI_RANK", "PMI_RANK", "PMI_SIZE", []string{"SLURM_JOB_ID"}},
	{"SLURM_STEP_ID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", []string{"SLURM_JOB_ID", "SLURM_STEP_ID"}},
}

// Detect returns this process's place. With no launcher it is rank 0 of 1.
func Detect(getenv func(string) string) (Place, error) {
	for _, l := range launchers {
		if getenv(l.sign) == "" {
			continue
		}
		rank, rankErr := strconv.Atoi(getenv(l.rank))
		size, sizeErr := strconv.Atoi(getenv(l.size))
		if rankErr != nil || sizeErr != nil {
			return Place{}, fmt.Errorf("%s=%q and %s=%q must both be numbers", l.rank, getenv(l.rank), l.size, getenv(l.size))
		}
		place := Place{Rank: rank, Size: size, Job: getenv(EnvJob)}
		if place.Job == "" {
			var parts []string
			for _, name := range l.job {
				parts = append(parts, getenv(name))
			}
			place.Job = strings.Join(parts, ".")
		}
		if err := place.Check(); err != nil {
			return Place{}, fmt.Errorf("%s and %s: %w", l.rank, l.size, err)
		}
		return place, nil
	}
	return Place{Size: 1}, nil
}
