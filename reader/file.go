package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp"
	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Errors to match with errors.Is.
var (
	// ErrNotBP means that the file is not a BP file.
	ErrNotBP = bpindex.ErrNotBP
	// ErrDamaged means that bytes of the output are missing or have changed.
	ErrDamaged = bpindex.ErrDamaged
	// ErrNotFound means that there is no such variable, attribute, step or block.
	ErrNotFound = errors.New("not found")
)

// A File is an output as it was when opened. It is safe for concurrent use. Reading a step
// that has since been rewound or replaced gives its old values, or else [ErrNotFound].
type File struct {
	fsys   storage.FS
	name   string // as the caller gave it
	path   string // resolved
	index  bpindex.Source
	checks verifier
	data   dataFiles
	lists  blockLists
	// lengths has the lengths of the data files that Locate has checked, by number.
	lengths sync.Map

	keptSteps keptSteps
	// ownedAttributes returns the result of findOwners, which it calls once.
	ownedAttributes func() map[string][]ownedAttribute
	// constants returns the result of findConstants, which it calls once.
	constants func() map[string]bool
	watch     rewriteWatch
}

// Open opens the output whose main file is path. It also opens what ADIOS wrote:
// a file of BP version 1 to 3, or a directory of BP4 or BP5.
func Open(path string) (*File, error) { return OpenIn(storage.OS, path) }

// OpenIn is [Open] on a given file system. It is for Sheaf's own packages, as are the other functions that take one.
func OpenIn(fsys storage.FS, path string) (*File, error) {
	resolved, err := paths.Resolve(fsys, path)
	if err != nil {
		return nil, err
	}
	return openResolved(fsys, path, resolved)
}

func openResolved(fsys storage.FS, path, resolved string) (*File, error) {
	index, err := bp.Open(fsys, resolved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &File{fsys: fsys, name: path, path: resolved, index: index, checks: unverified{}}
	f.ownedAttributes = sync.OnceValue(f.findOwners)
	f.constants = sync.OnceValue(f.findConstants)
	f.data = dataFiles{fsys: fsys, path: index.DataPath, subfiles: index.Setup().Subfiles}
	if checks, ok := index.(verifier); ok {
		f.checks = checks
	}
	return f, nil
}

// Close closes the output's files.
func (f *File) Close() error { return errors.Join(f.data.close(), f.index.Close()) }

// Steps returns the number of steps.
func (f *File) Steps() int { return f.index.Steps() }

// Finished reports whether the output has its footer. Without it, the job is
// still running or has crashed, and only Sheaf can read the output. For BP4 and BP5
// it reports whether ADIOS2 has closed it.
func (f *File) Finished() bool { return f.index.Finished() }

// Failure returns why the job that finished the output ended early, as on the loss
// of a rank. It is empty if every rank closed it, and for an unfinished output.
func (f *File) Failure() string { return f.index.Failure() }

// CheckSubfiles reports as [ErrDamaged] the subfiles that are missing, and those of a later
// job whose journal is missing. It reads no data.
func (f *File) CheckSubfiles(ctx context.Context) error { return f.checks.CheckSubfiles(ctx) }

// Stranded reports only the subfiles of a later job whose journal is missing. It reads nothing.
func (f *File) Stranded() error { return f.checks.Stranded() }

// Missing returns the ranks without which a step was committed. Only a job that
// chose to continue after a loss has such partial steps.
func (f *File) Missing(step int) []int { return f.index.Missing(step) }

// Group returns the name of the output's group, or of the first if ADIOS wrote several.
func (f *File) Group() string { return f.index.Setup().Group }

// Variables returns the variables, sorted by name.
func (f *File) Variables() []*Variable {
	var variables []*Variable
	for _, summary := range f.index.Variables() {
		variables = append(variables, &Variable{f, summary})
	}
	return variables
}

// Variable returns the variable of that name. If there is none, it takes the only one whose name
// differs just in the slashes at its ends, so "T" finds "/T".
func (f *File) Variable(name string) (*Variable, error) {
	if summary := f.index.Variable(name); summary != nil {
		return &Variable{f, summary}, nil
	}
	stored, err := f.choose(name, false, f.index.Spellings(name))
	if err != nil {
		return nil, err
	} else if stored == "" {
		return nil, fmt.Errorf("%s: variable %q %w%s", f.name, name, ErrNotFound, f.suggest(name))
	}
	return &Variable{f, f.index.Variable(stored)}, nil
}

// choose returns the one of its stored spellings that the name of a variable or attribute
// stands for, or "" if there is none.
func (f *File) choose(name string, attribute bool, spellings []string) (string, error) {
	if slices.Contains(spellings, name) {
		return name, nil
	}
	// What is left out must not read as another of its spellings.
	if err := f.leftOut(name, attribute); err != nil {
		return "", fmt.Errorf("%s: %w", f.name, err)
	}
	if len(spellings) > 1 {
		return "", fmt.Errorf("%s: %q %w: it could be any of %q, so give the exact name", f.name, name, ErrNotFound, spellings)
	}
	return cmp.Or(spellings...), nil
}

// leftOut returns why a variable or attribute with some spelling of a name cannot be read, or nil if there is none.
func (f *File) leftOut(name string, attribute bool) error {
	for _, err := range f.index.Unreadable() {
		if u, ok := errors.AsType[bpindex.Unreadable](err); ok && u.Attribute == attribute && spelling.Bare(u.Name) == spelling.Bare(name) {
			return u
		}
	}
	return nil
}

// Format names the version of BP and the writer, as in "BP3, written by Sheaf"
// or "BP4, written by ADIOS2 2.12.1". It is for people, not for parsing.
func (f *File) Format() string { return f.index.Format() }

// Checksummed reports whether every byte that is read is checked. That holds for
// Sheaf's own files only: ADIOS stores no checksums.
func (f *File) Checksummed() bool { return f.checks != unverified{} }

// A ProcessGroup is what one rank wrote in one step.
type ProcessGroup = bpindex.ProcessGroup

// ProcessGroups visits the process groups by step. An error from visit ends the
// walk and is returned as it is.
func (f *File) ProcessGroups(visit func(ProcessGroup) error) error {
	var stopped error
	err := f.index.ProcessGroups(func(g ProcessGroup) error {
		stopped = visit(g)
		return stopped
	})
	if err != nil && stopped == nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return err
}

// Unreadable returns an error for each variable and attribute that ADIOS wrote and
// that is left out of the lists, such as one of long double. Each gives the name
// and the reason, and is errors.ErrUnsupported or [ErrDamaged].
func (f *File) Unreadable() []error { return slices.Clone(f.index.Unreadable()) }

// OutputID returns the identity that the output was given when it was created. Appends,
// rewinds and moves keep it, and a replacement has another. For a file that ADIOS wrote
// it is [uuid.Nil].
func (f *File) OutputID() uuid.UUID { return f.index.Identity().Output }
