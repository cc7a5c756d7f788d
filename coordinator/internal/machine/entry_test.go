package machine

import (
	"fmt"
	"testing"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func TestEntriesOfTenThousandRanksAreOfASizeThatRaftLikes(t *testing.T) {
	var open, grow, commit Command
	open.Open, commit.Commit = new(Open), new(Commit)
	for rank := range 10_000 {
		open.Open.Ranks = append(open.Open.Ranks, Arrival{Rank: rank, Worker: uuid.New(), Host: fmt.Sprintf("nid%06d.cluster", rank/64), Seq: 1})
		grow.Grow = append(grow.Grow, Growth{Rank: rank, Seq: 1 << 20, Cursor: 1 << 40, Length: 1 << 30})
		commit.Commit.Ranks = append(commit.Commit.Ranks, Usage{Rank: rank, Seq: 1 << 20, Cursor: 1 << 40, Used: 1 << 30})
	}
	for name, c := range map[string]*Command{"open": &open, "grow": &grow, "commit": &commit} {
		size := len(wire.Encode(c))
		t.Logf("%s: %d bytes", name, size)
		if size > 512<<10 {
			t.Errorf("%s is more than the 512 KiB that raft suggests", name)
		}
	}
}
