package transport

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/secret"
)

// maxFrame is more than NATS takes in one message.
const maxFrame = 2 << 20

// LocalAddress returns the address in Linux's abstract namespace for a name, which it does not reveal.
func (b *Bus) LocalAddress(name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@sheaf-relay-" + hex.EncodeToString(secret.Key(b.secret, "relay "+name)[:16])}
}

// A LocalListener is where the ranks of a host find their relay.
type LocalListener struct{ listener *net.UnixListener }

// ListenLocal fails with EADDRINUSE if another process was first.
func ListenLocal(address *net.UnixAddr) (LocalListener, error) {
	listener, err := net.ListenUnix(address.Net, address)
	return LocalListener{listener}, err
}

// Accept returns the next connection from a process of this user.
func (l LocalListener) Accept() (*LocalConn, error) {
	for {
		conn, err := l.listener.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if c, err := newLocalConn(conn); err == nil {
			return c, nil
		}
	}
}

// Close refuses further connections, even if a forked child has inherited the socket.
func (l LocalListener) Close() {
	raw, _ := l.listener.SyscallConn() // only a nil listener fails
	shutDown(raw)
	l.listener.Close()
}

func shutDown(socket syscall.RawConn) {
	_ = socket.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) }) // it may be closed already
}

// A LocalConn is either end of the Unix socket between a rank and its relay. It carries
// frames, each of which follows its length, and the sockets of the relay's trunks.
type LocalConn struct {
	// Peer is the process at the other end.
	Peer   process.ID
	conn   *net.UnixConn
	socket *socket

	mu     sync.Mutex
	trunks []int // the descriptors that have come
	closed bool
}

// ErrStranger means that a local socket is another user's, or that of a process which has ended.
var ErrStranger = errors.New("the socket is not that of a process of this user")

// DialLocal connects to a relay.
func DialLocal(address *net.UnixAddr) (*LocalConn, error) {
	conn, err := net.DialUnix(address.Net, nil, address)
	if err != nil {
		return nil, err
	}
	return newLocalConn(conn)
}

func newLocalConn(conn *net.UnixConn) (*LocalConn, error) {
	raw, _ := conn.SyscallConn() // only a nil connection fails
	peer := process.Of(peerPID(raw))
	// Any user may take an abstract name, and could then acknowledge steps.
	if !isOwnUser(raw) || peer == (process.ID{}) {
		conn.Close()
		return nil, ErrStranger
	}
	return &LocalConn{Peer: peer, conn: conn, socket: &socket{Conn: conn, raw: raw}}, nil
}

// Send sends the parts as one frame, which must not be empty. It never waits.
func (c *LocalConn) Send(head, body []byte) {
	length := len(head) + len(body)
	frame := binary.LittleEndian.AppendUint32(make([]byte, 0, 4+length), uint32(length))
	_, _ = c.socket.Write(append(append(frame, head...), body...)) // the reader notices a broken socket
}

// Share gives the peer a descriptor of a trunk's socket, and reports whether the kernel took it.
// The trunk then stays open for as long as the peer exists, even if that is stopped before it
// reads the descriptor, and whatever becomes of the relay.
func (c *LocalConn) Share(t Trunk) bool {
	c.socket.mu.Lock()
	defer c.socket.mu.Unlock()
	if c.socket.draining {
		return false
	}
	failure := net.ErrClosed
	emptyFrame := make([]byte, 4)
	_ = t.socket.raw.Control(func(trunk uintptr) { // or failure stands
		_ = c.socket.raw.Control(func(fd uintptr) {
			failure = unix.Sendmsg(int(fd), emptyFrame, unix.UnixRights(int(trunk)), nil, unix.MSG_NOSIGNAL)
		})
	})
	return failure == nil
}

// Receive passes on frames until the socket closes. Each is the callee's to keep.
func (c *LocalConn) Receive(deliver func(frame []byte)) {
	in := bufio.NewReader(&localReader{c, make([]byte, unix.CmsgSpace(4))})
	var head [4]byte
	for {
		_, err := io.ReadFull(in, head[:])
		length := binary.LittleEndian.Uint32(head[:])
		if err != nil || length > maxFrame {
			return
		}
		frame := make([]byte, length)
		if _, err := io.ReadFull(in, frame); err != nil {
			return
		}
		if length > 0 {
			deliver(frame)
		}
	}
}

// A localReader keeps the descriptors that come with the bytes.
type localReader struct {
	*LocalConn
	control []byte
}

func (r *localReader) Read(data []byte) (int, error) {
	n, controls, _, _, err := r.conn.ReadMsgUnix(data, r.control)
	if err != nil {
		return 0, err
	}
	if controls > 0 {
		r.keep(descriptorsIn(r.control[:controls])...)
	}
	return n, nil
}

// keep holds further trunks, lets go of those that have ended, and returns how many it holds.
func (c *LocalConn) keep(descriptors ...int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trunks = slices.DeleteFunc(append(c.trunks, descriptors...), func(fd int) bool {
		if !c.closed && isEstablished(fd) {
			return false
		}
		_ = unix.Close(fd) // nothing was written through it
		return true
	})
	return len(c.trunks)
}

// HoldsTrunk reports whether any trunk that the peer has shared is still open.
func (c *LocalConn) HoldsTrunk() bool { return c.keep() > 0 }

// Close also lets go of the trunks.
func (c *LocalConn) Close() {
	shutDown(c.socket.raw)
	c.conn.Close()
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.keep()
}
