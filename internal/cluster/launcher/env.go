package launcher

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sheaf/sheaf/bpindex"
)

// The variables through which sheaf run, or a user, talks to a worker.
const (
	EnvRank        = "SHEAF_RANK"
	EnvSize        = "SHEAF_SIZE"
	EnvJob         = "SHEAF_JOB"
	EnvAttempt     = "SHEAF_ATTEMPT"
	EnvCoordinator = "SHEAF_COORDINATOR"
	EnvSecret      = "SHEAF_SECRET"
	EnvSecretFile  = "SHEAF_SECRET_FILE"
	EnvListen      = "SHEAF_LISTEN"
	EnvPort        = "SHEAF_PORT"     // rank 0's port, or a range of them
	EnvAnnounce    = "SHEAF_ANNOUNCE" // lets rank 0 leave the secret beside the output, for sheaf status
	EnvRelay       = "SHEAF_RELAY"    // 1 or 0: whether the ranks of a host share a relay
	EnvExport      = "SHEAF_EXPORT"
	EnvForce       = "SHEAF_FORCE"
	EnvOnLoss      = "SHEAF_ON_LOSS"
	EnvBuffer      = "SHEAF_BUFFER"
	EnvLease       = "SHEAF_LEASE"
	EnvJoinTimeout = "SHEAF_JOIN_TIMEOUT"
)

// An Env is the environment at one moment, by the names of its variables.
type Env map[string]string

// Environ reads the environment. Each entry point, such as an open or a command, calls it
// once and passes the result down. The result is not kept for the next entry point, since a
// program may change its environment in between.
func Environ() Env {
	entries := os.Environ()
	env := make(Env, len(entries))
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// Buffer returns the size of a writer's buffer for pending steps: the given one, or if that
// is zero the environment's, or else the default.
func (env Env) Buffer(given int64) (int, error) {
	if given < 0 {
		return 0, fmt.Errorf("the buffer cannot have %d bytes", given)
	}
	text := env[EnvBuffer]
	if given > 0 || text == "" {
		return int(cmp.Or(given, 256<<20)), nil
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > bpindex.MaxBytes {
		return 0, fmt.Errorf("%s=%q is not a size such as 64MiB", EnvBuffer, text)
	}
	return int(size), nil
}
