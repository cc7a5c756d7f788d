package coordinator

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/coordinator/internal/machine"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// sendLate posts each message while the outbox cannot send, and returns what it then sends to whom.
func sendLate(messages []machine.Message) (to []uuid.UUID, replies []wire.Reply) {
	o := outbox{deliver: func(client uuid.UUID, reply *wire.Reply) {
		to, replies = append(to, client), append(replies, *reply)
	}}
	o.flushing.Lock()
	for message := range slices.Chunk(messages, 1) {
		o.post(message)
	}
	o.flushing.Unlock()
	o.flush()
	return to, replies
}

func TestALeaderThatIsBehindAnswersOnlyEachClientsLatestBeat(t *testing.T) {
	var out machine.Output
	a, b := uuid.New(), uuid.New()
	for seq, client := range []uuid.UUID{a, b, a, b, b, a} {
		out.Reply(&wire.Request{From: client, Beat: new(wire.Beat)}, wire.Reply{Seq: uint64(seq)})
	}
	to, replies := sendLate(out.Messages)
	if !slices.Equal(to, []uuid.UUID{a, b}) || replies[0].Seq != 5 || replies[1].Seq != 4 {
		t.Errorf("sent %+v to %v", replies, to)
	}
}

func TestEachRelayGetsAllItsRepliesInOrderAndInFewMessages(t *testing.T) {
	var out machine.Output
	relays, want := []uuid.UUID{uuid.New(), uuid.New()}, map[uuid.UUID][]uuid.UUID{}
	for i := range 200 {
		r := &wire.Request{From: uuid.New(), Via: relays[i%2]}
		out.Reply(r, wire.Reply{Broadcast: strings.Repeat("x", wire.BatchSize/60)})
		want[r.Via] = append(want[r.Via], r.From)
	}
	to, replies := sendLate(out.Messages)
	got := map[uuid.UUID][]uuid.UUID{}
	for i, reply := range replies {
		for item := range reply.Relayed.All() {
			got[to[i]] = append(got[to[i]], item.Client)
		}
	}
	for _, relay := range relays {
		if len(replies) != 4 || !slices.Equal(got[relay], want[relay]) {
			t.Errorf("of %d messages, those to a relay have %d replies, or the wrong ones", len(replies), len(got[relay]))
		}
	}
}
