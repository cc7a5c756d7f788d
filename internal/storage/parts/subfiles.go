package parts

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A subfile is an entry of the subfile directory, with what its label says.
type subfile struct {
	paths.Subfile
	// creator is the zero value if the file has no label.
	creator bpindex.Identity
}

func listSubfiles(fsys storage.FS, output string) ([]subfile, error) {
	numbered, err := paths.Numbered(fsys, output)
	if err != nil {
		return nil, err
	}
	found := make([]subfile, len(numbered))
	for i, entry := range numbered {
		found[i].Subfile = entry
		found[i].creator, _, err = native.Creator(fsys, entry.Path)
		// A label that could not be read must not pass for one that is not there.
		unlabelled := errors.Is(err, bpindex.ErrDamaged) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported)
		if err != nil && !unlabelled && entry.Standard {
			return nil, err
		}
	}
	return found, nil
}

func hasLabel(fsys storage.FS, path string, output uuid.UUID) bool {
	creator, _, err := native.Creator(fsys, path)
	return err == nil && creator.Output == output
}

// TakenNumbers returns the subfile numbers that a new job cannot have, in order. They
// include those in the directory where ADIOS2 looks, which another output may share.
func (h *Held) TakenNumbers() ([]uint32, error) {
	taken, err := paths.Numbers(h.FS, paths.SubfileDir(h.Output))
	if err == nil && paths.NeedsAliases(h.Output) {
		var aliased []uint32
		aliased, err = paths.Numbers(h.FS, paths.AliasDir(h.Output))
		taken = append(taken, aliased...)
	}
	slices.Sort(taken)
	return taken, err
}

// AddAliases makes the links by which ADIOS2 finds these subfiles, if it needs any.
// It passes over a name that is taken, and a file system that has no symbolic links.
func (h *Held) AddAliases(numbers ...uint32) error {
	if !paths.NeedsAliases(h.Output) || len(numbers) == 0 {
		return nil
	}
	dir := paths.AliasDir(h.Output)
	if err := h.FS.EnsureDir(dir); err != nil {
		return err
	}
	for _, number := range numbers {
		link, target := paths.Alias(h.Output, number)
		if h.FS.Exists(link) {
			continue
		}
		if err := h.FS.Symlink(target, link); lacksLinks(err) {
			h.FS.RemoveIfEmpty(dir)
			return nil
		} else if err != nil {
			return err
		}
	}
	return h.SyncDirs(dir, h.Folder())
}

// RestoreNames gives the subfiles of an output that was renamed by hand, or by a move
// that was cut short, the names and aliases that ADIOS looks for.
func (h *Held) RestoreNames(index bpindex.Source) error {
	numbered, err := paths.Numbered(h.FS, h.Output)
	if err != nil {
		return err
	}
	var numbers []uint32
	changed := false
	for _, s := range numbered {
		switch {
		case s.Standard:
			numbers = append(numbers, s.Number)
			continue
		case s.Temporary && index.DataPath(s.Number) != s.Path:
			err = h.Discard(s.Path)
		case hasLabel(h.FS, s.Path, index.Identity().Output):
			err = h.restoreName(s)
			numbers = append(numbers, s.Number)
		}
		if err != nil {
			return err
		}
		changed = true
	}
	if changed {
		err = h.SyncDirs(paths.SubfileDir(h.Output))
	}
	return errors.Join(err, h.AddAliases(numbers...))
}

// ClaimRenamed is RestoreNames for an output that is about to be replaced, so that its
// subfiles go with it. If it cannot be read they stay, since nothing shows that they are its own.
func (h *Held) ClaimRenamed() error {
	numbered, err := paths.Numbered(h.FS, h.Output)
	if !slices.ContainsFunc(numbered, func(s paths.Subfile) bool { return !s.Standard }) {
		return err
	}
	index, err := openOwn(h.FS, h.Output)
	if Unreadable(err) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(h.RestoreNames(index), index.Close())
}

func (h *Held) restoreName(s paths.Subfile) error {
	standard := paths.Data(h.Output, true, s.Number)
	// An alias that leads nowhere is all that may be overwritten.
	if _, err := h.FS.Stat(standard); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its subfile %s should be called %s, and another file is: move that one away", s.Path, standard)
	}
	return h.Rename(s.Path, standard)
}
