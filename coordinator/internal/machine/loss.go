package machine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// lose proposes that a rank's worker is dead, and reports whether it did. Job.lose then applies
// the policy. A rank that has closed has nothing left to lose. cause is the request that
// brought the loss about, if any.
func (c *Controller) lose(rank int, how string, cause *wire.Request) bool {
	if !c.canLose(rank) {
		return false
	}
	c.logLoss(rank, how)
	if cause != nil {
		c.requests = append(c.requests, cause)
	}
	c.propose(Command{Lose: &Lose{Rank: rank, How: how}})
	return true
}

func (c *Controller) canLose(rank int) bool {
	return c.job.Members.At(rank).Lost == "" && !c.received[rank].closing()
}

func (c *Controller) logLoss(rank int, how string) {
	c.out.log("rank lost", "rank", rank, "host", c.job.Members.At(rank).Host, "how", how, "policy", c.job.Settings.OnLoss)
}

// canJoinLoss reports whether the loss that has just been proposed may take in ranks that were lost
// in this way. Under Abort the first loss ends the job.
func (c *Controller) canJoinLoss(how string) bool {
	return c.job.Settings.OnLoss != wire.Abort && how == c.action.Command.Lose.How
}

// alsoLose adds a rank to the loss that has just been proposed.
func (c *Controller) alsoLose(rank int) {
	if l := c.action.Command.Lose; c.canLose(rank) {
		c.logLoss(rank, l.How)
		l.Others = append(l.Others, rank)
	}
}

// loseExpired loses the first of the workers that a tick has found to be lost, and with the same
// command those after it that were lost in the same way.
func (c *Controller) loseExpired() {
	expired := &c.batch.expired
	if s := pop(expired); !s.member || !c.lose(s.rank, s.lost, nil) {
		return
	}
	for len(*expired) > 0 && c.canJoinLoss((*expired)[0].lost) {
		if s := pop(expired); s.member {
			c.alsoLose(s.rank)
		}
	}
}

// lost dismisses the workers whose loss raft has committed. If that came earlier, a deposed
// leader could tell a healthy worker that it is dead.
func (c *Controller) lost(l *Lose) {
	for _, rank := range l.Ranks() {
		c.dropFragment(rank)
		c.dismiss(c.job.Members.At(rank).Worker)
	}
	for _, cause := range c.settled() {
		switch {
		case cause.Join != nil:
			c.readmit(cause)
		case cause.Leave != nil:
			c.out.Reply(cause, wire.Reply{})
		default:
			c.out.Reply(cause, wire.Reply{Err: wire.Errorf(wire.Aborted, "rank %d %s", l.Rank, l.How)})
		}
	}
}

// handleExit deals with the first exit in the batch. If that loses a rank, the exit stays
// for a second look once the loss has been committed, and so do the like exits after it.
func (c *Controller) handleExit() error {
	j, exit := c.job, c.batch.exits[0]
	current := j.isCurrent(exit)
	if current && c.lose(exit.Rank, exit.How, nil) {
		for rest := c.batch.exits[1:]; len(rest) > 0 && c.canJoinLoss(rest[0].How); rest = rest[1:] {
			if j.isCurrent(rest[0]) {
				c.alsoLose(rest[0].Rank)
			}
		}
		return nil
	}
	pop(&c.batch.exits)
	if current && exit.Final && j.Settings.OnLoss == wire.Wait && j.Members.At(exit.Rank).Lost != "" {
		return j.gaveUp(exit.Rank, "will not be started again")
	}
	return nil
}

// isCurrent reports whether an exit is that of the worker which has the rank, or of a later one.
func (j *Job) isCurrent(exit wire.Exit) bool {
	return exit.Rank >= 0 && exit.Rank < j.Size && exit.Attempt >= j.Members.At(exit.Rank).Attempt
}

// leave hears a rank say that it cannot go on. If that ends the job, the rank is
// answered when the output is finished, like all the others.
func (c *Controller) leave(rank int, r *wire.Request) error {
	j, cause := c.job, *cmp.Or(r.Leave.Cause, &wire.Error{Text: "for no stated reason"})
	if r.Leave.Fatal || j.Settings.OnLoss == wire.Abort || j.Size == 1 {
		cause.Code, cause.Text = wire.Aborted, fmt.Sprintf("rank %d on %s failed: %s", rank, j.Members.At(rank).Host, cause.Text)
		return &cause
	}
	if !c.lose(rank, "left ("+cause.Text+")", r) {
		c.out.Reply(r, wire.Reply{})
	}
	return nil
}

// loseQuitter loses a rank that has closed while others go on, as a deferred Close does
// after a panic. Under Abort the step is refused instead.
func (c *Controller) loseQuitter() {
	rank := pop(&c.closed)
	if !c.received[rank].closing() {
		return
	}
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
		rank := 0
		for j.Members.At(rank).Lost == "" {
			rank++
		}
		return j.gaveUp(rank, fmt.Sprintf("did not come back within %v (%s)", timeout, launcher.EnvJoinTimeout))
	}
	if c.absenceReminder.Due(c.absence) {
		c.Tell(&c.out, launcher.Late("the lost "+j.nameLost(), c.absence, timeout))
	}
	return nil
}

func (j *Job) gaveUp(rank int, why string) error {
	m := j.Members.At(rank)
	return wire.Errorf(wire.Aborted, "rank %d on %s %s, and %s", rank, m.Host, m.Lost, why)
}

func (j *Job) nameLost() string {
	return NameRanks(j.Size, func(rank int) bool { return j.Members.At(rank).Lost != "" })
}

// silentRanks lists the ranks that were lost with no word from a launcher.
func (j *Job) silentRanks() (ranks []wire.Exit) {
	if j.lost == 0 {
		return nil
	}
	for rank, m := range j.Members.All() {
		if strings.HasPrefix(m.Lost, HowSilent) {
			ranks = append(ranks, wire.Exit{Rank: rank, Attempt: m.Attempt, How: m.Lost})
		}
	}
	return ranks
}
