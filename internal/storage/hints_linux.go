package storage

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// allocate spares ext4 and XFS their page-by-page reservations. On network
// file systems it would cost a round trip and gain nothing.
func allocate(f *os.File, offset, length int64) error {
	fd := int(f.Fd())
	var stat unix.Statfs_t
	if unix.Fstatfs(fd, &stat) != nil || stat.Type != unix.EXT4_SUPER_MAGIC && stat.Type != unix.XFS_SUPER_MAGIC {
		return nil
	}
	// An allocation that fails keeps what it has got, and so would leave the disk full for everyone.
	if free := int64(stat.Bfree * uint64(stat.Bsize)); length > free {
		if info, err := f.Stat(); err == nil && offset+length-info.Size() > free {
			return &fs.PathError{Op: "allocate", Path: f.Name(), Err: unix.ENOSPC}
		}
	}
	err := unix.Fallocate(fd, 0, offset, length)
	if err == nil || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINTR) {
		return nil
	}
	return &fs.PathError{Op: "allocate", Path: f.Name(), Err: err}
}

func punch(f *os.File, offset, length int64) error {
	err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
	if err == nil || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return &fs.PathError{Op: "punch", Path: f.Name(), Err: err}
}

// startWriteback does not wait, and leaves any error to the next sync.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// clone reports whether it could make an empty file share all blocks of another.
func clone(to, from *os.File) bool { return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) == nil }

func dropCache(f *os.File) { _ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }

func willRead(f *os.File, offset, length int64) {
	_ = unix.Fadvise(int(f.Fd()), offset, length, unix.FADV_WILLNEED)
}

// StillNames reports cheaply that path leads to the file that info describes. False proves nothing.
// It asks for no time: once that has been read, the kernel logs a new one with the next write.
func (s FS) StillNames(path string, info fs.FileInfo) bool {
	var now unix.Statx_t
	was := info.Sys().(*syscall.Stat_t)
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO, &now)
	return err == nil && now.Ino == was.Ino && unix.Mkdev(now.Dev_major, now.Dev_minor) == was.Dev && s.sys().Caching(path, info) == local
}
