package storage

import (
	"errors"
	"os"
	"syscall"
)

func (f *File) lock(how int) error {
	return syscall.Flock(int(f.Descriptor().Fd()), how|syscall.LOCK_NB)
}

// Flag shows [FS.InUse] that the file is being worked on, until it is closed or the process
// dies. It reports false if another program has the exclusive lock, as HDF5's writers do.
// Where there are no locks it does nothing.
func (f *File) Flag() bool { return !errors.Is(f.lock(syscall.LOCK_SH), syscall.EWOULDBLOCK) }

// InUse reports whether a file is known to be flagged.
func (s FS) InUse(path string) bool {
	f, err := s.openFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(f.lock(syscall.LOCK_EX), syscall.EWOULDBLOCK)
}

// RemoveAbandoned removes a file that is known not to be flagged, if it can.
func (s FS) RemoveAbandoned(path string) {
	f, err := s.openFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer f.Close()
	if f.lock(syscall.LOCK_EX) != nil {
		return
	}
	// The name may have gone to another file before the lock was had.
	locked, _ := f.Stat()
	if named, _ := s.sys().Lstat(path); os.SameFile(locked, named) {
		_ = s.Remove(path)
	}
}
