package transport

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A socket is a client's TCP connection to a NATS server. It can tell a server that is
// stopped, whose kernel still acknowledges packets, from one whose host is dead.
type socket struct {
	net.Conn
	raw syscall.RawConn

	mu       sync.Mutex
	backlog  []byte // what the kernel had no room for
	draining bool
	corked   bool // writes collect in the backlog
}

// dialSocket connects to an address, and says nothing yet.
func dialSocket(ctx context.Context, address string) (*socket, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", hostPort(address))
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn, raw: KeepAlive(conn.(*net.TCPConn))}, nil
}

// KeepAlive has the kernel probe the peer of an idle connection, for [HostAnswers]. The
// kernel itself gives up on the connection only when any lease would have run out.
func KeepAlive(conn *net.TCPConn) syscall.RawConn {
	const mostProbes = 127
	// If this fails, a dead host is taken for a stopped process, which is bounded too.
	_ = conn.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: 3 * time.Second, Interval: time.Second, Count: mostProbes})
	raw, _ := conn.SyscallConn() // only a nil connection fails
	outlastLeases(raw)
	return raw
}

// awaitGreeting waits until the server has said something, or has hung up.
func (s *socket) awaitGreeting(ctx context.Context) error {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = s.SetReadDeadline(time.Now()) // it fails only on a closed socket, and so does the read
	})
	err := s.raw.Read(isReadable)
	if !stop() {
		<-interrupted
		_ = s.SetReadDeadline(time.Time{})
	}
	return err
}

// isStalled reports whether the server's host has taken the connection and answers, while
// the server has not yet said a word.
func (s *socket) isStalled() bool {
	readable := true
	_ = s.raw.Control(func(fd uintptr) { readable = isReadable(fd) }) // a closed socket is not stalled
	return !readable && HostAnswers(s.raw)
}

func isReadable(fd uintptr) bool {
	_, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK)
	return !errors.Is(err, unix.EAGAIN)
}

// Write never waits. A server that is stopped reads nothing for as long as it likes,
// and a write that timed out would cut a message in two.
func (s *socket) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(data)
}

// cork has short writes collect, or with false sends them.
func (s *socket) cork(corked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = corked
	if data := s.backlog; !corked && !s.draining && len(data) > 0 {
		s.backlog = nil
		_, _ = s.write(data) // the reader notices a broken socket
	}
}

func (s *socket) write(data []byte) (int, error) {
	sent := 0
	if !s.draining && !s.corked {
		var failure error
		err := s.raw.Control(func(fd uintptr) { sent, failure = unix.SendmsgN(int(fd), data, nil, nil, unix.MSG_NOSIGNAL) })
		if err != nil {
			return 0, err
		}
		if failure != nil && !errors.Is(failure, unix.EAGAIN) && !errors.Is(failure, unix.EINTR) {
			return 0, &net.OpError{Op: "write", Net: "tcp", Addr: s.RemoteAddr(), Err: os.NewSyscallError("sendmsg", failure)}
		}
	}
	s.backlog = append(s.backlog, data[sent:]...)
	if len(s.backlog) > 0 && !s.draining && !s.corked {
		s.draining = true
		go s.drain()
	}
	return len(data), nil
}

func (s *socket) drain() {
	for data := s.takeBacklog(); len(data) > 0; data = s.takeBacklog() {
		if _, err := s.Conn.Write(data); err != nil {
			_ = s.Close() // which the reader notices
		}
	}
}

func (s *socket) takeBacklog() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	data := s.backlog
	s.backlog, s.draining = nil, len(data) > 0
	return data
}

// A socketDialer gives the NATS library a socket that is already connected.
type socketDialer struct {
	// socket is the connection. It is replaced if the library dials a second time, as it
	// does when a server on loopback wants TLS.
	socket  *socket
	timeout time.Duration
	used    bool
}

// Dial implements nats.CustomDialer.
func (d *socketDialer) Dial(_, address string) (net.Conn, error) {
	if d.used {
		ctx, cancel := context.WithTimeout(context.Background(), d.timeout)
		defer cancel()
		redialed, err := dialSocket(ctx, address)
		if err != nil {
			return nil, err
		}
		d.socket = redialed
	}
	d.used = true
	return d.socket, nil
}
