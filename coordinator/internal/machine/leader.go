package machine

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Leader is what a voter knows in a term that it won, beyond the replicated state. It
// hands requests to the controllers of their jobs. It answers heartbeats itself, so that a
// job whose driver is busy with files still looks alive.
//
// The caller must serialize all calls to a Leader and to its controllers.
type Leader struct {
	term      uint64
	canExport bool
	newID     func() uuid.UUID

	jobs     []*Controller // in the order in which they began
	sessions map[uuid.UUID]*session
	window   window
	effects  Effects
}

// Effects are what the driver must do about a request. They are valid until the next request.
type Effects struct {
	Output
	// Started is the controller of a new job, which needs a driver.
	Started *Controller
	// Woken are the controllers whose Wait must end.
	Woken []*Controller
}

// NewLeader returns a leader that has no jobs yet. newID draws the ID of each new job.
func NewLeader(term uint64, canExport bool, newID func() uuid.UUID) *Leader {
	return &Leader{term: term, canExport: canExport, newID: newID, sessions: map[uuid.UUID]*session{}, window: newWindow()}
}

// Control takes up a job where its replicated state says it is. A job that has no phase is
// new, and still to be proposed.
func (l *Leader) Control(job *Job) *Controller {
	c := &Controller{
		leader: l, job: job, inherited: job.Phase != "", failed: job.Failure != nil,
		resumed:  job.Phase == "" || job.Phase == Joining,
		interval: wire.BeatInterval(job.Settings.Lease, job.Size),
		sessions: map[uuid.UUID]*session{}, joins: map[int]*wire.Request{}, received: make([]rankFragment, job.Members.Len()),
		rivalReminder: launcher.Reminder{First: 2 * time.Second},
	}
	l.jobs = append(l.jobs, c)
	for rank, m := range job.Members.All() {
		if m.Lost == "" {
			c.admit(c.attach(m.Worker, rank))
		}
	}
	return c
}

// Idle reports whether every job has ended, and every rank has heard that or been taken for dead.
func (l *Leader) Idle() bool {
	return len(l.sessions) == 0 && !slices.ContainsFunc(l.jobs, func(c *Controller) bool { return !c.ended })
}

var errStranger = wire.Errorf(wire.Aborted, "this rank was taken for dead, or its job has ended")

// Receive takes a request that arrived at the time now.
func (l *Leader) Receive(r *wire.Request, now time.Time) *Effects {
	e := &l.effects
	e.Reset()
	e.Started, e.Woken = nil, slices.Delete(e.Woken, 0, len(e.Woken))
	s := l.sessions[r.From]
	if s != nil {
		s.silence = 0
		s.Note(r)
		if s.held != nil && s.via != r.Via {
			s.held.Via = r.Via // the answer must follow a worker that has changed its relay
		}
		s.via = r.Via
	}
	if r.Page != nil {
		l.window.use(r.From, now)
	}
	switch {
	case r.Beat != nil:
		l.heartbeat(s, r, now)
	case r.Exited != nil:
		e.Reply(r, l.launcherReport(r.Exited))
	case r.Status, r.Barrier != nil, r.Enlist != nil: // these concern no job, and the driver answers them
	case s != nil:
		l.hold(s, r, now)
	case r.Join != nil:
		l.join(r, now)
	default:
		e.Reply(r, wire.Reply{Err: errStranger})
	}
	for _, offer := range l.window.next(now) {
		e.Reply(offer, wire.Reply{Resend: true})
	}
	return e
}

// hold passes a request to its job, unless it is a duplicate of one that awaits its answer, or
// has been overtaken by a later one.
func (l *Leader) hold(s *session, r *wire.Request, now time.Time) {
	if r.Seq < s.lastSeq || s.holds(r.Seq) {
		return
	}
	s.held, s.via, s.since, s.waited, s.lastSeq = r, r.Via, now, 0, r.Seq
	s.controller.inbox.requests = append(s.controller.inbox.requests, r)
	l.effects.Woken = append(l.effects.Woken, s.controller)
}

// heartbeat answers a heartbeat. s is nil if its sender is in no job.
func (l *Leader) heartbeat(s *session, r *wire.Request, now time.Time) {
	if s != nil && r.Beat.Stop != "" && s.controller.stop == nil {
		c := s.controller
		c.stop = wire.Errorf(wire.Aborted, "rank %d %s", s.rank, r.Beat.Stop)
		c.interruption = cmp.Or(c.interruption, error(c.stop))
		l.effects.Woken = append(l.effects.Woken, c)
	}
	var reply wire.Reply
	switch {
	case r.Beat.Last:
		// A rank that goes while its job runs keeps its session, so that it is missed.
		if s != nil && s.controller.ended {
			s.controller.dismiss(r.From)
		}
		return
	case r.Beat.Offer > 0 && s != nil && r.Seq > s.lastSeq:
		reply.Resend = l.window.offer(r, now)
	case r.Seq != 0 && (s == nil || !s.holds(r.Seq)):
		reply.Resend = true // the request or its answer was lost
	case s == nil && r.Beat.Member:
		reply.Err = errStranger
	case s != nil && s.controller.ended && r.Seq == 0:
		reply.Err = s.controller.job.Failure
	}
	l.effects.Reply(r, reply)
}

// launcherSilence is how long a launcher is counted on after its last report.
const launcherSilence = 5 * time.Second

// launcherReport passes a launcher's list of exits to its jobs, and tells it how they stand.
func (l *Leader) launcherReport(report *wire.Exited) (reply wire.Reply) {
	for _, c := range l.jobs {
		if c.job.Token != report.Token {
			continue
		}
		c.inbox.reported, c.inbox.exits, c.supervision = true, report.Ranks, launcherSilence
		l.effects.Woken = append(l.effects.Woken, c)
		if report.Hurry {
			c.interruption = cmp.Or(c.interruption, errors.New("the job was told to stop"))
		}
		reply.Silent = append(reply.Silent, c.job.silentRanks()...)
		if !c.ended {
			reply.Running++
			continue
		}
		reply.Ended++
		if c.job.Failure != nil {
			reply.Failures = append(reply.Failures, c.job.Path+": "+c.job.Failure.Text)
		}
	}
	return reply
}

// join gives a worker a session in the job that will judge its Join.
func (l *Leader) join(r *wire.Request, now time.Time) {
	if err := l.checkJoin(r.Join); err != nil {
		l.effects.Reply(r, wire.Reply{Err: wire.Pack(err)})
		return
	}
	s := l.jobFor(r.Join).attach(r.From, r.Join.Rank)
	s.Note(r)
	l.hold(s, r, now)
}

func (l *Leader) jobFor(join *wire.Join) *Controller {
	for _, takes := range []func(*Job) bool{
		// A rank that comes after its collective open has failed must hear of that. In a job of
		// its own it would wait for the other ranks, while they wait for it in the communicator.
		func(j *Job) bool { return join.Collective && j.Token == join.Token },
		func(j *Job) bool { return j.Phase != Done },
		// A rank that was started again must not replace what its job has finished.
		func(j *Job) bool { return j.isRestart(join) },
	} {
		for _, c := range l.jobs {
			if c.job.Path == join.Path && takes(c.job) {
				return c
			}
		}
	}
	l.effects.Started = l.Control(&Job{ID: l.newID(), Path: join.Path, Token: join.Token, Size: join.Size, Settings: join.Settings})
	return l.effects.Started
}

// checkJoin refuses what package worker would never send, and what this
// coordinator cannot do.
func (l *Leader) checkJoin(join *wire.Join) error {
	s := join.Settings
	if err := (launcher.Place{Rank: join.Rank, Size: join.Size}).Check(); err != nil {
		return err
	}
	switch {
	case !filepath.IsAbs(join.Path) || s.Export != "" && !filepath.IsAbs(s.Export):
		return errors.New("paths must be absolute")
	case s.Export != "" && !l.canExport:
		return errors.New("an export was asked for, and the coordinator has no exporter: " +
			"set the Exporter option, or use a sheaf that was built with HDF5")
	}
	return s.Check()
}
