package native

import (
	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/journal"
)

// A Journal merges the steps of a job, appends them to one leader's segment, and keeps an
// index up to date with that. It is not safe for concurrent use.
type Journal struct {
	*bpindex.Merger
	index  *Index
	writer *journal.Writer
}

// A LeaderTerm is the time in which one leader of one job writes a segment.
type LeaderTerm struct {
	Generation uint32
	Salt       uint32
	Term       uint64
	// Durable is whether the job syncs what it writes.
	Durable bool
}

// StartJournal writes, to an empty file, the start of a segment that continues index.
// See [journal.Start].
func StartJournal(file journal.File, index *Index, leader LeaderTerm, space journal.AllocatedSpace) (*Journal, error) {
	job := bpindex.Identity{Output: index.id.Output, Generation: leader.Generation, Salt: leader.Salt}
	index.setup.Durable = leader.Durable
	head := journal.Head{Setup: index.setup, Steps: index.Steps(), Previous: index.end, Salt: index.id.Salt, Replacing: index.replacing}
	writer, err := journal.Start(file, job, leader.Term, head, space)
	if err != nil {
		return nil, err
	}
	index.id, index.allocated, index.finished, index.rewinding = job, space, false, false
	index.end = journal.Link{Position: writer.Position()}
	return &Journal{bpindex.NewMerger(&index.Catalog, &index.AttributeHistory, index.setup.Group), index, writer}, nil
}

// Position returns the end of the last record.
func (j *Journal) Position() journal.Position { return j.writer.Position() }

// advance tells the index where the journal ends now.
func (j *Journal) advance() { j.index.end.Position = j.Position() }

// AppendStaged records all staged steps, with one write and one sync. Readers show them
// after the next Mark. If it fails it has appended none. It returns the variables whose
// index entries have just passed half of what the format allows.
func (j *Journal) AppendStaged() (crowded []string, err error) {
	defer j.advance()
	steps := j.TakeStaged()
	if len(steps) == 0 {
		return nil, nil
	}
	if err := j.writer.Append(steps, j.index.apply); err != nil {
		return nil, err
	}
	// The steps before the last were routine, and left every entry under half full.
	return j.Crowded(steps[len(steps)-1]), nil
}

// AppendAttributes records attributes that were set after the last step.
func (j *Journal) AppendAttributes(attributes []bpindex.Attribute) error {
	defer j.advance()
	j.RespellAttributes(attributes)
	return j.writer.Append([]*bpindex.EncodedStep{{Attributes: attributes}}, j.index.apply)
}

// Mark commits the records before it, and records the space that has been allocated.
func (j *Journal) Mark(space journal.AllocatedSpace) error {
	defer j.advance()
	if err := j.writer.Mark(space); err != nil {
		return err
	}
	j.index.allocated = space
	return nil
}
