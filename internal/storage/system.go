package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

// System is the [Backend] of the operating system.
type System struct{}

var cachingByType = map[string]Caching{"nfs": nfs, "nfs4": nfs, "fuse.glusterfs": gluster}

// devices remembers the caching of each file system, by device number.
var devices sync.Map

func (System) Caching(path string, info fs.FileInfo) Caching {
	device := uint64(info.Sys().(*syscall.Stat_t).Dev)
	if known, ok := devices.Load(device); ok {
		return known.(Caching)
	}
	onDisk, err := isLocal(path)
	if err != nil {
		return CloseToOpen
	}
	kind := local
	if !onDisk {
		kind = cmp.Or(cachingByType[mountType(device)], CloseToOpen)
	}
	devices.Store(device, kind)
	return kind
}

func (System) Reach(dir string) error {
	// Every step does it, and os.Open would make three times the system calls.
	for {
		switch fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0); {
		case err == nil:
			return syscall.Close(fd)
		case !errors.Is(err, syscall.EINTR):
			return &fs.PathError{Op: "open", Path: dir, Err: err}
		}
	}
}

func (s System) Stat(path string, followLink bool) (fs.FileInfo, error) {
	describe := os.Lstat
	if followLink {
		describe = os.Stat
	}
	info, err := describe(path)
	if err != nil || !info.Mode().IsRegular() || s.Caching(path, info) == local {
		return info, err
	}
	file, err := os.OpenFile(path, toRead, 0)
	if IsGone(err) {
		return nil, err
	} else if err != nil {
		return info, nil // it may be described and not read
	}
	defer file.Close()
	return file.Stat()
}

func (System) ReadFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, toRead, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (System) OpenFile(path string, flag int, perm fs.FileMode) (Handle, error) {
	file, err := os.OpenFile(path, flag, perm)
	if err != nil {
		return nil, err
	}
	return &systemFile{File: file, path: path}, nil
}

func (System) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	err = dir.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

func (System) Peek(path string) (fs.FileInfo, error)      { return os.Stat(path) }
func (System) Lstat(path string) (fs.FileInfo, error)     { return os.Lstat(path) }
func (System) Readlink(path string) (string, error)       { return os.Readlink(path) }
func (System) EvalSymlinks(path string) (string, error)   { return filepath.EvalSymlinks(path) }
func (System) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
func (System) Mkdir(path string) error                    { return os.Mkdir(path, 0o777) }
func (System) Rename(from, to string) error               { return os.Rename(from, to) }
func (System) Link(from, to string) error                 { return os.Link(from, to) }
func (System) Symlink(target, path string) error          { return os.Symlink(target, path) }
func (System) Remove(path string) error                   { return os.Remove(path) }
func (System) RemoveAll(path string) error                { return os.RemoveAll(path) }
func (System) Chmod(path string, mode fs.FileMode) error  { return os.Chmod(path, mode) }
func (System) Chown(path string, user, group int) error   { return os.Chown(path, user, group) }

// A systemFile is the [Handle] of the operating system.
type systemFile struct {
	*os.File
	path string
	// alwaysWaits is set once the system has refused a read that must not wait for storage.
	alwaysWaits atomic.Bool
}

func (f *systemFile) Name() string                        { return f.path }
func (f *systemFile) Renamed(path string)                 { f.path = path }
func (f *systemFile) Descriptor() *os.File                { return f.File }
func (f *systemFile) Allocate(offset, length int64) error { return allocate(f.File, offset, length) }
func (f *systemFile) Punch(offset, length int64) error    { return punch(f.File, offset, length) }
func (f *systemFile) Sync() error                         { return f.named(f.File.Sync()) }

func (f *systemFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	return n, f.named(err)
}

// named puts the file's present name in an error.
func (f *systemFile) named(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Path = f.path
	}
	return err
}

// copyStep is how much is copied between looks at the context.
const copyStep = 64 << 20

func (f *systemFile) CopyFrom(ctx context.Context, source Handle, size int64, eager bool) error {
	from := source.Descriptor()
	if clone(f.File, from) {
		return nil
	}
	_, err := from.Seek(0, io.SeekStart)
	err = cmp.Or(err, CheckRoom(f.path, size))
	for at := int64(0); at < size && err == nil; at += copyStep {
		n := min(copyStep, size-at)
		_, err = io.CopyN(f.File, from, n)
		if err == nil && eager {
			startWriteback(f.File, at, n)
		}
		err = cmp.Or(err, context.Cause(ctx))
	}
	return err
}
