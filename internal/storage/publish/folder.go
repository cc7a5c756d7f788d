package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/internal/storage"
)

// Folder has fill make entries of the given names in an empty temporary folder, and
// publishes them in target. It may leave some of the names out.
//
// A target that does not exist appears whole, by one rename. One that does may be a
// mount point or hold other things, so the entries move into it, in order. There
// Replace concerns only those names, and a failure puts the old entries back.
func Folder(ctx context.Context, target string, names []string, opts Options, fill func(temporary string) error) error {
	if target == "" {
		return Check(opts.FS, target, false)
	}
	for len(target) > 1 && os.IsPathSeparator(target[len(target)-1]) {
		target = target[:len(target)-1]
	}
	stat, err := opts.FS.Stat(target)
	present, inside := err == nil, target+string(filepath.Separator)
	temporary := beside(target)
	switch {
	case present && !stat.IsDir():
		return fmt.Errorf("%s is not a folder", target)
	case present:
		temporary = beside(inside)
		for _, name := range names {
			if !opts.Replace && opts.FS.Exists(inside+name) {
				return exists(inside + name)
			}
		}
	default:
		if err := cmp.Or(Check(opts.FS, target, false), os.MkdirAll(folderOf(target), 0o777)); err != nil {
			return err
		}
	}
	if err := opts.FS.Mkdir(temporary); err != nil {
		return fmt.Errorf("cannot create a folder in %s: %w", folderOf(temporary), errors.Unwrap(err))
	}
	if err = fill(temporary); err == nil && !opts.NoSync {
		err = syncTree(ctx, opts.FS, temporary)
	}
	if err = cmp.Or(err, context.Cause(ctx)); err == nil && present {
		err = moveEntries(opts.FS, temporary, inside, names, opts.Replace)
	} else if err == nil {
		err = opts.FS.Rename(temporary, target) // which fails if a folder has appeared there
	}
	if err = errors.Join(err, opts.FS.RemoveAll(temporary)); err != nil {
		return err
	}
	if present {
		target = inside + names[0]
	}
	return settle(target, opts)
}

// moveEntries puts the old entries aside, last first, and then moves the new ones in.
func moveEntries(fsys storage.FS, temporary, inside string, names []string, replace bool) (err error) {
	var done [][2]string
	var aside []string
	step := func(from, to string) {
		if _, absent := fsys.Lstat(from); err == nil && !errors.Is(absent, fs.ErrNotExist) {
			if err = fsys.Rename(from, to); err == nil {
				done = append(done, [2]string{from, to})
			}
		}
	}
	for _, name := range slices.Backward(names) {
		if !replace && fsys.Exists(inside+name) {
			return exists(inside + name)
		}
		aside = append(aside, beside(inside))
		step(inside+name, aside[len(aside)-1])
	}
	for _, name := range names {
		step(temporary+string(filepath.Separator)+name, inside+name)
	}
	if err != nil {
		for _, moved := range slices.Backward(done) {
			err = errors.Join(err, fsys.Rename(moved[1], moved[0]))
		}
		return err
	}
	for _, old := range aside {
		err = errors.Join(err, fsys.Purge(old, beside(inside)))
	}
	return err
}

// syncTree syncs many files at once, so that they share the file system's commits.
func syncTree(ctx context.Context, fsys storage.FS, folder string) error {
	syncs, running := errgroup.WithContext(ctx)
	syncs.SetLimit(32)
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		flush := fsys.SyncFile
		if entry.IsDir() {
			flush = fsys.SyncDir
		}
		syncs.Go(func() error { return flush(folder + string(filepath.Separator) + name) })
		return context.Cause(running)
	})
	return cmp.Or(syncs.Wait(), err)
}
