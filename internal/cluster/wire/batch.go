package wire

import (
	"iter"

	"github.com/google/uuid"
)

// BatchSize bounds a batch of several messages. It is well within the 512 KiB that a site's
// NATS servers must take.
const BatchSize = 192 << 10

// A Relay is what a host's relay sends for its ranks.
type Relay struct {
	Requests Batch
	// Died lists the relay's clients whose processes have ended without a goodbye.
	Died []uuid.UUID `msgpack:",omitempty"`
}

// A Batch is a run of requests from the clients of one relay, or of replies to them. The
// relay passes the messages on as they are.
//
//	client (16 bytes), Seq, the length of the message, the message; and so on
type Batch []byte

// An Item is one message of a batch.
type Item struct {
	Client  uuid.UUID
	Seq     uint64
	Message []byte
}

// HasRoom reports whether a message may be added. An empty batch takes one of any size.
func (b Batch) HasRoom(message []byte) bool { return len(b) == 0 || len(b)+len(message) <= BatchSize }

// Add appends a copy of an item.
func (b *Batch) Add(item Item) {
	*b = appendBytes(appendInts(append(*b, item.Client[:]...), int64(item.Seq)), item.Message)
}

// All yields the items, up to the first that is malformed. Their messages are part of the batch.
func (b Batch) All() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for c := (cursor{rest: b}); len(c.rest) > 0; {
			item := Item{c.id(), uint64(c.int()), c.bytes()}
			if c.failed || !yield(item) {
				return
			}
		}
	}
}
