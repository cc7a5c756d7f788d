//go:build linux

package transport

import (
	"crypto/rand"
	"net"
	"os"
	"runtime"
	"strings"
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
		if listener.Reply(r.From, &wire.Reply{Seq: r.Seq, Warnings: []string{strings.Repeat("x", maxUnixReply)}}) {
			t.Error("the socket took a reply that would be cut")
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
		l.deliver = func(message []byte) {
			_ = wire.Decode(message, &reply) // or Seq stays 0
			l.close()
		}
		l.receive(make([]byte, maxUnixReply))
		return reply
	}
	socket := b.dialUnix(voter)
	if socket.send(make([]byte, maxUnixRequest+1)) {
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

func TestPollingEndsWhenEveryClientHasCommitted(t *testing.T) {
	const voter = "one server"
	b, served := New(rand.Text(), false), make(chan *wire.Request, 1)
	listener, host := b.UnixListener(voter), b.InProcessListener().(Poller)
	defer listener.Close()
	if err := listener.Listen(func(r *wire.Request) { served <- r }); err != nil {
		t.Fatal(err)
	}
	if host.Poll() {
		t.Error("a voter without clients is worth polling")
	}
	client, buffer := b.dialUnix(voter), make([]byte, maxUnixReply)
	var reply wire.Reply
	client.deliver = func(message []byte) { _ = wire.Decode(message, &reply) } // or Seq stays 0
	for seq := uint64(1); seq <= 100; seq++ {
		client.send(wire.Encode(&wire.Request{Seq: seq, Page: &wire.Page{Commit: new(wire.Commit)}}))
		host.Poll() // which races with the socket's own goroutine
		request := <-served
		if request.Seq != seq || host.Poll() || !client.poll(buffer) {
			t.Fatalf("request %d came as %d, or the wrong end waits", seq, request.Seq)
		}
		listener.Reply(request.From, &wire.Reply{Seq: seq})
		if client.poll(buffer) || reply.Seq != seq || !host.Poll() {
			t.Fatalf("reply %d came as %d, or the wrong end waits", seq, reply.Seq)
		}
	}
	client.close()
	if client.poll(buffer) || host.Poll() {
		t.Error("a closed socket is worth polling")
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
