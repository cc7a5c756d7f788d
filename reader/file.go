package reader

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/sheaf/sheaf/internal/storage"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Errors to match with errors.Is.
var (
	// ErrNotBP means that the file is not a BP file.
	ErrNotBP = bpindex.ErrNotBP
	// ErrDamaged means that bytes of the output are missing or have changed.
	ErrDamaged = bpindex.ErrDamaged
	// ErrNotFound means that there is no such variable, step or block.
	ErrNotFound = errors.New("not found")
)

// A File is an output as it was when opened. It is safe for concurrent use. Reading a step
// that has since been rewound or replaced gives its old values, or else [ErrNotFound].
type File struct {
	fsys  storage.FS
	name  string // as the caller gave it
	path  string // resolved
	index *bpindex.Index
	data  dataFiles
	lists blockLists
	// lengths has those of the data files that Locate has looked at, by number.
	lengths sync.Map

	survivors survivors
}

// Open opens the output whose main file is path. It also opens what ADIOS wrote:
// a file of BP version 1 to 3, or a directory of BP4.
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
	index, err := bpindex.Open(fsys, resolved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &File{fsys: fsys, name: path, path: resolved, index: index, data: dataFiles{fsys: fsys, path: index.DataPath, subfiles: index.Setup().Subfiles}}, nil
}

// Close closes the output's files.
func (f *File) Close() error { return errors.Join(f.data.close(), f.index.Close()) }

// Steps returns the number of steps.
func (f *File) Steps() int { return f.index.Steps() }

// Finished reports whether the output has its footer. Without it, the job is
// still running or has crashed, and only Sheaf can read the output. For BP4 it
// reports whether ADIOS2 has closed it.
func (f *File) Finished() bool { return f.index.Finished() }

// Failure returns why the job that finished the output ended early, as on the loss
// of a rank. It is empty if every rank closed it, and for an unfinished output.
func (f *File) Failure() string { return f.index.Failure() }

// CheckSubfiles reports as [ErrDamaged] the subfiles that are missing, and those of a later
// job whose journal is missing. It reads no data.
func (f *File) CheckSubfiles(ctx context.Context) error { return f.index.CheckSubfiles(ctx) }

// Stranded is the second half of CheckSubfiles, which costs nothing.
func (f *File) Stranded() error { return f.index.Stranded() }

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

// Variable returns the variable of that name. A leading slash is ignored.
func (f *File) Variable(name string) (*Variable, error) {
	summary := f.index.Variable(strings.TrimLeft(name, "/"))
	if summary == nil {
		if err := f.whyUnreadable(name); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%s: variable %q %w%s", f.name, name, ErrNotFound, f.suggest(name))
	}
	return &Variable{f, summary}, nil
}

// An Attribute is a named constant. That of variable T is called "T/name".
type Attribute struct {
	Name string
	Type bpindex.Type
	// Value is a number, a string or a slice of either. A slice of one number
	// comes back as that number.
	Value any
}

// Attributes returns the attributes, sorted by name.
func (f *File) Attributes() []Attribute {
	var attributes []Attribute
	for _, a := range f.index.Attributes() {
		attributes = append(attributes, Attribute{Name: a.Name, Type: a.Type, Value: a.Value()})
	}
	return attributes
}
