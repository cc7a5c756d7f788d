package wire

import (
	"errors"
	"fmt"
	"time"

	"github.com/sheaf/sheaf/bpindex"
)

// Settings are the options on which the ranks of a job must agree.
type Settings struct {
	Group        string
	Files        int
	Replace      bool
	Keep         int `msgpack:",omitempty"` // with Replace, how many outputs stay, the new one included
	Append       bool
	KeepSteps    int // with Append; negative keeps all
	AllowOverlap bool
	ExactNames   bool `msgpack:",omitempty"`
	Durable      bool
	NoSync       bool
	OnLoss       Policy
	Export       string
	// ReplaceExport is Replace for the export. Without it an append replaces only its own.
	ReplaceExport bool
	Lease         time.Duration
	JoinTimeout   time.Duration
	// Patience replaces Lease for a silent process that is known to exist.
	Patience time.Duration
}

// A Policy says what becomes of a job that loses a worker.
type Policy string

// The policies.
const (
	Abort    Policy = "abort"
	Wait     Policy = "wait"
	Continue Policy = "continue"
)

// The bounds of a lease: how long a worker or a job may be silent before it is
// taken for dead.
const (
	// maxKeep bounds the names that each rotation looks at and changes.
	maxKeep  = 10_000
	minLease = 100 * time.Millisecond
	MaxLease = time.Hour
)

// BeatInterval returns the time between a client's beats. It stretches with the
// size of the job, so that a leader gets no more than 2,500 a second, for as long
// as a lease still holds five of them.
func BeatInterval(lease time.Duration, size int) time.Duration {
	return max(min(lease/10, 200*time.Millisecond), min(lease/5, time.Duration(size)*400*time.Microsecond))
}

// QueueTime is what is allowed, beyond the lease, for all ranks of a job to connect
// to one voter. Beats wait behind the handshakes.
func QueueTime(size int) time.Duration { return time.Duration(size/100) * 300 * time.Millisecond }

// Check reports settings that no job can have.
func (s Settings) Check() error {
	switch {
	case s.Files < 0:
		return fmt.Errorf("the number of files cannot be %d", s.Files)
	case s.Keep < 0 || s.Keep > maxKeep:
		return fmt.Errorf("the number of outputs to keep cannot be %d: the most is %d", s.Keep, maxKeep)
	case s.Lease < minLease || s.Lease > MaxLease:
		return fmt.Errorf("the lease must be between %v and %v, not %v", minLease, MaxLease, s.Lease)
	case s.JoinTimeout <= 0:
		return fmt.Errorf("the join timeout cannot be %v", s.JoinTimeout)
	case s.Durable && s.NoSync:
		return errors.New("the options Durable and NoSync contradict each other")
	case s.Group != "":
		if err := bpindex.CheckName(s.Group); err != nil {
			return fmt.Errorf("group: %w", err)
		}
	}
	return s.OnLoss.Check()
}

// Check reports a policy that does not exist.
func (p Policy) Check() error {
	if p != Abort && p != Wait && p != Continue {
		return fmt.Errorf("the policy for a lost rank is abort, wait or continue, not %q", p)
	}
	return nil
}
