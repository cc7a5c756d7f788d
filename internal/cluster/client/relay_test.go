//go:build linux

package client

import (
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/cluster/transport"
)

func TestARelayThatIsStarvedWhileItReconnectsStillShowsItsRanks(t *testing.T) {
	bus := transport.New("secret", false)
	voter, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: bus.Token(), NoSigs: true, NoLog: true})
	rig.Must(t, err)
	voter.Start()
	defer voter.Shutdown()
	address := voter.Addr().String()
	l, err := Dial(t.Context(), Contact{Addresses: []string{address}, Secret: "secret"}, Timing{Lease: time.Hour, Beat: time.Minute, Ranks: 2, Group: "host"})
	rig.Must(t, err)
	defer l.Close()
	isShown := func() bool { return voter.GlobalAccount().SubscriptionInterest(bus.Inbox(l.id)) }
	rig.Until(t, "the relay shows its rank", isShown)

	l.mu.Lock()
	r := l.relayConn().relay
	l.mu.Unlock()
	resumed := make(chan struct{})
	resume := sync.OnceFunc(func() { close(resumed) })
	defer resume()
	r.post(func() { <-resumed })
	r.uplink.mu.Lock()
	r.uplink.silent = maxUnanswered + 1 // so that it does not take up the old trunk again
	r.uplink.mu.Unlock()
	conn, err := r.uplink.dialWith(t.Context(), bus.Dialer(nil, r.uplink.id, 2), address, time.Minute)
	if err != nil || r.uplink.switchTo(address) || r.uplink.use(conn) != nil {
		t.Fatal("the uplink made no new trunk: ", err)
	}
	for began := time.Now(); time.Since(began) < 200*time.Millisecond; time.Sleep(time.Millisecond) {
		if !isShown() {
			t.Fatal("the old trunk was closed before the new one carried the rank")
		}
	}
	resume()
	rig.Until(t, "the new trunk alone shows the rank", func() bool { return voter.NumClients() == 1 && isShown() })
}
