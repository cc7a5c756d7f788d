package storage

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// IsFull reports whether an error is that of a full disk or an exhausted quota.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// CheckRoom reports that the file system of path plainly cannot take so many more
// bytes. It errs on the side of trying: one may compress, or not know its size.
func CheckRoom(path string, bytes int64) error {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil || stat.Blocks == 0 {
		return nil
	}
	if size := float64(stat.Blocks) * float64(stat.Bsize); float64(bytes) > size {
		return fmt.Errorf("%w: it takes %.1f MiB, and the whole file system has %.1f", unix.ENOSPC, float64(bytes)/(1<<20), size/(1<<20))
	}
	return nil
}

// CheckFree is [CheckRoom] for the space that is free now. It suits a file that is written
// beside the one it replaces, and whose size is known.
func CheckFree(path string, bytes int64) error {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil || stat.Blocks == 0 {
		return nil
	}
	if free := float64(stat.Bfree) * float64(stat.Bsize); float64(bytes) > free {
		return fmt.Errorf("%w: it takes %.1f MiB, and the file system has %.1f free", unix.ENOSPC, float64(bytes)/(1<<20), free/(1<<20))
	}
	return nil
}
