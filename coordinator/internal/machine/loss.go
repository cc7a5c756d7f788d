package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// lose proposes that a rank's worker is dead, and reports whether it did. Job.lose then applies
// the policy. A rank that has closed has nothing left to lose. cause is the request that
// brought the loss about, if any.
func (c *Controller) lose(rank int, how string, cause *wire.Request) bool {
	m := c.job.Members[rank]
	if m.Lost != "" || c.received[rank].closing() {
		return false
	}
	c.out.log("rank lost", "rank", rank, "host", m.Host, "how", how, "policy", c.job.Settings.OnLoss)
	if cause != nil {
		c.requests = append(c.requests, cause)
	}
	c.propose(Command{Lose: &Lose{Rank: rank, How: how}})
	return true
}

// lost dismisses a worker whose loss raft has committed. If that came earlier, a deposed
// leader could tell a healthy worker that it is dead.
func (c *Controller) lost(l *Lose) {
	c.dropFragment(l.Rank)
	c.dismiss(c.job.Members[l.Rank].Worker)
	for _, cause := range c.settled() {
		switch {
		case cause.Join != nil:
			c.readmit(cause)
		case cause.Leave != nil:
			c.out.reply(cause, wire.Reply{})
		default:
			c.out.reply(cause, wire.Reply{Err: wire.Errorf(wire.Aborted, "rank %d %s", l.Rank, l.How)})
		}
	}
}

// handleExit deals with the first exit in the batch. If that loses a rank, the exit stays
// for a second look once the loss has been committed.
func (c *Controller) handleExit() error {
	j, exit := c.job, c.batch.exits[0]
	current := exit.Rank >= 0 && exit.Rank < j.Size && exit.Attempt >= j.Members[exit.Rank].Attempt
	if current && c.lose(exit.Rank, exit.How, nil) {
		return nil
	}
	pop(&c.batch.exits)
	if current && exit.Final && j.Settings.OnLoss == wire.Wait && j.Members[exit.Rank].Lost != "" {
		return j.gaveUp(exit.Rank, "will not be started again")
	}
	return nil
}

// leave hears a rank say that it cannot go on. If that ends the job, the rank is
// answered when the output is finished, like all the others.
func (c *Controller) leave(rank int, r *wire.Request) error {
	j, cause := c.job, *cmp.Or(r.Leave.Cause, &wire.Error{Text: "for no stated reason"})
	if r.Leave.Fatal || j.Settings.OnLoss == wire.Abort || j.Size == 1 {
		cause.Code, cause.Text = wire.Aborted, fmt.Sprintf("rank %d on %s failed: %s", rank, j.Members[rank].Host, cause.Text)
		return &cause
	}
	if !c.lose(rank, "left ("+cause.Text+")", r) {
		c.out.reply(r, wire.Reply{})
	}
	return nil
}

// loseQuitter loses a rank that has closed while others go on, as a deferred Close does
// after a panic. Under Abort the step is refused instead.
func (c *Controller) loseQuitter() {
	rank := slices.IndexFunc(c.received, func(f rankFragment) bool { return f.closing() })
	r := c.received[rank].last
	c.dropFragment(rank)
	c.lose(rank, fmt.Sprintf("closed the output while others wrote step %d", c.job.Steps), r)
}

// isVacant reports whether the job waits for a lost rank to come back.
func (c *Controller) isVacant() bool {
	return c.job.Settings.OnLoss == wire.Wait && len(c.members) < c.job.Size
}

// awaitLost counts the time for which lost ranks have been waited for, up to the join timeout.
func (c *Controller) awaitLost() error {
	j, timeout := c.job, c.job.Settings.JoinTimeout
	c.absence += c.batch.elapsed
	c.batch.elapsed = 0
	if !c.isVacant() {
		c.absence = 0
	}
	if c.absence > timeout {
		rank := slices.IndexFunc(j.Members, func(m Member) bool { return m.Lost != "" })
		return j.gaveUp(rank, fmt.Sprintf("did not come back within %v (%s)", timeout, launcher.EnvJoinTimeout))
	}
	if c.absenceReminder.Due(c.absence) {
		c.Tell(&c.out, launcher.Late("the lost "+j.nameLost(), c.absence, timeout))
	}
	return nil
}

func (j *Job) gaveUp(rank int, why string) error {
	m := j.Members[rank]
	return wire.Errorf(wire.Aborted, "rank %d on %s %s, and %s", rank, m.Host, m.Lost, why)
}

func (j *Job) nameLost() string {
	return NameRanks(j.Size, func(rank int) bool { return j.Members[rank].Lost != "" })
}

// silentRanks lists the ranks that were lost with no word from a launcher.
func (j *Job) silentRanks() (ranks []wire.Exit) {
	for rank, m := range j.Members {
		if strings.HasPrefix(m.Lost, HowSilent) {
			ranks = append(ranks, wire.Exit{Rank: rank, Attempt: m.Attempt, How: m.Lost})
		}
	}
	return ranks
}
