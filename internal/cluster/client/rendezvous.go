package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Search is a rank's wait for rank 0's address.
type Search struct {
	Env     launcher.Env
	Place   launcher.Place
	Timing  Timing
	Timeout time.Duration
	// Excuse is how much longer rank 0 may take, since it waits out an earlier job's lease.
	Excuse time.Duration
	// Trouble is what was wrong with the last address that looked right.
	Trouble error
}

// Run calls look, ever less often, until that returns a link or an error.
func (s *Search) Run(ctx context.Context, look func() (*Link, error)) (*Link, error) {
	var reminder launcher.Reminder
	var waited time.Duration
	// All ranks together look at most 20,000 times a second, which one metadata server must bear.
	for pause := time.Duration(max(4, s.Place.Size)) * 50 * time.Microsecond; ; pause = min(pause+pause/4, s.Timing.Beat) {
		began := time.Now()
		if l, err := look(); l != nil || err != nil {
			return l, err
		}
		if waited > s.Timeout+s.Excuse {
			absent := wire.Errorf(wire.Aborted, "rank 0 of %d, which hosts the coordinator, did not join within %v: set %s to wait longer",
				s.Place.Size, s.Timeout, launcher.EnvJoinTimeout)
			return nil, errors.Join(absent, s.Trouble)
		}
		if reminder.Due(waited) && s.Timing.Speaks {
			s.Timing.Warn(s.notice(waited))
		}
		// A slow look means a busy file server, which rank 0 needs too.
		select {
		case <-time.After(max(pause, min(2*time.Since(began), time.Second))):
		case <-ctx.Done():
			return nil, fmt.Errorf("rank 0, which hosts the coordinator, has not joined: %w", context.Cause(ctx))
		}
		waited += min(time.Since(began), 2*s.Timing.Lease) // any more, and this process was stopped
	}
}

func (s *Search) notice(waited time.Duration) string {
	notice := launcher.Late("rank 0", waited, s.Timeout+s.Excuse)
	if waited < s.Excuse {
		notice += fmt.Sprintf("; it may be waiting out the lease of an earlier job, which is %v", s.Excuse)
	}
	if s.Trouble != nil {
		notice += "; " + s.Trouble.Error()
	}
	return notice
}
