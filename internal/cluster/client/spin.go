package client

import (
	"time"

	"github.com/sheaf/sheaf/internal/cluster/transport"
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

// spin polls until answered says so, or polling is of no more use.
func (s *spinner) spin(conn transport.Poller, answered func() bool) {
	if s.left > 0 {
		s.left--
		return
	}
	for began := time.Now(); !answered() && conn.Poll(); {
		yield()
		if time.Since(began) > spinLimit {
			s.left, s.pause = s.pause, min(4*s.pause+3, maxSpinPause)
			return
		}
	}
	s.pause = 0
}
