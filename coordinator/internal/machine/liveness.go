package machine

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Presence is what the kernel and the network show of a client that has fallen silent.
type Presence int

const (
	// Gone means that it has provably died or left.
	Gone Presence = iota
	// Unreachable means that nothing shows that it exists. Its host may be dead or cut off.
	Unreachable
	// Subscribed means that a site's NATS server has not dropped it yet.
	Subscribed
	// Present means that its process exists, and so is stopped or starved.
	Present
)

// How a worker was lost, if no launcher has said how.
const (
	HowGone   = "has died"
	HowSilent = "has not been heard from for "
)

// firstSlow is how long a step waits for a live rank before that is mentioned.
const firstSlow = 30 * time.Second

// A verdict is what a job has made of a worker's silence. It is zero while heartbeats come.
type verdict struct {
	presence Presence
	// excused is the length of the silence when the worker was last known to exist.
	excused time.Duration
	// awaited is for how much of the silence it has held other ranks up.
	awaited time.Duration
	// lost says how it was lost. That stands even if it is heard from before its turn comes.
	lost string
}

// isQuiet reports whether a worker has missed more than one heartbeat.
func (c *Controller) isQuiet(s *session) bool { return s.silence > 2*c.interval }

// isSupervised reports whether a launcher is at work, which reports exits and may restart ranks.
func (c *Controller) isSupervised() bool { return c.supervision > 0 }

// wake takes the events that have come. At a tick it lets an interval pass, and has the quiet
// workers probed. A slow worker is never lost: only silence and the launcher's word count.
func (c *Controller) wake(tick bool) {
	c.batch, c.inbox = c.inbox, events{}
	if !tick {
		return
	}
	c.age += c.interval
	c.supervision -= c.interval
	c.batch.elapsed, c.longestWait = c.interval, 0
	var quiet []*session
	for _, s := range c.sessions {
		s.silence += c.interval
		if c.isQuiet(s) {
			quiet = append(quiet, s)
			continue
		}
		s.verdict = verdict{}
		if s.held != nil {
			s.waited += c.interval
			c.longestWait = max(c.longestWait, s.waited)
		}
	}
	if len(quiet) == 0 {
		c.mentionWaits(nil)
		return
	}
	// The order decides which rank an aborted job names.
	slices.SortFunc(quiet, byRank)
	c.action = Action{Op: Probe, Peers: make([]Peer, 0, len(quiet))}
	for _, s := range quiet {
		c.action.Peers = append(c.action.Peers, s.Peer)
	}
}

// probed takes the presences of the workers that were quiet at a tick, or that of the one
// worker whose rank a Join asks for.
func (c *Controller) probed(peers []Peer, presences []Presence) error {
	if joins := c.settled(); len(joins) > 0 {
		return c.refuseTwin(joins[0], c.sessions[peers[0].ID], presences[0])
	}
	var awaited []*session
	for i, peer := range peers {
		s := c.sessions[peer.ID]
		if s == nil || !c.isQuiet(s) {
			continue // it was heard from during the probe
		}
		if s.held == nil && (c.longestWait > 0 || c.ended) {
			s.awaited += c.interval
		}
		c.judge(s, presences[i])
		if s.lost != "" {
			c.batch.expired = append(c.batch.expired, s)
		} else if s.awaited > 0 {
			awaited = append(awaited, s)
		}
	}
	c.mentionWaits(awaited)
	return nil
}

// judge decides whether a quiet worker is lost.
func (c *Controller) judge(s *session, p Presence) {
	settings := c.job.Settings
	lease := settings.Lease
	// Ranks connect all at once when the job opens, and when a new leader takes it up.
	if queue := wire.QueueTime(c.job.Size); c.job.Members.Len() == 0 || c.inherited && c.age <= lease+queue {
		lease += queue
	}
	// A launcher that reports exits says how they came about, and vouches for the ranks
	// that this leader has never heard.
	if c.isSupervised() && s.Conn == 0 {
		p = Present
	}
	s.presence = p
	if p >= Subscribed && settings.Patience > settings.Lease && c.job.Failure == nil {
		s.excused = s.silence
	}
	switch {
	case p == Gone && !c.isSupervised():
		s.lost = HowGone
	case s.silence-s.excused > lease:
		s.lost = HowSilent + settings.Lease.String()
	case s.awaited > max(settings.Patience, lease):
		s.lost = HowSilent + settings.Patience.String()
	}
}

// mentionWaits names the silent workers that keep others waiting, or else the slow ones.
func (c *Controller) mentionWaits(silent []*session) {
	if len(silent) == 0 {
		c.silenceReminder = launcher.Reminder{}
		c.mentionSlow()
		return
	}
	longest := slices.MaxFunc(silent, func(a, b *session) int { return cmp.Compare(a.awaited, b.awaited) })
	if !c.silenceReminder.Due(longest.awaited) {
		return
	}
	who := c.nameSessions(silent)
	if len(silent) == 1 && longest.member && c.job.Members.Len() > 0 {
		who += " on " + c.job.Members.At(longest.rank).Host
	}
	limit := c.job.Settings.Lease
	if longest.excused == longest.silence {
		limit = c.job.Settings.Patience
	}
	c.Tell(&c.out, launcher.Silent(who, longest.awaited, limit))
}

// mentionSlow names the ranks that send heartbeats and keep the others waiting. A job whose
// steps are all uneven hears of it once.
func (c *Controller) mentionSlow() {
	if c.job.Phase != Writing || c.longestWait < max(firstSlow, 4*c.slowest) {
		return
	}
	slow := slices.DeleteFunc(slices.Clone(c.members), func(s *session) bool { return s.held != nil || c.isQuiet(s) })
	if len(slow) > 0 {
		c.slowest = c.longestWait
		c.Tell(&c.out, fmt.Sprintf("waiting for %s, alive and busy, to end step %d: %v so far, with no limit",
			c.nameSessions(slow), c.job.Steps, c.longestWait.Round(time.Second)))
	}
}

func (c *Controller) nameSessions(sessions []*session) string {
	ranks := map[int]bool{}
	for _, s := range sessions {
		ranks[s.rank] = true
	}
	return NameRanks(c.job.Size, func(rank int) bool { return ranks[rank] })
}

// Tell adds to out a notice that the lowest waiting rank shows to the user. Once the job has
// ended no rank waits, but the process that hosts the voter may, so the notice is a warning.
func (c *Controller) Tell(out *Output, notice string) {
	var first *session
	for _, s := range c.sessions {
		if s.held != nil && !c.isQuiet(s) && (first == nil || byRank(s, first) < 0) {
			first = s
		}
	}
	if first == nil {
		out.Logs = append(out.Logs, Log{Level: slog.LevelWarn, Text: notice})
		return
	}
	out.log(notice)
	out.Reply(first.held, wire.Reply{Notice: notice})
}
