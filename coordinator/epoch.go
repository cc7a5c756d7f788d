package coordinator

import (
	"github.com/google/uuid"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// An epoch is the time for which a voter in rank 0 serves one output. To a rank that holds the
// address of an earlier epoch, the voter is as good as closed.
type epoch struct {
	number uint64
	// announced is the last job whose rank 0 has posted an announcement, or nil.
	announced    *machine.Controller
	announcement []byte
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
	return l.epoch.number, true
}

// screen deals with what a request means for the epoch, and reports whether it goes on to the
// protocol's rules. It is called with leader.mu held.
func (l *leader) screen(r *wire.Request) bool {
	switch {
	case r.Seek != nil:
		l.epoch.seekers[r.From] = r
		l.epoch.answerSeekers(&l.out)
		return false
	case r.Join != nil && r.Join.Epoch != l.epoch.number:
		l.out.Reply(r, wire.Reply{Err: wire.Pack(wire.Outdated)})
		return false
	case r.Beat != nil && r.Beat.Last:
		delete(l.epoch.seekers, r.From)
	}
	return true
}

// announce tells the ranks that seek a job that it has claimed its output.
func (l *leader) announce(job *machine.Controller, announcement []byte) {
	var out machine.Output
	l.mu.Lock()
	l.epoch.announced, l.epoch.announcement = job, announcement
	l.epoch.answerSeekers(&out)
	l.mu.Unlock()
	l.emit(l.log, &out)
}

// answerSeekers gives out the announcement only while its job waits for ranks. At any other time
// a rank's Join would begin another job, which would wait for rank 0 while rank 0 waits for it.
func (e *epoch) answerSeekers(out *machine.Output) {
	if e.announced == nil {
		return
	}
	job := e.announced.Job()
	if job.Phase != machine.Claimed || job.Failure != nil {
		return
	}
	for _, r := range e.seekers {
		if r.Seek.Path == job.Path && r.Seek.Token == job.Token {
			out.Reply(r, wire.Reply{Broadcast: string(e.announcement)})
			delete(e.seekers, r.From)
		}
	}
}
