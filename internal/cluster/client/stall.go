package client

import (
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/transport"
)

// isPatient reports whether the link waits beyond the lease for a voter that is stalled.
// A site's server says nothing about the voters behind it.
func (l *Link) isPatient() bool {
	return l.timing.Patience > l.timing.Lease && l.stop == "" && !transport.IsSite(l.contact.Addresses[0])
}

// isStalled reports whether some voter says nothing, though its kernel shows that its
// process exists. It is then stopped or starved, and may yet go on.
func (l *Link) isStalled() bool { return l.dialer.Stalled() || l.isConnectionStalled() }

func (l *Link) isConnectionStalled() bool {
	return l.silent > maxUnanswered && l.conn != nil && l.conn.VoterExists()
}

// remind tells the user, now and then, that a stalled coordinator is being waited for.
func (l *Link) remind(waited time.Duration) {
	if !l.reminder.Due(waited) || !l.timing.Speaks {
		return
	}
	who := "the coordinator at " + strings.Join(l.contact.Addresses, ", ")
	if l.contact.HostedByRank0 {
		who = "rank 0, which hosts the coordinator"
	}
	l.warn(launcher.Silent(who, waited, max(l.timing.Patience, l.timing.Lease)))
}

// warn calls Warn on another goroutine, since a logger that blocks must not delay the beats.
func (l *Link) warn(text string) {
	if l.timing.Warn != nil {
		go l.timing.Warn(text)
	}
}
