//go:build linux

package transport

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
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
	stranger.greet("not the token")
	if answer(stranger).Seq != 0 {
		t.Error("a client without the token was served")
	}
}

func commitRequest(from uuid.UUID, seq uint64) *wire.Request {
	return &wire.Request{From: from, Seq: seq, Page: &wire.Page{Commit: new(wire.Commit)}}
}

// Both ranks give up polling at random moments, and the host sometimes does not poll at all. No
// heartbeat resends anything here, so a message that is left in a mailbox hangs the test.
func TestEveryCommitIsServedOnceHoweverTheRanksPoll(t *testing.T) {
	const voter, steps = "one server", 3000
	b, hostID, guestID := New(rand.Text(), false), uuid.New(), uuid.New()
	listeners := []Listener{b.InProcessListener(), b.UnixListener(voter)}
	var served atomic.Uint64
	for _, listener := range listeners {
		defer listener.Close()
		err := listener.Listen(func(r *wire.Request) {
			n := served.Add(1)
			if r.Seq != (n+1)/2 {
				t.Errorf("request %d of both ranks is for step %d", n, r.Seq)
			}
			if n%2 == 0 {
				listeners[1].Reply(guestID, &wire.Reply{Seq: r.Seq})
				listeners[0].Reply(hostID, &wire.Reply{Seq: r.Seq})
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	hostReplies, guestReplies := make(chan wire.Reply, 2), make(chan wire.Reply, 2)
	host := b.DialInProcess(hostID)
	if err := host.Receive(func(r wire.Reply) { hostReplies <- r }, nil); err != nil {
		t.Fatal(err)
	}
	socket := b.dialUnix(voter)
	defer socket.close()
	if socket.mail == nil {
		t.Fatal("the socket has no mailboxes")
	}
	socket.deliver = func(message []byte) {
		var r wire.Reply
		_ = wire.Decode(message, &r) // or Seq stays 0
		guestReplies <- r
	}
	go socket.receive(make([]byte, maxUnixReply))
	guest := &unixConn{natsConn: &natsConn{bus: b}, seq: steps + 1}
	guest.unix.Store(socket)

	var ranks sync.WaitGroup
	run := func(seed uint64, conn Conn, id uuid.UUID, replies chan wire.Reply) {
		random, poller := mathrand.New(mathrand.NewPCG(seed, 0)), conn.(Poller)
		for seq := uint64(1); seq <= steps; seq++ {
			if random.IntN(8) == 0 {
				conn.Send(commitRequest(id, seq))
			} else {
				poller.Post(commitRequest(id, seq))
				for n := random.IntN(200); n > 0 && len(replies) == 0 && poller.Poll(); n-- {
					runtime.Gosched()
				}
				poller.EndPolling()
			}
			if r := <-replies; r.Seq != seq {
				t.Errorf("the reply to request %d came as %d", seq, r.Seq)
			}
		}
	}
	ranks.Go(func() { run(1, host, hostID, hostReplies) })
	ranks.Go(func() { run(2, guest, guestID, guestReplies) })
	ranks.Wait()
}

func TestAMailboxTakesAMessageOnlyWhileItIsPolled(t *testing.T) {
	fd, err := newSharedMemory(sharedSize)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	client, voter := mapChannel(fd, false), mapChannel(fd, true)
	if client.put([]byte("early")) {
		t.Error("a mailbox that nobody polls took a message")
	}
	voter.setPolled(true)
	if client.put(make([]byte, mailboxSize+1)) || !client.put([]byte("first")) || client.put([]byte("second")) {
		t.Error("a mailbox must take one message that fits")
	}
	var got []string
	keep := func(message []byte) { got = append(got, string(message)) }
	voter.take(keep)
	if client.withdraw() || !client.put([]byte("third")) || !client.withdraw() {
		t.Error("only a message that has not been taken can be withdrawn")
	}
	voter.take(keep)
	if len(got) != 1 || got[0] != "first" {
		t.Errorf("the voter took %q", got)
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
