package transport

import (
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"net"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

const (
	// MaxUnixRanks is the size of the largest job whose ranks use Unix sockets.
	MaxUnixRanks = 128
	// maxUnixRequest is the longest request, well within a socket's default buffer.
	maxUnixRequest = 128 << 10
	// maxUnixReply is the longest reply. Only one with long errors or warnings needs NATS.
	maxUnixReply = 4 << 10
)

// requestBuffers outlive their listeners, since a job may start one for each checkpoint.
var requestBuffers = sync.Pool{New: func() any { return new([maxUnixRequest]byte) }}

// unixAddress is in Linux's abstract namespace, which is the network namespace's own.
// It comes from the ID of the voter's NATS server, since voters on two hosts may have
// the same secret and port.
func (b *Bus) unixAddress(server string) (*net.UnixAddr, error) {
	if runtime.GOOS != "linux" || b.isSite() {
		return nil, errors.ErrUnsupported
	}
	return &net.UnixAddr{Net: "unixpacket", Name: "@sheaf-" + hex.EncodeToString(secret.Key(b.secret, "unix "+server)[:16])}, nil
}

// A unixConn is a [Conn] that sends pages through a Unix socket, if the voter has one on
// this host, which is quicker. Once it has that socket, it also sends the requests that open
// the next output there. All others go through NATS, and so does one that is sent again, or
// that the socket does not take.
type unixConn struct {
	*natsConn
	unix atomic.Pointer[unixSocket] // nil if the voter has none
	seq  uint64                     // of the last request for the socket
	// posted is the request of the last Post, if the mailbox or the socket took it.
	posted []byte
}

func (c *unixConn) Send(request *wire.Request) {
	message := c.pack(request)
	if s := c.socketFor(request); s == nil || !s.send(message) {
		c.publish(message)
	}
}

// socketFor returns the socket if the request should go through it, and otherwise nil.
func (c *unixConn) socketFor(request *wire.Request) *unixSocket {
	reopens := (request.Seek != nil || request.Join != nil) && c.unix.Load() != nil
	if request.Page == nil && !reopens || request.Seq == c.seq {
		return nil
	}
	if c.seq == 0 {
		if s := c.bus.dialUnix(c.conn.ConnectedServerId()); s != nil {
			s.deliver = func(message []byte) { c.receive("", message) }
			c.unix.Store(s)
			go s.receive(make([]byte, maxUnixReply))
		}
	}
	c.seq = request.Seq
	return c.unix.Load()
}

func (c *unixConn) Post(request *wire.Request) {
	message := c.pack(request)
	if s := c.socketFor(request); s != nil {
		s.mail.setPolled(true)
		if s.mail.put(message) || s.send(message) {
			c.posted = message
			return
		}
	}
	c.publish(message)
}

func (c *unixConn) Poll() bool {
	s := c.unix.Load()
	if c.posted == nil || s.mail == nil {
		return false
	}
	s.mail.take(s.deliver)
	return true
}

func (c *unixConn) EndPolling() {
	if s := c.unix.Load(); s != nil {
		s.mail.setPolled(false)
		s.mail.take(s.deliver)
		if s.mail.withdraw() {
			s.send(c.posted) // if this fails, the next heartbeat finds that out
		}
	}
	c.posted = nil
}

func (c *unixConn) Close() {
	if s := c.unix.Load(); s != nil {
		s.close()
	}
	c.natsConn.Close()
}

// dialUnix returns a socket to the voter whose NATS server has an ID, or nil if the voter
// has none on this host.
func (b *Bus) dialUnix(server string) *unixSocket {
	address, err := b.unixAddress(server)
	if err != nil {
		return nil
	}
	conn, err := net.DialUnix(address.Net, nil, address)
	if err != nil {
		return nil
	}
	s := newUnixSocket(conn)
	// Any user may take an abstract name, and could then acknowledge steps.
	if !isOwnUser(s.raw) || !s.greet(b.Token()) {
		s.close()
		return nil
	}
	return s
}

// A unixListener is a [Listener] that answers only the requests that came through its sockets.
type unixListener struct {
	bus    *Bus
	server string
	close  func()

	mu     sync.Mutex
	latest map[uuid.UUID]unixRequest // of each client

	awaited []*unixSocket // belongs to uncommitted
}

type unixRequest struct {
	socket *unixSocket
	seq    uint64
	// commits means that the request is a step's last page, and has not been answered.
	commits bool
}

// UnixListener returns the listener of the voter whose NATS server has an ID.
func (b *Bus) UnixListener(server string) Listener {
	b.unix = &unixListener{bus: b, server: server, close: func() {}, latest: map[uuid.UUID]unixRequest{}}
	return b.unix
}

// Listen never fails: if the voter cannot have a socket, its clients use NATS.
func (l *unixListener) Listen(serve func(*wire.Request)) error {
	address, err := l.bus.unixAddress(l.server)
	if err != nil {
		return nil
	}
	listener, err := net.ListenUnix(address.Net, address)
	if err != nil {
		return nil
	}
	lifetime, end := context.WithCancel(context.Background())
	go func() {
		for conn, err := listener.AcceptUnix(); err == nil; conn, err = listener.AcceptUnix() {
			go l.serveSocket(lifetime, newUnixSocket(conn), serve)
		}
		listener.Close() // or ranks would wait in its queue
	}()
	l.close = func() {
		listener.Close()
		end()
	}
	return nil
}

// serveSocket serves a client whose first message is the token.
func (l *unixListener) serveSocket(lifetime context.Context, s *unixSocket, serve func(*wire.Request)) {
	defer context.AfterFunc(lifetime, s.close)()
	defer s.close()
	if !s.admit(l.bus.Token()) {
		return
	}
	s.deliver = func(message []byte) {
		request := new(wire.Request)
		if wire.Decode(message, request) != nil {
			return
		}
		l.mu.Lock()
		l.latest[request.From] = unixRequest{s, request.Seq, request.Page != nil && (request.Page.Commit != nil || request.Page.Close != nil)}
		l.mu.Unlock()
		serve(request)
	}
	buffer := requestBuffers.Get().(*[maxUnixRequest]byte)
	defer requestBuffers.Put(buffer)
	s.receive(buffer[:])
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.latest, func(_ uuid.UUID, r unixRequest) bool { return r.socket == s })
}

// uncommitted returns the sockets of the clients that have yet to commit. The list lasts until the next call.
func (l *unixListener) uncommitted() []*unixSocket {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awaited = l.awaited[:0]
	for _, request := range l.latest {
		if !request.commits {
			l.awaited = append(l.awaited, request.socket)
		}
	}
	return l.awaited
}

// poll reports whether a client has yet to commit. It serves what has come through the sockets,
// and leaves the mailboxes to collect.
func (l *unixListener) poll() (awaiting bool) {
	buffer := requestBuffers.Get().(*[maxUnixRequest]byte)
	defer requestBuffers.Put(buffer)
	for _, s := range l.uncommitted() {
		if !s.mail.hasMessage() && s.poll(buffer[:]) {
			awaiting = true
		}
	}
	return awaiting
}

// collect serves the requests in the mailboxes, and says whether the next ones may come that way too.
func (l *unixListener) collect(polling bool) {
	l.mu.Lock()
	sockets := make([]*unixSocket, 0, MaxUnixRanks)
	for _, request := range l.latest {
		sockets = append(sockets, request.socket)
	}
	l.mu.Unlock()
	for _, s := range sockets {
		s.mail.setPolled(polling)
		s.mail.take(s.deliver)
	}
}

func (l *unixListener) Reply(client uuid.UUID, reply *wire.Reply) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	request, found := l.latest[client]
	// A Resend has the number of a page, and yet answers a heartbeat.
	if !found || request.seq != reply.Seq || reply.Resend {
		return false
	}
	request.commits = false
	l.latest[client] = request
	message := wire.Encode(reply)
	return len(message) <= maxUnixReply && (request.socket.mail.put(message) || request.socket.send(message))
}

func (l *unixListener) Close() { l.close() }
