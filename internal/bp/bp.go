// Package bp opens an output in whichever format it has. The formats are in the packages below.
package bp

import (
	"errors"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
)

// Open opens the output at path for reading. See [native.Open] and [adios.Open].
func Open(fsys storage.FS, path string) (bpindex.Source, error) { return open(fsys, path, native.Open) }

// OpenMain is Open for the main file alone, whatever the journal says.
func OpenMain(fsys storage.FS, path string) (bpindex.Source, error) {
	return open(fsys, path, native.OpenMain)
}

func open(fsys storage.FS, path string, openNative func(storage.FS, string) (*native.Index, error)) (bpindex.Source, error) {
	// A writer may be changing or replacing an ADIOS output, so a failure is retried once.
	for retried := false; ; retried = true {
		index, err := openNative(fsys, path)
		if err == nil {
			return index, nil
		} else if !errors.Is(err, adios.ErrReadOnly) {
			return nil, err
		}
		file, err := adios.Open(fsys, path)
		if err == nil {
			return file, nil
		} else if retried {
			return nil, err
		}
	}
}
