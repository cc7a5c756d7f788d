package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// Timeouts bound the waits of a job.
type Timeouts struct {
	// Lease is how long a process may be silent if nothing shows that it still exists.
	Lease time.Duration
	// Patience is how long a silent process is waited for if it does exist, as one that
	// is stopped does. A lease that the user chose is the limit for both.
	Patience time.Duration
	// JoinTimeout is how long ranks wait for the next to come.
	JoinTimeout time.Duration
}

const (
	defaultLease = 10 * time.Second
	// defaultWait is for a rank that may be alive.
	defaultWait = 30 * time.Minute
)

// Timeouts returns a job's timeouts. One that is given as zero comes from the environment,
// or else is the default.
func (env Env) Timeouts(givenLease, givenJoin time.Duration) (Timeouts, error) {
	lease, leaseErr := env.duration(givenLease, EnvLease, defaultLease)
	patience, _ := env.duration(givenLease, EnvLease, defaultWait)
	join, joinErr := env.duration(givenJoin, EnvJoinTimeout, defaultWait)
	if err := errors.Join(leaseErr, joinErr); err != nil {
		return Timeouts{}, err
	}
	return Timeouts{Lease: lease, Patience: patience, JoinTimeout: join}, wire.Settings{Lease: lease, JoinTimeout: join, OnLoss: wire.Abort}.Check()
}

func (env Env) duration(given time.Duration, variable string, otherwise time.Duration) (time.Duration, error) {
	text := env[variable]
	if given != 0 || text == "" {
		return cmp.Or(given, otherwise), nil
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%s=%q is not a duration such as 30s", variable, text)
	}
	return d, nil
}
