package coordinator

import (
	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// An epoch is the time for which a voter in rank 0 serves one output. To a rank that holds the
// address of an earlier epoch, the voter is as good as closed.
type epoch struct {
	number uint64
	// host is the Join with which rank 0 has announced the epoch, or nil until that has come.
	host *wire.Join
	// seekers has the latest Seek of each rank that waits for the announcement.
	seekers map[uuid.UUID]*wire.Request
}

// Renew readies a lone voter that has been drained for the next output of the process that
// hosts it. The voter forgets its jobs, and admits only ranks that name the epoch which Renew
// returns. It fails if a rank has come since [Coordinator.Drain].
func (c *Coordinator) Renew() (epoch uint64, ok bool) {
	l := c.leader.Load()
	if l == nil {
		return 0, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.rules.Idle() {
		return 0, false
	}
	for controller, j := range l.jobs {
		controller.Expire()
		j.wake()
	}
	l.epoch.number++
	l.epoch.host = nil
	return l.epoch.number, true
}

// screen deals with what a request means for the epoch, and reports whether it goes on to the
// protocol's rules. It is called with leader.mu held.
func (l *leader) screen(r *wire.Request) bool {
	e := &l.epoch
	switch {
	case r.Seek != nil:
		e.seekers[r.From] = r
	case r.Beat != nil && r.Beat.Last:
		delete(e.seekers, r.From)
		return true
	case r.Join == nil:
		return true
	case r.Join.Epoch != e.number:
		l.out.Reply(r, wire.Reply{Err: wire.Pack(wire.Outdated)})
		return false
	case r.Join.Announce == nil:
		return true
	default:
		e.host = r.Join
	}
	for _, seeker := range e.seekers {
		if s := seeker.Seek; e.host != nil && s.After < e.number && s.Path == e.host.Path && s.Token == e.host.Token {
			l.out.Reply(seeker, wire.Reply{Broadcast: string(e.host.Announce)})
			delete(e.seekers, seeker.From)
		}
	}
	return r.Seek == nil
}
