// Package transport carries requests and replies between a voter and its clients. A
// client holds a [Conn] and a voter holds a [Listener]. Each has three implementations:
//
//   - NATS reaches any voter.
//   - A Unix socket and shared memory take the steps of a rank on a lone voter's host, beside NATS.
//   - A direct call joins a voter to the rank whose process it runs in.
//
// The ranks of a host may also share one connection through NATS, a [Trunk]. Each then has a
// [LocalConn] to the rank that holds it.
//
// Any of them may lose a message. Package client finds that out, and sends it again.
//
// An address is HOST:PORT for a voter's own NATS server, which takes a token made from
// the secret, or a nats:// or tls:// URL for a server of the site's. Other users share
// a site's server, so there each message is encrypted. Either way, TLS is required
// unless the address is a loopback one.
package transport

import (
	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Conn is a client's connection to a voter. Calls of its methods must not overlap.
type Conn interface {
	// Receive has other goroutines call deliver with each reply, and broken when the
	// connection has ended. It is called once, before the first Send.
	Receive(deliver func(wire.Reply), broken func()) error
	// Send never waits, and keeps no reference to the request.
	Send(*wire.Request)
	// VoterExists reports whether the voter's process is known to exist, even if it is silent.
	VoterExists() bool
	// Close sends what is buffered, and so may wait for a server that is stopped.
	Close()
}

// A Poller is a [Conn] on which the goroutine that commits a step can receive messages itself.
// Waking another thread for each takes longer than a small step. The goroutine calls Post, Poll as
// often as it likes, and EndPolling. The last two may overlap with the methods of the Conn.
type Poller interface {
	// Post is Send, but the voter may get the request only at EndPolling.
	Post(*wire.Request)
	// Poll looks for messages, without waiting, and reports whether another call may help.
	Poll() bool
	// EndPolling leaves the rest of the exchange to the goroutines of Receive.
	EndPolling()
}

// A Listener is a voter's end of its clients' connections.
type Listener interface {
	// Listen has serve called with each request. serve must not block.
	Listen(serve func(*wire.Request)) error
	// Reply sends a reply, or returns false if the voter must use another listener for it.
	Reply(client uuid.UUID, reply *wire.Reply) bool
	Close()
}
