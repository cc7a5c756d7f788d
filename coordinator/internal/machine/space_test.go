package machine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A claim is a range that a worker was told it may write.
type claim struct {
	worker uuid.UUID
	file   uint32
	wire.Extent
}

// TestNoByteIsGivenToTwoWorkers plays random jobs, with growing, refused steps and
// lost ranks, on two replicas, of which one keeps restarting from a snapshot.
func TestNoByteIsGivenToTwoWorkers(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { playJob(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func playJob(t *testing.T, rng *rand.Rand) {
	var (
		state, replica State
		job            *Job
		claims         []claim
		seq            uint64
		id             = uuid.New()
	)
	apply := func(c Command) {
		t.Helper()
		c.Job = id
		var snapshot []*Job
		if err := wire.Decode(wire.Encode(replica.Jobs()), &snapshot); err != nil {
			t.Fatal(err)
		}
		replica.Restore(snapshot)
		var err error
		if job, err = state.Apply(0, c); err != nil {
			t.Fatal(err)
		}
		if twin, _ := replica.Apply(0, c); !bytes.Equal(wire.Encode(twin), wire.Encode(job)) || twin.lost != job.lost {
			t.Fatalf("the replica has\n%+v\nand the original\n%+v", twin, job)
		}
		for _, m := range job.Members.All() {
			now := claim{m.Worker, job.Files.At(m.File).Number, m.Extent}
			for _, old := range claims {
				if old.worker != now.worker && old.file == now.file && max(old.Offset, now.Offset) < min(old.End(), now.End()) {
					t.Fatalf("%v overlaps %v", now, old)
				}
			}
			if granted := job.Granted(); job.Phase == Writing && now.End() > granted.HighWater && now.file >= granted.NextFile {
				t.Fatalf("%v lies beyond %+v", now, granted)
			}
			if now.Offset%bpindex.Alignment != 0 || now.Offset < label.Size {
				t.Fatalf("%v is not aligned, or covers the label", now)
			}
			claims = append(claims, now)
		}
	}
	arrive := func(rank int) Arrival {
		return Arrival{Rank: rank, Worker: uuid.New(), Host: fmt.Sprint(rng.IntN(2))}
	}

	size, files := 1+rng.IntN(5), rng.IntN(4)
	apply(Command{Begin: &Begin{Size: size, Settings: wire.Settings{Files: files, OnLoss: wire.Wait}}})
	apply(Command{Claim: &Claim{Generation: 1}})
	open := Open{Setup: bpindex.Setup{Subfiles: WantsSubfiles(files, size)}}
	for rank := range size {
		open.Ranks = append(open.Ranks, arrive(rank))
	}
	apply(Command{Open: &open})

	cursors, end := make([]int64, size), int64(0)
	for range 10 {
		var commit Commit
		stepStart := end
		for _, rank := range rng.Perm(size) {
			if rng.IntN(10) == 0 {
				newcomer := arrive(rank)
				apply(Command{Lose: &Lose{Rank: rank, How: "was killed"}})
				apply(Command{Rejoin: &newcomer})
			}
			length := bpindex.Alignment * []int64{1, 50, 50, 50, 20000}[rng.IntN(5)]
			if extent := job.Members.At(rank).Extent; max(cursors[rank], extent.Offset)+length > extent.End() {
				seq++
				apply(Command{Grow: []Growth{{Rank: rank, Seq: seq, Cursor: max(cursors[rank], extent.Offset), Length: length}}})
			}
			extent := job.Members.At(rank).Extent
			offset := max(cursors[rank], extent.Offset)
			if job.Files.At(job.Members.At(rank).File).Private {
				offset = extent.Offset
			}
			if offset+length > extent.End() || !job.Setup.Subfiles && offset < stepStart {
				t.Fatalf("%d bytes at %d do not fit %v, or lie before the end of the last step at %d", length, offset, extent, stepStart)
			}
			cursors[rank], end = offset+length, max(end, offset+length)
			seq++
			commit.Ranks = append(commit.Ranks, Usage{Rank: rank, Seq: seq, Cursor: cursors[rank], Used: length})
		}
		if rng.IntN(5) == 0 {
			commit.Refusal = &wire.Error{Text: "overlap"}
		}
		apply(Command{Commit: &commit})
	}

	live := map[uuid.UUID]bool{}
	for _, m := range job.Members.All() {
		live[m.Worker] = true
	}
	apply(Command{Seal: &Seal{End: end, IndexSize: 1}})
	for _, c := range claims {
		zombie := !live[c.worker]
		if !job.Setup.Subfiles && (job.Index.Offset < end || zombie && job.Index.Offset < c.End()) {
			t.Fatalf("the index at %d is not clear of the data, which ends at %d, or of %v", job.Index.Offset, end, c)
		}
	}
}

func TestDefaultSubfilesStayOnOneHost(t *testing.T) {
	for _, c := range []struct{ ranks, hosts, want int }{
		{2, 1, 2}, {64, 3, 64}, {65, 1, 64}, {128, 2, 64}, {1000, 8, 64}, {1000, 100, 100},
	} {
		open := Open{Setup: bpindex.Setup{Subfiles: true}}
		for rank := range c.ranks {
			open.Ranks = append(open.Ranks, Arrival{Host: fmt.Sprint(rank % c.hosts)})
		}
		files, fileOf := PlanFiles(&open, 0)
		hostOf := map[int]string{}
		for rank, file := range fileOf {
			if host, seen := hostOf[file]; seen && host != open.Ranks[rank].Host {
				t.Errorf("%+v: subfile %d spans hosts", c, file)
			}
			hostOf[file] = open.Ranks[rank].Host
		}
		if len(files) != c.want || len(hostOf) != c.want {
			t.Errorf("%+v: %d subfiles, of which %d are used", c, len(files), len(hostOf))
		}
	}
}
