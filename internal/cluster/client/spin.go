package client

import (
	"time"

	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

const (
	// spinLimit is the longest that a call polls.
	spinLimit = 500 * time.Microsecond
	// maxSpinPause is the most calls that block at once, between two that poll in vain.
	maxSpinPause = 63
)

// A spinner polls for a reply before the caller blocks. Where replies take longer than spinLimit,
// as they do with large steps, uneven ranks or a busy host, it soon polls only now and then.
type spinner struct {
	pause int // the calls that will not poll, should the next one poll in vain
	left  int // of the present pause
}

// due reports whether the next call should poll.
func (s *spinner) due() bool {
	if s.left > 0 {
		s.left--
		return false
	}
	return true
}

// spin polls until answered says so, or polling is of no more use.
func (s *spinner) spin(conn transport.Poller, answered func() bool) {
	defer conn.EndPolling()
	for began := time.Now(); !answered() && conn.Poll(); {
		yield()
		if time.Since(began) > spinLimit {
			s.left, s.pause = s.pause, min(4*s.pause+3, maxSpinPause)
			return
		}
	}
	s.pause = 0
}

// post sends the pending request if its reply is worth polling for, and then returns what to poll.
func (l *Link) post() transport.Poller {
	request := &l.pending.request
	poller, ok := l.conn.(transport.Poller)
	// A rank that writes ahead has a better use for its core.
	commits := request.Page != nil && request.Page.Commit != nil && !request.Page.Commit.Ahead
	if !ok || !commits || l.offer() > 0 || !l.spinner.due() {
		return nil
	}
	request.Version, request.From = wire.Version, l.id
	poller.Post(request)
	return poller
}
