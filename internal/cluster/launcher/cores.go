package launcher

import (
	"cmp"
	"strconv"
)

const (
	// EnvCores is the Go runtime's limit on the cores that it uses at once.
	EnvCores = "GOMAXPROCS"
	// EnvSharedCores is the number of cores that sheaf run has shared out.
	// It is set only if sheaf run has set EnvCores.
	EnvSharedCores = "SHEAF_SHARED_CORES"
)

// CoreShare returns a rank's share of its host's cores, rounded up. It returns 0 if the user has
// set the limit, if the rank has the host to itself, or if the launcher does not say.
//
// A Go runtime that has more cores than its share wakes idle threads, and they take cores from the
// other ranks. That makes a small step a third longer.
func (env Env) CoreShare(cores int) int {
	ranks := 0
	if l := env.current(); l != nil {
		for _, variable := range l.localSizes {
			here, _ := strconv.Atoi(env[variable]) // 0 stands for unknown
			ranks = cmp.Or(ranks, here)
		}
	}
	return env.CoreShareOf(cores, ranks)
}

// CoreShareOf is [Env.CoreShare] for a caller that knows how many ranks the host has.
func (env Env) CoreShareOf(cores, ranks int) int {
	if ranks < 2 || env[EnvCores] != "" {
		return 0
	}
	return (cores + ranks - 1) / ranks
}

// SharedCores returns the number of cores of all ranks together, if this is rank 0 and its limit is still
// the share that sheaf run gave it. Otherwise it returns 0.
func (env Env) SharedCores() int {
	cores, _ := strconv.Atoi(env[EnvSharedCores]) // 0 stands for unknown
	ranks, _ := strconv.Atoi(env[EnvSize])
	if env[EnvRank] != "0" || env[EnvCores] != strconv.Itoa(Env{}.CoreShareOf(cores, ranks)) {
		return 0
	}
	return cores
}
