package bpindex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/checksum"
)

// Errors that opening and reading can be matched against. A file that is valid
// but that this release cannot read gives errors.ErrUnsupported.
var (
	ErrNotBP   = errors.New("not a BP file")
	ErrDamaged = checksum.ErrDamaged
)

// A Source is an open output, whichever format it has. Its methods are safe for
// concurrent use, apart from Rewind and Close.
type Source interface {
	// A format gets these methods by embedding a [Catalog].
	Steps() int
	Missing(step int) []int
	Origin(step int) Identity
	Wrote(job Identity) bool
	Variables() []*Summary
	Variable(name string) *Summary
	Spellings(name string) []string
	ByStep() iter.Seq2[int, *Summary]

	// It gets these by embedding an [AttributeHistory].
	Attributes() []Attribute
	AttributesAt(step int) []Attribute
	AttributeAt(name string, step int) (Attribute, bool)
	AttributeSpellings(name string) []string

	// Format names the version of BP and the writer, as in "BP3, written by Sheaf".
	Format() string
	// Identity returns the output's UUID and the last job that wrote to it. It is zero
	// if the format records neither.
	Identity() Identity
	Setup() Setup
	// Finished reports whether the writer has closed the output.
	Finished() bool
	// Failure returns why the job that finished the output ended early, if it did.
	Failure() string
	// Unreadable returns an [Unreadable] for each variable and attribute that is left out.
	Unreadable() []error

	// Blocks returns a variable's blocks in a step. The caller must not change them.
	Blocks(s *Summary, step int) ([]Block, error)
	// ProcessGroups visits the process groups by step, until visit returns an error.
	ProcessGroups(visit func(ProcessGroup) error) error
	// DataPath returns the data file that holds the blocks with that file number.
	DataPath(file uint32) string
	// Payload returns a function that fills p from position at in the elements of an array
	// block, whose data file is data. Reads are fastest if they go forwards and end by
	// position until. The caller must call done after the last. If b.Stored is not 0, read
	// is safe for concurrent use.
	Payload(data io.ReaderAt, s *Summary, step int, b *Block, until int64) (read func(p []byte, at int64) error, done func())
	// Plain reports whether an array block's elements are stored just as Payload gives them.
	Plain(b *Block) bool

	// Rewind forgets all but the first steps, of which there must be that many. It changes no file.
	Rewind(steps int) error
	Close() error
}

// An Identity names an output and one job that wrote to it.
type Identity struct {
	// Output is drawn when an output is created, and kept by appends.
	Output uuid.UUID
	// Generation counts the jobs that have held the output's name.
	Generation uint32
	// Salt is drawn by each job. It tells apart the jobs that append to two copies of
	// an output, which have the same UUID and generation. Before format version 3 it is 0.
	Salt uint32
}

// A Setup is what holds for a whole output.
type Setup struct {
	Group    string
	Subfiles bool
	// Durable is whether the last job to write the output synced each step.
	Durable bool
}

// A ProcessGroup is one entry of the PG index: what one rank wrote in one step.
type ProcessGroup struct {
	Step, Rank int
	Group      string
	// File is the subfile. It is -1 for a single file, and where the index does not say.
	File        int
	Offset      int64
	ColumnMajor bool
}

// An Unreadable is a variable or attribute that a [Source] leaves out. Err is the reason,
// and matches errors.ErrUnsupported or [ErrDamaged].
type Unreadable struct {
	Name      string
	Attribute bool
	Err       error
}

func (u Unreadable) Unwrap() error { return u.Err }

func (u Unreadable) Error() string {
	if u.Attribute {
		return fmt.Sprintf("attribute %q: %v", u.Name, u.Err)
	}
	return fmt.Sprintf("variable %q: %v", u.Name, u.Err)
}

// DataFiles returns the numbers of the files that hold process groups, each with
// the first step that has one there. With an error, it returns those found so far.
func DataFiles(ctx context.Context, source Source) (firstStep map[uint32]int, err error) {
	firstStep = map[uint32]int{}
	err = source.ProcessGroups(func(g ProcessGroup) error {
		number := uint32(max(g.File, 0))
		if _, seen := firstStep[number]; !seen && (g.File >= 0 || !source.Setup().Subfiles) {
			firstStep[number] = g.Step
		}
		return context.Cause(ctx)
	})
	return firstStep, err
}
