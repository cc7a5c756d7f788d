package client

import (
	"reflect"
	"testing"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func TestANewLeaderIsToldTheOutcomeOfTheLastBarrier(t *testing.T) {
	secret := t.Name()
	voter := transport.New(secret, false).InProcessListener()
	defer voter.Close()
	term, reported := uint64(1), make(chan *wire.Passed, 1)
	err := voter.Listen(func(r *wire.Request) {
		switch {
		case r.Barrier != nil:
			voter.Reply(r.From, &wire.Reply{Seq: r.Seq, Term: term, Broadcast: "go", Sums: []int64{5}})
			term++
		case r.Beat.Passed == nil:
			voter.Reply(r.From, &wire.Reply{Term: term})
		case len(reported) == 0:
			reported <- r.Beat.Passed
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	l, err := Dial(t.Context(), Contact{Addresses: []string{"127.0.0.1:0"}, Secret: secret, Hosted: true}, Timing{Lease: time.Minute, Beat: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if _, err := l.Call(t.Context(), wire.Request{Barrier: &wire.Barrier{Topic: "t", Size: 2, Round: 3}}); err != nil {
		t.Fatal(err)
	}
	select {
	case got := <-reported:
		if want := (&wire.Passed{Topic: "t", Size: 2, Round: 3, Broadcast: "go", Sums: []int64{5}}); !reflect.DeepEqual(got, want) {
			t.Errorf("the beat reports %+v", got)
		}
	case <-time.After(30 * time.Second):
		t.Error("no beat reports the barrier")
	}
}
