package machine

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// maxFragment bounds what one rank can make the leader hold.
const maxFragment = 1 << 30

// A rankFragment is what one rank has sent of the step in progress.
type rankFragment struct {
	pages []byte
	last  *wire.Request // the page that ends the step, or closes the output
}

func (f *rankFragment) closing() bool { return f.last != nil && f.last.Page.Close != nil }

// offer returns the i-th of the steps that a rank has ended.
func (f *rankFragment) offer(i int) wire.Offer {
	offer := wire.Offer{Data: f.pages, Used: f.last.Page.Commit.Used}
	if i > 0 {
		offer = f.last.Page.Commit.More[i-1]
	}
	offer.Data = notNil(offer.Data)
	return offer
}

// notNil keeps an empty fragment, which is damage, from being taken for that of a lost rank.
func notNil(fragment []byte) []byte {
	if fragment == nil {
		return []byte{}
	}
	return fragment
}

// gatherStep collects a fragment from each live rank, and then settles the step or the close.
func (c *Controller) gatherStep() error {
	b, policy := &c.batch, c.job.Settings.OnLoss
	switch {
	case len(b.requests) > 0:
		return c.receive(pop(&b.requests))
	case c.stop != nil:
		return c.stop
	case len(b.exits) > 0:
		return c.handleExit()
	case len(b.expired) > 0:
		c.loseExpired()
		return nil
	}
	if err := c.awaitLost(); err != nil {
		return err
	}
	switch {
	case policy != wire.Abort && c.closers > 0 && c.closers < c.waiting:
		c.loseQuitter()
	case len(c.growing) > 0:
		c.grow()
	case c.waiting < len(c.members), c.isVacant():
		c.action = Action{Op: Wait}
	case c.closers == 0:
		c.appendSteps()
	case c.closers < c.waiting:
		closers := NameRanks(c.job.Size, func(rank int) bool { return c.received[rank].closing() })
		return c.commit(&Result{Refusal: fmt.Errorf("%s closed the output instead", closers)})
	default:
		return c.close()
	}
	return nil
}

func (c *Controller) receive(r *wire.Request) error {
	switch s := c.sessions[r.From]; {
	case s == nil && r.Join != nil: // it was dismissed after it sent this, and will ask again
	case s == nil, !s.member && r.Join == nil:
		c.out.Reply(r, wire.Reply{Err: errStranger})
		c.dismiss(r.From)
	case !s.member:
		return c.rejoin(r)
	case r.Seq <= c.job.Members.At(s.rank).Seq:
		c.out.Reply(r, c.answer(s.rank, r))
	case r.Leave != nil:
		return c.leave(s.rank, r)
	case c.received[s.rank].last != nil:
		return fmt.Errorf("rank %d sent a request while it was waiting for another", s.rank)
	case r.Grow != nil:
		c.growing = append(c.growing, r)
	case r.Page != nil:
		return c.receivePage(s.rank, r)
	default:
		return fmt.Errorf("rank %d sent a request that is out of place", s.rank)
	}
	return nil
}

func (c *Controller) receivePage(rank int, r *wire.Request) error {
	f, page := &c.received[rank], r.Page
	switch {
	case page.Offset < 0 || page.Offset > len(f.pages):
		c.out.Reply(r, wire.Reply{Err: wire.Pack(wire.Restart)})
		return nil
	case page.Offset == 0:
		f.pages = page.Data // most fragments have one page, and need no copy
	case page.Offset+len(page.Data) > maxFragment:
		return fmt.Errorf("rank %d's index of step %d is larger than %d MiB: write fewer blocks", rank, c.job.Steps, maxFragment>>20)
	default:
		// Doubling leaves less garbage than the small steps in which append grows a large slice.
		if end := page.Offset + len(page.Data); end > cap(f.pages) {
			f.pages = append(make([]byte, 0, min(2*end, maxFragment)), f.pages[:page.Offset]...)
		}
		f.pages = append(f.pages[:page.Offset], page.Data...)
	}
	if page.Commit == nil && page.Close == nil {
		c.out.Reply(r, wire.Reply{})
		return nil
	}
	f.last = r
	c.waiting++
	if f.closing() {
		c.closers++
		c.closed = append(c.closed, rank)
	}
	return nil
}

func (c *Controller) dropFragment(rank int) {
	if c.received[rank].last != nil {
		c.waiting--
	}
	if c.received[rank].closing() {
		c.closers--
	}
	c.received[rank] = rankFragment{}
}

// grow serves all waiting requests for space with one command.
func (c *Controller) grow() {
	growths := make([]Growth, 0, len(c.growing))
	for _, r := range c.growing {
		if s := c.member(r.From); s != nil {
			growths = append(growths, Growth{Rank: s.rank, Seq: r.Seq, Cursor: r.Grow.Cursor, Length: r.Grow.Length})
			c.requests = append(c.requests, r)
		}
	}
	c.growing = nil
	if len(growths) > 0 {
		c.propose(Command{Grow: growths})
	}
}

// appendSteps sends to the journal as many steps as every live rank has offered.
func (c *Controller) appendSteps() {
	steps, size := math.MaxInt, c.job.Size
	var received time.Time
	for _, s := range c.members {
		if s.since.After(received) {
			received = s.since
		}
		steps = min(steps, 1+len(c.received[s.rank].last.Page.Commit.More))
	}
	c.fragments = slices.Grow(c.fragments[:0], steps*size)[:steps*size]
	for _, s := range c.members {
		for i := range steps {
			c.fragments[i*size+s.rank] = c.received[s.rank].offer(i).Data
		}
	}
	c.action = Action{Op: AppendSteps, Fragments: c.fragments, Received: received}
}

// commit proposes the steps that the journal has taken, and the refusal of the next if
// there is one. The ranks offer any later steps again.
func (c *Controller) commit(appended *Result) error {
	steps := appended.Steps
	commit := &Commit{Journal: appended.Journal, Earlier: steps - 1, Ranks: make([]Usage, 0, c.waiting)}
	if refusal := appended.Refusal; errors.Is(refusal, bpindex.ErrDamaged) {
		return refusal
	} else if refusal != nil {
		c.out.log("step refused", "step", c.job.Steps+steps, "error", refusal)
		commit.Earlier, commit.Refusal = steps, wire.Errorf(wire.Refused, "%v", refusal)
	}
	var written int64
	for rank := range c.received {
		f := &c.received[rank]
		if f.last == nil || f.closing() {
			continue
		}
		usage := Usage{Rank: rank, Seq: f.last.Seq, Cursor: f.last.Page.Commit.Cursor}
		if !f.last.Page.Commit.Ahead {
			usage.Used = f.offer(0).Used
		}
		for i := range steps {
			written += f.offer(i).Used
		}
		commit.Ranks, c.requests = append(commit.Ranks, usage), append(c.requests, f.last)
		c.dropFragment(rank)
	}
	c.warn(appended.Crowded, steps)
	c.propose(Command{Commit: commit})
	c.action.Written = written
	return nil
}

// warn notes what the ranks should hear about steps that are about to be committed.
func (c *Controller) warn(crowded []string, steps int) {
	for _, name := range crowded {
		c.warnings = append(c.warnings, fmt.Sprintf("the index of %s is half as large as BP allows: plan to go on in a new output", name))
	}
	// A rank that a step lacks cannot come back, so only a further loss is news.
	if lacking := c.job.Size - len(c.members); steps > 0 && lacking > c.lacking {
		c.lacking = lacking
		c.warnings = append(c.warnings, fmt.Sprintf("step %d is partial: it lacks %s, as will all later steps", c.job.Steps, c.job.nameLost()))
	}
}

// CheckBarrier fails if a barrier of a job's writers can never be full, because a rank that
// has not entered it waits for the others to end a step, or to close.
func (l *Leader) CheckBarrier(b *wire.Barrier) *wire.Error {
	for _, c := range l.jobs {
		if c.job.Path != b.Output || c.job.Token != b.Token {
			continue
		}
		for rank, f := range c.received {
			switch {
			case f.last == nil || f.last.Page.Rounds >= b.Round:
			case f.closing():
				return SkippedError(rank, b.Size, "has closed the output")
			default:
				return SkippedError(rank, b.Size, "has ended a step")
			}
		}
	}
	return nil
}

// SkippedError is the failure of a barrier in whose place a rank has done something else.
func SkippedError(rank, size int, instead string) *wire.Error {
	return wire.Errorf(wire.Aborted, "rank %d of %d %s while others wait in a collective operation: all ranks must make the same collective calls", rank, size, instead)
}
