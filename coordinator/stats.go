package coordinator

import (
	"sync"
	"time"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
)

// Stats describes a voter's state and its work so far.
type Stats struct {
	// Healthy means that it knows a leader and is connected to NATS.
	Healthy bool
	Leading bool
	// Term is raft's, and Applied the last entry of the log that has taken effect.
	Term, Applied uint64
	Voters        int
	// Jobs counts those that have not ended, and Ranks their ranks.
	Jobs, Ranks int
	// Connections counts those to the voter's own NATS server, and Messages what it has received from any.
	Connections int
	Messages    uint64

	// The rest count what it has done as the leader, since it started.
	JobsFinished, JobsFailed uint64
	Steps, StepsRefused      uint64
	Bytes                    uint64 // that the ranks wrote in those steps
	RanksLost                uint64
	// CommitTime adds up, over all steps, the time from the last fragment to the answer.
	CommitTime time.Duration
	// Dropped counts the messages that came faster than it could take them, and
	// the connections that its NATS server cut for that. Their senders try again.
	Dropped uint64
}

// Stats returns the voter's current figures.
func (c *Coordinator) Stats() Stats {
	c.counts.mu.Lock()
	s := c.counts.Stats
	c.counts.mu.Unlock()
	s.Healthy, s.Leading = c.voter.leaderName() != "" && c.broker.conn.IsConnected(), c.leader.Load() != nil
	s.Term, s.Applied, s.Voters = c.voter.raft.CurrentTerm(), c.voter.raft.AppliedIndex(), len(c.voter.members())
	s.Dropped, s.Messages = c.broker.dropped(), c.broker.conn.Stats().InMsgs
	if server := c.broker.server; server != nil {
		s.Connections = max(0, server.NumClients()-1) // one is the voter's own
	}
	for _, job := range c.voter.fsm.jobs() {
		if job.Phase != machine.Done {
			s.Jobs, s.Ranks = s.Jobs+1, s.Ranks+job.Size
		}
	}
	return s
}

type counters struct {
	mu sync.Mutex
	Stats
}

// count notes a proposal that has taken effect, and left its job in state.
func (n *counters) count(proposal *machine.Action, state *machine.Job) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch c := &proposal.Command; {
	case c.Commit != nil:
		n.Bytes += uint64(proposal.Written)
		n.Steps += uint64(c.Commit.Steps())
		if c.Commit.Refusal != nil {
			n.StepsRefused++
		}
	case c.Lose != nil:
		n.RanksLost += uint64(1 + len(c.Lose.Others))
	case c.Finish && state.Failure != nil:
		n.JobsFailed++
	case c.Finish:
		n.JobsFinished++
	}
}

func (n *counters) time(began time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.CommitTime += time.Since(began)
}
