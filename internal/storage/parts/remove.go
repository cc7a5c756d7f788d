package parts

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
)

// Remove deletes the output at a resolved path, or what is left of one. If it is cut
// short, the output is whole or gone, and the same call deletes the rest.
func Remove(ctx context.Context, fsys storage.FS, path string, lease fence.Lease) error {
	return acquire(ctx, fsys, path, lease, func(h *Held) error {
		index, err := openOwn(fsys, path)
		if err == nil {
			err = index.Close()
		}
		if err != nil && !isAny(err, bpindex.ErrDamaged, fs.ErrNotExist) {
			return err
		}
		return h.remove()
	})
}

func (h *Held) remove() error {
	if err := h.finalizeToDiscard(); err != nil {
		return err
	}
	c, err := contentsOf(h.FS, h.Output, uuid.Nil)
	if err != nil {
		return err
	}
	if err := h.discardContents(c); err != nil {
		return err
	}
	err = h.discardSubfiles(func(s subfile) bool { return s.Standard || s.Temporary })
	h.RemoveEmptyDirs()
	return err
}

// finalizeToDiscard is finalize for an output that is about to go, so that one rename can end
// it. If it cannot be read, or there is no room for its index, it just loses its journal.
func (h *Held) finalizeToDiscard() error {
	err := h.finalize()
	if Unreadable(err) || storage.IsFull(err) {
		return h.discardSegments()
	}
	return err
}

// Unreadable reports whether opening an output failed for what its files hold, or lack.
func Unreadable(err error) bool {
	return isAny(err, bpindex.ErrDamaged, bpindex.ErrNotBP, fs.ErrNotExist)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
