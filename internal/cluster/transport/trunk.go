package transport

import (
	"net"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
)

// A Trunk is a relay's connection to a voter. Its methods may be called at any time.
type Trunk struct{ *natsConn }

// AsTrunk takes over a connection that a [Dialer] has made.
func AsTrunk(conn Conn) Trunk {
	if c, ok := conn.(*unixConn); ok {
		return Trunk{c.natsConn}
	}
	return Trunk{conn.(*natsConn)}
}

// unread is where the messages to carried clients go. Those are only probes.
var unread = make(chan *nats.Msg)

// Carry subscribes to a client's inbox until drop is called. That shows the voter that the
// client exists, even if the voter has never heard from it. Either change waits for Flush.
func (t Trunk) Carry(client uuid.UUID) (drop func()) {
	t.socket.cork(true)
	subscription, err := t.conn.ChanSubscribe(t.bus.Inbox(client), unread)
	if err != nil {
		return func() {} // the connection has ended, and shows nothing
	}
	return func() {
		t.socket.cork(true)
		_ = subscription.Unsubscribe() // it fails only if the connection has ended
	}
}

// Flush sends what waits.
func (t Trunk) Flush() { t.socket.cork(false) }

// IsClosed reports whether the connection has ended.
func (t Trunk) IsClosed() bool { return t.conn.IsClosed() }

// Close ends the connection, also for the processes that hold its socket open.
func (t Trunk) Close() {
	t.Flush()
	_ = t.socket.Conn.(*net.TCPConn).CloseWrite() // it fails only if the connection has ended
	t.natsConn.Close()
}
