// Package scratch makes temporary files that have no name, so that a crash leaves none behind.
package scratch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"

	"github.com/sheaf/sheaf/internal/storage"
)

// New returns an empty file on the file system of folder, or of the temporary folder if
// that is "". Closing the file frees its space.
func New(fsys storage.FS, folder string) (*storage.File, error) {
	// The path is not cleaned, because that would change the meaning of link/.. in it.
	name := cmp.Or(folder, os.TempDir()) + "/.sheaf-" + rand.Text() + ".tmp"
	f, err := fsys.Create(name, 0o600)
	if err != nil {
		return nil, err
	}
	if err := fsys.Remove(name); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
