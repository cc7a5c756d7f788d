package table_test

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
)

// A closeWatcher takes a folder for a shared one, and notes each finding that is read
// before its writer has closed it. Close-to-open consistency promises nothing of such a read.
type closeWatcher struct {
	dir string

	mu     sync.Mutex
	closed map[string]bool
	looks  int
	early  []string
}

func (c *closeWatcher) Observe(op faultfs.Op) error {
	if !strings.Contains(op.Path, ".team/") {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch op.Verb {
	case "close":
		c.closed[op.Path] = true
	case "look":
		if !c.closed[op.Path] {
			c.early = append(c.early, op.Path)
		}
		c.looks++
	}
	return nil
}

func TestFindingsAreClosedBeforeAnotherRankOpensThem(t *testing.T) {
	const ranks = 4
	c := &closeWatcher{dir: t.TempDir(), closed: map[string]bool{}}
	must(t, convertOn(t, faultfs.New(faultfs.Hooks{Client: c.Observe}), ranks, source(), filepath.Join(c.dir, "out.h5"))...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.looks < ranks*ranks || len(c.early) > 0 {
		t.Errorf("there were %d fresh looks at findings, and these came too early: %v", c.looks, c.early)
	}
	wantFiles(t, c.dir, 1)
}

func TestABPFileIsPublishedThroughTheGivenFileSystem(t *testing.T) {
	target := filepath.Join(t.TempDir(), "out.bp")
	fsys := faultfs.OnChange(func(op faultfs.Op) error {
		if op.Path == target || op.Target == target {
			return syscall.ENOSPC
		}
		return nil
	})
	if err := convertOn(t, fsys, 1, source(), target)[0]; !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a full disk gives %v", err)
	}
	wantFiles(t, filepath.Dir(target), 0)
}
