package client

import (
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func (l *Link) wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

// run sends heartbeats and reconnects until the link ends.
func (l *Link) run() {
	defer close(l.stopped)
	defer l.ticker.Stop()
	for {
		select {
		case <-l.alive.Done():
			l.disconnect()
			l.dialer.Close()
			return
		case <-l.ticker.C:
			l.beat()
		case <-l.woken:
		}
		l.followRelay()
		if address := l.nextAddress(); address != "" {
			l.reconnect(address)
		}
	}
}

// reconnect dials, and if that times out, makes up for the beats that were not sent meanwhile.
func (l *Link) reconnect(address string) {
	began, wasStalled := time.Now(), l.dialer.Stalled()
	if !isTimeout(l.connect(l.alive, address)) {
		return
	}
	l.mu.Lock()
	// The ticker holds one of those beats.
	l.count(max(0, int(min(time.Since(began), l.dialTimeout())/l.timing.Beat)-1))
	// Waiting for a stopped voter must not use up the lease that it needs for an election when it goes on.
	if l.isPatient() && (wasStalled || l.dialer.Stalled()) {
		l.leaderless = 1
	}
	l.mu.Unlock()
	// That beat goes before the next dial, or a run of dials would put off the reminders.
	select {
	case <-l.ticker.C:
		l.beat()
	default:
	}
	l.wake()
}

func (l *Link) count(beats int) {
	l.leaderless += beats
	if l.pending != nil {
		l.waited += beats
	}
}

// beat sends a heartbeat, or gives up. It measures time in beats and not by the clock, so
// that a process that was stopped does not take the coordinator for dead when it resumes.
func (l *Link) beat() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unanswered++
	l.silent++
	l.count(1)
	waited := time.Duration(l.waited) * l.timing.Beat
	stalled := (l.leaderless > 1 || l.silent > maxUnanswered) && l.isStalled()
	if l.serves != nil {
		l.serves.stalled.Store(stalled)
	}
	if l.waited <= 1 {
		l.reminder = launcher.Reminder{}
	}
	if stalled {
		l.remind(waited)
	}
	limit := l.timing.Lease + l.queueTime()
	if c := l.relayConn(); c != nil { // the relay asks for the beats
		c.silent.Add(1)
		if l.isPatient() { // and says when to give up on the voters
			l.leaderless = 1
		}
		if waited > max(l.timing.Patience, limit) {
			l.giveUp(max(l.timing.Patience, limit))
		} else if time.Duration(l.leaderless)*l.timing.Beat > limit {
			l.giveUp(limit)
		}
	} else if stalled && l.isPatient() {
		// When the voter goes on, or its host stops answering, a whole lease remains.
		l.leaderless = 1
		if waited > l.timing.Patience {
			l.giveUp(l.timing.Patience)
		} else if perLease := int(limit / l.timing.Beat); l.silent < perLease || l.silent%perLease == 0 {
			l.sendBeat() // more would only pile up
		}
	} else if time.Duration(l.leaderless)*l.timing.Beat > limit {
		l.giveUp(limit)
	} else {
		l.sendBeat()
	}
}

func (l *Link) giveUp(after time.Duration) {
	why := "a majority of its voters is down or cut off"
	if transport.IsSite(l.contact.Addresses[0]) {
		why += ", or has another secret"
	} else if l.contact.HostedByRank0 {
		why = "rank 0, which hosts it, is stopped or cut off"
	}
	l.end(wire.Errorf(wire.Aborted, "the coordinator at %s has had no leader for %v: %s", strings.Join(l.contact.Addresses, ", "), after, why))
}

func (l *Link) sendBeat() {
	request := wire.Request{Beat: &wire.Beat{Member: l.member, Stop: l.stop}}
	if l.pending != nil {
		request.Seq, request.Beat.Offer = l.pending.request.Seq, l.offer()
	}
	if l.passedTerm < l.term {
		request.Beat.Passed = l.passed
	}
	l.send(&request)
}

func (l *Link) disconnect() {
	l.mu.Lock()
	l.send(&wire.Request{Beat: &wire.Beat{Last: true}})
	conn := l.conn
	l.conn = nil
	l.releaseFormer()
	for address := range l.spares {
		l.setSpare(address, nil)
	}
	l.mu.Unlock()
	if conn != nil {
		conn.Close() // which flushes
	}
}
