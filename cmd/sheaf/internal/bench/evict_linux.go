package bench

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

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
	for _, root := range []string{output, output + ".dir"} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return evictFile(path)
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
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
