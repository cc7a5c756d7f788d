package coordinator

import (
	"sync"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// An outbox has the replies that another goroutine sends: all that go through a relay, as one
// message to each, and the latest reply to each other client's heartbeats.
//
// Publishing blocks on the NATS server, which also serves a goroutine for each connection. If the
// goroutine that receives requests published each reply, a busy leader would fall ever further
// behind, and take ranks for dead whose heartbeats are in its queue.
type outbox struct {
	deliver  func(client uuid.UUID, reply *wire.Reply)
	flushing sync.Mutex // keeps a client's replies in order

	mu      sync.Mutex
	queues  map[uuid.UUID]*replyQueue // by client or relay
	order   []*replyQueue
	encoded []byte
}

type replyQueue struct {
	to      uuid.UUID
	replies []wire.Reply
}

// isDeferred reports whether a message goes by way of the outbox. The reply to a heartbeat may
// wait, and be replaced by a later one, unless it has an error or asks for a page.
func isDeferred(m *machine.Message) bool {
	beat := m.Request.Beat
	return m.Via != uuid.Nil || beat != nil && m.Reply.Err == nil && (beat.Offer == 0 || !m.Reply.Resend)
}

// post takes copies of those messages that are deferred.
func (o *outbox) post(messages []machine.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range messages {
		switch m := &messages[i]; {
		case m.Via != uuid.Nil:
			o.encoded = wire.Append(o.encoded[:0], &m.Reply)
			o.queueFor(m.Via).addToBatch(wire.Item{Client: m.Request.From, Seq: m.Reply.Seq, Message: o.encoded})
		case isDeferred(m):
			q := o.queueFor(m.Request.From)
			q.replies = append(q.replies[:0], m.Reply)
		}
	}
}

// queueFor is called with o.mu held. The first queue since a flush starts the next one.
func (o *outbox) queueFor(to uuid.UUID) *replyQueue {
	if o.queues == nil {
		o.queues = map[uuid.UUID]*replyQueue{}
		go o.flush()
	}
	q := o.queues[to]
	if q == nil {
		q = &replyQueue{to: to}
		o.queues[to], o.order = q, append(o.order, q)
	}
	return q
}

func (q *replyQueue) addToBatch(item wire.Item) {
	if len(q.replies) == 0 || !q.replies[len(q.replies)-1].Relayed.HasRoom(item.Message) {
		q.replies = append(q.replies, wire.Reply{})
	}
	q.replies[len(q.replies)-1].Relayed.Add(item)
}

// flush returns when all that was posted before the call has been sent.
func (o *outbox) flush() {
	o.flushing.Lock()
	defer o.flushing.Unlock()
	o.mu.Lock()
	due := o.order
	o.queues, o.order = nil, nil
	o.mu.Unlock()
	for _, q := range due {
		for i := range q.replies {
			o.deliver(q.to, &q.replies[i])
		}
	}
}
