package storage

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAnAllocationThatCannotFitTakesNoSpace(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var system unix.Statfs_t
	if err := unix.Statfs(file.Name(), &system); err != nil {
		t.Fatal(err)
	}
	err = allocate(file, 0, int64(system.Blocks*uint64(system.Bsize)))
	if allocates := system.Type == unix.EXT4_SUPER_MAGIC || system.Type == unix.XFS_SUPER_MAGIC; errors.Is(err, unix.ENOSPC) != allocates {
		t.Errorf("on a file system of type %#x, the error is %v", system.Type, err)
	}
	if info, err := file.Stat(); err != nil || info.Size() != 0 {
		t.Errorf("the file has grown: %v, %v", info, err)
	}
}
