package link

import (
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/bus"
	"github.com/sheaf/sheaf/internal/wire"
)

func (l *Link) nudge() {
	select {
	case l.nudged <- struct{}{}:
	default:
	}
}

// keep beats and reconnects until the link ends.
func (l *Link) keep() {
	defer close(l.stopped)
	defer l.ticker.Stop()
	for {
		select {
		case <-l.alive.Done():
			l.hangUp()
			return
		case <-l.ticker.C:
			l.beat()
		case <-l.nudged:
		case reply := <-l.shortcut.Replies():
			l.hear(nil, reply)
		}
		if address := l.nextAddress(); address != "" {
			began := time.Now()
			if isTimeout(l.connect(address)) {
				l.missed(min(time.Since(began), l.dialTimeout()))
				l.nudge()
			}
		}
	}
}

// missed counts the beats that were not sent while a dial took its time, apart
// from the one that the ticker holds.
func (l *Link) missed(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leaderless += max(0, int(d/l.timing.Beat)-1)
}

// beat counts beats and not seconds, so a process that was paused does not wake
// up to think the coordinator dead.
func (l *Link) beat() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unanswered++
	if l.leaderless++; time.Duration(l.leaderless)*l.timing.Beat <= l.timing.Lease+l.queueTime() {
		l.sendBeat()
		return
	}
	why := "a majority of its voters is down or cut off"
	if bus.IsSite(l.address) {
		why += ", or has another secret"
	} else if l.contact.Mortal {
		why = "rank 0, which hosts it, is stopped or cut off"
	}
	l.end(wire.Errorf(wire.Aborted, "the coordinator at %s has had no leader for %v: %s", strings.Join(l.contact.Addresses, ", "), l.timing.Lease+l.queueTime(), why))
}

func (l *Link) sendBeat() {
	request := wire.Request{Beat: &wire.Beat{Member: l.member, Stop: l.stop}}
	if l.pending != nil {
		request.Seq, request.Beat.Offer = l.pending.request.Seq, l.offer()
	}
	l.send(&request)
}

func (l *Link) hangUp() {
	l.mu.Lock()
	l.send(&wire.Request{Beat: &wire.Beat{Last: true}})
	conn := l.conn
	l.conn = nil
	l.lane.Close()
	l.mu.Unlock()
	if conn != nil {
		conn.Close() // which flushes
	}
}
