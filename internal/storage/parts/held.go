package parts

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Held is an output of which this process holds a generation.
type Held struct {
	*fence.Hold
	// Sync makes each change durable before the next one depends on it.
	Sync bool
}

// with holds a further output while it does work on that.
func (h *Held) with(path string, work func(*Held) error) error {
	hold, err := h.Also(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	other := &Held{hold, h.Sync}
	return errors.Join(work(other), other.release())
}

// release gives the output up. The generation goes too, unless it has a segment.
func (h *Held) release() error {
	terms, err := h.Terms(h.FS)
	if err == nil && !hasSegment(h.FS, h.Output) {
		err = h.DiscardOlder() // these are the claims of processes that were killed
	}
	return errors.Join(err, h.Release(err == nil && len(terms) == 0))
}

// SyncDirs makes the names in directories durable. A directory need not exist.
func (h *Held) SyncDirs(dirs ...string) error {
	for i := 0; h.Sync && i < len(dirs); i++ {
		if err := h.FS.SyncDir(dirs[i]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// File returns f for a journal or an index. It syncs only while h.Sync is set.
func (h *Held) File(f *storage.File) journal.File { return heldFile{f, h} }

type heldFile struct {
	*storage.File
	held *Held
}

func (f heldFile) Sync() error {
	if !f.held.Sync {
		return nil
	}
	return f.File.Sync()
}

// syncAndClose ends the work on a file. err is the outcome of that work, and a failure skips the sync.
func (h *Held) syncAndClose(file *storage.File, err error) error {
	if err == nil {
		err = h.File(file).Sync()
	}
	return errors.Join(err, file.Close())
}

// Folder returns the directory that the output is in.
func (h *Held) Folder() string { return filepath.Dir(h.Output) }

// Access returns the permissions for the output's new files, which are those of its old ones.
func (h *Held) Access() storage.Access {
	if !h.FS.Exists(h.Output) {
		if subfiles, _ := paths.Subfiles(h.FS, h.Output); len(subfiles) > 0 {
			return h.FS.AccessOf(subfiles[len(subfiles)-1])
		}
	}
	return h.FS.AccessOf(h.Output)
}

func hasSegment(fsys storage.FS, output string) bool {
	generations, _ := paths.Generations(fsys, output)
	return fence.HasSegment(fsys, generations)
}

// Occupied reports whether a name has an output, finished or not. Subfiles alone are none.
func Occupied(fsys storage.FS, output string) bool {
	return fsys.Exists(output) || hasSegment(fsys, output)
}

// hasParts reports whether anything of an output has that name.
func hasParts(fsys storage.FS, output string) bool {
	subfiles, _ := paths.Numbered(fsys, output)
	return fsys.Exists(output) || fsys.Exists(paths.Journal(output)) || len(subfiles) > 0
}

// HasOutput reports whether there is anything to append to. There is not if all that is
// left is a job that was to replace an output, which somebody has deleted since.
func (h *Held) HasOutput() (bool, error) {
	if h.FS.Exists(h.Output) {
		return true, nil
	}
	index, err := native.Open(h.FS, h.Output)
	if err == nil {
		return true, index.Close()
	}
	if !errors.Is(err, fs.ErrNotExist) || errors.Is(err, bpindex.ErrDamaged) {
		return false, err
	}
	if err := h.DiscardAbandoned(); err != nil {
		return false, err
	}
	subfiles, err := paths.Subfiles(h.FS, h.Output)
	if len(subfiles) > 0 {
		err = errOnlySubfiles(h.Output)
	}
	return false, err
}
