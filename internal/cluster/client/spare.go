package client

import (
	"time"

	"github.com/sheaf/sheaf/internal/cluster/transport"
)

// A leader takes a silent client for dead unless it has an open connection to it. A client
// that is stopped or starved cannot make one when the lead changes, and a leader that is starved
// may not accept one within a lease. So beside the connection that it uses, a link holds a spare
// one to each other voter. The spares carry no requests.

// setSpare replaces the spare connection to an address by conn, which may be nil. It is called
// with l.mu held.
func (l *Link) setSpare(address string, conn transport.Conn) {
	if transport.IsSite(address) {
		address = "" // any of a site's servers shows the client to all voters
	}
	if old := l.spares[address]; old != nil {
		go old.Close() // it would wait for a paused server to take what is buffered
	}
	l.spares[address] = conn
}

// keepSpares connects to the voters that the link has not used, and to any that restarts. It
// has a dialer of its own, so that a voter which is down delays no heartbeat.
func (l *Link) keepSpares(dialer *transport.Dialer) {
	defer dialer.Close()
	for pause := l.timing.Beat; ; {
		select {
		case <-l.alive.Done():
			return
		case <-time.After(pause):
		}
		for _, address := range l.missingSpares() {
			pause = l.timing.Lease
			if conn, err := dialer.Dial(l.alive, address, l.timing.Lease); err == nil {
				l.addSpare(address, conn)
			}
		}
	}
}

// missingSpares returns no address until a leader answers, since the handshakes would compete
// with those of the ranks that still look for it.
func (l *Link) missingSpares() (addresses []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, address := range l.contact.Addresses {
		if spare := l.spares[address]; l.answered && address != l.address && (spare == nil || !spare.VoterExists()) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (l *Link) addSpare(address string, conn transport.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setSpare(address, conn)
	if l.alive.Err() != nil { // disconnect may have closed the others already
		l.setSpare(address, nil)
	}
}
