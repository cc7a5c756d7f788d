package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/process"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A relay carries the messages of a host's ranks over one link. It runs in the process of the
// rank that came first, for as long as any rank uses it.
//
// It keeps nothing that matters. Each rank has its own session and numbered requests, so to
// the protocol a relay is a piece of the network, which may lose messages.
//
// One goroutine does all its work, as tasks that others post.
type relay struct {
	address  string
	token    string
	timing   Timing
	founder  uuid.UUID // the rank that started it
	listener transport.LocalListener
	done     chan struct{}

	// The uplink reads and writes these.
	crowd   atomic.Int64 // the number of members
	joined  atomic.Bool  // some member is in a job
	stalled atomic.Bool  // a voter is silent, and its process exists

	mu    sync.Mutex
	tasks []func()
	ended bool
	woken chan struct{}

	// The rest belongs to the goroutine.
	uplink   *Link
	failure  error // of the uplink
	trunks   map[*trunk]bool
	current  *trunk // on which the uplink last sent a beat
	members  map[uuid.UUID]*member
	watched  map[uuid.UUID]process.ID // clients that are not members, and have not said goodbye
	died     []uuid.UUID
	polled   time.Time
	beat     []byte // the uplink's, while it waits for those of the members
	batch    wire.Batch
	oldest   int64 // when the first request in the batch was sent
	deadline time.Time
	timer    *time.Timer
}

func newRelay(founder *Link, address string, listener transport.LocalListener) *relay {
	return &relay{
		address: address, token: founder.bus.Token(), timing: founder.timing, founder: founder.id, listener: listener,
		done: make(chan struct{}), woken: make(chan struct{}, 1),
		trunks: map[*trunk]bool{}, members: map[uuid.UUID]*member{}, watched: map[uuid.UUID]process.ID{},
	}
}

// start connects the uplink, and then serves the ranks. If that fails, the relay has ended.
func (r *relay) start(ctx context.Context, contact Contact) (err error) {
	timing := r.timing
	timing.Group, contact.Hosted = "", false
	if r.uplink, err = dial(ctx, contact, timing, r); err != nil {
		r.end(true)
		close(r.done)
		return err
	}
	context.AfterFunc(r.uplink.alive, func() {
		r.post(func() { r.failure = context.Cause(r.uplink.alive) })
	})
	go r.accept()
	go r.run()
	return nil
}

// post has the relay's goroutine do a task, and reports false if the relay has ended. It never waits.
func (r *relay) post(task func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return false
	}
	r.tasks = append(r.tasks, task)
	select {
	case r.woken <- struct{}{}:
	default:
	}
	return true
}

func (r *relay) run() {
	defer close(r.done)
	defer r.uplink.Close()
	// The uplink sends no beats while it connects, or waits for a stopped voter. The members must
	// still be polled, or they would take the relay for stopped.
	ticker := time.NewTicker(r.timing.Beat)
	defer ticker.Stop()
	r.timer = time.NewTimer(r.timing.Beat)
	defer r.timer.Stop()
	var tasks []func()
	for {
		select {
		case <-r.woken:
		case <-r.timer.C:
			r.flush()
		case <-ticker.C:
			if time.Since(r.polled) > r.timing.Beat*5/4 {
				r.poll()
			}
		}
		r.mu.Lock()
		tasks, r.tasks = r.tasks, tasks[:0]
		r.mu.Unlock()
		for _, task := range tasks {
			task()
		}
		clear(tasks)
		if r.isComplete() {
			r.flush()
		}
		for t := range r.trunks {
			t.Flush()
		}
		if (len(r.members) == 0 || r.failure != nil) && r.end(r.failure != nil) {
			break
		}
	}
	for _, m := range r.members {
		m.send(note{kind: noteEnd, data: wire.Encode(wire.Pack(r.failure))})
	}
}

// end stops the relay from taking tasks and ranks. Unless it is forced, it does so only if no task waits.
func (r *relay) end(force bool) bool {
	relays.Lock()
	defer relays.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended = force || len(r.tasks) == 0; r.ended {
		delete(relays.at, r.address)
		r.listener.Close()
	}
	return r.ended
}

// forward takes a member's request.
func (r *relay) forward(m *member, n note) {
	m.polled, m.absent, m.beat = false, false, nil
	if n.flag {
		r.joined.Store(true)
	}
	if n.kind == noteBeat {
		m.beat = n.data
		if !r.stalled.Load() { // or beats would only pile up
			r.flushWithin(r.timing.Beat)
		}
		return
	}
	if !r.batch.HasRoom(n.data) {
		r.flush()
	}
	if len(r.batch) == 0 || n.sent < r.oldest {
		r.oldest = n.sent
	}
	r.batch.Add(wire.Item{Client: m.id, Message: n.data})
	m.awaits, m.left = n.seq, n.kind == noteLast
	if len(r.batch) >= wire.BatchSize {
		r.flush()
	} else if n.kind != noteCollective {
		r.flushWithin(time.Duration(r.timing.Ranks) * time.Microsecond)
	}
}

// heartbeat takes the uplink's beat, which goes with those of the members.
func (r *relay) heartbeat(t *trunk, beat []byte) {
	r.current, r.beat = t, beat
	r.poll()
	r.flushWithin(r.timing.Beat)
}

// flushWithin bounds the wait of what is in the batch. No such wait is longer than a quarter of a beat.
func (r *relay) flushWithin(wait time.Duration) {
	wait = min(wait, r.timing.Beat/4)
	if deadline := time.Now().Add(wait); r.deadline.IsZero() || deadline.Before(r.deadline) {
		r.deadline = deadline
		r.timer.Reset(wait)
	}
}

// isComplete reports whether there is something to send, to which no member is going to add.
func (r *relay) isComplete() bool {
	beats, requests := r.beat != nil, len(r.batch) > 0
	for _, m := range r.members {
		if !beats && !requests {
			break
		}
		beats = beats && (m.absent || !m.polled)
		requests = requests && (m.absent || m.awaits != 0)
	}
	return beats || requests
}

// flush sends the batch, with the beats that wait.
func (r *relay) flush() {
	// A relay that was stopped must not bring back requests that have long since gone another way.
	if time.Since(time.Unix(0, r.oldest)) > r.timing.Lease/2 {
		r.batch = r.batch[:0]
	}
	for _, m := range r.members {
		if m.beat != nil {
			r.addBeat(m.id, m.beat)
			m.beat = nil
		}
	}
	var died []uuid.UUID
	if r.beat != nil {
		r.addBeat(r.uplink.id, r.beat)
		r.beat, died = nil, r.died
	}
	r.send(died)
	r.deadline = time.Time{}
	r.timer.Stop()
}

// addBeat may have to send the batch first: after a failover, each beat carries the last broadcast.
func (r *relay) addBeat(client uuid.UUID, beat []byte) {
	if !r.batch.HasRoom(beat) {
		r.send(nil)
	}
	r.batch.Add(wire.Item{Client: client, Message: beat})
}

// send sends the batch as it is, with a list of dead clients.
func (r *relay) send(died []uuid.UUID) {
	if len(r.batch) > 0 && r.current != nil {
		r.current.Trunk.Send(&wire.Request{Version: wire.Version, From: r.uplink.id, Relay: &wire.Relay{Requests: r.batch, Died: died}})
		r.current.Flush()
	}
	r.batch = r.batch[:0]
}

// distribute passes on a voter's replies. deliver takes those to the uplink itself.
func (r *relay) distribute(replies wire.Batch, deliver func(wire.Reply)) {
	for item := range replies.All() {
		var own wire.Reply
		if m := r.members[item.Client]; m != nil {
			if item.Seq == m.awaits {
				m.awaits = 0
			}
			m.send(note{kind: noteReply, data: item.Message})
		} else if item.Client == r.uplink.id && wire.Decode(item.Message, &own) == nil {
			deliver(own)
		}
	}
}

// A trunk is the [transport.Conn] of a relay's uplink.
type trunk struct {
	transport.Trunk
	relay   *relay
	uplink  context.Context      // ends with the uplink
	carried map[uuid.UUID]func() // what drops each member, for the relay's goroutine
}

func (t *trunk) Receive(deliver func(wire.Reply), broken func()) error {
	r := t.relay
	r.post(func() { r.addTrunk(t) })
	return t.Trunk.Receive(func(reply wire.Reply) {
		if reply.Relayed == nil {
			deliver(reply)
		} else {
			r.post(func() { r.distribute(reply.Relayed, deliver) })
		}
	}, func() {
		r.post(func() { delete(r.trunks, t) })
		broken()
	})
}

// Send takes a beat, which is all that an uplink sends.
func (t *trunk) Send(request *wire.Request) {
	beat := wire.Encode(request)
	t.relay.post(func() { t.relay.heartbeat(t, beat) })
}

// Close waits until the trunk that replaces this one carries the members. Otherwise a relay that
// is starved or stopped in between would leave nothing to show the voter that they exist.
func (t *trunk) Close() {
	flushed := make(chan struct{})
	posted := t.relay.post(func() {
		for other := range t.relay.trunks {
			other.Flush()
		}
		close(flushed)
	})
	if posted {
		select {
		case <-flushed:
		case <-t.uplink.Done():
		}
	}
	t.Trunk.Close()
}
