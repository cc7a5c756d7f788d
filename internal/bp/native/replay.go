package native

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// An openSegment is a reader of a segment, with the name and identity of its file.
type openSegment struct {
	*journal.Reader
	name string
	info os.FileInfo
}

// newestSegment returns where a journal ends, or false if there is no segment.
func newestSegment(fsys storage.FS, generations []paths.Generation) (journal.Position, bool, error) {
	for _, g := range slices.Backward(generations) {
		terms, err := g.Terms(fsys)
		if err != nil {
			return journal.Position{}, false, err
		}
		if len(terms) > 0 {
			return journal.Position{Generation: g.Number, Term: slices.Max(terms), End: journal.LastMark}, true, nil
		}
	}
	return journal.Position{}, false, nil
}

// openSegmentAt opens the segment that at lies in, and reads its head.
func (x *Index) openSegmentAt(generations []paths.Generation, at journal.Position) (openSegment, error) {
	i := slices.IndexFunc(generations, func(g paths.Generation) bool { return g.Number == at.Generation })
	if i < 0 {
		return openSegment{}, field.Damaged("the journal's generation %d is missing", at.Generation)
	}
	file, info, err := x.openFile(generations[i].Segment(at.Term))
	// A generation that is being retired may be listed under both its names.
	if rest := generations[i+1:]; err != nil && len(rest) > 0 && rest[0].Number == at.Generation {
		return x.openSegmentAt(rest, at)
	}
	if err != nil {
		return openSegment{}, err
	}
	p := openSegment{name: file.Name(), info: info}
	if p.Reader, err = journal.NewReader(file, info.Size(), at); err != nil {
		return openSegment{}, fmt.Errorf("%s: %w", p.name, err)
	}
	return p, nil
}

// replay follows the chain of heads back from newest, then applies it forwards.
// It serves readers, new leaders, appends and recovery alike.
func (x *Index) replay(generations []paths.Generation, newest openSegment) error {
	chain := []openSegment{newest}
	for p := newest; p.Head.Previous.End != 0; chain = append(chain, p) {
		at := p.Head.Previous.Position
		if cmp.Or(cmp.Compare(at.Generation, p.Job.Generation), cmp.Compare(at.Term, p.Term)) >= 0 {
			return fmt.Errorf("%s: %w", p.name, field.Damaged("it continues a later segment"))
		}
		salt := p.Head.Salt
		var err error
		if p, err = x.openSegmentAt(generations, at); err != nil {
			return err
		}
		if err := checkPredecessor(p.Job, newest.Job.Output, salt); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	slices.Reverse(chain)

	x.reset(newest.Job, newest.Head.Setup)
	x.replacing = chain[0].Head.Replacing
	if chain[0].Head.Previous.IndexLabel != 0 {
		if err := x.loadBase(generations, chain[0].Segment); err != nil {
			return fmt.Errorf("the index from before the last append: %w", err)
		}
	}
	for _, p := range chain {
		if err := x.replaySegment(p); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	x.newest = newest
	return nil
}

// checkPredecessor reports a segment or private index that is not the one that a head continues.
func checkPredecessor(found bpindex.Identity, output uuid.UUID, salt uint32) error {
	switch {
	case found.Output != output:
		return field.Damaged("it belongs to another output")
	case found.Salt != salt:
		return errOtherCopy
	}
	return nil
}

func (x *Index) replaySegment(p openSegment) error {
	if p.Head.Steps > x.Steps() {
		return field.Damaged("it continues %d steps, and only %d come before it", p.Head.Steps, x.Steps())
	}
	x.rewinding, x.keep = p.Head.Steps < x.Steps(), p.Head.Steps
	if p.Legacy {
		if err := x.ApplyPending(); err != nil {
			return err
		}
	}
	return x.replayRecords(p)
}

// replayRecords applies the committed records of a segment that x does not have yet. The
// first of them makes a pending rewind take effect.
func (x *Index) replayRecords(p openSegment) error {
	err := p.Replay(func(step *bpindex.EncodedStep, record journal.Record) error {
		if err := x.ApplyPending(); err != nil {
			return err
		}
		return x.apply(step, record)
	})
	x.end, x.allocated = journal.Link{Position: p.Position(p.Committed)}, p.Allocated
	return err
}

// Refresh extends an unfinished index by the steps that have been marked since, and
// reads only those. It reports false if the output must be opened again
// instead: it has a new leader or job, has been rewound or finished, or is damaged. No other
// method may run meanwhile.
func (x *Index) Refresh() bool {
	if x.finished || x.newest.Reader == nil {
		return false
	}
	generations, _ := paths.Generations(x.fsys, x.path)
	if at, _, _ := newestSegment(x.fsys, generations); at != x.newest.Position(journal.LastMark) {
		return false
	}
	// On a shared file system, only a fresh open is sure to show what another host has written.
	file, err := x.fsys.OpenToRead(x.newest.name)
	if err != nil {
		return false
	}
	now, err := file.Stat()
	if err != nil || !os.SameFile(now, x.newest.info) || now.Size() < x.newest.Size {
		_ = file.Close() // it was only read
		return false
	}
	old := slices.IndexFunc(x.files, func(f *storage.File) bool { return f == x.newest.File })
	_ = x.files[old].Close() // it was only read
	x.files[old], x.newest.File = file, file
	if x.rewinding {
		return now.Size() == x.newest.Size // a new record would take steps away
	}
	x.newest.Size = now.Size()
	return x.replayRecords(x.newest) == nil
}

// A Trace is what the journal tells of one job, whether or not it has committed anything.
type Trace struct {
	// Idle means that none of its segments has a step, committed or not.
	Idle bool
	// HighWater is the highest of the last marks of its segments that have no step.
	HighWater int64
}

// Traces returns the jobs that have a segment in an output's journal. It reads each
// segment only up to its first step, and passes over those that it cannot read.
func Traces(fsys storage.FS, path string) (map[bpindex.Identity]Trace, error) {
	generations, err := paths.Generations(fsys, path)
	if err != nil {
		return nil, err
	}
	x, traces := &Index{fsys: fsys, path: path}, map[bpindex.Identity]Trace{}
	defer x.Close()
	for _, g := range generations {
		terms, _ := g.Terms(fsys)
		var unreadable bool
		found := map[bpindex.Identity]Trace{}
		for _, term := range terms {
			p, err := x.openSegmentAt(generations, journal.Position{Generation: g.Number, Term: term, End: journal.LastMark})
			if err != nil {
				unreadable = true
				continue
			}
			idle, highWater := p.Idle()
			before, seen := found[p.Job]
			found[p.Job] = Trace{idle && (before.Idle || !seen), max(highWater, before.HighWater)}
		}
		for id, trace := range found {
			traces[id] = Trace{trace.Idle && !unreadable, trace.HighWater}
		}
	}
	return traces, nil
}
