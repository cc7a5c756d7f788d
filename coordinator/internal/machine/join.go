package machine

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// gatherRanks is the join barrier. The output is not touched until every rank has come.
func (c *Controller) gatherRanks() error {
	b := &c.batch
	switch {
	case len(b.requests) > 0:
		return c.receiveJoin(pop(&b.requests))
	case len(b.expired) > 0:
		s := pop(&b.expired)
		if s.member {
			return c.loseJoined(s.rank, s.lost, false)
		}
		c.dismiss(s.ID)
		return nil
	case len(b.exits) > 0:
		exit := pop(&b.exits)
		switch r := c.joins[exit.Rank]; {
		case r == nil && exit.Final:
			return wire.Errorf(wire.Aborted, "rank %d never joined: it %s", exit.Rank, exit.How)
		case r != nil && r.Join.Attempt == exit.Attempt:
			return c.loseJoined(exit.Rank, exit.How, exit.Final)
		}
		return nil
	}

	c.absence += b.elapsed
	b.elapsed = 0
	c.action = Action{Op: Wait}
	switch timeout := c.job.Settings.JoinTimeout; {
	case len(c.joins) == c.job.Size:
		if !c.mayBeMixed() {
			c.open()
		}
	case c.absence > timeout:
		return LateError(c.absent(), c.job.Size, timeout)
	case c.absenceReminder.Due(c.absence):
		c.Tell(&c.out, launcher.Late(c.absent(), c.absence, timeout))
	}
	return nil
}

// LateError is the failure of a wait for ranks that did not come.
func LateError(absent string, size int, timeout time.Duration) *wire.Error {
	return wire.Errorf(wire.Aborted, "%s of %d did not join within %v: set %s to wait longer", absent, size, timeout, launcher.EnvJoinTimeout)
}

func (c *Controller) absent() string {
	return NameRanks(c.job.Size, func(rank int) bool { return c.joins[rank] == nil })
}

func (c *Controller) open() {
	open := new(Open)
	for rank := range c.job.Size {
		r := c.joins[rank]
		open.Ranks, c.requests = append(open.Ranks, arrival(r)), append(c.requests, r)
		open.Page = max(open.Page, min(r.Join.Page, maxPage))
	}
	c.action = Action{Op: PrepareOutput, Command: Command{Open: open}}
}

func arrival(r *wire.Request) Arrival {
	return Arrival{Rank: r.Join.Rank, Worker: r.From, Attempt: r.Join.Attempt, Host: r.Join.Host, Seq: r.Seq}
}

// mixingTime is how long a job whose launch has no name waits for a rank to come twice.
const mixingTime = 500 * time.Millisecond

// mayBeMixed reports whether the ranks may be of two launches that began together, with the
// rest of both still to come. A program pays for this wait once, and not at each open.
func (c *Controller) mayBeMixed() bool {
	if !launcher.IsAnonymous(c.job.Token) || c.absence >= mixingTime {
		return false
	}
	first, several := false, false
	for _, r := range c.joins {
		first = first || r.Join.First
		several = several || r.Peer != nil && c.joins[0].Peer != nil && r.Peer.Process != c.joins[0].Peer.Process
	}
	return first && several
}

func (c *Controller) receiveJoin(r *wire.Request) error {
	j, join, s := c.job, r.Join, c.sessions[r.From]
	switch {
	case s != nil && s.member && r.Leave != nil:
		return wire.Errorf(wire.Aborted, "rank %d gave up while %s had not joined: %v", s.rank, c.absent(), r.Leave.Cause)
	case join == nil:
		c.out.Reply(r, wire.Reply{Err: errStranger})
		return nil
	case s == nil: // it was dismissed after it sent this, and will ask again
		return nil
	}

	var holder *session // another worker that has joined as this rank
	first := c.joins[join.Rank]
	if first != nil && first.From != r.From {
		holder = c.sessions[first.From]
	}
	switch {
	case join.Token != j.Token && len(c.joins) == 0 && c.age > j.Settings.Lease && !c.isSupervised():
		return c.supersede(r)
	case join.Token != j.Token:
		c.refuseJoin(r, c.witnesses()...)
	case holder != nil && first.Join.Attempt == join.Attempt && !c.isQuiet(holder):
		// The holder may have died since its last heartbeat. refuseTwin has the answer.
		c.action, c.requests = Action{Op: Probe, Peers: []Peer{holder.Peer}}, append(c.requests, r)
	case holder != nil && first.Join.Attempt >= join.Attempt:
		c.refuseJoin(r, holder)
	case join.Size != j.Size:
		return fmt.Errorf("rank %d is one of %d ranks, and another is one of %d", join.Rank, join.Size, j.Size)
	case join.Settings != j.Settings:
		return fmt.Errorf("the ranks' options differ: rank %d has %s", join.Rank, difference(join.Settings, j.Settings))
	default:
		if holder != nil {
			c.dismiss(holder.ID)
		}
		c.admit(s)
		c.joins[join.Rank], c.absence = r, 0
		if join.Announce != nil {
			c.action = Action{Op: Announce, Announcement: join.Announce}
		}
	}
	return nil
}

// refuseTwin deals with a Join whose token, rank and attempt are those of a worker that has
// joined. If that worker exists, nothing tells the two launches apart, and the job fails.
func (c *Controller) refuseTwin(r *wire.Request, holder *session, p Presence) error {
	if p == Present {
		return wire.Errorf(wire.Busy, "%v: two processes are rank %d, and their launches cannot be told apart: give each launch its own %s",
			wire.Busy, r.Join.Rank, launcher.EnvJob)
	}
	c.refuseJoin(r, holder)
	return nil
}

// loseJoined ends the job, unless the rank may come again. No policy opens without a rank.
func (c *Controller) loseJoined(rank int, how string, final bool) error {
	r := c.joins[rank]
	c.dismiss(r.From)
	delete(c.joins, rank)
	if final || c.job.Settings.OnLoss != wire.Wait {
		return wire.Errorf(wire.Aborted, "rank %d on %s %s", rank, r.Join.Host, how)
	}
	return nil
}

// rejoin deals with a Join from a worker that is not in a job which is writing. It is either
// a rank that was started again, or a rank of a new launch on the same path.
func (c *Controller) rejoin(r *wire.Request) error {
	j, join := c.job, r.Join
	otherLaunch := join.Token != j.Token || join.Size != j.Size
	switch {
	case otherLaunch && len(c.members) == 0 && !c.isSupervised():
		return c.supersede(r)
	case otherLaunch, j.Settings.OnLoss != wire.Wait:
		c.refuseJoin(r, c.witnesses()...)
		return nil
	}
	// Only a launcher raises the attempt. Without its word, the worker is taken for a restarted
	// rank only if another member proves to be alive, and for a new launch if all are dead.
	m := j.Members.At(join.Rank)
	if join.Attempt <= m.Attempt {
		isLive := func(s *session) bool { return s.lost == "" }
		switch holder := c.member(m.Worker); {
		case !slices.ContainsFunc(c.members, isLive):
			return c.supersede(r)
		case holder != nil && isLive(holder):
			c.refuseJoin(r, holder)
			return nil
		case !slices.ContainsFunc(c.witnesses(), func(s *session) bool { return isLive(s) && c.heardSince(s, join) }):
			c.dismiss(r.From) // it asks again
			return nil
		}
	}
	// A rank may come back with Append, however its job opened the output.
	settings := join.Settings
	if settings.Append && settings.KeepSteps < 0 {
		settings.Append, settings.Replace, settings.KeepSteps = j.Settings.Append, j.Settings.Replace, j.Settings.KeepSteps
	}
	switch {
	case settings != j.Settings:
		c.out.Reply(r, wire.Reply{Err: wire.Errorf(wire.Aborted, "rank %d cannot rejoin its job: it has %s", join.Rank, difference(settings, j.Settings))})
		c.dismiss(r.From)
	case m.Lost == "":
		c.dropFragment(join.Rank)
		c.lose(join.Rank, "was started again", r)
	default:
		c.readmit(r)
	}
	return nil
}

// readmit gives a lost rank to a new worker.
func (c *Controller) readmit(r *wire.Request) {
	c.requests = append(c.requests, r)
	c.propose(Command{Rejoin: new(arrival(r))})
	if c.job.Setup.Subfiles {
		c.action.Op = AddSubfile // the file comes first, so that no leader finds a grant without it
	}
}

// supersede ends a job whose ranks are all gone, for a new launch that wants its path. The
// newcomer asks again, and begins a job of its own.
func (c *Controller) supersede(r *wire.Request) error {
	c.dismiss(r.From)
	return wire.Errorf(wire.Aborted, "all its ranks were lost, and another job has been started")
}

// maxWitnesses is how many of a job's members are consulted about a newcomer, or else a
// second launch would cost the square of its size.
const maxWitnesses = 64

// witnesses returns some of the members, and others at the next call.
func (c *Controller) witnesses() []*session {
	if c.nextWitness >= len(c.members) {
		c.nextWitness = 0
	}
	c.nextWitness = min(c.nextWitness+maxWitnesses, len(c.members))
	return c.members[max(0, c.nextWitness-maxWitnesses):c.nextWitness]
}

// refuseJoin deals with a Join for a place that incumbents hold. If one of them has been
// heard from since the newcomer began to ask, or is only stopped, the newcomer is refused.
// Otherwise they may be dead, so the newcomer gets no answer, and asks again.
func (c *Controller) refuseJoin(r *wire.Request, incumbents ...*session) {
	defer c.dismiss(r.From)
	lease := c.job.Settings.Lease
	for _, s := range incumbents {
		switch {
		case c.heardSince(s, r.Join):
			c.out.Reply(r, wire.Reply{Err: wire.Pack(wire.Busy)})
			return
		case s.presence == Present && s.lost == "" && s.silence > lease/2 && r.Join.Waited > lease/2:
			c.out.Reply(r, wire.Reply{Err: wire.Pack(fmt.Errorf("%w: its rank %d is stopped: let it go on, or kill it", wire.Busy, s.rank))})
			return
		}
	}
	if r.Join.Rank == 0 && c.rivalReminder.Due(r.Join.Waited) {
		c.out.Reply(r, wire.Reply{Notice: fmt.Sprintf(
			"waiting for the lease of an earlier job to run out, since its ranks cannot be shown to be dead (its %s was %v)", launcher.EnvLease, lease)})
	}
}

// heardSince reports whether a worker has been heard from since a newcomer began to ask.
func (c *Controller) heardSince(s *session, newcomer *wire.Join) bool {
	return s.silence+3*c.interval < min(newcomer.Waited, c.job.Settings.Lease)
}

// difference names the first setting in which a differs from b.
func difference(a, b wire.Settings) string {
	va, vb := reflect.ValueOf(a), reflect.ValueOf(b)
	for i := range va.NumField() {
		if !va.Field(i).Equal(vb.Field(i)) {
			return fmt.Sprintf("%s = %v, and another has %v", va.Type().Field(i).Name, va.Field(i), vb.Field(i))
		}
	}
	return "no difference"
}
