package client

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/transport"
)

// A slowPoller takes a tenth of spinLimit for each poll.
type slowPoller struct {
	transport.Poller
	polls int
}

func (*slowPoller) EndPolling() {}

func (p *slowPoller) Poll() bool {
	p.polls++
	time.Sleep(spinLimit / 10)
	return true
}

func TestARankStopsPollingWhileRepliesAreLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s spinner
		polls := func(calls, needed int) (total int) {
			for range calls {
				conn := new(slowPoller)
				if s.due() {
					s.spin(conn, func() bool { return conn.polls == needed })
				}
				total += conn.polls
			}
			return total
		}
		if got := polls(100, 3); got != 300 {
			t.Errorf("100 quick replies took %d polls", got)
		}
		if got := polls(1000, 1000); got > 20*11 {
			t.Errorf("1,000 late replies took %d polls", got)
		}
		polls(maxSpinPause, 3)
		if got := polls(100, 3); got != 300 {
			t.Errorf("100 quick replies after late ones took %d polls", got)
		}
	})
}
