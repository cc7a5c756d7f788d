package storage

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// Remove deletes a file or an empty directory.
func (s FS) Remove(path string) error {
	return s.change(func() error { return s.sys().Remove(path) }, path)
}

// RemoveIfEmpty removes a directory, unless somebody has put something in it.
func (s FS) RemoveIfEmpty(dir string) {
	if info, err := s.Lstat(dir); err == nil && info.IsDir() {
		_ = s.Remove(dir)
	}
}

// RemoveAll deletes a tree whose files nobody else has open. A missing one is no error.
func (s FS) RemoveAll(path string) error {
	return s.change(func() error { return s.sys().RemoveAll(path) }, path)
}

// Purge is RemoveAll for files that a reader may have open. NFS keeps such a file under a
// hidden name until it is closed, and so its folder cannot go. Each file therefore passes
// through the name trash, in a folder that stays.
func (s FS) Purge(path, trash string) error {
	if s.Shared(filepath.Dir(path)) {
		if err := s.evacuate(path, trash); err != nil {
			return err
		}
	}
	return s.RemoveAll(path)
}

func (s FS) evacuate(path, trash string) error {
	info, err := look(s, path, s.sys().Lstat)
	if err == nil && info.IsDir() {
		var entries []fs.DirEntry
		entries, err = s.ReadDir(path)
		for i := 0; err == nil && i < len(entries); i++ {
			err = s.evacuate(filepath.Join(path, entries[i].Name()), trash)
		}
	} else if err == nil {
		if err = s.Rename(path, trash); err == nil {
			err = s.Remove(trash)
		}
	}
	if IsGone(err) || IsPinned(err) {
		return nil
	}
	return err
}

// IsPinned reports whether a rename failed because the file cannot leave its folder: that
// is on another file system, or the file is open and on BeeGFS.
func IsPinned(err error) bool { return errors.Is(err, syscall.EXDEV) || errors.Is(err, syscall.EBUSY) }
