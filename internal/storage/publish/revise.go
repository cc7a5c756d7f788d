package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sheaf/sheaf/internal/storage"
)

// A Revision is a new version of a file, in the making.
type Revision struct {
	// Temporary is empty at first, and has the original's mode.
	Temporary string
	// Size is the original's.
	Size int64

	original *storage.File
	opts     Options
}

// Copy gives the temporary the original's content.
func (r *Revision) Copy(ctx context.Context) error {
	to, err := r.opts.FS.Open(r.Temporary)
	if err != nil {
		return err
	}
	return cmp.Or(to.CopyFrom(ctx, r.original, r.Size, !r.opts.NoSync), to.Close())
}

// Revise is [File] for a new version of source. With no target, or one that is the same
// file, it takes the place of source, or of what that links to, unless another program
// has changed that meanwhile.
func Revise(ctx context.Context, source, target string, opts Options, write func(*Revision) error) error {
	before, err := opts.FS.Stat(source)
	if err != nil {
		return err
	} else if !before.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", source)
	}
	other, err := opts.FS.Stat(target)
	inPlace, open := target == "" || err == nil && os.SameFile(before, other), opts.FS.OpenToRead
	opts.Sweep = true
	if inPlace {
		if target == "" {
			target = source
		}
		if target, err = opts.FS.EvalSymlinks(target); err != nil {
			return err
		}
		// A rename would get round a file's being read-only.
		opts.Replace, open = true, opts.FS.Open
	}
	original, err := open(source)
	if err != nil {
		return err
	}
	defer original.Close()
	// HDF5's writers hold the exclusive lock, and would go on writing to a file that has
	// lost its name. Where there are no locks, they cannot be seen.
	if inPlace && !original.Flag() {
		return fmt.Errorf("%s is open for writing in another program, so this change was not made: close it there", source)
	}
	temporary, err := prepare(ctx, target, opts, func(_ *storage.File, temporary string) error {
		// The mode would mean something else under another group. Only a member can give that, and only root the owner.
		owner, _ := before.Sys().(*syscall.Stat_t)
		if inPlace {
			_ = opts.FS.Chown(temporary, -1, int(owner.Gid))
		}
		// Before any of the content is there. A file system without modes refuses, and has none to keep.
		_ = opts.FS.Chmod(temporary, before.Mode().Perm()|0o600)
		err := write(&Revision{temporary, before.Size(), original, opts})
		if _, gone := opts.FS.Lstat(temporary); gone != nil || err == nil && opts.FS.Changed(source, before) {
			return overtaken(source)
		} else if inPlace {
			_ = opts.FS.Chmod(temporary, before.Mode().Perm())
			_ = opts.FS.Chown(temporary, int(owner.Uid), -1)
		}
		return err
	})
	if err != nil {
		return err
	} else if inPlace {
		return succeed(temporary, target, before, opts)
	}
	return Move(temporary, target, opts)
}

// succeed is [Move], provided that target is as it was. On its way the temporary takes a
// name that only one can have, so that no rival gets in between the look and the rename.
// That needs no locks. The name is taken from another only where a lock shows that it has died.
func succeed(temporary, target string, before fs.FileInfo, opts Options) error {
	prefix, _ := filepath.Split(target)
	turn := prefix + strings.TrimSuffix(mark(target), "-") + ".tmp"
	if f, err := opts.FS.Open(temporary); err == nil {
		defer f.Close()
		f.Flag()
	}
	opts.FS.RemoveAbandoned(turn)
	err := install(opts.FS, temporary, turn, false)
	_ = remove(opts.FS, temporary) // or the next attempt sweeps it
	switch {
	case errors.Is(err, fs.ErrExist):
		err = fmt.Errorf("%s is being changed by another program, so this change was not made: if none is running, delete %s", target, turn)
	case errors.Is(err, fs.ErrNotExist): // a rival has swept it away
		err = overtaken(target)
	case err != nil:
	case opts.FS.Changed(target, before):
		err = errors.Join(overtaken(target), remove(opts.FS, turn))
	default:
		if err = opts.FS.Rename(turn, target); err == nil {
			return settle(target, opts)
		}
		err = errors.Join(err, remove(opts.FS, turn))
	}
	return err
}

func overtaken(path string) error {
	return fmt.Errorf("%s was changed by another program meanwhile, so this change was not made", path)
}

// mark is how the names of a target's temporaries begin, when they are to be swept.
func mark(target string) string {
	sum := sha256.Sum256([]byte(filepath.Base(target)))
	return fmt.Sprintf(".sheaf-%x-", sum[:8])
}

func marked(target string) string {
	prefix, _ := filepath.Split(target)
	return prefix + mark(target) + rand.Text() + ".tmp"
}

// sweep removes a target's other temporaries. Without locks that may be the one of a living
// rival, which then fails, as one of the two had to.
func sweep(fsys storage.FS, target, own string) {
	prefix, _ := filepath.Split(target)
	entries, _ := fsys.ReadDir(folderOf(target))
	start := mark(target)
	for _, entry := range entries {
		if path := prefix + entry.Name(); strings.HasPrefix(entry.Name(), start) && path != own && !fsys.InUse(path) {
			_ = fsys.Remove(path) // it may be another user's
		}
	}
}
