package publish_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

// visible returns what a reader finds under the names that are not hidden.
func visible(t *testing.T, dir string) files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	found := files{}
	for _, entry := range entries {
		if content, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			found[entry.Name()] = string(content)
		}
	}
	return found
}

func wantVisible(t *testing.T, dir string, want files) {
	t.Helper()
	if got := visible(t, dir); !maps.Equal(got, want) {
		t.Errorf("the folder shows %v, want %v", got, want)
	}
}

func replaceThree(t *testing.T, fsys storage.FS, dir, content string) error {
	targets := []string{filepath.Join(dir, "a"), filepath.Join(dir, "b"), filepath.Join(dir, "c")}
	return publish.Files(targets, publish.Options{FS: fsys, Replace: true}, func(g *publish.Group) (err error) {
		for i := range targets {
			err = errors.Join(err, g.Write(t.Context(), i, writing(content)))
		}
		return err
	})
}

// crashAt lets no change through from the n-th on, as if the process had died there.
func crashAt(n int, act func(storage.FS)) (reached bool) {
	act(faultfs.OnChange(func(op faultfs.Op) error {
		n--
		if n <= 0 {
			reached = true
			return syscall.EIO
		}
		if strings.HasPrefix(op.Verb, "sync") {
			return faultfs.ErrSkip
		}
		return nil
	}))
	return reached
}

func TestACrashLeavesAllOldFilesOrAllNewOnes(t *testing.T) {
	for crash, reached := 1, true; reached; crash++ {
		dir := folderWith(t, files{"a": "old", "other": "old"})
		if err := os.Symlink("other", filepath.Join(dir, "c")); err != nil {
			t.Fatal(err)
		}
		// The second attempt begins with what the first has left.
		for _, content := range []string{"new", "newer"} {
			before, after := visible(t, dir), files{"a": content, "b": content, "c": content, "other": "old"}
			reached = crashAt(crash, func(fsys storage.FS) { _ = replaceThree(t, fsys, dir, content) })
			if got := visible(t, dir); !maps.Equal(got, after) && (!reached || !maps.Equal(got, before)) {
				t.Fatalf("a crash at change %d has turned %v into %v", crash, before, got)
			}
		}
		if err := replaceThree(t, storage.OS, dir, "last"); err != nil {
			t.Fatal(err)
		}
		wantVisible(t, dir, files{"a": "last", "b": "last", "c": "last", "other": "old"})
		if info, err := os.Lstat(filepath.Join(dir, "a")); err != nil || !info.Mode().IsRegular() {
			t.Fatalf("after a crash at change %d, the next run has not left a plain file: %v", crash, err)
		}
	}
}

func TestEachPhaseOfAnExchangeIsSyncedBeforeTheNext(t *testing.T) {
	dir := folderWith(t, files{"a": "old", "b": "old", "c": "old"})
	var phases []string
	fsys := faultfs.OnChange(func(op faultfs.Op) error {
		phase := op.Verb
		if op.Verb == "rename" && filepath.Base(op.Target) == "current" {
			phase = "turn"
		}
		matters := strings.Contains(" link rename turn syncdir removeall ", " "+phase+" ")
		if matters && (len(phases) == 0 || phases[len(phases)-1] != phase) {
			phases = append(phases, phase)
		}
		return nil
	})
	err := replaceThree(t, fsys, dir, "new")
	if got := strings.Join(phases, " "); err != nil || got != "link syncdir rename syncdir turn syncdir rename syncdir removeall" {
		t.Error(got, err)
	}
}

// BeeGFS does not let a file leave its folder while a reader has it open.
func TestAFailedExchangePutsBackFilesThatCannotChangeFolder(t *testing.T) {
	old := files{"a": "old", "b": "old", "c": "old"}
	dir := folderWith(t, old)
	fsys := faultfs.OnChange(func(op faultfs.Op) error {
		info, err := os.Lstat(op.Path)
		switch {
		case op.Verb != "rename":
		case filepath.Base(op.Target) == "current":
			return syscall.EIO
		case err == nil && info.Mode().IsRegular() && filepath.Dir(op.Path) != filepath.Dir(op.Target):
			return syscall.EBUSY
		}
		return nil
	})
	if err := replaceThree(t, fsys, dir, "new"); !errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EBUSY) {
		t.Errorf("got %v", err)
	}
	wantFiles(t, dir, old)
}

func TestSeveralFilesAreReplacedWithoutLinks(t *testing.T) {
	for _, verb := range []string{"link", "symlink"} {
		t.Run(verb, func(t *testing.T) {
			dir := folderWith(t, files{"a": "old", "c": "old"})
			fsys := failing(map[string]error{verb: syscall.EPERM})
			if err := replaceThree(t, fsys, dir, "new"); err != nil {
				t.Fatal(err)
			}
			wantFiles(t, dir, files{"a": "new", "b": "new", "c": "new"})
		})
	}
}
