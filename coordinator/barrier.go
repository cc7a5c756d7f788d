package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// barriers is the leader's part in the collective operations of a worker.Team. None of it is
// replicated. Ranks that wait keep asking, and ranks that an earlier leader has answered
// report that answer, so a new leader soon has it all again. leader.mu guards it.
type barriers struct {
	open         map[barrierKey]*barrier
	participants map[uuid.UUID]*participant // until they have gone
	swept        time.Time
}

type barrierKey struct {
	topic       string
	size, round int
}

// A barrier begins with the members of the one before it, so that it notices the death of any.
type barrier struct {
	key     barrierKey
	token   string
	members map[int]*participant // by rank
	waiting int
	passed  *wire.Passed // if an earlier leader has answered some of the members
	// quiet is the time since the last arrival. It is counted while members keep asking, and
	// not by the clock, so that a pause of the whole job is not blamed on any rank.
	quiet    time.Duration
	reviewed time.Time
	reminder launcher.Reminder
}

type participant struct {
	machine.Peer
	rank           int
	request        *wire.Request // while it waits
	arrived, heard time.Time
	// unreachable is for how long nothing has shown that it exists.
	unreachable time.Duration
	// inJob means that the rank is a writer too, whose job knows when it has left.
	inJob bool
	// answer is kept in case it is lost on the way.
	answered uint64
	answer   wire.Reply
}

// slowAfter is when a barrier that has no timeout begins to name the ranks that it waits for.
const slowAfter = 30 * time.Second

// forgetAfter bounds the life of what a dead client left behind.
const forgetAfter = time.Minute

// note records any request as a sign of life, and takes the outcome that a beat reports.
func (all *barriers) note(r *wire.Request) {
	if r.Beat != nil && r.Beat.Passed != nil {
		passed := r.Beat.Passed
		if b := all.open[barrierKey{passed.Topic, passed.Size, passed.Round}]; b != nil {
			b.passed = passed
		}
	}
	member := all.participants[r.From]
	if member == nil {
		return
	}
	member.Note(r)
	if member.request != nil {
		member.request.Via = r.Via
	}
	member.heard, member.unreachable = time.Now(), 0
	if member.Left {
		delete(all.participants, r.From)
	}
}

func (l *leader) enterBarrier(r *wire.Request) {
	now, arrival, all := time.Now(), r.Barrier, &l.barriers
	member := cmp.Or(all.participants[r.From], &participant{Peer: machine.Peer{ID: r.From}, rank: arrival.Rank, arrived: now, inJob: arrival.Timeout == 0})
	if member.answered == r.Seq || member.answer.Err != nil { // a failure ends the team
		l.out.Reply(r, member.answer)
		return
	} else if member.answered > r.Seq {
		return
	}
	if err := (launcher.Place{Rank: arrival.Rank, Size: arrival.Size}).Check(); err != nil {
		l.out.Reply(r, wire.Reply{Err: wire.Pack(err)})
		return
	}
	l.sweepBarriers(now)
	all.participants[r.From] = member
	all.note(r)

	key := barrierKey{arrival.Topic, arrival.Size, arrival.Round}
	b := cmp.Or(all.open[key], &barrier{key: key, token: arrival.Token, members: map[int]*participant{}, reviewed: now})
	all.open[key] = b
	b.arrive(member, r)
	if b.passed != nil {
		l.releaseBarrier(b, wire.Reply{Broadcast: b.passed.Broadcast, Sums: b.passed.Sums})
	} else if err := l.review(b, member, now); err != nil {
		l.releaseBarrier(b, wire.Reply{Err: err})
	} else if b.isFull(now) {
		l.releaseBarrier(b, b.outcome())
	}
}

func (b *barrier) arrive(member *participant, r *wire.Request) {
	before := b.members[r.Barrier.Rank]
	if before == nil || before.request == nil {
		b.waiting++
	}
	if before != member || member.request == nil {
		b.quiet = 0
	}
	b.members[r.Barrier.Rank], member.request = member, r
}

func (b *barrier) withdraw(member *participant) {
	if member.request != nil {
		member.request = nil
		b.waiting--
	}
}

func (b *barrier) isFull(now time.Time) bool {
	if b.waiting < b.key.size {
		return false
	}
	// One that has stopped asking may be of a launch that died.
	stale := 5 * wire.BeatInterval(forgetAfter, b.key.size)
	for _, member := range b.members {
		if now.Sub(member.heard) > stale {
			b.withdraw(member)
		}
	}
	return b.waiting == b.key.size
}

// review looks, once a beat, for a reason why the barrier will never be full.
func (l *leader) review(b *barrier, asker *participant, now time.Time) *wire.Error {
	arrival := asker.request.Barrier
	interval := wire.BeatInterval(arrival.Lease, arrival.Size)
	if now.Sub(b.reviewed) < interval {
		return nil
	}
	elapsed := min(now.Sub(b.reviewed), 2*interval)
	b.reviewed = now
	if err := l.rules.CheckBarrier(arrival); err != nil {
		return err
	}
	survey := l.broker.survey()
	for rank, member := range b.members {
		if now.Sub(member.heard) <= 2*interval {
			continue
		}
		p, how := survey.presence(member.Peer), machine.HowGone
		member.unreachable += elapsed
		if p >= machine.Subscribed {
			member.unreachable = 0
		}
		if p != machine.Gone {
			how = machine.HowSilent + arrival.Lease.String()
		}
		switch {
		case p != machine.Gone && member.unreachable <= arrival.Lease+wire.QueueTime(arrival.Size):
		case member.answered > 0 && member.Left && member.request == nil && !member.inJob:
			return machine.SkippedError(rank, arrival.Size, "has left the team")
		case member.answered > 0 || member.heard.After(asker.arrived):
			return wire.Errorf(wire.Aborted, "rank %d of %d %s", rank, arrival.Size, how)
		default: // it may be of an earlier launch
			b.withdraw(member)
			delete(b.members, rank)
		}
	}
	b.quiet += elapsed
	if arrival.Timeout == 0 {
		if b.quiet > slowAfter && b.reminder.Due(b.quiet) {
			l.out.Reply(asker.request, wire.Reply{Notice: fmt.Sprintf("waiting for %s: %v so far, with no limit", b.absent(), b.quiet.Round(time.Second))})
		}
		return nil
	}
	if b.quiet > arrival.Timeout && b.waiting < arrival.Size {
		return machine.LateError(b.absent(), arrival.Size, arrival.Timeout)
	}
	if b.reminder.Due(b.quiet) {
		l.out.Reply(asker.request, wire.Reply{Notice: launcher.Late(b.absent(), b.quiet, arrival.Timeout)})
	}
	return nil
}

func (b *barrier) absent() string {
	return machine.NameRanks(b.key.size, func(rank int) bool { return b.members[rank] == nil || b.members[rank].request == nil })
}

func (b *barrier) outcome() (reply wire.Reply) {
	for rank := range b.key.size {
		arrival := b.members[rank].request.Barrier
		if arrival.Failure != nil {
			return wire.Reply{Err: wire.Errorf(wire.Aborted, "rank %d: %w", rank, arrival.Failure)}
		}
		for i, count := range arrival.Counts {
			if i == len(reply.Sums) {
				reply.Sums = append(reply.Sums, 0)
			}
			reply.Sums[i] += count
		}
	}
	reply.Broadcast = b.members[0].request.Barrier.Broadcast
	return reply
}

// releaseBarrier answers the members. One that has not come yet finds a failure when it does.
func (l *leader) releaseBarrier(b *barrier, reply wire.Reply) {
	delete(l.barriers.open, b.key)
	for _, member := range b.members {
		member.answer = reply
		if member.request != nil {
			l.out.Reply(member.request, reply)
			member.answered, member.request = member.request.Seq, nil
		}
	}
	if reply.Err == nil {
		next := &barrier{key: b.key, token: b.token, members: b.members, reviewed: time.Now()}
		next.key.round++
		l.barriers.open[next.key] = next
	}
}

// failBarriers ends the barriers that wait for a rank which its launcher has seen go.
func (l *leader) failBarriers(news *wire.Exited) {
	for _, b := range l.barriers.open {
		for _, exit := range news.Ranks {
			if b.token == news.Token && b.waiting > 0 && exit.Final && exit.Rank < b.key.size {
				l.releaseBarrier(b, wire.Reply{Err: wire.Errorf(wire.Aborted, "rank %d of %d %s", exit.Rank, b.key.size, exit.How)})
				break
			}
		}
	}
}

// unanswered returns the ranks that may not have heard their last answer yet, and still can.
func (l *leader) unanswered() map[int]bool {
	ranks, survey := map[int]bool{}, l.broker.survey()
	for _, member := range l.barriers.participants {
		if member.answered > 0 && !member.inJob && (time.Since(member.heard) < time.Second || survey.presence(member.Peer) >= machine.Subscribed) {
			ranks[member.rank] = true
		}
	}
	return ranks
}

// mentionUnanswered says whom a voter has been waiting for since it began to drain.
func (l *leader) mentionUnanswered(ctx context.Context, began time.Time) {
	l.mu.Lock()
	ranks := l.unanswered()
	l.mu.Unlock()
	if deadline, ok := ctx.Deadline(); ok && len(ranks) > 0 {
		who := machine.NameRanks(launcher.MaxSize, func(rank int) bool { return ranks[rank] })
		l.log.Warn(launcher.Silent(who, time.Since(began), deadline.Sub(began).Round(time.Second)))
	}
}

func (l *leader) sweepBarriers(now time.Time) {
	all := &l.barriers
	if now.Sub(all.swept) < forgetAfter {
		return
	}
	all.swept = now
	survey := l.broker.survey()
	maps.DeleteFunc(all.participants, func(_ uuid.UUID, member *participant) bool {
		return now.Sub(member.heard) > forgetAfter && survey.presence(member.Peer) < machine.Subscribed
	})
	maps.DeleteFunc(all.open, func(_ barrierKey, b *barrier) bool {
		for _, member := range b.members {
			if all.participants[member.ID] == member {
				return false
			}
		}
		return true
	})
}
