package coordinator

import (
	"os"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// status is called with leader.mu held.
func (l *leader) status() *wire.Status {
	status := &wire.Status{Leader: bare(l.voter.self.ID), PID: os.Getpid(), Term: l.term}
	status.Host, _ = os.Hostname()
	for _, member := range l.voter.members() {
		state := "follower"
		if member.ID == l.voter.self.ID {
			state = "leader"
		} else if _, down := l.voter.network.down.Load(member.ID); down {
			state = "unreachable"
		}
		status.Voters = append(status.Voters, wire.VoterStatus{Name: bare(member.ID), State: state})
	}
	status.Jobs, status.Omitted = l.rules.Status(time.Now())
	return status
}
