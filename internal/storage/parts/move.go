package parts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Move gives the output at from the name to. Both paths must be resolved. If it is cut
// short, the output is whole under one of the names, and the same call completes it.
func Move(ctx context.Context, fsys storage.FS, from, to string, replace bool, lease fence.Lease) error {
	if info, err := fsys.Lstat(to); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, and cannot be replaced", to)
	}
	if (paths.PartOf(fsys, from, to) || paths.PartOf(fsys, to, from)) && !hardLinked(fsys, from, to) {
		return fmt.Errorf("%s is the same output, or a part of it", to)
	}
	return acquire(ctx, fsys, from, lease, func(source *Held) error {
		return source.with(to, func(target *Held) error {
			if !Occupied(fsys, from) {
				return source.completeMove(target)
			}
			if err := checkMove(ctx, fsys, from, to, replace); err != nil {
				return err
			}
			return source.moveTo(target)
		})
	})
}

// acquire holds an output that exists, at least in part, while it does work on it.
func acquire(ctx context.Context, fsys storage.FS, path string, lease fence.Lease, work func(*Held) error) error {
	if output, isSubfile := paths.OwnerOf(path); isSubfile && hasParts(fsys, output) {
		return fmt.Errorf("it is a subfile of %s: name that instead", output)
	}
	if !hasParts(fsys, path) {
		return fs.ErrNotExist
	}
	hold, err := fence.Acquire(ctx, fsys, path, lease)
	if err != nil {
		return err
	}
	h := &Held{hold, true}
	return errors.Join(work(h), h.release())
}

// openOwn opens the index of an output that Sheaf wrote.
func openOwn(fsys storage.FS, output string) (*native.Index, error) {
	source, err := bp.Open(fsys, output)
	index, own := source.(*native.Index)
	if err == nil && !own {
		return nil, errors.Join(fmt.Errorf("ADIOS wrote it, and Sheaf moves and removes only its own outputs%.0w", errors.ErrUnsupported), source.Close())
	}
	return index, err
}

func checkMove(ctx context.Context, fsys storage.FS, from, to string, replace bool) error {
	index, err := openOwn(fsys, from)
	if err != nil {
		return err
	}
	defer index.Close()
	if err := index.Stranded(); err != nil || replace {
		return err
	}
	subfiles, err := listSubfiles(fsys, to)
	if err != nil {
		return err
	}
	// A move that was cut short has left this very output there, or some of its subfiles.
	taken := slices.ContainsFunc(subfiles, func(s subfile) bool { return s.Standard && !duplicates(fsys, s, index) })
	if Occupied(fsys, to) {
		taken = taken || hasSegment(fsys, to) || hasSegment(fsys, from) || !isAlsoAt(ctx, fsys, index, from, to)
	}
	if taken {
		return fmt.Errorf("%s already exists: remove it, or ask for it to be replaced (--force, or the Replace option)%.0w", to, fs.ErrExist)
	}
	return nil
}

// moveTo moves the output over whatever the target is.
func (h *Held) moveTo(target *Held) error {
	if err := h.finalize(); err != nil {
		return err
	}
	if err := target.finalizeToDiscard(); err != nil {
		return fmt.Errorf("%s: %w", target.Output, err)
	}
	return (&transfer{from: h, to: target}).run(uuid.Nil)
}

// completeMove tidies up after a move that was cut short once it had made the switch.
func (h *Held) completeMove(target *Held) error {
	index, err := bp.Open(h.FS, target.Output)
	if err != nil {
		return fs.ErrNotExist
	}
	defer index.Close()
	subfiles, err := listSubfiles(h.FS, h.Output)
	if err != nil {
		return err
	}
	left := contents{subfiles: map[uint32]paths.Subfile{}}
	for _, s := range subfiles {
		if !duplicates(h.FS, s, index) {
			return errOnlySubfiles(h.Output)
		}
		left.subfiles[s.Number] = s.Subfile
	}
	if err := h.discardContents(left); err != nil {
		return err
	}
	return target.RestoreNames(index)
}

// errOnlySubfiles describes an output that has neither a main file nor a journal.
func errOnlySubfiles(output string) error {
	return fmt.Errorf("only its subfiles are left, in %s: bring back its main file or journal, or remove them with sheaf rm%.0w", paths.SubfileDir(output), fs.ErrNotExist)
}
