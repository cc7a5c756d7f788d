package machine

import (
	"bytes"
	"cmp"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Peer is what a leader knows about the sender of requests.
type Peer struct {
	ID uuid.UUID
	wire.Peer
	Conn uint64 // its latest connection to the NATS server, or 0
	Left bool   // it has said goodbye
}

// Note records what a request tells about its sender.
func (p *Peer) Note(r *wire.Request) {
	p.Conn = r.Conn
	if r.Peer != nil {
		p.Peer = *r.Peer
	}
	if r.Beat != nil && r.Beat.Last {
		p.Left = true
	}
}

// A session ties a worker to the job that it has asked to join.
type session struct {
	Peer
	verdict
	controller *Controller
	rank       int
	// member means that the job has admitted the worker. position is then its place in Controller.members.
	member   bool
	position int

	held    *wire.Request // received, and not yet answered
	since   time.Time     // when the held request came
	waited  time.Duration // how long ago that was, counted in ticks
	lastSeq uint64        // the number of the last request that came, which is any that is held
	via     uuid.UUID     // the relay that brought the last message, if any
	silence time.Duration // since the last message, counted in ticks
}

// holds reports whether the request with that number awaits its answer.
func (s *session) holds(seq uint64) bool { return s.held != nil && s.lastSeq == seq }

// byRank orders sessions, so that no result depends on the order of a map.
func byRank(a, b *session) int {
	return cmp.Or(a.rank-b.rank, bytes.Compare(a.ID[:], b.ID[:]))
}

func (c *Controller) attach(worker uuid.UUID, rank int) *session {
	s := &session{Peer: Peer{ID: worker}, controller: c, rank: rank}
	c.sessions[worker], c.leader.sessions[worker] = s, s
	return s
}

func (c *Controller) admit(s *session) {
	if !s.member {
		s.member, s.position = true, len(c.members)
		c.members = append(c.members, s)
	}
}

// member returns a worker's session, or nil unless the job has admitted the worker.
func (c *Controller) member(worker uuid.UUID) *session {
	if s := c.sessions[worker]; s != nil && s.member {
		return s
	}
	return nil
}

// dismiss forgets a worker. If its Join is still unanswered, its next heartbeat makes it ask
// again. Any other request that it sends is a stranger's.
func (c *Controller) dismiss(worker uuid.UUID) {
	s := c.sessions[worker]
	if s == nil {
		return
	}
	delete(c.sessions, worker)
	delete(c.leader.sessions, worker)
	if s.member {
		last := c.members[len(c.members)-1]
		c.members[s.position], last.position = last, s.position
		c.members, s.member = c.members[:len(c.members)-1], false
	}
}
