// Package storage is the one door to the files that several processes share.
//
// It asks of a file system only what docs/reference/file-systems.md lists, which is close-to-open
// consistency and no locks. On top of that it gives two rules. A method of [FS] that takes a
// path sees all that any host had completed before it. A [File] sees what had been synced or
// closed before it was opened, and its own writes.
//
// Whoever uses files is given an FS. Its [Backend] makes the system calls, so a test can pass
// one that fails any write, sync or rename, records them to replay a power loss, or answers
// reads as a stale client would.
package storage

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// An FS is a file system with the package's two rules. The zero value is [OS].
type FS struct {
	backend Backend
	// unseen, if set, has the names that no other host looks at or into: see [FS.For].
	unseen *[]string
}

// OS is the operating system's files.
var OS FS

// On returns the file system whose calls go to a backend.
func On(backend Backend) FS { return FS{backend: backend} }

func (s FS) sys() Backend {
	if s.backend == nil {
		return System{}
	}
	return s.backend
}

// For returns the file system for work on an output, given the names of its file and folders,
// which are side by side. If they are on a local disk, no other host has a part in the output.
// That is then found out once, and not before each use of a name.
func (s FS) For(names ...string) FS {
	if !s.Shared(filepath.Dir(names[0])) {
		s.unseen = &names
	}
	return s
}

func (s FS) isUnseen(path string) bool {
	return s.unseen != nil && slices.ContainsFunc(*s.unseen, func(name string) bool {
		rest, found := strings.CutPrefix(path, name)
		return found && (rest == "" || rest[0] == filepath.Separator)
	})
}

// change revalidates some names, and then makes a change to them.
func (s FS) change(do func() error, paths ...string) error {
	for _, path := range paths {
		s.Revalidate(path)
	}
	return s.restamping(do, paths)
}

// Mkdir creates a directory, failing with fs.ErrExist if the name is taken.
func (s FS) Mkdir(path string) error {
	return s.change(func() error { return s.sys().Mkdir(path) }, path)
}

// EnsureDir creates a directory unless its name is taken.
func (s FS) EnsureDir(path string) error {
	if err := s.Mkdir(path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Rename moves from to the name to, replacing a file of that name.
func (s FS) Rename(from, to string) error {
	return s.change(func() error { return s.sys().Rename(from, to) }, from, to)
}

// Link gives the file from the further name to, which must be free.
func (s FS) Link(from, to string) error {
	s.Revalidate(from)
	return s.change(func() error { return s.sys().Link(from, to) }, to)
}

// Symlink makes a symbolic link at path, which must be free.
func (s FS) Symlink(target, path string) error {
	return s.change(func() error { return s.sys().Symlink(target, path) }, path)
}

// SyncDir makes the names in a directory durable, where the file system can.
func (s FS) SyncDir(path string) error {
	s.Revalidate(path)
	return s.sys().SyncDir(path)
}

// Chmod is os.Chmod.
func (s FS) Chmod(path string, mode fs.FileMode) error { return s.sys().Chmod(path, mode) }

// Chown is os.Chown.
func (s FS) Chown(path string, user, group int) error { return s.sys().Chown(path, user, group) }
