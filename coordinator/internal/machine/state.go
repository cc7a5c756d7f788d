package machine

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Phase is how far a job has come.
type Phase string

// The phases, in order.
const (
	Joining Phase = "joining" // its first rank has arrived
	Claimed Phase = "claimed" // it has a generation, and waits for the other ranks
	Writing Phase = "writing"
	Sealed  Phase = "sealed"  // it takes no more steps, and the index has its place
	Indexed Phase = "indexed" // the footer is written; the export may be running
	Done    Phase = "done"    // kept for a while, to answer ranks that ask again
)

// An Effect is what a job does to the output that it finds.
type Effect string

// The effects.
const (
	Create  Effect = "" // it finds none
	Append  Effect = "append"
	Rewind  Effect = "rewind"
	Replace Effect = "replace"
)

// State is every job that the voters know. The zero value is ready for use.
type State struct {
	jobs map[uuid.UUID]*Job
}

// A Job is never changed once Apply has returned it, so it may be shared.
type Job struct {
	ID       uuid.UUID
	Path     string
	Token    string
	Size     int
	Settings wire.Settings
	Phase    Phase

	Identity bpindex.Identity
	Setup    bpindex.Setup
	Members  Table[Member] // by rank
	Files    Table[File]

	// Page is the size of the file pages that no two processes may both write to, or 0.
	Page   int64  `msgpack:",omitempty"`
	Effect Effect `msgpack:",omitempty"`
	// FirstStep is the number of steps that the job kept of the output that it found.
	FirstStep int `msgpack:",omitempty"`
	// NextFile is the lowest number that a further subfile may have.
	NextFile uint32 `msgpack:",omitempty"`

	Steps   int
	Journal journal.Position
	// Refusal is why the last step, or an attribute at the close, was refused, if it was.
	Refusal *wire.Error
	// Floor is the offset below which a single file's index may not go: earlier
	// jobs wrote there, or a worker that was taken for dead still might.
	Floor int64
	// Index is where the index goes in the main file, once Sealed.
	Index wire.Extent
	// Failure is the first thing that went wrong.
	Failure *wire.Error
	// Ending is the failure that the index records: the one before the seal, if any.
	Ending string

	lost int // the members that are Lost
}

// A Member is the worker that has a rank.
type Member struct {
	Worker  uuid.UUID
	Attempt int
	Host    string
	File    int // a position in Files
	// Seq numbers the last request that took effect. If that comes again, it gets the
	// same answer and changes nothing.
	Seq    uint64
	Extent wire.Extent
	// Used is how many bytes it wrote in the last step.
	Used int64
	// Lost says how it was lost, if it was.
	Lost string
}

// A File is a data file and how much of it has been given out.
type File struct {
	Number    uint32
	HighWater int64
	// Align is what the bounds of extents are multiples of.
	Align int64
	// Private means that one worker has all of it.
	Private bool
}

// Granted returns what the journal must record before any extent is announced.
func (j *Job) Granted() journal.AllocatedSpace {
	last := j.Files.At(j.Files.Len() - 1)
	if j.Setup.Subfiles {
		return journal.AllocatedSpace{NextFile: max(last.Number+1, j.NextFile)}
	}
	return journal.AllocatedSpace{HighWater: last.HighWater}
}

// Displaces reports whether the job's steps take the place of old ones.
func (j *Job) Displaces() bool { return j.Effect == Rewind || j.Effect == Replace }

// Idle reports whether the job has committed no step.
func (j *Job) Idle() bool { return j.Steps == j.FirstStep }

// Withdraws reports whether the job failed before it had a step to put in the place of
// the old ones, which therefore stay.
func (j *Job) Withdraws() bool {
	failedWhileWriting := j.Ending != "" || j.Phase == Writing && j.Failure != nil
	return j.Displaces() && j.Idle() && failedWhileWriting
}

// hasOwnFiles reports whether a job that displaces old steps writes only in files that it has made.
func (j *Job) hasOwnFiles() bool {
	return j.Effect == Replace || j.Effect == Rewind && j.Setup.Subfiles
}

// Jobs returns all jobs, sorted by path.
func (s *State) Jobs() []*Job {
	return slices.SortedFunc(maps.Values(s.jobs), byPath)
}

func byPath(a, b *Job) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), bytes.Compare(a.ID[:], b.ID[:]))
}

// Restore replaces the state by a list that Jobs returned.
func (s *State) Restore(jobs []*Job) {
	s.jobs = make(map[uuid.UUID]*Job, len(jobs))
	for _, j := range jobs {
		restored := *j
		restored.lost = 0
		for _, m := range j.Members.All() {
			if m.Lost != "" {
				restored.lost++
			}
		}
		s.jobs[j.ID] = &restored
	}
}
