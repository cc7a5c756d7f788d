package machine

import (
	"bytes"
	"fmt"
	"maps"
	"runtime"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A largeJob drives one job of many ranks, and counts what the controller asks for.
type largeJob struct {
	testing.TB
	state      State
	leader     *Leader
	controller *Controller
	workers    []uuid.UUID
	policy     wire.Policy
	seq        uint64

	proposals, answers int
	ways               map[uuid.UUID]uuid.UUID // the relay of each worker's last answer
}

func newLargeJob(t testing.TB, ranks int, policy wire.Policy) *largeJob {
	j := &largeJob{TB: t, policy: policy, leader: NewLeader(1, false, uuid.New), ways: map[uuid.UUID]uuid.UUID{}}
	for range ranks {
		j.workers = append(j.workers, uuid.New())
	}
	j.round(func(rank int) wire.Request { return wire.Request{Join: j.join("first", rank)} })
	return j
}

func (j *largeJob) join(token string, rank int) *wire.Join {
	settings := wire.Settings{OnLoss: j.policy, Lease: 10 * time.Second, JoinTimeout: time.Minute}
	return &wire.Join{Path: "/out.bp", Token: token, Rank: rank, Size: len(j.workers), Settings: settings, Waited: time.Minute}
}

// round has each rank send a request, and wakes the controller for each, which is the worst case.
func (j *largeJob) round(request func(rank int) wire.Request) {
	j.seq++
	j.proposals, j.answers = 0, 0
	for rank, worker := range j.workers {
		r := request(rank)
		if r.From == uuid.Nil {
			r.From = worker
		}
		r.Seq = j.seq
		if started := j.leader.Receive(&r, time.Time{}).Started; started != nil {
			j.controller = started
			j.drive()
		}
		j.drive()
	}
}

func (j *largeJob) drive() {
	for a := j.controller.Step(Result{}); a.Op != Wait; {
		result := Result{Steps: 1}
		if a.Op == Propose {
			j.proposals++
			if result.Job, result.Err = j.state.Apply(1, a.Command); result.Err != nil {
				j.Fatal(result.Err)
			}
		}
		j.answers += len(a.Messages)
		for _, m := range a.Messages {
			j.ways[m.Request.From] = m.Via
		}
		a = j.controller.Step(result)
	}
}

func endStep(int) wire.Request { return wire.Request{Page: &wire.Page{Commit: new(wire.Commit)}} }

func TestTenThousandRanksCommitWithOneProposalWhileAnotherLaunchIsRefused(t *testing.T) {
	const ranks = 10_000
	j := newLargeJob(t, ranks, wire.Abort)
	j.round(func(rank int) wire.Request { return wire.Request{From: uuid.New(), Join: j.join("second", rank)} })
	if j.proposals != 0 || j.answers != ranks {
		t.Errorf("the second launch caused %d proposals and %d answers", j.proposals, j.answers)
	}
	j.round(endStep)
	if steps := j.controller.Job().Steps; j.proposals != 1 || j.answers != ranks || steps != 1 {
		t.Errorf("%d proposals and %d answers made %d steps", j.proposals, j.answers, steps)
	}
	j.round(func(int) wire.Request { return wire.Request{Page: &wire.Page{Close: new(wire.Close)}} })
	j.round(func(int) wire.Request { return wire.Request{Beat: &wire.Beat{Last: true}} })
	if job := j.controller.Job(); job.Phase != Done || job.Failure != nil || !j.leader.Idle() {
		t.Errorf("the job is %s, with the failure %v, and idle is %v", job.Phase, job.Failure, j.leader.Idle())
	}
}

func TestAnAnswerGoesByTheRelayThatLastBroughtAWordFromItsRank(t *testing.T) {
	j, first, second := newLargeJob(t, 3, wire.Abort), uuid.New(), uuid.New()
	ways := map[uuid.UUID]uuid.UUID{j.workers[0]: first, j.workers[1]: second, j.workers[2]: uuid.Nil}
	for worker, way := range ways {
		j.leader.Receive(&wire.Request{From: worker, Seq: 2, Via: first, Grow: &wire.Grow{Length: 1}}, time.Time{})
		j.leader.Receive(&wire.Request{From: worker, Seq: 2, Via: way, Beat: new(wire.Beat)}, time.Time{})
	}
	j.drive()
	if !maps.Equal(j.ways, ways) {
		t.Errorf("the answers went by %v, want %v", j.ways, ways)
	}
}

func TestACommitIsTimedFromItsLastFragment(t *testing.T) {
	j := newLargeJob(t, 3, wire.Abort)
	for i, rank := range []int{2, 0, 1} {
		r := endStep(rank)
		r.From, r.Seq = j.workers[rank], 2
		j.leader.Receive(&r, time.Unix(int64(i), 0))
	}
	if a := j.controller.Step(Result{}); a.Op != AppendSteps || !a.Received.Equal(time.Unix(2, 0)) {
		t.Errorf("the action is %s, of fragments that came at %v", a.Op, a.Received)
	}
}

func TestThousandsOfRanksAreLostWithOneProposal(t *testing.T) {
	const ranks = 10_000
	for _, policy := range []wire.Policy{wire.Wait, wire.Continue} {
		j, report := newLargeJob(t, ranks, policy), &wire.Exited{Token: "first"}
		for rank := range ranks / 2 {
			report.Ranks = append(report.Ranks, wire.Exit{Rank: 2 * rank, How: "was killed"})
		}
		j.proposals = 0
		j.leader.Receive(&wire.Request{Exited: report}, time.Time{})
		j.drive()
		if job := j.controller.Job(); j.proposals != 1 || job.lost != ranks/2 || len(j.controller.members) != ranks/2 || job.Failure != nil {
			t.Errorf("under %s, %d proposals lost %d ranks, with the failure %v", policy, j.proposals, job.lost, job.Failure)
		}
	}
}

func TestARequestForSpaceDoesNotCopyTheOtherRanks(t *testing.T) {
	bytesForEach := func(ranks int) uint64 {
		j := newLargeJob(t, ranks, wire.Abort)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		j.round(func(int) wire.Request { return wire.Request{Grow: &wire.Grow{Length: 1 << 20}} })
		runtime.ReadMemStats(&after)
		if j.proposals != ranks || j.answers != ranks {
			t.Fatalf("%d requests made %d proposals and %d answers", ranks, j.proposals, j.answers)
		}
		return (after.TotalAlloc - before.TotalAlloc) / uint64(ranks)
	}
	if few, many := bytesForEach(200), bytesForEach(10_000); many > 2*few {
		t.Errorf("a request allocates %d bytes among 200 ranks, and %d among 10,000", few, many)
	}
}

func TestACommandThatFailsHalfwayChangesNothing(t *testing.T) {
	j := newLargeJob(t, 100, wire.Continue)
	before, id := wire.Encode(j.state.Jobs()), j.controller.Job().ID
	for _, c := range []Command{
		{Grow: []Growth{{Rank: 1, Seq: 9, Length: 1 << 20}, {Rank: 100, Seq: 9}}},
		{Commit: &Commit{Ranks: []Usage{{Rank: 1, Seq: 9}}}},
		{Lose: &Lose{Rank: 1, How: "was killed", Others: []int{100}}},
	} {
		c.Job = id
		if _, err := j.state.Apply(0, c); err == nil || !bytes.Equal(wire.Encode(j.state.Jobs()), before) {
			t.Errorf("%+v gives %v, or has changed the job", c, err)
		}
	}
}

// BenchmarkStep shows whether the cost of a step is linear in the number of ranks.
func BenchmarkStep(b *testing.B) {
	for _, ranks := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(ranks), func(b *testing.B) {
			j := newLargeJob(b, ranks, wire.Abort)
			for b.Loop() {
				j.round(endStep)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*ranks), "ns/rank")
		})
	}
}
