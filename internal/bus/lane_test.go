//go:build linux

package bus

import (
	"crypto/rand"
	"net"
	"testing"

	"github.com/sheaf/sheaf/internal/wire"
)

func TestALaneCarriesOnlyWhatItShould(t *testing.T) {
	const voter = "127.0.0.1:4222" // only a name: nothing is sent there
	b := New(rand.Text(), false)
	defer b.ServeLanes(voter, func(r *wire.Request) { r.Back(wire.Encode(&wire.Reply{Seq: r.Seq})) })()
	if New(rand.Text(), false).DialLane(voter) != nil || b.DialLane("127.0.0.1:4223") != nil {
		t.Error("another coordinator's lane was found")
	}
	answer := func(l *Lane) (reply wire.Reply) {
		l.Send(wire.Encode(&wire.Request{Seq: 7}))
		l.Receive(func(message []byte) {
			_ = wire.Decode(message, &reply) // or Seq stays 0
			l.Close()
		})
		return reply
	}
	lane := b.DialLane(voter)
	if lane.Send(make([]byte, laneMessage+1)) {
		t.Error("a lane took a message that would be cut")
	}
	if got := answer(lane).Seq; got != 7 {
		t.Errorf("the answer is to request %d", got)
	}

	address, _ := b.laneAddress(voter)
	conn, err := net.DialUnix(address.Net, nil, address)
	if err != nil {
		t.Fatal(err)
	}
	stranger := newLane(conn)
	if stranger.Send([]byte("not the token")); answer(stranger).Seq != 0 {
		t.Error("a client without the token was served")
	}
}
