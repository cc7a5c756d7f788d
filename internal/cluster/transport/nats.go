package transport

import (
	"context"
	"log/slog"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Dialer connects one client to NATS servers. It is not safe for concurrent use.
type Dialer struct {
	bus    *Bus
	client uuid.UUID
	ranks  int
	env    launcher.Env
	// ungreeted has, by address, the sockets on which a server has not spoken yet.
	ungreeted map[string]*socket
}

// Dialer returns the dialer for a client that is one of so many ranks.
func (b *Bus) Dialer(env launcher.Env, client uuid.UUID, ranks int) *Dialer {
	return &Dialer{bus: b, client: client, ranks: ranks, env: env, ungreeted: map[string]*socket{}}
}

// Dial connects to an address. The timeout applies to the server's greeting, and again to the handshake.
func (d *Dialer) Dial(ctx context.Context, address string, timeout time.Duration) (Conn, error) {
	greeted, err := d.awaitGreeting(ctx, address, timeout)
	if err != nil {
		return nil, err
	}
	dialer := &socketDialer{socket: greeted, timeout: timeout}
	conn, err := d.bus.Connect(d.env, []string{address},
		nats.Name("sheaf "+d.client.String()), nats.SetCustomDialer(dialer), nats.SkipHostLookup(), nats.Timeout(timeout),
		// Heartbeats decide whether the server is dead. The library would give up on one that is only stopped.
		nats.FlusherTimeout(0), nats.PingInterval(0),
		nats.WriteBufferSize(1), // or a goroutine would have to be woken to send each message
		// While it reconnects, the library holds messages back and delivers them late.
		nats.NoReconnect(),
		nats.IgnoreDiscoveredServers())
	if err != nil {
		_ = dialer.socket.Close() // the library may have closed it
		return nil, err
	}
	c := &natsConn{bus: d.bus, client: d.client, conn: conn, socket: dialer.socket}
	c.number, _ = conn.GetClientID() // it fails only on a closed connection, and so will Receive
	if d.ranks > MaxUnixRanks {
		return c, nil
	}
	return &unixConn{natsConn: c}, nil
}

// awaitGreeting returns a socket on which the server at address has begun to speak. If only
// the server's kernel answers, the socket is kept for the next try: it shows that the voter
// still exists, and new sockets would fill the queue of the voter's listener.
func (d *Dialer) awaitGreeting(ctx context.Context, address string, timeout time.Duration) (s *socket, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s = d.ungreeted[address]
	delete(d.ungreeted, address)
	if s != nil && !HostAnswers(s.raw) {
		_ = s.Close() // nothing was written to it
		s = nil
	}
	if s == nil {
		if s, err = dialSocket(ctx, address); err != nil {
			return nil, err
		}
	}
	if err := s.awaitGreeting(ctx); err != nil {
		d.ungreeted[address] = s
		return nil, err
	}
	return s, nil
}

// Stalled reports whether some server has not greeted the client, though its kernel has
// accepted the connection and still answers.
func (d *Dialer) Stalled() bool {
	for _, s := range d.ungreeted {
		if s.isStalled() {
			return true
		}
	}
	return false
}

// Close closes the sockets that never became connections.
func (d *Dialer) Close() {
	for _, s := range d.ungreeted {
		_ = s.Close() // nothing was written to it
	}
}

// A natsConn is a [Conn] through a NATS server.
type natsConn struct {
	bus     *Bus
	client  uuid.UUID
	conn    *nats.Conn
	socket  *socket
	number  uint64 // by which the server knows the connection
	deliver func(wire.Reply)
}

func (c *natsConn) Receive(deliver func(wire.Reply), broken func()) error {
	c.deliver = deliver
	c.conn.SetClosedHandler(func(*nats.Conn) { broken() })
	_, err := c.conn.Subscribe(c.bus.Inbox(c.client), func(m *nats.Msg) { c.receive(m.Subject, m.Data) })
	return err
}

func (c *natsConn) receive(subject string, message []byte) {
	var reply wire.Reply
	if c.bus.unpack(subject, message, &reply) == nil {
		c.deliver(reply)
	}
}

func (c *natsConn) Send(request *wire.Request) { c.publish(c.pack(request)) }

func (c *natsConn) pack(request *wire.Request) []byte {
	request.Conn = c.number
	return c.bus.pack(c.bus.requests, request)
}

func (c *natsConn) publish(message []byte) {
	_ = c.conn.Publish(c.bus.requests, message) // the next heartbeat reveals the loss
}

// VoterExists is false on a site's server, which shows nothing of the voters behind it.
func (c *natsConn) VoterExists() bool { return !c.bus.isSite() && HostAnswers(c.socket.raw) }

func (c *natsConn) Close() { c.conn.Close() }

// MaxPending is the most bytes that NATS holds for a voter: a few windows, and the pages that all
// ranks of the largest job may send unasked.
var MaxPending = 4*wire.Window + launcher.MaxSize*wire.Unasked(launcher.MaxSize)

// A NATSListener is the [Listener] that reaches every client.
type NATSListener struct {
	bus      *Bus
	conn     *nats.Conn
	log      *slog.Logger
	requests *nats.Subscription
}

// NATSListener returns a listener that takes over a voter's connection to a NATS server.
func (b *Bus) NATSListener(conn *nats.Conn, log *slog.Logger) *NATSListener {
	return &NATSListener{bus: b, conn: conn, log: log}
}

// Listen implements [Listener].
func (l *NATSListener) Listen(serve func(*wire.Request)) (err error) {
	l.requests, err = l.conn.Subscribe(l.bus.requests, func(m *nats.Msg) {
		request := new(wire.Request)
		if err := l.bus.unpack(m.Subject, m.Data, request); err != nil {
			l.log.Warn("dropped a message", "error", err)
			return
		}
		serve(request)
	})
	if err == nil {
		err = l.requests.SetPendingLimits(2*launcher.MaxSize, MaxPending)
	}
	if err != nil {
		return err
	}
	return l.conn.Flush()
}

// Reply implements [Listener].
func (l *NATSListener) Reply(client uuid.UUID, reply *wire.Reply) bool {
	inbox := l.bus.Inbox(client)
	return l.conn.Publish(inbox, l.bus.pack(inbox, reply)) == nil
}

// Dropped counts the requests that came faster than they were served.
func (l *NATSListener) Dropped() int {
	messages, _ := l.requests.Dropped() // it fails only after Close
	return max(0, messages)
}

// Close implements [Listener].
func (l *NATSListener) Close() { l.conn.Close() }
