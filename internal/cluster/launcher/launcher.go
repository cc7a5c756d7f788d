// Package launcher is the one place that reads the environment. It finds there a process's
// place in its job, whichever launcher started it, and the settings that the user has made.
package launcher

import (
	"cmp"
	"fmt"
	"strconv"
)

// MaxSize is the most ranks in a job.
const MaxSize = 1 << 20

// A Place is a rank of a job.
type Place struct {
	Rank, Size int
	// Job tells launches apart. It is empty for ranks that were started by hand without one.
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

// Place returns this process's place. With no sign of a launcher it is rank 0 of 1.
func (env Env) Place() (Place, error) {
	l := env.current()
	if l == nil {
		if size := env[EnvSize]; size != "" && size != "1" {
			return Place{}, fmt.Errorf("%s=%s, but no launcher says which rank this is: set %s", EnvSize, size, EnvRank)
		}
		return Place{Size: 1}, nil
	}
	sizeVariable := l.sizeVariable(env)
	if env[sizeVariable] == "" {
		return Place{}, fmt.Errorf("%s=%s makes this process a rank of a job, but no %s says how many ranks it has: "+
			"open with a communicator, or set %s to their number; to run alone, set %s", l.rank, env[l.rank], cmp.Or(l.size, "variable"), EnvSize, alone)
	}
	rank, rankErr := strconv.Atoi(env[l.rank])
	size, sizeErr := strconv.Atoi(env[sizeVariable])
	if rankErr != nil || sizeErr != nil {
		return Place{}, fmt.Errorf("%s=%q and %s=%q must both be numbers", l.rank, env[l.rank], sizeVariable, env[sizeVariable])
	}
	place := Place{Rank: rank, Size: size, Job: env.Launch()}
	if err := place.Check(); err != nil {
		return Place{}, fmt.Errorf("%s and %s: %w", l.rank, sizeVariable, err)
	}
	return place, nil
}

// CheckWorldOfOne is for a process whose MPI says that it is the only rank. If the launcher
// has started more, it is not that MPI's, and each of them would take itself for the whole job.
func (env Env) CheckWorldOfOne() error {
	place, _ := env.Place() // a launcher that tells no size contradicts nothing
	if place.Size <= 1 {
		return nil
	}
	return fmt.Errorf("MPI_COMM_WORLD has 1 rank, but %s=%d: start the program with the launcher of the MPI that it was built with; "+
		"to run each process alone, pass MPI_COMM_SELF or set %s", env.current().sizeVariable(env), place.Size, alone)
}
