package coordinator

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// relays is a voter's end of the hosts' relays. It takes their batches apart, and gathers the
// replies to each host into one message. The rest of the voter sees only single clients.
type relays struct {
	publish func(relay uuid.UUID, replies wire.Batch)
	used    atomic.Bool // so that small jobs need no lock

	mu        sync.Mutex
	routes    map[uuid.UUID]*route // by the client that last came that way, which includes the relay itself
	died      map[uuid.UUID]time.Time
	swept     time.Time
	due       []*route // those that have replies
	gathering int      // callers that have more replies to come
	flushing  bool     // a goroutine is about to flush
	encoded   []byte

	publishing sync.Mutex // keeps a relay's messages in order
}

type route struct {
	relay   uuid.UUID
	heard   time.Time
	replies []wire.Batch
}

// receive has serve called with a request, or with each one in a relay's batch.
func (all *relays) receive(r *wire.Request, serve func(*wire.Request)) {
	if r.Relay == nil || r.Version != wire.Version {
		if all.used.Load() {
			all.setRoute(r.From, nil)
		}
		serve(r)
		return
	}
	way := all.begin(r)
	defer all.end()
	for item := range r.Relay.Requests.All() {
		request := new(wire.Request)
		if wire.DecodeInPlace(item.Message, request) != nil {
			continue
		}
		request.Conn = r.Conn
		if request.Beat != nil && request.Beat.Last {
			all.setRoute(request.From, nil)
		} else {
			all.setRoute(request.From, way)
		}
		serve(request)
	}
}

// begin notes what a relay reports, and holds replies back until end.
func (all *relays) begin(r *wire.Request) *route {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.routes == nil {
		all.routes, all.died = map[uuid.UUID]*route{}, map[uuid.UUID]time.Time{}
		all.used.Store(true)
	}
	now := time.Now()
	if now.Sub(all.swept) > forgetAfter {
		all.swept = now
		maps.DeleteFunc(all.routes, func(_ uuid.UUID, way *route) bool { return now.Sub(way.heard) > forgetAfter })
		maps.DeleteFunc(all.died, func(_ uuid.UUID, reported time.Time) bool { return now.Sub(reported) > forgetAfter })
	}
	for _, client := range r.Relay.Died {
		all.died[client] = now
	}
	if all.routes[r.From] == nil {
		all.routes[r.From] = &route{relay: r.From}
	}
	all.routes[r.From].heard = now
	all.gathering++
	return all.routes[r.From]
}

func (all *relays) end() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.gathering--
	all.flushSoon()
}

func (all *relays) setRoute(client uuid.UUID, way *route) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if way == nil {
		delete(all.routes, client)
	} else {
		all.routes[client] = way
	}
}

// hasDied reports whether a relay has seen a client's process end.
func (all *relays) hasDied(client uuid.UUID) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	_, died := all.died[client]
	return died
}

// reply takes the reply to a client, or returns false if that is not behind a relay.
func (all *relays) reply(client uuid.UUID, reply *wire.Reply) bool {
	if !all.used.Load() {
		return false
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	way := all.routes[client]
	if way == nil {
		return false
	}
	if len(way.replies) == 0 {
		all.due = append(all.due, way)
	}
	all.encoded = wire.Append(all.encoded[:0], reply)
	if len(way.replies) == 0 || !way.replies[len(way.replies)-1].HasRoom(all.encoded) {
		way.replies = append(way.replies, nil)
	}
	way.replies[len(way.replies)-1].Add(wire.Item{Client: client, Seq: reply.Seq, Message: all.encoded})
	if all.gathering == 0 {
		all.flushSoon()
	}
	return true
}

// gather holds replies back until send is called.
func (all *relays) gather() (send func()) {
	if !all.used.Load() {
		return func() {}
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.gathering++
	return func() {
		all.mu.Lock()
		all.gathering--
		all.mu.Unlock()
		all.flush()
	}
}

// flushSoon leaves the publishing to another goroutine, for the reason that [heartbeatReplies]
// gives. It is called with all.mu held.
func (all *relays) flushSoon() {
	if len(all.due) > 0 && !all.flushing {
		all.flushing = true
		go all.flush()
	}
}

func (all *relays) flush() {
	all.publishing.Lock()
	defer all.publishing.Unlock()
	all.mu.Lock()
	var due []route
	for _, way := range all.due {
		due = append(due, *way)
		way.replies = nil
	}
	all.due, all.flushing = nil, false
	all.mu.Unlock()
	for _, way := range due {
		for _, replies := range way.replies {
			all.publish(way.relay, replies)
		}
	}
}
