package storage_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/internal/storage"
)

func TestMoreThanTheWholeDiskIsRefused(t *testing.T) {
	dir := t.TempDir()
	if small, huge := storage.CheckRoom(dir, 1), storage.CheckRoom(dir, 1<<62); small != nil || !errors.Is(huge, syscall.ENOSPC) {
		t.Error(small, huge)
	}
}
