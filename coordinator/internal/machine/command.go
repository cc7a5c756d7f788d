package machine

import (
	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Command is one entry of the raft log. At most one of its actions is set;
// with none, it only proves that its sender still leads.
type Command struct {
	// Term is the sender's. An entry that lands in another term is void.
	Term uint64
	Job  uuid.UUID

	Begin   *Begin      `msgpack:",omitempty"`
	Claim   *Claim      `msgpack:",omitempty"`
	Open    *Open       `msgpack:",omitempty"`
	Grow    []Growth    `msgpack:",omitempty"`
	Commit  *Commit     `msgpack:",omitempty"`
	Lose    *Lose       `msgpack:",omitempty"`
	Rejoin  *Arrival    `msgpack:",omitempty"`
	Fail    *wire.Error `msgpack:",omitempty"`
	Seal    *Seal       `msgpack:",omitempty"`
	Indexed bool        `msgpack:",omitempty"`
	Finish  bool        `msgpack:",omitempty"`
	Forget  bool        `msgpack:",omitempty"`
}

// Begin starts a job, unless its output has one.
type Begin struct {
	Path     string
	Token    string
	Size     int
	Settings wire.Settings
}

// Claim records the generation that the job holds.
type Claim struct {
	Generation uint32
}

// Open admits the ranks and gives each its first extent.
type Open struct {
	Output  uuid.UUID
	Setup   bpindex.Setup
	Ranks   []Arrival
	Steps   int
	Journal journal.Position
	// Granted is what earlier jobs have used of the output. The job's space follows it.
	Granted journal.AllocatedSpace
	// NextFile is above the number of every subfile that the job found.
	NextFile uint32 `msgpack:",omitempty"`
	// Page is the largest page size of the job's processes, or 0 if they all share one page cache.
	Page   int64  `msgpack:",omitempty"`
	Salt   uint32 `msgpack:",omitempty"`
	Effect Effect `msgpack:",omitempty"`
}

// An Arrival is a worker that joins.
type Arrival struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by msgpack, which also takes the maps in older logs
	Rank     int
	Worker   uuid.UUID
	Attempt  int
	Host     string
	Seq      uint64
}

// A Growth is one rank's request for more space.
type Growth struct {
	_msgpack       struct{} `msgpack:",as_array"` //nolint:unused // as in Arrival
	Rank           int
	Seq            uint64
	Cursor, Length int64
}

// Commit ends a step, and gives its ranks extents for the next.
type Commit struct {
	Ranks []Usage
	// Earlier counts the steps before this one that are committed too, even if this one is refused.
	Earlier int `msgpack:",omitempty"`
	// Journal is where the record of the last committed step ends.
	Journal journal.Position
	Refusal *wire.Error `msgpack:",omitempty"`
}

// Steps returns the number of steps that it commits.
func (c *Commit) Steps() int {
	if c.Refusal != nil {
		return c.Earlier
	}
	return c.Earlier + 1
}

// A Usage is what one rank wrote in a step.
type Usage struct {
	_msgpack     struct{} `msgpack:",as_array"` //nolint:unused // as in Arrival
	Rank         int
	Seq          uint64
	Cursor, Used int64
}

// Lose takes a rank's worker for dead.
type Lose struct {
	Rank int
	How  string
	// Others are further ranks that were lost in the same way.
	Others []int `msgpack:",omitempty"`
}

// Ranks returns all the ranks that are lost.
func (l *Lose) Ranks() []int { return append([]int{l.Rank}, l.Others...) }

// Seal ends the writing and places the index. A new leader seals a single file again,
// and so writes its index where the old leader cannot still be writing.
type Seal struct {
	Journal journal.Position
	// End is where the data ends, as the ranks that closed have reported.
	End       int64
	IndexSize int64
	Ending    string
	// Refusal is a clash among the attributes that came with the close.
	Refusal *wire.Error `msgpack:",omitempty"`
}
