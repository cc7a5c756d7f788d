package storage

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// A File is open for reading and writing at offsets. What another host writes after the
// open may show in it late or never.
type File struct {
	Handle
	fsys FS
}

// toRead opens a file for reading. Without O_NONBLOCK, a named pipe in its place would wait for a writer.
const toRead = os.O_RDONLY | syscall.O_NONBLOCK

func (s FS) openFile(path string, flag int, perm fs.FileMode) (*File, error) {
	handle, err := s.sys().OpenFile(path, flag, perm)
	if err != nil {
		return nil, err
	}
	return &File{handle, s}, nil
}

// Create makes a new file, failing with fs.ErrExist if the name is taken.
func (s FS) Create(path string, perm fs.FileMode) (file *File, err error) {
	err = s.change(func() error {
		file, err = s.openFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
		return err
	}, path)
	return file, err
}

// Open opens a file that exists.
func (s FS) Open(path string) (*File, error) {
	return look(s, path, func(path string) (*File, error) { return s.openFile(path, os.O_RDWR, 0) })
}

// OpenToRead is Open for reading alone.
func (s FS) OpenToRead(path string) (*File, error) {
	return look(s, path, func(path string) (*File, error) { return s.openFile(path, toRead, 0) })
}

// OpenOften is to Open as [FS.StatOften] is to Stat, for a file that is only written.
func (s FS) OpenOften(path string) (*File, error) {
	if s.cachingAt(path) == gluster {
		if file, err := s.openFile(path, os.O_RDWR, 0); err == nil {
			return file, nil
		}
	}
	return s.Open(path)
}

// WriteNew creates a file that holds data, and syncs it on request.
func (s FS) WriteNew(path string, data []byte, perm fs.FileMode, sync bool) error {
	f, err := s.Create(path, perm)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	if err == nil && sync {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// SyncFile makes the contents of the file at path durable.
func (s FS) SyncFile(path string) error {
	f, err := s.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// DropCache has this host forget the pages that it has read. An open alone does not
// while a process here has the file open for writing.
func (f *File) DropCache() { dropCache(f.Descriptor()) }

// WillRead has storage start on a range that is about to be read. It does not wait, and is only a hint.
func (f *File) WillRead(offset, length int64) { willRead(f.Descriptor(), offset, length) }

// Rename gives an open file another name. It is closed meanwhile, since BeeGFS moves no
// open file to another folder. After a failure it may be closed for good.
func (f *File) Rename(to string) error {
	if err := f.Close(); err != nil {
		return err
	}
	if err := f.fsys.Rename(f.Name(), to); err != nil {
		return err
	}
	again, err := f.fsys.Open(to)
	if err == nil {
		f.Handle = again.Handle
	}
	return err
}
