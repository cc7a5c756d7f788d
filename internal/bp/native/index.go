package native

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/storage"
)

// An Index describes the committed steps of an output. It holds a summary of
// each variable, and reads the list of blocks when asked for it. It is a [bpindex.Source].
//
// Its methods are safe for concurrent use, apart from Rewind and Close, unless
// a Journal is extending it.
type Index struct {
	bpindex.Catalog
	bpindex.AttributeHistory

	fsys      storage.FS
	path      string
	id        bpindex.Identity
	setup     bpindex.Setup
	finished  bool
	failure   string
	allocated journal.AllocatedSpace
	end       journal.Link
	files     []*storage.File
	renamed   map[uint32][]string // files in the subfile directory that have another name, by number

	// replacing means that the output's first job was to replace another output.
	replacing bool
	// rewinding means that the last job will drop all but the first keep steps when it commits one.
	rewinding bool
	keep      int
	// replacement is the generation of a job that has yet to replace the output, or 0.
	replacement uint32
	dropped     []stepRange // the steps that each rewind removed
	stranded    error

	// The first steps are in the private index of a finished output, the rest in the journal.
	base    *privateIndex
	records []journal.Record
	newest  openSegment // the segment in which Refresh continues

	mu          sync.Mutex
	cached      map[int]map[string]*cachedVariable // decoded records, by step
	cachedBytes int

	successorMu sync.Mutex
	successor   *Index // see successor.go

	decoded codec.Cache // pieces of compressed blocks
}

// A cachedVariable is one variable of a journal record. Its blocks are decoded when they are first asked for.
type cachedVariable struct {
	encoded *bpindex.EncodedVariable
	blocks  []bpindex.Block
}

// cacheLimit bounds the journal records that are kept decoded, by stored size.
const cacheLimit = 8 << 20

// NewReplacement is NewIndex for an output that readers see only once it has taken the
// place of the one that has its name. See [Open].
func NewReplacement(output uuid.UUID, setup bpindex.Setup) *Index {
	x := NewIndex(output, setup)
	x.replacing = true
	return x
}

// NewIndex returns the index of a new output, for [StartJournal].
func NewIndex(output uuid.UUID, setup bpindex.Setup) *Index {
	x := new(Index)
	x.reset(bpindex.Identity{Output: output}, setup)
	return x
}

func (x *Index) reset(id bpindex.Identity, setup bpindex.Setup) {
	x.id, x.setup, x.finished, x.failure = id, setup, false, ""
	x.Catalog, x.AttributeHistory, x.base, x.end = bpindex.NewCatalog(id.Output), bpindex.AttributeHistory{}, nil, journal.Link{}
	x.records, x.dropped, x.allocated, x.replacing, x.rewinding = nil, nil, journal.AllocatedSpace{}, false, false
}

// adopt gives an empty index the steps of a finished output.
func (x *Index) adopt(t *privateIndex) (err error) {
	x.base, x.end = t, journal.Link{IndexLabel: t.layout.groups - label.Size}
	x.allocated = journal.AllocatedSpace{NextFile: t.nextFile}
	if !x.setup.Subfiles {
		x.allocated.HighWater = t.layout.end + footerSize
	}
	if x.Catalog, err = t.firstSteps(t.catalog.Steps()); err != nil {
		return err
	}
	return t.readAttributes(&x.AttributeHistory)
}

// apply extends the index by a journal record.
func (x *Index) apply(step *bpindex.EncodedStep, record journal.Record) error {
	set := bpindex.AtClose(x.Steps())
	if record.IsStep {
		set = bpindex.InStep(x.Steps())
		if err := x.Add(step, record.Segment.Job); err != nil {
			return err
		}
		x.records = append(x.records, record)
	}
	if record.Segment.Legacy {
		set = bpindex.Undated
	}
	for _, a := range step.Attributes {
		a.Data = slices.Clone(a.Data) // or it would keep the whole record alive
		x.SetAttribute(a, set)
	}
	return nil
}

func (x *Index) baseSteps() int { return x.Steps() - len(x.records) }

// Close closes the files that the index reads.
func (x *Index) Close() (err error) {
	for _, file := range x.files {
		err = errors.Join(err, file.Close())
	}
	if x.successor != nil {
		err = errors.Join(err, x.successor.Close())
	}
	x.files, x.successor = nil, nil
	x.decoded.Clear()
	return err
}

// Identity returns the output's UUID and the last generation that wrote to it.
func (x *Index) Identity() bpindex.Identity { return x.id }

// Setup returns what holds for the whole output.
func (x *Index) Setup() bpindex.Setup { return x.setup }

// Finished reports whether the index came from a footer and not from a journal, and no
// later job has left steps that it lacks.
func (x *Index) Finished() bool { return x.finished && x.stranded == nil }

// Failure returns why the job that finished the output ended early, if it did.
func (x *Index) Failure() string { return x.failure }

// SetFailure sets the reason that Write records. A long one is cut short.
func (x *Index) SetFailure(why string) { x.failure = fmt.Sprintf("%.500s", why) }

// Format names the version of BP and the writer.
func (x *Index) Format() string { return "BP3, written by Sheaf" }

// Unreadable returns nothing, because Sheaf reads all that it writes.
func (x *Index) Unreadable() []error { return nil }

// Allocated returns the bounds of the space that has been used or given out.
func (x *Index) Allocated() journal.AllocatedSpace { return x.allocated }

func (x *Index) blocks(s *bpindex.Summary, step int) ([]bpindex.Block, error) {
	if !s.In(step) {
		return nil, nil
	}
	if step < x.baseSteps() {
		return x.base.blocks(s.Name, step)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.cached[step] == nil {
		if err := x.cache(step); err != nil {
			return nil, fmt.Errorf("journal: %w", err)
		}
	}
	v := x.cached[step][s.Name]
	if v.encoded != nil {
		decoded, err := v.encoded.Decode()
		if err != nil {
			return nil, fmt.Errorf("journal: %w", err)
		}
		if err := decoded.CheckBlocks(); err != nil {
			return nil, fmt.Errorf("journal: %w", field.Damaged("%s: %v", s.Name, err))
		}
		v.encoded, v.blocks = nil, decoded.Blocks
	}
	return v.blocks, nil
}

func (x *Index) cache(step int) error {
	record := x.records[step-x.baseSteps()]
	decoded, err := record.Read()
	if err != nil {
		return err
	}
	variables := make(map[string]*cachedVariable, len(decoded.Variables))
	for i := range decoded.Variables {
		v := &decoded.Variables[i]
		variables[v.Name] = &cachedVariable{encoded: v}
	}
	x.cachedBytes += record.Length
	if x.cached == nil || x.cachedBytes > cacheLimit {
		x.cached, x.cachedBytes = map[int]map[string]*cachedVariable{}, record.Length
	}
	x.cached[step] = variables
	return nil
}

// A stepRange is the steps from first up to end of the base, and then some from the journal.
type stepRange struct {
	first, end int
	records    []journal.Record
}

// eachGroup visits the process groups of some steps, in order.
func (x *Index) eachGroup(steps stepRange, visit func(step int, g bpindex.Group) error) (err error) {
	if steps.first < steps.end {
		err = x.base.eachGroup(steps.first, steps.end, visit)
	}
	if err != nil {
		return err
	}
	return journal.ReadEach(steps.records, func(i int, step *bpindex.EncodedStep) (err error) {
		for j := 0; err == nil && j < len(step.Groups); j++ {
			err = visit(steps.end+i, step.Groups[j])
		}
		return err
	})
}
