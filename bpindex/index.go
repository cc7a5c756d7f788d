package bpindex

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/storage"
)

// An Index describes the committed steps of an output. It holds a summary of
// each variable, and reads the list of blocks when asked for it.
//
// Its methods are safe for concurrent use, apart from Rewind and Close, unless
// a Journal is extending it.
type Index struct {
	fsys     storage.FS
	path     string
	id       Identity
	setup    Setup
	finished bool
	failure  string
	granted  Granted
	end      link
	files    []*storage.File
	renamed  map[uint32][]string // files in the subfile directory that have another name, by number

	// replacing means that the output's first job was to replace another output.
	replacing bool
	// rewinding means that the last job will keep only so many steps, once it commits one.
	rewinding bool
	keep      int
	// replacement is the generation of a job that has yet to replace the output, or 0.
	replacement uint32
	dropped     []droppedSteps
	stranded    error

	catalog    catalog
	attributes map[string]Attribute
	// The first steps are in the table of a finished output, the rest in the journal.
	base    *table
	records []stored
	newest  openSegment // the segment that Refresh reads on in
	// foreign takes the place of those in a file that ADIOS wrote.
	foreign *adios.File

	mu          sync.Mutex
	cached      map[int]map[string]*Variable // decoded records, by step
	cachedBytes int

	successorMu sync.Mutex
	successor   *Index // see successor.go

	decoded codec.Cache // pieces of compressed blocks
}

// cacheLimit bounds the journal records that are kept decoded, by stored size.
const cacheLimit = 8 << 20

// NewReplacement is NewIndex for an output that readers see only once it has taken the
// place of the one that has its name. See [Open].
func NewReplacement(output uuid.UUID, setup Setup) *Index {
	x := NewIndex(output, setup)
	x.replacing = true
	return x
}

// NewIndex returns the index of a new output, for [StartJournal].
func NewIndex(output uuid.UUID, setup Setup) *Index {
	x := new(Index)
	x.reset(Identity{Output: output}, setup)
	return x
}

func (x *Index) reset(id Identity, setup Setup) {
	x.id, x.setup, x.finished, x.failure = id, setup, false, ""
	x.catalog, x.attributes, x.base, x.end = newCatalog(), map[string]Attribute{}, nil, link{}
	x.records, x.dropped, x.granted, x.replacing, x.rewinding = nil, nil, Granted{}, false, false
}

// adopt gives an empty index the steps of a table.
func (x *Index) adopt(t *table) (err error) {
	x.base, x.end = t, link{table: t.layout.groups - LabelSize}
	x.granted = Granted{NextFile: t.nextFile}
	if !x.setup.Subfiles {
		x.granted.HighWater = t.layout.end + footerSize
	}
	if x.catalog, err = t.firstSteps(t.catalog.steps); err != nil {
		return err
	}
	return t.readAttributes(x.attributes)
}

// apply extends the index by a journal record.
func (x *Index) apply(kind byte, step *Step, where stored) error {
	if kind == stepRecord {
		if err := x.catalog.add(step, where.segment.id); err != nil {
			return err
		}
		where.groups = len(step.Groups)
		x.records = append(x.records, where)
	}
	for _, a := range step.Attributes {
		a.value = slices.Clone(a.value) // or it would keep the whole record alive
		x.attributes[a.Name] = a
	}
	return nil
}

func (x *Index) baseSteps() int { return x.catalog.steps - len(x.records) }

// Close closes the files that the index reads.
func (x *Index) Close() (err error) {
	for _, file := range x.files {
		err = errors.Join(err, file.Close())
	}
	if x.foreign != nil {
		err = errors.Join(err, x.foreign.Close())
	}
	if x.successor != nil {
		err = errors.Join(err, x.successor.Close())
	}
	x.files, x.successor = nil, nil
	x.decoded.Clear()
	return err
}

// Identity returns the output's UUID and the last generation that wrote to it.
func (x *Index) Identity() Identity { return x.id }

// Setup returns what holds for the whole output.
func (x *Index) Setup() Setup { return x.setup }

// Finished reports whether the index came from a footer and not from a journal, and no
// later job has left steps that it lacks.
func (x *Index) Finished() bool { return x.finished && x.stranded == nil }

// Failure returns why the job that finished the output ended early, if it did.
func (x *Index) Failure() string { return x.failure }

// SetFailure has Write record that, cut to a line or two.
func (x *Index) SetFailure(why string) { x.failure = fmt.Sprintf("%.500s", why) }

// Granted returns the bounds of the space that has been used or given out.
func (x *Index) Granted() Granted { return x.granted }

// Steps returns the number of steps.
func (x *Index) Steps() int { return x.catalog.steps }

// Missing returns the ranks without which a step was committed.
func (x *Index) Missing(step int) []int { return slices.Clone(x.catalog.missing[step]) }

// Variables returns the variables, sorted by name.
func (x *Index) Variables() []*Summary {
	return slices.SortedFunc(slices.Values(x.catalog.variables), func(a, b *Summary) int { return strings.Compare(a.Name, b.Name) })
}

// Variable returns the variable of that name, or nil.
func (x *Index) Variable(name string) *Summary { return x.catalog.byName[name] }

// Attributes returns the attributes, sorted by name, each with its last value.
func (x *Index) Attributes() []Attribute {
	return slices.SortedFunc(maps.Values(x.attributes), func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
}

func (x *Index) blocks(s *Summary, step int) ([]Block, error) {
	if s.find(step) == nil {
		return nil, nil
	}
	if x.foreign != nil {
		return x.foreignBlocks(s, step)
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
	return x.cached[step][s.Name].Blocks, nil
}

func (x *Index) cache(step int) error {
	record := x.records[step-x.baseSteps()]
	decoded, err := record.read()
	if err != nil {
		return err
	}
	variables := make(map[string]*Variable, len(decoded.Variables))
	for i := range decoded.Variables {
		v := &decoded.Variables[i]
		variables[v.Name], err = v, v.checkBlocks()
		if err != nil {
			return damaged("%s: %v", v.Name, err)
		}
	}
	x.cachedBytes += record.length
	if x.cached == nil || x.cachedBytes > cacheLimit {
		x.cached, x.cachedBytes = map[int]map[string]*Variable{}, record.length
	}
	x.cached[step] = variables
	return nil
}
