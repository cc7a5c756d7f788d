// Package client connects a rank, a launcher or a new voter to the leader of a coordinator.
// A [Rendezvous] finds the coordinator. A [Link] then finds the leader, sends heartbeats,
// resends a request that was lost, and gives up when it has heard no leader for a lease. It
// waits longer for a voter that is only stopped. The links of a host's ranks may share a relay,
// which then finds the leader for them all.
package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Contact says how to reach a coordinator.
type Contact struct {
	Addresses []string // of each voter, or of a site's NATS servers
	Secret    string
	// HostedByRank0 means that the coordinator lives and dies with one process, so a
	// broken connection ends the link.
	HostedByRank0 bool
	// Epoch counts the outputs that a coordinator in rank 0 has served before.
	Epoch uint64 `msgpack:",omitempty"`
	// Hosted means that the coordinator is in this process.
	Hosted bool `msgpack:"-"`
	// Env has the credentials for a site's servers.
	Env launcher.Env `msgpack:"-"`
}

// Timing has the intervals and limits of a link.
type Timing struct {
	Lease, Beat time.Duration
	// Ranks is how many clients do the same at the same moment, if more than one.
	Ranks int
	// Patience, if it is longer than Lease, is how long a request waits for a voter that
	// is silent and whose process exists.
	Patience time.Duration
	// Warn, if set, is told what the coordinator is waiting for, and with Speaks also that
	// the coordinator itself is silent.
	Warn   func(text string)
	Speaks bool
	// Group, if set, has the links with that name share a relay. They must all make their
	// collective requests together.
	Group string
}

// ForRank returns the timing for one of so many ranks.
func ForRank(lease time.Duration, ranks int) Timing {
	return Timing{Lease: lease, Beat: wire.BeatInterval(lease, ranks), Ranks: ranks}
}

// maxUnanswered is the number of unanswered beats after which another voter is tried.
const maxUnanswered = 2

// A Link carries one request at a time.
type Link struct {
	contact Contact
	timing  Timing
	id      uuid.UUID
	bus     *transport.Bus
	serves  *relay // whose uplink this is, if any
	// alive ends, with the reason, when the link or the client's job has.
	alive   context.Context
	end     context.CancelCauseFunc
	woken   chan struct{}
	stopped chan struct{}
	ticker  *time.Ticker // for the beats
	// These belong to whoever connects: Dial, and then run.
	turn     int // among the addresses
	timeouts int // of dials since a leader was heard
	dialer   *transport.Dialer
	reminder launcher.Reminder
	spinner  spinner // belongs to Call
	epoch    uint64  // the contact's, until the link is reused

	mu         sync.Mutex
	spares     map[string]*spare // by address
	conn       transport.Conn    // nil between connections
	former     []*relayConn      // to relays that the link has left
	address    string            // of conn, or the last that was tried
	redirect   string            // where another voter says that the leader is
	seq        uint64            // of the last request
	pending    *call
	passed     *wire.Passed // the last barrier
	passedTerm uint64       // of the leader that answered it
	member     bool         // the client has joined a job
	stop       string       // why Stop was called
	term       uint64       // the latest that was heard
	answered   bool         // by a leader, on this connection
	unanswered int          // beats on this connection
	leaderless int          // beats since a leader was heard, or a voter was found stalled
	silent     int          // beats since any voter was heard on this connection
	waited     int          // beats that a request has waited since a leader was heard
}

type call struct {
	request wire.Request
	began   time.Time
	reply   chan wire.Reply
}

// Dial connects to any voter.
func Dial(ctx context.Context, contact Contact, timing Timing) (*Link, error) {
	return dial(ctx, contact, timing, nil)
}

func dial(ctx context.Context, contact Contact, timing Timing, serves *relay) (*Link, error) {
	if err := transport.Check(contact.Addresses); err != nil {
		return nil, err
	}
	l := &Link{contact: contact, timing: timing, epoch: contact.Epoch, id: uuid.New(), serves: serves, woken: make(chan struct{}, 1), stopped: make(chan struct{})}
	l.spares = map[string]*spare{}
	l.alive, l.end = context.WithCancelCause(context.Background())
	l.bus = transport.New(contact.Secret, transport.IsSite(contact.Addresses[0]))
	l.dialer = l.bus.Dialer(contact.Env, l.id, timing.Ranks)
	if err := l.connectFirst(ctx); err != nil {
		l.dialer.Close()
		return nil, err
	}
	l.ticker = time.NewTicker(timing.Beat)
	l.startSpares()
	go l.run()
	return l, nil
}

// DialAnother returns a second link to the same coordinator, and leaves it to the first
// to report that the coordinator is silent.
func (l *Link) DialAnother(ctx context.Context) (*Link, error) {
	timing := l.timing
	timing.Speaks = false
	if timing.Group != "" {
		timing.Group += " again" // the two links make their requests at different times
	}
	return Dial(ctx, l.contact, timing)
}

// Ask makes one request on a link of its own.
func Ask(ctx context.Context, contact Contact, patience time.Duration, request wire.Request) (wire.Reply, error) {
	l, err := Dial(ctx, contact, ForRank(patience, 1))
	if err != nil {
		return wire.Reply{}, err
	}
	defer l.Close()
	return l.Call(ctx, request)
}

// Alive returns a context that ends when the link or the client's job does.
func (l *Link) Alive() context.Context { return l.alive }

// Call sends a request until it is answered. The error may be the reply's own.
func (l *Link) Call(ctx context.Context, request wire.Request) (wire.Reply, error) {
	if err := context.Cause(l.alive); err != nil {
		return wire.Reply{}, err
	}
	if request.Join != nil || request.Barrier != nil {
		request.Peer = &wire.Peer{Process: process.Self(), EndsWithConnection: l.contact.HostedByRank0}
	}
	if request.Join != nil {
		request.Join.Epoch = l.epoch
	}
	c := &call{request: request, began: time.Now(), reply: make(chan wire.Reply, 1)}
	l.mu.Lock()
	l.seq++
	c.request.Seq, l.pending = l.seq, c
	poller := l.post()
	if poller == nil {
		l.resend()
	}
	if l.leaderless == 0 && l.stop == "" {
		l.ticker.Reset(l.timing.Beat) // the request is as good as a beat
	}
	l.mu.Unlock()
	if poller != nil {
		l.spinner.spin(poller, func() bool { return len(c.reply) > 0 })
	}

	var err error
	select {
	case reply := <-c.reply:
		return result(reply)
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-l.alive.Done():
		err = context.Cause(l.alive)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending != c { // the answer came at the last moment
		return result(<-c.reply)
	}
	l.pending = nil
	return wire.Reply{}, err
}

func result(reply wire.Reply) (wire.Reply, error) {
	if reply.Err != nil {
		return reply, reply.Err
	}
	return reply, nil
}

// Stop asks the coordinator to end the client's job with the steps that it has.
// It may be called during a Call. Alive ends when the output is finished.
func (l *Link) Stop(why string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop = why
	l.sendBeat()
}

// Close tells the leader that the client is leaving, and disconnects.
func (l *Link) Close() {
	l.end(errors.New("the link to the coordinator is closed"))
	<-l.stopped
}

// send may lose the message, as the network may. Beats find that out.
func (l *Link) send(request *wire.Request) {
	request.Version, request.From = wire.Version, l.id
	if l.conn != nil {
		l.conn.Send(request)
	}
}

// resend sends the pending request, or only offers it if it is large.
func (l *Link) resend() {
	c := l.pending
	if c == nil {
		return
	}
	if c.request.Join != nil {
		c.request.Join.Waited = time.Since(c.began)
	}
	if l.offer() > 0 {
		l.sendBeat()
	} else {
		l.send(&c.request)
	}
}

// offer returns the size of the pending page, if that must wait for its turn.
func (l *Link) offer() int {
	if page := l.pending.request.Page; page != nil && page.Size() > wire.Unasked(l.timing.Ranks) {
		return page.Size()
	}
	return 0
}

func (l *Link) receive(from transport.Conn, reply wire.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A spare connection may get a copy of each reply, so only the late answer to a request counts there.
	if isAnswer := reply.Seq != 0 && !reply.Resend; l.conn != nil && from != l.conn && !isAnswer {
		return
	}
	l.silent = 0
	if reply.NotLeader {
		if from == l.conn && reply.Leader != "" && reply.Leader != l.address {
			l.redirect = reply.Leader
			if s := l.spares[reply.Leader]; s != nil {
				s.silent = false // the other voter hears it, so it is only slow
			}
			l.wake()
		}
		return
	}
	if reply.Term < l.term {
		return // from a leader that has not yet learnt that it was deposed
	}
	l.term, l.answered, l.unanswered, l.leaderless, l.waited = reply.Term, true, 0, 0, 0
	if from == l.conn {
		l.releaseFormer()
	}
	switch c := l.pending; {
	case reply.Notice != "":
		l.warn(reply.Notice)
	case reply.Seq == 0:
		if reply.Err != nil {
			l.end(reply.Err)
		}
	case c == nil || c.request.Seq != reply.Seq:
	case reply.Resend && l.offer() > 0: // every beat has offered it, and its turn has come
		l.send(&c.request)
	case reply.Resend:
		l.resend()
	default:
		l.pending, l.member = nil, l.member || reply.Joined != nil
		if b := c.request.Barrier; b != nil && reply.Err == nil {
			l.passed = &wire.Passed{Topic: b.Topic, Rank: b.Rank, Size: b.Size, Round: b.Round, Broadcast: reply.Broadcast, Sums: slices.Clone(reply.Sums)}
			l.passedTerm = reply.Term
		}
		c.reply <- reply
	}
}
