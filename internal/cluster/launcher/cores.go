package launcher

import (
	"cmp"
	"strconv"
)

// EnvCores is the Go runtime's limit on the cores that it uses at once.
const EnvCores = "GOMAXPROCS"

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
