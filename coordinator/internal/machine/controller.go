package machine

import (
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// A Controller takes one job through its phases. All that must not be forgotten is in the
// replicated state or in the journal, so a new leader starts with a new controller.
type Controller struct {
	leader   *Leader
	job      *Job
	interval time.Duration // between ticks

	sessions map[uuid.UUID]*session
	members  []*session // the sessions that hold a rank, in no order
	// inbox collects events at any time. They move to batch at the end of a Wait, so that a
	// stream of requests cannot keep the ticks out.
	inbox, batch events
	stop         *wire.Error // why a rank has asked for the end
	interruption error

	action   Action          // the one in progress
	out      Output          // to be sent before that action
	sending  bool            // the driver is sending out
	requests []*wire.Request // those that the action in progress will settle

	inherited bool        // an earlier leader began the job
	resumed   bool        // this leader has no files of an earlier one left to take over
	oldIndex  wire.Extent // where the previous leader was to write the index
	failed    bool        // a failure has been proposed, so another one abandons the job
	abandoned bool        // the job can do no more for its output
	ended     bool        // the job has closed its files, and only answers with its outcome

	// The join barrier, by rank.
	joins map[int]*wire.Request
	// The step in progress.
	received  []rankFragment  // by rank
	waiting   int             // ranks whose last page has come
	closers   int             // those of them that close the output
	closed    []int           // the ranks that have closed, including any whose fragment has been dropped since
	growing   []*wire.Request // requests for space
	fragments [][]byte        // room for Action.Fragments
	warnings  []string        // for the answer
	lacking   int             // the number of ranks that the last warning of a partial step named

	// Times are counted in ticks and not by a clock, so that a leader which was itself
	// paused or busy does not blame its workers.
	age         time.Duration // under this leader
	supervision time.Duration // for how much longer a launcher is counted on to report exits
	absence     time.Duration // for how long a rank that has not joined, or is lost, has been awaited
	longestWait time.Duration // of any live worker for an answer, at the last tick
	slowest     time.Duration // the longest wait for a slow rank that has been mentioned
	deserted    time.Duration // for how long the ended job has had no worker
	nextWitness int           // a position in members
	// These space out the notices: of silent ranks, of absent ones, and to a later launch.
	silenceReminder, absenceReminder, rivalReminder launcher.Reminder
}

// events are what has happened to a job, and is still to be handled.
type events struct {
	requests []*wire.Request
	reported bool // by the launcher
	exits    []wire.Exit
	expired  []*session // those that a tick has found to be lost
	elapsed  time.Duration
}

// Job returns the replicated state of the job.
func (c *Controller) Job() *Job { return c.job }

// Interval returns the time between ticks.
func (c *Controller) Interval() time.Duration { return c.interval }

// Interruption returns why there is no time left for an export, or nil if there is.
func (c *Controller) Interruption() error { return c.interruption }

// Step takes the result of the last action, and returns the next. The first call takes the
// zero Result. The leader may receive requests while the driver performs an action.
func (c *Controller) Step(result Result) Action {
	if c.sending {
		c.sent()
	} else {
		done := c.action
		c.action = Action{}
		c.fail(c.complete(&done, &result))
		for c.action.Op == "" {
			c.fail(c.decide())
		}
	}
	c.sending = len(c.out.Logs)+len(c.out.Messages) > 0
	if c.sending {
		return Action{Op: Send, Output: c.out}
	}
	return c.action
}

// sent releases the requests that have been answered. If that came before the sending, the
// heartbeats of a large job would have ranks resend requests whose answers were on their way.
func (c *Controller) sent() {
	for i := range c.out.Messages {
		m := &c.out.Messages[i]
		if s := c.sessions[m.Request.From]; s != nil && s.holds(m.Request.Seq) && m.Reply.Notice == "" {
			s.held = nil
		}
	}
	c.out.Reset()
}

// decide handles one event, or chooses the next action. An error fails the job.
func (c *Controller) decide() error {
	switch j := c.job; {
	case j.Phase == "":
		c.propose(Command{Begin: &Begin{Path: j.Path, Token: j.Token, Size: j.Size, Settings: j.Settings}})
	case c.ended:
		c.linger()
	case j.Phase == Done:
		c.action = Action{Op: CleanUp}
	case c.abandoned, j.Phase == Joining && j.Failure != nil:
		c.release()
	case j.Phase == Joining:
		c.action = Action{Op: ClaimOutput, Command: Command{Claim: new(Claim)}}
	case j.Phase == Indexed:
		c.action = Action{Op: RemoveJournal}
	case !c.resumed:
		c.action = Action{Op: Resume}
	case j.Phase == Sealed:
		c.action = Action{Op: WriteIndex, Command: Command{Indexed: true}, OldIndex: c.oldIndex}
	case j.Phase == Claimed && j.Failure == nil:
		return c.gatherRanks()
	case j.Failure == nil:
		return c.gatherStep()
	case j.Phase == Claimed, j.Withdraws() && j.hasOwnFiles():
		c.release()
	default:
		c.seal(&Seal{Ending: j.Failure.Text}) // a job that fails while writing keeps the steps that it has
	}
	return nil
}

// complete takes the result of an action, and may choose the action that follows from it.
func (c *Controller) complete(done *Action, r *Result) error {
	clear(done.Fragments)
	if r.Err != nil {
		if done.Command.Fail != nil {
			return ErrDeposed // nothing else makes raft reject that command
		}
		return r.Err
	}
	switch done.Op {
	case Wait:
		c.wake(r.Tick)
	case Probe:
		return c.probed(done.Peers, r.Presences)
	case Propose:
		c.job = r.Job
		c.applied(done.Command)
	case Mark:
		c.acknowledge(done.Command)
	case AppendSteps:
		return c.commit(r)
	case AppendAttributes:
		c.warnings = r.Warnings
		c.sealClosed(r.Refusal)
	case Resume:
		c.resumed = true
		c.resumeIndex(r.Indexed)
	case RemoveJournal, Export:
		c.finish(done.Op == Export)
	case CleanUp:
		c.end()
	case ClaimOutput, PrepareOutput, AddSubfile, MeasureIndex, WriteIndex, Release:
		c.propose(done.Command)
	}
	return nil
}

func (c *Controller) propose(command Command) {
	command.Term, command.Job = c.leader.term, c.job.ID
	c.action = Action{Op: Propose, Command: command}
}

// applied follows up a command that raft has committed.
func (c *Controller) applied(command Command) {
	switch {
	case command.Lose != nil:
		c.lost(command.Lose)
	case command.Forget:
		c.forgotten()
	case len(c.requests) > 0:
		// No rank hears of a step or an extent before the journal shows it.
		c.action = Action{Op: Mark, Command: command}
	}
}

// settled returns the requests that the last action has settled, and forgets them.
func (c *Controller) settled() []*wire.Request {
	requests := c.requests
	c.requests = c.requests[:0]
	return requests
}

// acknowledge answers the requests of a command that has been committed and marked.
func (c *Controller) acknowledge(command Command) {
	// Rank 0 hears last: it may host this coordinator, and exit on bad news.
	requests := c.settled()
	c.out.Messages = slices.Grow(c.out.Messages, len(requests))
	for _, r := range slices.Backward(requests) {
		c.out.Reply(r, c.answer(c.sessions[r.From].rank, r))
	}
	clear(requests)
	// One rank is enough to log the warnings.
	c.out.Messages[len(c.out.Messages)-1].Reply.Warnings, c.warnings = c.warnings, nil

	switch j := c.job; {
	case command.Open != nil:
		c.joins, c.absence, c.received = nil, 0, make([]rankFragment, j.Size)
		c.out.log("job opened", "ranks", j.Size, "files", j.Files.Len(), "generation", j.Identity.Generation, "steps", j.Steps)
	case command.Rejoin != nil:
		c.admit(c.sessions[command.Rejoin.Worker])
		c.out.log("rank rejoined", "rank", command.Rejoin.Rank, "host", command.Rejoin.Host, "step", j.Steps)
	}
}

// answer is the reply to a rank's request that has taken effect. It comes from the
// replicated state alone, so any leader can give it, any number of times.
func (c *Controller) answer(rank int, r *wire.Request) wire.Reply {
	j, m := c.job, c.job.Members.At(rank)
	reply := wire.Reply{Extent: m.Extent, Steps: j.Steps}
	if r.Join != nil {
		reply.Joined = &wire.Joined{Identity: j.Identity, Setup: j.Setup, File: j.Files.At(m.File).Number}
	} else if r.Page != nil {
		reply.Err = j.Refusal
	}
	return reply
}

// fail proposes the job's failure, unless err is nil. The requests that are held get their
// answers when the job has ended.
func (c *Controller) fail(err error) {
	switch phase := c.job.Phase; {
	case err == nil:
	case errors.Is(err, ErrDeposed), phase == "", phase == Done:
		c.action = Action{Op: Exit}
	default:
		c.out.log("job failed", "phase", phase, "error", err)
		// A job that fails while writing gets one try at finishing its output.
		c.abandoned = phase != Writing || c.failed
		c.failed, c.requests = true, nil
		c.propose(Command{Fail: wire.Pack(err)})
	}
}

// pop removes the first element of a list, and returns it.
func pop[T any](list *[]T) T {
	first := (*list)[0]
	*list = (*list)[1:]
	return first
}
