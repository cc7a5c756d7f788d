package storage

import (
	"context"
	"io"
	"io/fs"
	"os"
)

// A Backend makes the system calls of an [FS]. It answers as a client of a shared file system
// may, from caches that can be a minute old. Methods without a comment are those of package os.
type Backend interface {
	// Caching returns the kind of file system on which the file with this description lies.
	Caching(path string, info fs.FileInfo) Caching
	// Reach opens a folder and closes it. Unlike a stat, that asks the server.
	Reach(dir string) error
	// Peek is os.Stat, for a caller that can do with an old answer.
	Peek(path string) (fs.FileInfo, error)
	// Stat is os.Stat or os.Lstat, with the length that an open of the file would find.
	Stat(path string, followLink bool) (fs.FileInfo, error)
	// Lstat is os.Lstat, for a caller that needs only the name's type and identity. It opens nothing.
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	EvalSymlinks(path string) (string, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	ReadFile(path string) ([]byte, error)
	OpenFile(path string, flag int, perm fs.FileMode) (Handle, error)

	Mkdir(path string) error
	Rename(from, to string) error
	Link(from, to string) error
	Symlink(target, path string) error
	Remove(path string) error
	RemoveAll(path string) error
	Chmod(path string, mode fs.FileMode) error
	Chown(path string, user, group int) error
	// SyncDir makes the names in a directory durable, where the file system can.
	SyncDir(path string) error
}

// A Handle is a file that a [Backend] has opened.
type Handle interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Name returns the file's path, and Renamed tells it a new one, for errors to give.
	Name() string
	Renamed(path string)
	Stat() (fs.FileInfo, error)
	// Allocate reserves space that is about to be written, where that makes the
	// writes faster, and does nothing elsewhere. It may lengthen the file.
	Allocate(offset, length int64) error
	// Punch gives a range's blocks back to the file system, if that can take them. The
	// range then reads as zeros.
	Punch(offset, length int64) error
	Truncate(size int64) error
	// CopyFrom fills an empty file with the first size bytes of another. The two share their
	// blocks if the file system can do that, and otherwise the kernel does the copying.
	// With eager, storage starts to take the copy at once.
	CopyFrom(ctx context.Context, from Handle, size int64, eager bool) error
	Sync() error
	// Descriptor returns the open file, for locks and hints, which change no content.
	Descriptor() *os.File
}

// A Caching says what it takes to see another host's changes on a file system.
type Caching int

// The kinds of caching. A file system that is not known counts as CloseToOpen.
const (
	local       Caching = iota // there is no other host
	CloseToOpen                // an open
	nfs                        // an open, if the change gave the folder a new time
	gluster                    // a listing of the folder
)
