package transport

import (
	"context"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"maps"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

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
// this host, which is quicker. All other requests go through NATS, and
// so does a page that is sent again, or that the socket does not take.
type unixConn struct {
	*natsConn
	unix   atomic.Pointer[unixSocket] // nil if the voter has none
	seq    uint64                     // of the last page
	sent   atomic.Bool                // the socket has taken that page
	polled [maxUnixReply]byte         // Poll's buffer
}

func (c *unixConn) Send(request *wire.Request) {
	message := c.pack(request)
	if request.Page == nil || request.Seq == c.seq {
		c.publish(message)
		return
	}
	if c.seq == 0 {
		if s := c.bus.dialUnix(c.conn.ConnectedServerId()); s != nil {
			s.deliver = func(message []byte) { c.receive("", message) }
			c.unix.Store(s)
			go s.receive(make([]byte, maxUnixReply))
		}
	}
	c.seq = request.Seq
	s := c.unix.Load()
	sent := s != nil && s.send(message)
	c.sent.Store(sent)
	if !sent {
		c.publish(message)
	}
}

func (c *unixConn) Poll() bool { return c.sent.Load() && c.unix.Load().poll(c.polled[:]) }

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
	if !isOwnUser(s.raw) || !s.send([]byte(b.Token())) {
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

	awaited []*unixSocket // belongs to poll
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
	token := []byte(l.bus.Token())
	given := make([]byte, len(token)+1)
	_ = s.conn.SetReadDeadline(time.Now().Add(time.Minute)) // if it fails, so does the read
	if n, err := s.conn.Read(given); err != nil || subtle.ConstantTimeCompare(given[:n], token) != 1 {
		return
	}
	_ = s.conn.SetReadDeadline(time.Time{})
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

// poll serves the requests that have arrived, and reports whether a client has yet to commit.
func (l *unixListener) poll() (awaiting bool) {
	l.mu.Lock()
	l.awaited = l.awaited[:0]
	for _, request := range l.latest {
		if !request.commits {
			l.awaited = append(l.awaited, request.socket)
		}
	}
	l.mu.Unlock()
	for _, s := range l.awaited {
		buffer := requestBuffers.Get().(*[maxUnixRequest]byte)
		awaiting = s.poll(buffer[:]) || awaiting
		requestBuffers.Put(buffer)
	}
	return awaiting
}

func (l *unixListener) Reply(client uuid.UUID, reply *wire.Reply) bool {
	l.mu.Lock()
	request, found := l.latest[client]
	// A Resend has the number of a page, and yet answers a heartbeat.
	answers := found && request.seq == reply.Seq && !reply.Resend
	if answers {
		request.commits = false
		l.latest[client] = request
	}
	l.mu.Unlock()
	if !answers {
		return false
	}
	message := wire.Encode(reply)
	return len(message) <= maxUnixReply && request.socket.send(message)
}

func (l *unixListener) Close() { l.close() }

// A unixSocket is either end of a connection that keeps the bounds of its messages.
type unixSocket struct {
	conn *net.UnixConn
	raw  syscall.RawConn
	// deliver gets each message, which is valid only during the call. Both receive and poll call it.
	deliver func(message []byte)
}

func newUnixSocket(conn *net.UnixConn) *unixSocket {
	raw, _ := conn.SyscallConn() // only a nil connection fails
	return &unixSocket{conn: conn, raw: raw}
}

// send reports whether the socket took a message. It never waits.
func (s *unixSocket) send(message []byte) bool {
	if len(message) > maxUnixRequest {
		return false
	}
	var failure error
	err := s.raw.Write(func(fd uintptr) bool {
		failure = unix.Sendmsg(int(fd), message, nil, nil, unix.MSG_NOSIGNAL)
		return true
	})
	return err == nil && failure == nil
}

// receive passes on messages until the socket closes.
func (s *unixSocket) receive(buffer []byte) {
	for n, err := s.conn.Read(buffer); err == nil; n, err = s.conn.Read(buffer) {
		s.deliver(buffer[:n])
	}
}

// poll passes on a message if one is there, and otherwise reports whether one may still come.
func (s *unixSocket) poll(buffer []byte) (awaiting bool) {
	var n int
	var failure error
	if s.raw.Control(func(fd uintptr) { n, failure = unix.Read(int(fd), buffer) }) != nil {
		return false
	}
	if n > 0 {
		s.deliver(buffer[:n])
	}
	return errors.Is(failure, unix.EAGAIN)
}

func (s *unixSocket) close() { s.conn.Close() }
