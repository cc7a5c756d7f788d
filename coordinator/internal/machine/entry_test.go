package machine

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// logged checks that a command comes out of the log as it went in, and returns the size of its entry.
func logged(t *testing.T, c Command) int {
	t.Helper()
	c.Term, c.Job = 3, uuid.New()
	entry := c.Encode()
	for version, entry := range map[int][]byte{1: wire.Encode(&c), 2: entry} {
		if got, err := DecodeCommand(entry); err != nil || !reflect.DeepEqual(got, c) {
			t.Fatalf("in version %d, %.300v comes out as %.300v, %v", version, fmt.Sprint(c), fmt.Sprint(got), err)
		}
	}
	return len(entry)
}

func TestEntriesOfRanksThatSayTheSameAreSmall(t *testing.T) {
	const ranks, perHost = 100_000, 100
	open, commit := &Open{Salt: 7, Effect: Replace}, new(Commit)
	var growths []Growth
	for rank := range ranks {
		cursor := 1<<40 + int64(rank%perHost)<<30
		open.Ranks = append(open.Ranks, Arrival{Rank: rank, Worker: uuid.New(), Host: fmt.Sprintf("nid%06d.cluster", rank/perHost), Seq: 1})
		growths = append(growths, Growth{Rank: rank, Seq: 1 << 20, Cursor: cursor, Length: 1 << 30})
		commit.Ranks = append(commit.Ranks, Usage{Rank: rank, Seq: 1 << 20, Cursor: cursor, Used: 1 << 30})
	}
	// Nothing shortens the workers' random IDs.
	if size := logged(t, Command{Open: open}); size > 16*ranks+32<<10 {
		t.Errorf("the open takes %d bytes", size)
	}
	if size := max(logged(t, Command{Grow: growths}), logged(t, Command{Commit: commit})); size > 16<<10 {
		t.Errorf("a step takes %d bytes", size)
	}
}

func TestAnyListOfRanksComesOutOfTheLog(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	number := func() int64 { return int64(rng.Uint64()) >> []int{0, 40, 62, 63}[rng.IntN(4)] }
	for range 300 {
		commit := &Commit{Earlier: rng.IntN(32), Journal: journal.Position{Generation: 2, Term: 3, End: 1 << 40}}
		for range 1 + rng.IntN(20) {
			commit.Ranks = append(commit.Ranks, Usage{Rank: int(number()), Seq: uint64(number()), Cursor: number(), Used: number()})
		}
		if rng.IntN(2) == 0 {
			commit.Refusal = &wire.Error{Code: wire.Refused, Text: "overlap"}
		}
		logged(t, Command{Commit: commit})
	}
}

func TestAnEntryThatIsCutShortIsAnError(t *testing.T) {
	for _, c := range []Command{
		{Open: &Open{Ranks: []Arrival{{Host: "a"}, {Rank: 1, Host: "b"}}}},
		{Grow: []Growth{{Rank: 1, Length: 1 << 20}}},
		{Commit: &Commit{Ranks: []Usage{{Used: 1 << 20}, {Rank: 1}}}},
	} {
		entry := c.Encode()
		for length := range entry {
			if _, err := DecodeCommand(entry[:length]); err == nil {
				t.Errorf("%d of the bytes %x decode", length, entry)
			}
		}
	}
}
