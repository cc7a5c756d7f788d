// Package wire is what workers, launchers and the coordinator say to each other.
//
// NATS delivers a message at most once, so a client has one request in flight
// and numbers it. It also sends a beat a few times a second that names the
// request it is waiting for. A leader that does not hold that request, because
// it was lost or because the leader is new, answers Resend.
package wire

import (
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/cluster/process"
)

// Version changes whenever old and new programs could misunderstand each other.
const Version = 3

// PageSize is the most bytes of an index fragment in one request. A worker
// sends the next page only when the last was taken.
const PageSize = 256 << 10

// Window is the most bytes of pages that a leader has asked for at a time. It is
// well under the 64 MiB that a site's NATS server holds for a subscriber.
const Window = 16 << 20

// Unasked returns the size of the largest page that a rank may send without
// offering it first: its share of another window.
func Unasked(ranks int) int { return max(1<<10, Window/max(1, ranks)) }

// A Request has exactly one of the fields from Beat to Status set.
type Request struct {
	Version int
	// From is drawn anew by every incarnation of a client.
	From uuid.UUID
	Seq  uint64

	Beat    *Beat    `msgpack:",omitempty"`
	Join    *Join    `msgpack:",omitempty"`
	Seek    *Seek    `msgpack:",omitempty"`
	Grow    *Grow    `msgpack:",omitempty"`
	Page    *Page    `msgpack:",omitempty"`
	Leave   *Leave   `msgpack:",omitempty"`
	Exited  *Exited  `msgpack:",omitempty"`
	Enlist  *Enlist  `msgpack:",omitempty"`
	Barrier *Barrier `msgpack:",omitempty"`
	Relay   *Relay   `msgpack:",omitempty"`
	Status  bool     `msgpack:",omitempty"`

	// Conn is the NATS server's number for the client's connection, if it has one.
	Conn uint64 `msgpack:",omitempty"`
	// Via is the relay that brought the request, if any. The voter fills it in.
	Via uuid.UUID `msgpack:"-"`
	// Peer comes with a Join or a Barrier.
	Peer *Peer `msgpack:",omitempty"`
}

// A Peer helps a leader to tell whether a silent client is dead.
type Peer struct {
	Process process.ID
	// EndsWithConnection means that the client ends when its connection does.
	EndsWithConnection bool
}

// A Beat says that a client lives, and that it waits for request Seq, if not 0.
type Beat struct {
	// Member means that the client has joined a job, and so should be known.
	Member bool `msgpack:",omitempty"`
	// Last means that the client has heard all it needs, and is going.
	Last bool `msgpack:",omitempty"`
	// Stop is why the client's job must end now, with the steps that it has.
	Stop string `msgpack:",omitempty"`
	// Offer is the size of the page in request Seq, if that is too large to send
	// unasked. The leader holds its Resend back until it has room.
	Offer int `msgpack:",omitempty"`
	// Passed is the client's last barrier, if an earlier leader answered it.
	Passed *Passed `msgpack:",omitempty"`
}

// A Join asks to write an output as one rank of a job.
type Join struct {
	Path string
	// Token is the same for all ranks of one launch.
	Token      string
	Rank, Size int
	// Attempt counts the times that the launcher has restarted this rank.
	Attempt int
	Host    string
	// Page is the size of the rank's pages, or 0 if the output is on a local file system there.
	Page     int64 `msgpack:",omitempty"`
	Settings Settings
	// Announce, from a rank that hosts the coordinator, is put where the other
	// ranks will look for it.
	Announce []byte `msgpack:",omitempty"`
	// Epoch is the one in rank 0's announcement. It counts the outputs that its coordinator has served.
	Epoch uint64 `msgpack:",omitempty"`
	// Collective means that Token was drawn for this one open, so no later open has it.
	Collective bool `msgpack:",omitempty"`
	// First means that the process has opened no output before.
	First bool `msgpack:",omitempty"`
	// Waited is how long the rank has been trying.
	Waited time.Duration
}

// A Seek asks the coordinator of the client's last output for rank 0's announcement of the next.
// The answer is a Broadcast. None comes if that output has another rank 0.
type Seek struct{ Path, Token string }

// A Grow asks for Length bytes to write in. They follow Cursor if they can.
type Grow struct {
	Cursor, Length int64
}

// A Page is a piece of an index fragment. The last one says what it is for.
type Page struct {
	Offset int
	Data   []byte
	Commit *Commit `msgpack:",omitempty"`
	Close  *Close  `msgpack:",omitempty"`
	// Rounds counts the barriers that the rank has entered with its job's team.
	Rounds int `msgpack:",omitempty"`
}

// A Commit ends a rank's step, in which it used so many bytes up to Cursor.
type Commit struct {
	Cursor, Used int64
	// Ahead means that the rank does not wait for one step before it writes the next.
	// It then asks for the space that it needs, and none is guessed for it.
	Ahead bool `msgpack:",omitempty"`
	// More is the steps after this one that the rank has written too. The leader
	// settles as many as all ranks offer, and the rest are offered again.
	More []Offer `msgpack:",omitempty"`
}

// An Offer is the whole fragment of a step, and the bytes that the step used.
type Offer struct {
	Data []byte
	Used int64
}

// OfferOverhead is the most that an Offer takes in a message beside its Data.
const OfferOverhead = 25

// Size returns the bytes of index in a page, with those of the steps that follow it.
func (p *Page) Size() int {
	size := len(p.Data)
	if p.Commit != nil {
		for _, offer := range p.Commit.More {
			size += len(offer.Data) + OfferOverhead
		}
	}
	return size
}

// A Close ends a rank's part in a job. It wrote nothing beyond End.
type Close struct {
	End int64
	// Began means that the rank has begun a step, whether or not that was committed.
	Began bool `msgpack:",omitempty"`
	// Unused has names for which the rank has set a compression or a fill value, and which may be misspelt.
	Unused []string `msgpack:",omitempty"`
}

// A Leave says that a rank cannot go on.
type Leave struct {
	Cause *Error
	// Fatal ends the job whatever its policy: a full disk is full for all.
	Fatal bool
}

// A Barrier waits for all ranks to bring the same topic and round. They all get rank 0's
// Broadcast and the sums of their Counts, or the lowest rank's Failure. They wait for up to
// Timeout after the last arrival. It is zero for the writers of a job, who wait as long as that lasts.
type Barrier struct {
	Topic string
	// Round counts the barriers of these ranks, and Token is as in a Join.
	Round      int
	Token      string
	Rank, Size int
	Broadcast  string
	Counts     []int64 `msgpack:",omitempty"`
	Failure    *Error  `msgpack:",omitempty"`
	// Timeout, if set, is how long to wait for the next rank to come. Only ranks that meet for the first time have one.
	Timeout time.Duration
	// Lease and Patience are as in [Settings].
	Lease, Patience time.Duration
	// Output is the path that the ranks write, if they are the writers of a job.
	Output string `msgpack:",omitempty"`
}

// Passed is the outcome of a barrier. A leader may die when it has answered only some of the
// ranks. Those tell the next leader, which can then answer the others. It also learns who is still at work.
type Passed struct {
	Topic             string
	Rank, Size, Round int
	Broadcast         string
	Sums              []int64
}

// Exited is a launcher's list of its ranks that have ended. It saves waiting for
// their beats to be missed.
type Exited struct {
	Token string
	Ranks []Exit
	// Hurry means that the launcher has been told to stop: there is time to finish
	// the outputs, and none to export them.
	Hurry bool `msgpack:",omitempty"`
}

// An Exit is the end of one process.
type Exit struct {
	Rank, Attempt int
	How           string
	// Final means that the rank will not be started again.
	Final bool
}

// A Reply answers the request Seq, or a beat if that is 0.
type Reply struct {
	Seq uint64
	// Term is the leader's. A client that has heard a later one ignores the reply.
	Term uint64
	// Resend asks for the request again.
	Resend bool `msgpack:",omitempty"`
	// NotLeader comes from another voter, with the leader's address if it knows it.
	NotLeader bool   `msgpack:",omitempty"`
	Leader    string `msgpack:",omitempty"`
	// Err, unless it is Refused or Restart, ends the client's part in its job.
	// A refusal is of the first step that Steps does not count.
	Err *Error `msgpack:",omitempty"`

	// Notice, in a reply that answers nothing, tells the user what is being waited for.
	Notice string `msgpack:",omitempty"`

	Joined *Joined `msgpack:",omitempty"`
	Extent Extent
	// Steps is the number of committed steps.
	Steps     int
	Warnings  []string `msgpack:",omitempty"`
	Status    *Status  `msgpack:",omitempty"`
	Broadcast string   `msgpack:",omitempty"`
	Sums      []int64  `msgpack:",omitempty"`
	// Running and Ended count a launcher's jobs.
	Running, Ended int `msgpack:",omitempty"`
	// Failures says why those that failed did.
	Failures []string `msgpack:",omitempty"`
	// Silent lists the ranks that were taken for dead, though they may not have exited.
	Silent []Exit `msgpack:",omitempty"`
	// Relayed, in a reply to a relay, has the replies to its clients.
	Relayed Batch `msgpack:",omitempty"`
}

// Joined tells a rank where it writes.
type Joined struct {
	Identity bpindex.Identity
	Setup    bpindex.Setup
	File     uint32
	// Finished is for a rank that died in its Close, and was started again: its
	// job has left it nothing to do.
	Finished bool `msgpack:",omitempty"`
}

// An Extent is a range of a data file that only one worker may write.
type Extent struct {
	Offset, Length int64
}

// End returns the offset after the extent.
func (e Extent) End() int64 { return e.Offset + e.Length }

// MaxFile is the greatest length of a data file.
const MaxFile = 1 << 61

// Unbounded reports whether the extent is all the rest of its file, which then has no other writer.
func (e Extent) Unbounded() bool { return e.End() == MaxFile }
