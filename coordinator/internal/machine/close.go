package machine

import (
	"maps"
	"slices"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// close begins the end of a job whose live ranks have all closed. Their fragments have the
// attributes that came after the last step.
func (c *Controller) close() error {
	fragments, unused := make([][]byte, c.job.Size), map[string]bool{}
	for rank, f := range c.received {
		if !f.closing() {
			continue
		}
		// A deferred Close after an error must not put an empty output in the old one's place.
		if f.last.Page.Close.Began && c.job.Displaces() && c.job.Idle() {
			return wire.Errorf(wire.Aborted, "rank %d closed the output without completing its first step, so the old steps stay", rank)
		}
		fragments[rank] = notNil(f.pages)
		for _, name := range f.last.Page.Close.Unused {
			unused[name] = true
		}
	}
	c.action = Action{Op: AppendAttributes, Fragments: fragments, Unused: slices.Sorted(maps.Keys(unused))}
	return nil
}

// sealClosed seals a job whose ranks have closed. If one of their attributes is refused they hear
// of that, but the output is completed all the same.
func (c *Controller) sealClosed(refusal error) {
	seal := new(Seal)
	for _, s := range c.members {
		seal.End = max(seal.End, c.received[s.rank].last.Page.Close.End)
	}
	if refusal != nil {
		seal.Refusal = wire.Errorf(wire.Refused, "the output is complete, but %v", refusal)
	}
	c.seal(seal)
}

// seal fixes what the index holds and where it goes.
func (c *Controller) seal(seal *Seal) {
	c.action = Action{Op: MeasureIndex, Command: Command{Seal: seal}}
}

// resumeIndex goes on with a job that an earlier leader has sealed.
func (c *Controller) resumeIndex(written bool) {
	switch j := c.job; {
	case j.Phase != Sealed:
	case written:
		c.propose(Command{Indexed: true})
	case !j.Setup.Subfiles:
		// A later job may reuse the space of the index, so it must go where the old leader
		// cannot still be writing.
		c.oldIndex = j.Index
		c.seal(&Seal{Ending: j.Ending, Refusal: j.Refusal})
	}
}

// finish ends a job whose output is complete, after its export if it has one.
func (c *Controller) finish(exported bool) {
	if j := c.job; j.Settings.Export != "" && j.Failure == nil && !exported {
		c.action = Action{Op: Export}
		return
	}
	c.out.log("job finished", "steps", c.job.Steps, "failed", c.job.Failure != nil)
	c.propose(Command{Finish: true})
}

// release ends a failed job that can do no more for its output.
func (c *Controller) release() {
	// A job that never opened, or that failed before its first step, is undone if all that it
	// has written is in files of its own.
	j := c.job
	undo := j.Members.Len() == 0 || j.hasOwnFiles() && j.Idle() && j.Phase == Writing
	c.action = Action{Op: Release, Command: Command{Finish: true}, Undo: undo}
}

// end answers the requests that wait for the outcome.
func (c *Controller) end() {
	c.ended, c.batch, c.inbox.requests = true, events{}, nil
	c.joins, c.received, c.growing = nil, nil, nil
	before := len(c.out.Messages)
	for _, s := range slices.Backward(slices.SortedFunc(maps.Values(c.sessions), byRank)) {
		if s.held != nil {
			c.replyWithOutcome(s.held)
		}
	}
	if last := len(c.out.Messages) - 1; last >= before { // one rank is enough to log the warnings
		c.out.Messages[last].Reply.Warnings, c.warnings = c.warnings, nil
	}
}

// linger tells ranks that ask how the job ended. The job stays for a lease after the last of
// them has gone, for a launcher that asks, and is then forgotten.
func (c *Controller) linger() {
	j, b := c.job, c.batch
	for _, r := range b.requests {
		c.replyWithOutcome(r)
	}
	for _, s := range b.expired {
		c.dismiss(s.ID)
	}
	for _, exit := range b.exits {
		if exit.Rank >= 0 && exit.Rank < j.Members.Len() && j.Members.At(exit.Rank).Attempt <= exit.Attempt {
			c.dismiss(j.Members.At(exit.Rank).Worker)
		}
	}
	if b.reported && j.Settings.OnLoss == wire.Wait {
		c.deserted = 0 // the launcher may yet restart a rank, which must find that its job is over
	} else if len(c.sessions) == 0 {
		c.deserted += b.elapsed
	}
	c.action, c.batch = Action{Op: Wait}, events{}
	if c.deserted > j.Settings.Lease {
		c.propose(Command{Forget: true})
	}
}

// Expire has a job that has ended forgotten at its next Step, since nobody will ask about it.
func (c *Controller) Expire() { c.deserted = c.job.Settings.Lease + 1 }

// forgotten drops the job. A worker whose Join came while that was being committed must ask
// again, or it would wait for ever for a job that nothing drives.
func (c *Controller) forgotten() {
	for worker := range c.sessions {
		c.dismiss(worker)
	}
	c.leader.jobs = slices.DeleteFunc(c.leader.jobs, func(other *Controller) bool { return other == c })
	c.action = Action{Op: Exit}
}

func (c *Controller) replyWithOutcome(r *wire.Request) {
	j := c.job
	reply := wire.Reply{Steps: j.Steps, Err: j.Failure}
	if r.Page != nil && reply.Err == nil {
		reply.Err = j.Refusal
	}
	switch join := r.Join; {
	case join == nil, join.Token == j.Token && j.Failure != nil && !j.isRelaunch(r):
	case j.isRestart(join):
		reply.Joined = &wire.Joined{Finished: true}
	default:
		c.dismiss(r.From) // it asks again, and begins a job of its own
		return
	}
	c.out.Reply(r, reply)
}

// isRestart reports whether a Join is from one of the job's ranks that the launcher has started again.
func (j *Job) isRestart(join *wire.Join) bool {
	return join.Token == j.Token && join.Size == j.Members.Len() && join.Attempt > j.Members.At(join.Rank).Attempt
}

// isRelaunch reports whether a Join that has the job's token may be from another
// launch all the same: MPICH gives them all one token.
func (j *Job) isRelaunch(r *wire.Request) bool {
	return r.Join.Attempt == 0 && j.Members.Len() > 0 && (r.Join.Size != j.Members.Len() || r.From != j.Members.At(r.Join.Rank).Worker)
}
