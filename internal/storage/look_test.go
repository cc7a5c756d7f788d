package storage_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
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

// countedFiles counts the looks at folders.
type countedFiles struct {
	storage.Backend
	looks int
}

func (c *countedFiles) Peek(path string) (fs.FileInfo, error) {
	c.looks++
	return c.Backend.Peek(path)
}

func TestOnlyTheNamesOfALocalOutputAreNotRevalidated(t *testing.T) {
	dir := t.TempDir()
	if storage.OS.Shared(dir) {
		tools.Unable(t, "the temporary folder is not on a local disk")
	}
	for _, c := range []struct {
		backend     storage.Backend
		name        string
		revalidated bool
	}{
		{storage.System{}, "out", false},
		{storage.System{}, "out/part", false},
		{storage.System{}, "outer/part", true},
		{new(sharedFiles), "out", true},
	} {
		counted := &countedFiles{Backend: c.backend}
		fsys := storage.On(counted).For(filepath.Join(dir, "out"))
		counted.looks = 0
		fsys.Exists(filepath.Join(dir, c.name))
		if (counted.looks > 0) != c.revalidated {
			t.Errorf("%s on %T took %d looks", c.name, c.backend, counted.looks)
		}
	}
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
