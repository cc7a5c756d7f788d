// Package faultfs is a storage backend for tests. It works on real files, and shows each call to
// hooks first, which may fail it, hold it up or record it.
package faultfs

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/sheaf/sheaf/internal/storage"
)

// An Op is one call.
type Op struct {
	// Verb is that of a change: create, write, allocate, punch, truncate, sync, syncdir, mkdir,
	// rename, link, symlink, remove or removeall. A Client also sees reach, look, open, read and close.
	Verb   string
	Path   string
	Target string         // of a rename or link
	File   storage.Handle // through which it is done, if any
	Offset int64          // of a read, a write, an allocation, a hole or a new end
	Length int64          // of an allocation or a hole
	Data   []byte         // of a read or a write; valid only during the hook
}

// ErrSkip, from OnChange, has a sync succeed at once. A test that models the disk
// has no use for waiting on the real one.
var ErrSkip = errors.New("skip this sync")

// Hooks see the calls. An error from either fails the call.
type Hooks struct {
	// OnChange is called before every change.
	OnChange func(Op) error
	// Client, if set, makes the files pass for those of a shared file system, whose client it
	// models. It is called before every change that OnChange lets through, and before reach,
	// look and close. It is called after open and read, and may change what was read.
	Client func(Op) error
}

// New returns a file system with the hooks.
func New(hooks Hooks) storage.FS { return storage.On(&backend{hooks: hooks}) }

// OnChange returns a file system that has only that hook.
func OnChange(hook func(Op) error) storage.FS { return New(Hooks{OnChange: hook}) }

type backend struct {
	storage.System
	hooks Hooks
}

func call(hook func(Op) error, op Op) error {
	if hook == nil {
		return nil
	}
	if err := hook(op); err != nil {
		return &fs.PathError{Op: op.Verb, Path: op.Path, Err: err}
	}
	return nil
}

func (b *backend) observe(op Op) error { return call(b.hooks.Client, op) }

func (b *backend) change(op Op, do func() error) error {
	err := call(b.hooks.OnChange, op)
	if errors.Is(err, ErrSkip) && (op.Verb == "sync" || op.Verb == "syncdir") {
		return b.observe(op)
	}
	if err == nil {
		err = b.observe(op)
	}
	if err != nil {
		return err
	}
	return do()
}

func look[T any](b *backend, path string, use func(string) (T, error)) (result T, err error) {
	if err := b.observe(Op{Verb: "look", Path: path}); err != nil {
		return result, err
	}
	return use(path)
}

func (b *backend) Caching(path string, info fs.FileInfo) storage.Caching {
	if b.hooks.Client != nil {
		return storage.CloseToOpen
	}
	return b.System.Caching(path, info)
}

func (b *backend) Reach(dir string) error {
	if err := b.observe(Op{Verb: "reach", Path: dir}); err != nil {
		return err
	}
	return b.System.Reach(dir)
}

func (b *backend) Stat(path string, followLink bool) (fs.FileInfo, error) {
	return look(b, path, func(path string) (fs.FileInfo, error) { return b.System.Stat(path, followLink) })
}

func (b *backend) Lstat(path string) (fs.FileInfo, error) { return look(b, path, b.System.Lstat) }

func (b *backend) Readlink(path string) (string, error) { return look(b, path, b.System.Readlink) }

func (b *backend) ReadDir(path string) ([]fs.DirEntry, error) { return look(b, path, b.System.ReadDir) }

func (b *backend) ReadFile(path string) ([]byte, error) { return look(b, path, b.System.ReadFile) }

func (b *backend) OpenFile(path string, flag int, perm fs.FileMode) (_ storage.Handle, err error) {
	f := &file{backend: b}
	open := func() (err error) {
		f.Handle, err = b.System.OpenFile(path, flag, perm)
		return err
	}
	if flag&os.O_CREATE != 0 {
		err = b.change(Op{Verb: "create", Path: path}, open)
	} else {
		_, err = look(b, path, func(string) (any, error) { return nil, open() })
	}
	if err != nil {
		return nil, err
	}
	if err := b.observe(f.op("open", 0, 0, nil)); err != nil {
		return nil, errors.Join(err, f.Handle.Close())
	}
	return f, nil
}

func (b *backend) Mkdir(path string) error {
	return b.change(Op{Verb: "mkdir", Path: path}, func() error { return b.System.Mkdir(path) })
}

func (b *backend) Rename(from, to string) error {
	return b.change(Op{Verb: "rename", Path: from, Target: to}, func() error { return b.System.Rename(from, to) })
}

func (b *backend) Link(from, to string) error {
	return b.change(Op{Verb: "link", Path: from, Target: to}, func() error { return b.System.Link(from, to) })
}

func (b *backend) Symlink(target, path string) error {
	return b.change(Op{Verb: "symlink", Path: path}, func() error { return b.System.Symlink(target, path) })
}

func (b *backend) Remove(path string) error {
	return b.change(Op{Verb: "remove", Path: path}, func() error { return b.System.Remove(path) })
}

func (b *backend) RemoveAll(path string) error {
	return b.change(Op{Verb: "removeall", Path: path}, func() error { return b.System.RemoveAll(path) })
}

func (b *backend) SyncDir(path string) error {
	return b.change(Op{Verb: "syncdir", Path: path}, func() error { return b.System.SyncDir(path) })
}

type file struct {
	storage.Handle
	backend *backend
}

func (f *file) op(verb string, offset, length int64, data []byte) Op {
	return Op{Verb: verb, Path: f.Name(), File: f, Offset: offset, Length: length, Data: data}
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.Handle.ReadAt(p, offset)
	if failure := f.backend.observe(f.op("read", offset, 0, p[:n])); failure != nil {
		return 0, failure
	}
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.backend.change(f.op("write", offset, 0, p), func() error {
		n, err = f.Handle.WriteAt(p, offset)
		return err
	})
	return n, err
}

func (f *file) Allocate(offset, length int64) error {
	return f.backend.change(f.op("allocate", offset, length, nil), func() error { return f.Handle.Allocate(offset, length) })
}

func (f *file) Punch(offset, length int64) error {
	return f.backend.change(f.op("punch", offset, length, nil), func() error { return f.Handle.Punch(offset, length) })
}

func (f *file) Truncate(size int64) error {
	return f.backend.change(f.op("truncate", size, 0, nil), func() error { return f.Handle.Truncate(size) })
}

// CopyFrom counts as an allocation, since the kernel moves the bytes.
func (f *file) CopyFrom(ctx context.Context, from storage.Handle, size int64, eager bool) error {
	return f.backend.change(f.op("allocate", 0, size, nil), func() error { return f.Handle.CopyFrom(ctx, from, size, eager) })
}

func (f *file) Sync() error { return f.backend.change(f.op("sync", 0, 0, nil), f.Handle.Sync) }

func (f *file) Close() error {
	return errors.Join(f.backend.observe(f.op("close", 0, 0, nil)), f.Handle.Close())
}
