package coordinator

import (
	"cmp"
	"context"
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
	inJob   bool                 // its ranks are the writers of a job
	members map[int]*participant // by rank
	waiting int
	passed  *wire.Passed // if an earlier leader has answered some of the members
	// quiet is the time since the last arrival. It is counted while members keep asking, and
	// not by the clock, so that a pause of the whole job is not blamed on any rank.
	quiet    time.Duration
	reviewed time.Time
	// unheard is for how long some ranks have been unknown to a leader that did not see them meet.
	unheard time.Duration
	// These space out the notices: of ranks that are late or slow, and of silent ones.
	reminder, silenceReminder launcher.Reminder
}

type participant struct {
	machine.Peer
	rank           int
	request        *wire.Request // while it waits
	arrived, heard time.Time
	// unreachable is for how long nothing has shown that it exists.
	unreachable time.Duration
	// awaited is for how long it has been silent while others waited for it.
	awaited time.Duration
	// inJob means that the rank is a writer too, whose job knows when it has left.
	inJob bool
	// answer is kept in case it is lost on the way.
	answered uint64
	answer   wire.Reply
}

// forgetAfter bounds the life of what a dead client left behind.
const forgetAfter = time.Minute

// note records any request as a sign of life, and takes the outcome that a beat reports.
func (all *barriers) note(r *wire.Request) {
	if r.Beat != nil && r.Beat.Passed != nil {
		passed := r.Beat.Passed
		if b := all.open[barrierKey{passed.Topic, passed.Size, passed.Round}]; b != nil {
			b.passed = passed
		}
		// The rank is at work between two barriers, and a new leader has no other sign of it.
		if next := all.open[barrierKey{passed.Topic, passed.Size, passed.Round + 1}]; next != nil && next.members[passed.Rank] == nil {
			next.members[passed.Rank] = all.participant(r.From, passed.Rank, next.inJob)
			all.participants[r.From] = next.members[passed.Rank]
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
	member.heard, member.unreachable, member.awaited = time.Now(), 0, 0
	if member.Left {
		delete(all.participants, r.From)
	}
}

// participant returns what is known of a client, or else a new record.
func (all *barriers) participant(id uuid.UUID, rank int, inJob bool) *participant {
	return cmp.Or(all.participants[id], &participant{Peer: machine.Peer{ID: id}, rank: rank, arrived: time.Now(), inJob: inJob})
}

func (l *leader) enterBarrier(r *wire.Request) {
	now, arrival, all := time.Now(), r.Barrier, &l.barriers
	member := all.participant(r.From, arrival.Rank, arrival.Output != "")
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
	b := cmp.Or(all.open[key], &barrier{key: key, token: arrival.Token, inJob: member.inJob, members: map[int]*participant{}, reviewed: now})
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
		next := &barrier{key: b.key, token: b.token, inJob: b.inJob, members: b.members, reviewed: time.Now()}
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
