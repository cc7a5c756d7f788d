package coordinator

import (
	"fmt"
	"time"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// slowAfter is when a barrier begins to name the live ranks that it waits for.
const slowAfter = 30 * time.Second

// review looks, once a beat, for a reason why the barrier will never be full, and tells
// the asker whom it waits for. Once the ranks have met, only silence has a limit.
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
	for _, member := range b.members {
		if now.Sub(member.heard) <= 2*interval {
			continue
		}
		if err := b.judge(member, survey.presence(member.Peer), asker, elapsed); err != nil {
			return err
		}
	}
	b.quiet += elapsed
	if arrival.Round > 1 && !b.inJob { // a job watches its own ranks
		b.unheard += elapsed
	}
	notice, err := b.checkLimits(arrival)
	if notice != "" {
		l.out.Reply(asker.request, wire.Reply{Notice: notice})
	}
	return err
}

// judge fails if a member that has missed its heartbeats is lost.
func (b *barrier) judge(member *participant, p machine.Presence, asker *participant, elapsed time.Duration) *wire.Error {
	arrival, how := asker.request.Barrier, machine.HowGone
	member.unreachable += elapsed
	if p >= machine.Subscribed {
		member.unreachable = 0
	}
	if p != machine.Gone {
		how = machine.HowSilent + arrival.Lease.String()
	}
	switch met := arrival.Round > 1; {
	case p != machine.Gone && member.unreachable <= arrival.Lease+wire.QueueTime(arrival.Size):
		if met && member.request == nil {
			member.awaited += elapsed
		}
	case met && member.Left && member.request == nil && !member.inJob:
		return machine.SkippedError(member.rank, arrival.Size, "has left the team")
	case met || member.heard.After(asker.arrived):
		return wire.Errorf(wire.Aborted, "rank %d of %d %s", member.rank, arrival.Size, how)
	default: // it may be of an earlier launch
		b.withdraw(member)
		delete(b.members, member.rank)
	}
	return nil
}

// checkLimits fails if a rank has been waited for long enough. Otherwise it returns the notice that is due, if any.
func (b *barrier) checkLimits(arrival *wire.Barrier) (notice string, err *wire.Error) {
	if b.waiting == b.key.size {
		return "", nil
	}
	var longest time.Duration
	for rank := range b.key.size {
		longest = max(longest, b.silence(rank))
	}
	silent := func() string {
		return machine.NameRanks(b.key.size, func(rank int) bool { return b.silence(rank) > longest/2 })
	}
	patience := max(arrival.Patience, arrival.Lease)
	switch joining, due := arrival.Timeout > 0, b.silenceReminder.Due(longest); {
	case longest > patience+wire.QueueTime(arrival.Size):
		return "", wire.Errorf(wire.Aborted, "%s of %d %s%v", silent(), arrival.Size, machine.HowSilent, patience)
	case due:
		return launcher.Silent(silent(), longest, patience), nil
	case joining && b.quiet > arrival.Timeout:
		return "", machine.LateError(b.absent(), arrival.Size, arrival.Timeout)
	case joining && b.reminder.Due(b.quiet):
		return launcher.Late(b.absent(), b.quiet, arrival.Timeout), nil
	case !joining && longest == 0 && b.quiet > slowAfter && b.reminder.Due(b.quiet):
		return fmt.Sprintf("waiting for %s: %v so far, with no limit", b.absent(), b.quiet.Round(time.Second)), nil
	}
	return "", nil
}

// silence returns for how long a rank has kept the others waiting without a sign of life.
func (b *barrier) silence(rank int) time.Duration {
	if member := b.members[rank]; member != nil {
		return member.awaited
	}
	return b.unheard
}

func (b *barrier) absent() string {
	return machine.NameRanks(b.key.size, func(rank int) bool { return b.members[rank] == nil || b.members[rank].request == nil })
}
