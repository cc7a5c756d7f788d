package coordinator

import (
	"sync"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// heartbeatReplies are the replies to heartbeats that have yet to be sent, at most one a client.
//
// Publishing blocks on the NATS server, which also serves a goroutine for each rank. If the
// goroutine that receives requests published each reply, a busy leader would fall ever further
// behind, and take ranks for dead whose heartbeats are in its queue.
type heartbeatReplies struct {
	mu      sync.Mutex
	order   []uuid.UUID
	replies map[uuid.UUID]wire.Reply
	sending bool
}

// post has send called with a client's latest reply, from another goroutine.
func (e *heartbeatReplies) post(client uuid.UUID, reply wire.Reply, send func(uuid.UUID, *wire.Reply)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.replies == nil {
		e.replies = map[uuid.UUID]wire.Reply{}
	}
	if _, waits := e.replies[client]; !waits {
		e.order = append(e.order, client)
	}
	e.replies[client] = reply
	if e.sending {
		return
	}
	e.sending = true
	go func() {
		for client, reply, ok := e.next(); ok; client, reply, ok = e.next() {
			send(client, &reply)
		}
	}()
}

func (e *heartbeatReplies) next() (client uuid.UUID, reply wire.Reply, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sending = len(e.order) > 0
	if !e.sending {
		return client, reply, false
	}
	client, e.order = e.order[0], e.order[1:]
	reply = e.replies[client]
	delete(e.replies, client)
	return client, reply, true
}
