package client

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A relayConn is a rank's [transport.Conn] through its host's relay. The relay finds the leader
// and times the beats, so the link only numbers and resends its requests.
type relayConn struct {
	link *Link
	send func(note)
	// socket leads to a relay in another process. One in this process is called, as relay.
	socket *transport.LocalConn
	relay  *relay
	member *member

	founder  uuid.UUID     // of the relay, once it has welcomed the rank
	welcomed chan struct{} // closed when it has
	closed   <-chan struct{}
	silent   atomic.Int32 // the link's beats since the relay was heard
	stalled  atomic.Bool  // as in the last poll
}

func (l *Link) callRelay(r *relay) *relayConn {
	c := &relayConn{link: l, relay: r, welcomed: make(chan struct{}), closed: r.done}
	c.member = &member{send: c.hear}
	c.send = func(n note) { r.post(func() { r.hear(c.member, n) }) }
	return c
}

func (l *Link) dialRelay(address *net.UnixAddr) (*relayConn, error) {
	socket, err := transport.DialLocal(address)
	if err != nil {
		return nil, err
	}
	closed := make(chan struct{})
	c := &relayConn{link: l, send: sender(socket), socket: socket, welcomed: make(chan struct{}), closed: closed}
	go func() {
		receiveNotes(socket, c.hear)
		close(closed)
		l.wake()
	}()
	return c, nil
}

// awaitWelcome reports whether the relay has taken the rank, which it does once it has reached a voter.
func (c *relayConn) awaitWelcome(ctx context.Context) bool {
	l := c.link
	ticker := time.NewTicker(l.timing.Beat)
	defer ticker.Stop()
	for range (l.timing.Lease/2 + l.queueTime()) / l.timing.Beat {
		select {
		case <-c.welcomed:
			return true
		case <-c.closed:
			return false
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
		if !c.isRunning() {
			break
		}
	}
	return false
}

func (c *relayConn) hear(n note) {
	c.silent.Store(0)
	l := c.link
	switch n.kind {
	case noteWelcome:
		var g greeting
		if c.founder == uuid.Nil && wire.Decode(n.data, &g) == nil && g.Client != uuid.Nil {
			c.founder = g.Client
			close(c.welcomed)
		}
	case noteReply:
		var reply wire.Reply
		if wire.Decode(n.data, &reply) == nil && !reply.NotLeader {
			l.receive(c, reply)
		}
	case notePoll, noteEnd:
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.conn != c {
			return
		}
		if failure := new(wire.Error); n.kind == noteEnd && wire.Decode(n.data, failure) == nil {
			l.end(failure)
			return
		}
		c.stalled.Store(n.flag)
		l.sendBeat()
	}
}

// Receive has nothing to start, since the connection knows its link.
func (c *relayConn) Receive(func(wire.Reply), func()) error { return nil }

func (c *relayConn) Send(request *wire.Request) {
	n := note{kind: kindOf(request, c.link.timing.Ranks), flag: c.link.member, sent: time.Now().UnixNano(), data: wire.Encode(request)}
	if request.Join == nil { // more ranks may be about to come, so joins never complete a batch
		n.seq = request.Seq
	}
	c.send(n)
}

// VoterExists reports whether the relay has found a voter stalled.
func (c *relayConn) VoterExists() bool { return c.stalled.Load() }

// Close, in the last rank of the relay's own process, gives the others a moment to say goodbye,
// since the process may be about to exit. The relay then serves any that stay.
func (c *relayConn) Close() {
	if c.socket != nil {
		c.socket.Close()
		return
	}
	r, isLast := c.relay, make(chan bool, 1)
	r.post(func() {
		r.detach(c.member)
		alone := !r.servesOwnProcess()
		if alone {
			r.flush()
		}
		isLast <- alone
	})
	select {
	case <-r.done:
	case last := <-isLast:
		if last {
			select {
			case <-r.done:
			case <-time.After(r.timing.Beat / 2):
			}
		}
	}
}

func (c *relayConn) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

func (c *relayConn) isRunning() bool {
	if c.socket == nil {
		return true
	}
	state := c.socket.Peer.State()
	return state != process.Stopped && state != process.Gone
}

// isLost reports whether the rank must go on without the relay. One that is silent though its
// process runs may be starved or frozen, and gets half a lease.
func (c *relayConn) isLost() bool {
	silent, t := int(c.silent.Load()), c.link.timing
	if c.socket == nil || silent < maxUnanswered {
		return c.isClosed()
	}
	return c.isClosed() || !c.isRunning() || silent > max(maxUnanswered, int(t.Lease/2/t.Beat))
}

func (c *relayConn) holdsTrunk() bool { return c.socket != nil && c.socket.HoldsTrunk() }
