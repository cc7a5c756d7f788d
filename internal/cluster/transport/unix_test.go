//go:build linux

package transport

import (
	"crypto/rand"
	"net"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func TestAUnixSocketCarriesOnlyWhatItShould(t *testing.T) {
	const voter = "one server"
	b := New(rand.Text(), false)
	listener := b.UnixListener(voter)
	defer listener.Close()
	err := listener.Listen(func(r *wire.Request) {
		if listener.Reply(r.From, &wire.Reply{}) || listener.Reply(r.From, &wire.Reply{Seq: r.Seq, Resend: true}) {
			t.Error("the socket took the answer to a heartbeat")
		}
		listener.Reply(r.From, &wire.Reply{Seq: r.Seq})
	})
	if err != nil {
		t.Fatal(err)
	}
	if New(rand.Text(), false).dialUnix(voter) != nil || b.dialUnix("another") != nil {
		t.Error("another coordinator's socket was found")
	}
	answer := func(l *unixSocket) (reply wire.Reply) {
		l.send(wire.Encode(&wire.Request{Seq: 7}))
		l.receive(func(message []byte) {
			_ = wire.Decode(message, &reply) // or Seq stays 0
			l.close()
		})
		return reply
	}
	socket := b.dialUnix(voter)
	if socket.send(make([]byte, maxUnixMessage+1)) {
		t.Error("a socket took a message that would be cut")
	}
	if got := answer(socket).Seq; got != 7 {
		t.Errorf("the answer is to request %d", got)
	}

	address, _ := b.unixAddress(voter)
	conn, err := net.DialUnix(address.Net, nil, address)
	if err != nil {
		t.Fatal(err)
	}
	stranger := newUnixSocket(conn)
	stranger.send([]byte("not the token"))
	if answer(stranger).Seq != 0 {
		t.Error("a client without the token was served")
	}
}

func TestAUnixSocketOfAnotherUserIsNotTaken(t *testing.T) {
	if os.Geteuid() != 0 {
		tools.Unable(t, "only root can listen as another user")
	}
	const voter, nobody = "one server", 65534
	b, stops := New(rand.Text(), false), make(chan func())
	go func() {
		// The bare call changes only this thread, which ends with the goroutine.
		runtime.LockOSThread()
		if _, _, errno := unix.RawSyscall(unix.SYS_SETUID, nobody, 0, 0); errno != 0 {
			close(stops)
			return
		}
		listener := b.UnixListener(voter)
		_ = listener.Listen(func(*wire.Request) {}) // it never fails
		stops <- listener.Close
	}()
	stop := <-stops
	if stop == nil {
		tools.Unable(t, "there is no other user here")
	}
	defer stop()
	if socket := b.dialUnix(voter); socket != nil {
		socket.close()
		t.Error("another user was given the token")
	}
}
