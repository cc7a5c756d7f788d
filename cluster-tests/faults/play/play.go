// Package play is what the fault tests and their actor program agree on: the parts
// that a process can play, what it reports, and the values that it writes.
package play

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/worker"
)

// A Part is the actor's one argument, as JSON. One of its fields is set.
type Part struct {
	Rank   *Rank
	Reader *Reader
	Member *Member
	Voter  *Voter
	NATS   *NATS
}

// A Rank writes steps of the array T, of which it has one row.
type Rank struct {
	Path   string
	Append bool
	// Rewind, if positive, is the number of steps that an append keeps.
	Rewind int
	// Gate, if set, is the file to wait for in place of Path+".go".
	Gate string
	// Before is an output of one step that is written first, if any.
	Before string
	// Late lists the ranks that wait for the file Path+".go" before they open Path.
	Late []int
	// Linger has the rank wait, after Close, for the file Path+".go".
	Linger bool
	// Fork has the rank start a child that holds its sockets open.
	Fork bool
	// Run goes into every value, to tell one job's steps from another's.
	Run int
	// Steps is the number of steps at which the output is closed, unless that of
	// More is reached first, or rank 0 finds the file Path+".stop".
	Steps, More int
	Pace        time.Duration
	// Ahead is how many steps it leaves pending, with CloseAsync, before it waits for one.
	Ahead int

	Files, Keep                      int
	Durable, Replace, FinishOnSignal bool
	OnLoss                           worker.Policy
	Export                           string

	Mishaps []Mishap
}

// A Mishap befalls a rank in a step: after its data is written, and before the
// coordinator hears of that. A step that is never reached means after Close.
type Mishap struct {
	Rank, Attempt, Step int
	// Signal is sent by the rank to itself. With 0, it waits for Path+".go".
	Signal syscall.Signal
	// Quit has it close the writer and fail instead, as after a panic.
	Quit bool
}

// A Reader checks every cell of each step, and reports the step as read.
type Reader struct {
	Path string
	// Follow has it follow the output until that is finished, through any change of writer.
	// Otherwise it opens the output together with the other ranks of its launch.
	Follow bool
}

// A Member joins a team, and passes a barrier. Rank 1 comes to that only once the file Path+".go" exists.
type Member struct {
	Path string
	// Convert has it take part in the first pass of a table's conversion instead.
	Convert bool
}

// A Voter is one of a cluster. It prints its address when it is ready.
type Voter struct {
	Secret, Dir, Listen string
	Join                []string
	Trap                *Trap
}

// Config returns the voter's configuration, which has the default timeouts.
func (v *Voter) Config() coordinator.Config {
	return coordinator.Config{Secret: v.Secret, Dir: v.Dir, Listen: v.Listen, Join: v.Join, NoSync: true}
}

// A Trap has a leader signal itself just before a change to the file system.
type Trap struct {
	// At is the number of that change among those whose description matches the
	// regular expression Match, from 0.
	Match  string
	At     int
	Signal syscall.Signal
	// Sprung is a file that the first voter to get there creates, with its process
	// id and the change in it. The others are spared.
	Sprung string
}

// A NATS is one server of a site's cluster. It prints its URL and its route.
type NATS struct {
	Route, Token string
}

// An Event is a line of a rank's output, as JSON.
type Event struct {
	Kind      string // start, open, grant, held, ack, read, gone, close or error
	Rank, PID int
	// Steps is the number of steps that the writer has, afterwards.
	Steps int
	// Call and Return bound it in time: see [Now].
	Call, Return   int64
	Offset, Length int64 // of a grant
	Run            int   // that wrote the step that was read
	Error          string
}

// Now reads a clock that all processes of a host share.
func Now() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every system has this clock
	return now.Nano()
}
