package bench

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// evict drops the files of an output from the page cache, and leaves all other files there.
func evict(output string) error {
	var system unix.Statfs_t
	if err := unix.Statfs(output, &system); err != nil {
		return err
	}
	if system.Type == unix.TMPFS_MAGIC {
		return errors.New("tmpfs keeps its files in memory: choose a disk with --dir")
	}
	return eachFile(output, evictFile)
}

// evictFile syncs first, because the kernel drops only clean pages.
func evictFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); err != nil {
		return err
	}
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}
