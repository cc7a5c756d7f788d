package storage

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/internal/storage"
)

var (
	exhaustive = os.Getenv("SHEAF_CHAOS") == "1"
	must       = rig.Must

	// roles are the programs that the test binary can be, by its first argument.
	roles = map[string]func(args []string) error{"rank": playRank}
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	rig.Main(m)
}

// self returns the path of the test binary.
func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	must(t, err)
	return path
}

// sample returns n of the items, or all in the exhaustive form.
func sample[T any](r *rand.Rand, items []T, n int) []T {
	if exhaustive || len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for i, j := range r.Perm(len(items))[:n] {
		picked[i] = items[j]
	}
	return picked
}

// report prints a count of faults, for make chaos to show.
func report(t *testing.T, format string, args ...any) {
	if exhaustive {
		fmt.Printf("%s: %s\n", t.Name(), fmt.Sprintf(format, args...))
	}
}

// folder returns a new folder by the name that Sheaf will use for it.
func folder(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

// clone copies a folder.
func clone(t *testing.T, dir string) string {
	t.Helper()
	copied := folder(t)
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// filesAt returns the file system that a path is on: a mounted model of a shared one, or else
// the local disk. It skips syncs, which only the model of the disk takes notice of.
func filesAt(path string) storage.FS { return hooked(path, func(faultfs.Op) error { return nil }) }

func hooked(path string, hook func(faultfs.Op) error) storage.FS {
	return faultfs.New(faultfs.Hooks{Client: clientAt(path), OnChange: func(op faultfs.Op) error {
		err := hook(op)
		if err == nil && (op.Verb == "sync" || op.Verb == "syncdir") {
			return faultfs.ErrSkip
		}
		return err
	}})
}

// intercept is filesAt with a hook that sees the changes, one at a time and with paths that
// are relative to dir, until stop is called.
func intercept(dir string, hook func(faultfs.Op) error) (_ storage.FS, stop func()) {
	var mu sync.Mutex
	stopped := false
	stop = func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
	}
	return hooked(dir, func(op faultfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if stopped {
			return nil
		}
		op.Path, _ = filepath.Rel(dir, op.Path)
		if op.Target != "" {
			op.Target, _ = filepath.Rel(dir, op.Target)
		}
		return hook(op)
	}), stop
}
