package storage_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/internal/storage"
)

// sharedFiles passes for a shared file system, and counts the calls that open a file there.
type sharedFiles struct {
	storage.System
	opens int
}

func (*sharedFiles) Caching(string, fs.FileInfo) storage.Caching { return storage.CloseToOpen }

func (s *sharedFiles) Stat(path string, followLink bool) (fs.FileInfo, error) {
	s.opens++
	return s.System.Stat(path, followLink)
}

// An open costs a round trip, and a file that is still open at the server is hard to delete.
func TestAFileIsNotOpenedToBeFoundOrPurged(t *testing.T) {
	dir, backend := t.TempDir(), new(sharedFiles)
	fsys, path := storage.On(backend), filepath.Join(dir, "file")
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if !fsys.Exists(path) {
		t.Error("the file was not found")
	}
	if err := fsys.Purge(path, filepath.Join(dir, "trash")); err != nil || fsys.Exists(path) {
		t.Errorf("the file was not purged: %v", err)
	}
	if backend.opens > 0 {
		t.Errorf("it was opened %d times", backend.opens)
	}
}
