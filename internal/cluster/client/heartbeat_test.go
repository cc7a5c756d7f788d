package client

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/cluster/transport"
)

// A listener that accepts nothing is what a stopped voter looks like. The link must still have its
// lease when the voters go on, however many dials have timed out.
func TestDialsToStoppedVotersDoNotUseUpTheLease(t *testing.T) {
	l := &Link{timing: Timing{Lease: 100 * time.Millisecond, Beat: 10 * time.Millisecond, Patience: time.Hour}, ticker: time.NewTicker(time.Hour)}
	defer l.ticker.Stop()
	for range 2 {
		stopped, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		rig.Must(t, err)
		defer stopped.Close()
		l.contact.Addresses = append(l.contact.Addresses, stopped.Addr().String())
	}
	l.alive, l.end = context.WithCancelCause(t.Context())
	l.dialer = transport.New("a secret of some length", false).Dialer(nil, l.id, 1)
	defer l.dialer.Close()
	for i := range 4 {
		l.reconnect(l.contact.Addresses[i%2])
	}
	if l.timeouts != 4 || l.leaderless > 1 {
		t.Errorf("after %d timeouts, %d beats count against the lease", l.timeouts, l.leaderless)
	}
}
