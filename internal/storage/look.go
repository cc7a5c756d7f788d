package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// A client of a shared file system answers from its caches, which may be a minute old.
// Close-to-open consistency promises only that opening a file brings its contents up to
// date, and opening a folder its names. The functions here make those opens first, so each
// sees all that any host had completed before the call.

// Shared reports whether other hosts may have caches of their own of the file or folder
// at path. That holds for every file system but those known to be on a local disk.
func (s FS) Shared(path string) bool { return s.cachingAt(path) != local }

func (s FS) cachingAt(path string) Caching {
	info, err := s.Peek(path)
	if err != nil {
		return CloseToOpen
	}
	return s.sys().Caching(path, info)
}

// Page returns the unit in which this host writes back the files in a folder, or 0 if that is
// local. Two processes must not write to one page, since each would undo the other's bytes.
func (s FS) Page(dir string) int64 {
	if !s.Shared(dir) {
		return 0
	}
	return int64(os.Getpagesize())
}

// Revalidate makes the next use of path see the present state of its name.
func (s FS) Revalidate(path string) {
	if s.refresh(path) {
		awaitExpiry(path)
	}
}

// RevalidateWay is Revalidate for each name that path spells, and for those that its symbolic
// links spell. A folder that another host has renamed would otherwise be found under its old name.
func (s FS) RevalidateWay(path string) { s.revalidateWay(path, map[string]bool{}) }

func (s FS) revalidateWay(path string, followed map[string]bool) {
	for end := 1; end <= len(path); end++ {
		if end < len(path) && path[end] != filepath.Separator {
			continue
		}
		name := path[:end]
		s.Revalidate(name)
		target, err := s.sys().Readlink(name)
		if err != nil || followed[target] {
			continue
		}
		followed[target] = true
		if dir, _ := filepath.Split(name); !filepath.IsAbs(target) {
			target = dir + target // Join would cancel ".." against a link
		}
		s.revalidateWay(target, followed)
	}
}

// refresh is Revalidate without the wait for a name that is gone, and that the client still finds.
// It reports that case.
func (s FS) refresh(path string) (outdated bool) {
	if s.isUnseen(path) {
		return false
	}
	dir := filepath.Dir(path)
	kind := s.cachingAt(dir)
	if kind == local {
		return false
	}
	if kind == gluster && isKnown(path) {
		return relist(path)
	}
	// The folder's own name may be remembered as missing, or lead to one that is gone.
	if err := s.Reach(dir); IsGone(err) && dir != path {
		s.Revalidate(dir)
		_ = s.Reach(dir) // the caller's use of the path will say what is wrong
	}
	return false
}

// Reach opens a folder and closes it. Unlike a stat, that asks the server.
func (s FS) Reach(dir string) error { return s.sys().Reach(dir) }

// IsGone reports whether an error means that a file is not there, or that another host
// has deleted it since it was opened.
func IsGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) }

// look revalidates a name and then uses it.
func look[T any](s FS, path string, use func(string) (T, error)) (result T, err error) {
	outdated := s.refresh(path)
	if !outdated {
		result, err = use(path)
	}
	if outdated || errors.Is(err, syscall.ESTALE) { // it may have been deleted in between
		err = &fs.PathError{Op: "open", Path: path, Err: syscall.ENOENT}
	}
	return result, err
}

// Peek is os.Stat from this host's caches, for a caller that can do with an old answer.
func (s FS) Peek(path string) (fs.FileInfo, error) { return s.sys().Peek(path) }

// Stat is os.Stat with the present length of a file.
func (s FS) Stat(path string) (fs.FileInfo, error) { return s.statUnless(path, local) }

// StatOften is Stat for a check that every step makes. Where a fresh look takes a listing of the
// folder, it settles for a file that was found there a moment ago.
func (s FS) StatOften(path string) (fs.FileInfo, error) { return s.statUnless(path, local, gluster) }

// statUnless takes a fresh look, unless the caches have a regular file on one of the trusted file systems.
func (s FS) statUnless(path string, trusted ...Caching) (fs.FileInfo, error) {
	if info, err := s.Peek(path); err == nil && info.Mode().IsRegular() && slices.Contains(trusted, s.sys().Caching(path, info)) {
		return info, nil
	}
	return look(s, path, func(path string) (fs.FileInfo, error) { return s.sys().Stat(path, true) })
}

// Lstat is Stat for a symbolic link itself.
func (s FS) Lstat(path string) (fs.FileInfo, error) {
	return look(s, path, func(path string) (fs.FileInfo, error) { return s.sys().Stat(path, false) })
}

// Changed reports whether path no longer leads to the file that before describes, as it was then.
func (s FS) Changed(path string, before fs.FileInfo) bool {
	now, err := s.Stat(path)
	return err != nil || !os.SameFile(before, now) || now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime())
}

// Exists reports whether anything has that name.
func (s FS) Exists(path string) bool {
	_, err := look(s, path, s.sys().Lstat)
	return err == nil
}

// Readlink is os.Readlink.
func (s FS) Readlink(path string) (string, error) { return look(s, path, s.sys().Readlink) }

// EvalSymlinks is filepath.EvalSymlinks. It revalidates nothing: see [FS.RevalidateWay].
func (s FS) EvalSymlinks(path string) (string, error) { return s.sys().EvalSymlinks(path) }

// ReadDir is os.ReadDir.
func (s FS) ReadDir(path string) ([]fs.DirEntry, error) { return look(s, path, s.sys().ReadDir) }

// ReadFile is os.ReadFile.
func (s FS) ReadFile(path string) ([]byte, error) { return look(s, path, s.sys().ReadFile) }
