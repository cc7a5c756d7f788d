package client

import (
	"math/rand/v2"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/transport"
)

// A spare is an open connection that the link is not using. The link holds one to each other voter.
//
// A leader takes a silent client for dead unless it has an open connection to it, and a client
// that is stopped or starved cannot make one when the lead changes. Spares also let ranks look
// for the leader without handshakes, which would make a slow leader ever slower.
type spare struct {
	transport.Conn
	// silent means that its voter did not answer. Only a new connection shows whether that is stopped.
	silent bool
}

// setSpare replaces the spare connection to an address by s, which may be nil. It is called
// with l.mu held.
func (l *Link) setSpare(address string, s *spare) {
	if transport.IsSite(address) {
		address = "" // any of a site's servers shows the client to all voters
	}
	if old := l.spares[address]; old != nil {
		go old.Close() // it would wait for a paused server to take what is buffered
	}
	l.spares[address] = s
}

// switchTo leaves the present connection, and reports whether a spare one to address has taken its place.
func (l *Link) switchTo(address string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.setSpare(l.address, &spare{l.conn, l.silent > maxUnanswered})
	}
	l.conn, l.address, l.unanswered, l.silent, l.answered = nil, address, 0, 0, false
	s := l.spares[address]
	if s == nil || s.silent || !s.VoterExists() {
		return false
	}
	delete(l.spares, address)
	l.conn = s.Conn
	l.sendBeat() // a leader that lacks the pending request asks for it
	return true
}

// startSpares leaves the spares to the relay, if the link uses one.
func (l *Link) startSpares() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isPatient() && !l.contact.HostedByRank0 && len(l.contact.Addresses) > 1 && l.relayConn() == nil {
		go l.keepSpares(l.bus.Dialer(l.contact.Env, l.id, l.timing.Ranks))
	}
}

// keepSpares connects to the voters that the link has not used, and to any that restarts. It
// has a dialer of its own, so that a voter which is down delays no heartbeat.
func (l *Link) keepSpares(dialer *transport.Dialer) {
	defer dialer.Close()
	// The hosts of a large job spread their handshakes out, or those would delay raft's heartbeats.
	if !l.sleep(l.timing.Beat) || !l.sleep(rand.N(l.handshakeTime()+1)) {
		return
	}
	for pause := l.timing.Beat; ; {
		for _, address := range l.missingSpares() {
			pause = l.timing.Lease
			if conn, err := l.dialWith(l.alive, dialer, address, l.timing.Lease); err == nil {
				l.addSpare(address, conn)
			}
		}
		if !l.sleep(pause) {
			return
		}
	}
}

// sleep reports whether the link has lasted for a pause.
func (l *Link) sleep(pause time.Duration) bool {
	select {
	case <-l.alive.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// missingSpares returns no address until a leader answers, since the handshakes would compete
// with those of the ranks that still look for it.
func (l *Link) missingSpares() (addresses []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, address := range l.contact.Addresses {
		if s := l.spares[address]; l.answered && address != l.address && (s == nil || !s.VoterExists()) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (l *Link) addSpare(address string, conn transport.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// If the link has ended, disconnect may have closed the other spares already.
	if err := l.listen(conn); err != nil || l.alive.Err() != nil || address == l.address {
		go conn.Close()
		return
	}
	l.setSpare(address, &spare{Conn: conn})
}
