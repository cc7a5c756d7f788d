package publish

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf/sheaf/internal/vfs"
)

// A Revision is a new version of a file, in the making.
type Revision struct {
	// Temporary is empty at first, and has the original's mode.
	Temporary string
	// Size is the original's.
	Size int64

	original *os.File
	opts     Options
}

// Copy gives the temporary the original's content.
func (r *Revision) Copy(ctx context.Context) error {
	return vfs.Copy(ctx, r.original, r.Size, r.Temporary, !r.opts.NoSync)
}

// Revise is [File] for a new version of source. With no target, or one that is the same
// file, it takes the place of source, or of what that links to, unless another program
// has changed that meanwhile.
func Revise(ctx context.Context, source, target string, opts Options, write func(*Revision) error) error {
	before, err := os.Stat(source)
	if err != nil {
		return err
	} else if !before.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", source)
	}
	other, err := os.Stat(target)
	inPlace, access := target == "" || err == nil && os.SameFile(before, other), os.O_RDONLY
	if opts.Sweep = true; inPlace {
		if target == "" {
			target = source
		}
		if target, err = filepath.EvalSymlinks(target); err != nil {
			return err
		}
		// A rename would get round a file's being read-only.
		opts.Replace, access = true, os.O_RDWR
	}
	original, err := os.OpenFile(source, access, 0)
	if err != nil {
		return err
	}
	defer original.Close()
	return File(ctx, target, opts, func(temporary string) error {
		// Before any of the content is there. A file system without modes refuses, and has none to keep.
		_ = os.Chmod(temporary, before.Mode().Perm()|0o600)
		err := write(&Revision{temporary, before.Size(), original, opts})
		if err == nil && !opts.NoSync { // now, so that little time passes between the check and the rename
			err = vfs.SyncFile(temporary)
		}
		if _, gone := os.Lstat(temporary); gone != nil || err == nil && changed(source, before) {
			return fmt.Errorf("%s was changed by another program meanwhile, so this change was not made", source)
		} else if inPlace {
			_ = os.Chmod(temporary, before.Mode().Perm())
		}
		return err
	})
}

func changed(path string, before fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err != nil || !os.SameFile(before, now) || now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime())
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
func sweep(target, own string) {
	prefix, _ := filepath.Split(target)
	entries, _ := os.ReadDir(folderOf(target))
	start := mark(target)
	for _, entry := range entries {
		if path := prefix + entry.Name(); strings.HasPrefix(entry.Name(), start) && path != own && !vfs.InUse(path) {
			_ = vfs.Remove(path) // it may be another user's
		}
	}
}
