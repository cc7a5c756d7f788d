package machine

import (
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// ErrDeposed is the result of a command from a leader of another term.
var ErrDeposed = errors.New("the leader has changed")

// Apply carries out a command that raft committed in term, and returns the job
// as it then is. A command that fails changes nothing.
func (s *State) Apply(term uint64, c Command) (*Job, error) {
	switch {
	case c.Term != term:
		return nil, ErrDeposed
	case c.Job == uuid.Nil:
		return nil, nil
	case c.Begin != nil:
		return s.begin(c.Job, c.Begin)
	case s.jobs[c.Job] == nil:
		return nil, fmt.Errorf("there is no job %s", c.Job)
	}
	j := *s.jobs[c.Job]
	j.Members.fork()
	j.Files.fork()
	if err := j.apply(c); err != nil {
		return nil, err
	}
	s.jobs[c.Job] = &j
	if c.Forget {
		delete(s.jobs, c.Job)
	}
	return &j, nil
}

func (s *State) begin(id uuid.UUID, b *Begin) (*Job, error) {
	for _, other := range s.jobs {
		if other.ID == id || other.Path == b.Path && other.Phase != Done {
			return nil, wire.Busy
		}
	}
	if s.jobs == nil {
		s.jobs = map[uuid.UUID]*Job{}
	}
	s.jobs[id] = &Job{ID: id, Path: b.Path, Token: b.Token, Size: b.Size, Settings: b.Settings, Phase: Joining}
	return s.jobs[id], nil
}

func (j *Job) apply(c Command) error {
	writing := j.Phase == Writing && j.Failure == nil
	switch {
	case c.Claim != nil && j.Phase == Joining:
		j.Identity.Generation, j.Phase = c.Claim.Generation, Claimed
	case c.Open != nil && j.Phase == Claimed && j.Failure == nil:
		return j.open(c.Open)
	case c.Grow != nil && writing:
		return j.grow(c.Grow)
	case c.Commit != nil && writing:
		return j.commit(c.Commit)
	case c.Lose != nil && writing:
		return j.lose(c.Lose)
	case c.Rejoin != nil && writing:
		return j.rejoin(c.Rejoin)
	case c.Fail != nil && j.Phase != Done:
		j.fail(c.Fail)
	case c.Seal != nil && (j.Phase == Writing || j.Phase == Sealed):
		j.seal(c.Seal)
	case c.Indexed && j.Phase == Sealed:
		j.Phase = Indexed
	case c.Finish && (j.Phase == Indexed || j.Failure != nil):
		j.Phase = Done
	case c.Forget && j.Phase == Done:
	default:
		return fmt.Errorf("the command is out of place in a job that is %s", j.Phase)
	}
	return nil
}

func (j *Job) open(o *Open) error {
	if len(o.Ranks) != j.Size {
		return fmt.Errorf("%d of %d ranks have joined", len(o.Ranks), j.Size)
	}
	j.Identity.Output, j.Identity.Salt, j.Setup = o.Output, o.Salt, o.Setup
	j.Effect, j.FirstStep, j.NextFile, j.Page = o.Effect, o.Steps, o.NextFile, o.Page
	j.Steps, j.Journal, j.Phase = o.Steps, o.Journal, Writing
	j.Floor = max(o.Granted.HighWater, label.Size)

	files, fileOf := PlanFiles(o, j.Settings.Files)
	for _, f := range files {
		j.Files.append(f)
	}
	for rank, a := range o.Ranks {
		j.Members.append(Member{})
		j.admit(rank, a, fileOf[rank])
	}
	return nil
}

func (j *Job) admit(rank int, a Arrival, file int) {
	m := j.Members.edit(rank)
	*m = Member{Worker: a.Worker, Attempt: a.Attempt, Host: a.Host, Seq: a.Seq, File: file}
	j.grant(m, 0, firstExtent)
}

// member records that a live rank's request seq has taken effect, and returns the member. It
// fails for a request that has done so before.
func (j *Job) member(rank int, seq uint64) (*Member, error) {
	if rank < 0 || rank >= j.Members.Len() || j.Members.At(rank).Lost != "" {
		return nil, fmt.Errorf("rank %d is not in the job", rank)
	}
	m := j.Members.edit(rank)
	if seq <= m.Seq {
		return nil, fmt.Errorf("request %d of rank %d has been applied", seq, rank)
	}
	m.Seq = seq
	return m, nil
}

func (j *Job) grow(growths []Growth) error {
	for _, g := range growths {
		m, err := j.member(g.Rank, g.Seq)
		if err != nil {
			return err
		}
		if g.Length < 0 || g.Length > wire.MaxFile-j.Files.At(m.File).HighWater || j.Files.At(m.File).Private {
			return fmt.Errorf("rank %d asks for %d bytes, more than its file can hold", g.Rank, g.Length)
		}
		j.grant(m, g.Cursor, g.Length)
	}
	return nil
}

func (j *Job) commit(c *Commit) error {
	// The rank whose extent ends a file is served first, so that its extent grows without a gap.
	first := make([]bool, len(c.Ranks))
	for i, u := range c.Ranks {
		m, err := j.member(u.Rank, u.Seq)
		if err != nil {
			return err
		}
		first[i] = j.isLast(m, u.Cursor)
	}
	j.Refusal = c.Refusal
	if c.Steps() > 0 {
		if missing := j.Size - len(c.Ranks); missing > j.lost || missing > 0 && j.Settings.OnLoss != wire.Continue {
			return fmt.Errorf("step %d lacks %d ranks", j.Steps, missing)
		}
		j.Steps, j.Journal = j.Steps+c.Steps(), c.Journal
	}
	for _, turn := range []bool{true, false} {
		for i, u := range c.Ranks {
			if first[i] == turn {
				j.renew(j.Members.edit(u.Rank), u)
			}
		}
	}
	return nil
}

// renew gives a member the extent for its next step.
func (j *Job) renew(m *Member, u Usage) {
	if f := j.Files.At(m.File); !f.Private {
		j.grant(m, u.Cursor, min(expect(u.Used, m.Used), wire.MaxFile-f.HighWater))
		m.Used = u.Used
	}
}

func (j *Job) lose(l *Lose) error {
	for _, rank := range l.Ranks() {
		if rank < 0 || rank >= j.Size || l.How == "" {
			return fmt.Errorf("rank %d is not in the job", rank)
		}
		m := j.Members.edit(rank)
		if m.Lost == "" {
			j.lost++
		}
		m.Lost = l.How
		if policy := j.Settings.OnLoss; policy == wire.Abort || policy == wire.Continue && j.lost == j.Size {
			j.fail(wire.Errorf(wire.Aborted, "rank %d on %s %s", rank, m.Host, l.How))
		}
	}
	j.raiseFloor()
	return nil
}

// rejoin gives a lost rank to a new worker. That gets new space, because the old worker may be
// only stopped, and write again.
func (j *Job) rejoin(a *Arrival) error {
	if a.Rank < 0 || a.Rank >= j.Size || j.Members.At(a.Rank).Lost == "" || j.Settings.OnLoss != wire.Wait {
		return fmt.Errorf("rank %d is not waited for", a.Rank)
	}
	old := j.Members.At(a.Rank)
	file := old.File
	if j.Setup.Subfiles {
		file = j.Files.Len()
		j.Files.append(newSubfile(j.Granted().NextFile, true))
	} else if a.Host != old.Host {
		j.Files.edit(file).Align = sharedAlign
	}
	j.admit(a.Rank, *a, file)
	j.lost--
	return nil
}

func (j *Job) fail(cause *wire.Error) {
	if j.Failure == nil {
		j.Failure = cause
	}
	j.raiseFloor()
}

// raiseFloor keeps the index out of every extent that a worker may still write to.
func (j *Job) raiseFloor() {
	if j.Phase == Writing {
		j.Floor = max(j.Floor, j.Granted().HighWater)
	}
}

func (j *Job) seal(s *Seal) {
	j.Floor = max(j.Floor, j.Index.End())
	j.Journal, j.Index, j.Phase = s.Journal, wire.Extent{Length: s.IndexSize}, Sealed
	j.Ending, j.Refusal = s.Ending, s.Refusal
	if !j.Setup.Subfiles {
		// The extents that the closed ranks did not use are taken back.
		j.Index.Offset = alignUp(max(j.Floor, s.End), max(1, j.Page))
		j.Files.edit(0).HighWater = j.Index.End()
	}
}
