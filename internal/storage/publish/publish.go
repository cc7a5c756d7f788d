package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/sheaf/sheaf/internal/storage"
)

// Options say how a file is published. The zero value is the safe one.
type Options struct {
	FS      storage.FS
	Replace bool // take the place of an existing file
	NoSync  bool // do not wait for storage: a power loss may then damage the target
	Sweep   bool // remove the temporaries that dead processes left for this target
}

// File has write fill an empty temporary, in place, and publishes that as target.
//
// Without Replace, a target that exists, or that appears meanwhile, is left
// alone and the error matches [fs.ErrExist]. Whatever fails, target is whole:
// it is the old file, unless the error says that the new one is in place.
func File(ctx context.Context, target string, opts Options, write func(temporary string) error) error {
	temporary, err := prepare(ctx, target, opts, func(_ *storage.File, temporary string) error { return write(temporary) })
	if err != nil {
		return err
	}
	return Move(temporary, target, opts)
}

// prepare returns a complete temporary beside target, or leaves none.
func prepare(ctx context.Context, target string, opts Options, write func(f *storage.File, temporary string) error) (string, error) {
	if err := cmp.Or(Check(opts.FS, target, opts.Replace), context.Cause(ctx)); err != nil {
		return "", err
	}
	temporary := beside(target)
	if opts.Sweep {
		temporary = marked(target)
	}
	f, err := opts.FS.Create(temporary, 0o666)
	if err != nil {
		return "", fmt.Errorf("cannot create a file in %s: %w", folderOf(target), errors.Unwrap(err))
	}
	if opts.Sweep {
		f.Flag()
		sweep(opts.FS, target, temporary)
	}

	err = write(f, temporary)
	if err == nil && context.Cause(ctx) == nil && !opts.NoSync {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close(), context.Cause(ctx)); err != nil {
		return "", errors.Join(err, remove(opts.FS, temporary))
	}
	return temporary, nil
}

// beside returns a new name for a temporary. The target's own may leave no room for a suffix.
func beside(target string) string {
	// Split, unlike Dir and Join, leaves "link/.." for the kernel to resolve.
	prefix, _ := filepath.Split(target)
	return prefix + ".sheaf-" + rand.Text() + ".tmp"
}

func folderOf(target string) string {
	prefix, _ := filepath.Split(target)
	return cmp.Or(prefix, ".")
}

// Move publishes a file that is complete, and synced if need be. Whatever fails,
// the name temporary is gone afterwards.
func Move(temporary, target string, opts Options) error {
	if err := install(opts.FS, temporary, target, opts.Replace); err != nil {
		return errors.Join(err, remove(opts.FS, temporary))
	}
	return settle(target, opts, temporary)
}

// settle tidies up after a target has got its name, and makes that last.
func settle(target string, opts Options, temporaries ...string) error {
	err := remove(opts.FS, temporaries...)
	if err == nil && !opts.NoSync {
		err = opts.FS.SyncDir(folderOf(target))
	}
	if err != nil {
		return fmt.Errorf("%s is in place, but: %w", target, err)
	}
	return nil
}

// Check finds, before the work is done, what would stop it at the end.
func Check(fsys storage.FS, target string, replace bool) error {
	if target == "" {
		return errors.New("the name of the output is empty")
	}
	info, err := fsys.Lstat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !replace:
		return exists(target)
	case !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink:
		return fmt.Errorf("%s is not a regular file, and cannot be replaced", target)
	}
	return nil
}

// install gives temporary the name target. It may keep its own name too.
func install(fsys storage.FS, temporary, target string, replace bool) error {
	if replace {
		return fsys.Rename(temporary, target)
	}
	// Unlike a rename, a link fails if its name is taken, even over NFS.
	err := fsys.Link(temporary, target)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) {
		err = claimAndRename(fsys, temporary, target)
	}
	if errors.Is(err, fs.ErrExist) {
		return exists(target)
	}
	return err
}

// claimAndRename serves file systems without hard links, such as exFAT and
// many FUSE mounts. It overwrites nobody either, at the price of an instant in
// which target is an empty file.
func claimAndRename(fsys storage.FS, temporary, target string) error {
	claim, err := fsys.Create(target, 0o666)
	if err != nil {
		return err
	}
	if err = claim.Close(); err == nil {
		err = fsys.Rename(temporary, target)
	}
	if err != nil {
		return errors.Join(err, remove(fsys, target))
	}
	return nil
}

func exists(target string) error { return fmt.Errorf("%s: %w", target, fs.ErrExist) }

func remove(fsys storage.FS, paths ...string) (failure error) {
	for _, path := range paths {
		if err := fsys.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
	}
	return failure
}
