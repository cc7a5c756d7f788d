package machine

import (
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// An Op is a kind of work that a [Controller] has its driver do.
type Op string

// These operations touch no file.
const (
	Send    Op = "send"    // write Logs, and send Messages
	Wait    Op = "wait"    // block until the controller is woken, or its next tick is due
	Probe   Op = "probe"   // find the presence of each of Peers
	Propose Op = "propose" // commit Command through raft
	Exit    Op = "exit"    // stop: the job has been forgotten, or the leader deposed
)

// These operations work on the job's files. If one has a Command, the driver fills in what
// only the files can tell, and the controller proposes the command once the work has succeeded.
const (
	ClaimOutput      Op = "claim the output"  // take a generation, for Command.Claim
	Resume           Op = "resume"            // fence the previous leader, and take over its journal
	Announce         Op = "announce"          // put Announcement where the ranks look for it
	PrepareOutput    Op = "prepare output"    // make the journal and the data files, for Command.Open
	AppendSteps      Op = "append steps"      // merge and check Fragments, and journal the good steps
	Mark             Op = "mark the journal"  // show readers what raft has committed
	AddSubfile       Op = "add a subfile"     // make the file of a rank that rejoins
	AppendAttributes Op = "append attributes" // journal the attributes in Fragments
	MeasureIndex     Op = "measure the index" // find the size of the index, for Command.Seal
	WriteIndex       Op = "write the index"   // write it at its place, and also at OldIndex
	RemoveJournal    Op = "remove the journal"
	Export           Op = "export"
	Release          Op = "release the output" // give up the generation of a job that cannot finish
	CleanUp          Op = "clean up"           // close the files, and remove the export's temporary ones
)

// An Action is one piece of work for the driver. Its Op says which other fields are set.
// Its slices are valid until the next call of [Controller.Step].
type Action struct {
	Op Op
	Output
	Command Command
	// Fragments has an entry for each rank, which is nil if the rank is lost. Several
	// steps follow one another.
	Fragments [][]byte
	// Unused has the names that the closing ranks have given a setting, and may not have put.
	Unused []string
	// Received is when the last of the fragments of AppendSteps came.
	Received time.Time
	// Written is how many bytes of data the ranks wrote in the steps of a commit.
	Written      int64
	Peers        []Peer
	Announcement []byte
	// OldIndex is where the previous leader meant to write the index, if that was elsewhere.
	OldIndex wire.Extent
	// Undo means that the files of a released job are its own and hold no step, and are deleted.
	Undo bool
}

// A Result is what came of an action.
type Result struct {
	// Err fails the job, unless it is [ErrDeposed].
	Err error

	Tick      bool       // Wait ended because a tick was due
	Presences []Presence // of the Peers of a Probe
	Job       *Job       // the state after a Propose
	Indexed   bool       // Resume found that the previous leader has written the footer

	// AppendSteps has written Steps steps, whose record ends at Journal. Crowded names the
	// variables whose index is half full.
	Steps   int
	Journal journal.Position
	Crowded []string
	// Refusal is what is wrong with the step after those, or with the attributes of a close.
	Refusal error
	// Warnings are what AppendAttributes has to say of the Unused names.
	Warnings []string
}

// Output is what the leader has to say. The driver does not report whether a message
// arrived, since clients ask again.
type Output struct {
	Logs     []Log
	Messages []Message
}

// A Log is a line for the coordinator's log. Args are keys and values, as in package slog.
type Log struct {
	Level slog.Level
	Text  string
	Args  []any
}

// A Message goes to the sender of Request. It answers that request, unless Reply is a notice.
type Message struct {
	Request *wire.Request
	Via     uuid.UUID // the relay by which the sender was last heard, if any
	Reply   wire.Reply
}

func (o *Output) log(text string, args ...any) {
	o.Logs = append(o.Logs, Log{slog.LevelInfo, text, args})
}

// Reply adds a message to the sender of r.
func (o *Output) Reply(r *wire.Request, reply wire.Reply) {
	o.Messages = append(o.Messages, Message{r, r.Via, reply})
}

// Reset keeps the room for messages, and lets go of the requests with their pages.
func (o *Output) Reset() {
	clear(o.Messages)
	o.Logs, o.Messages = nil, o.Messages[:0]
}
