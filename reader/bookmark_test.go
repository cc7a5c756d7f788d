package reader_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

func TestABookmarkKeepsItsStepsOrFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a name with spaces.bp")
	write := func(steps int) *jobtest.Job {
		job := jobtest.Create(t, path, 1, worker.Options{Replace: true})
		for range steps {
			addStep(t, job)
		}
		return job
	}
	job := write(2)
	bookmark := open(t, path).Bookmark()
	addStep(t, job)
	job.Close()
	f, err := reader.Reopen(bookmark)
	must(t, err)
	if f.Steps() != 2 || f.Bookmark() != bookmark {
		t.Errorf("%q opens %d steps, as %q", bookmark, f.Steps(), f.Bookmark())
	}
	must(t, f.Close())
	write(3).Close()
	if _, err := reader.Reopen(bookmark); !errors.Is(err, reader.ErrNotFound) {
		t.Errorf("after another run it gives %v", err)
	}
	if _, err := reader.Reopen(path); err == nil {
		t.Error("a path passes for a bookmark")
	}
}

func TestABookmarkOfAFileThatADIOSWrote(t *testing.T) {
	for _, name := range []string{"adios2_bp4.bp", "adios2_bp5.bp"} {
		for _, grows := range []bool{false, true} {
			path := filepath.Join(t.TempDir(), name)
			must(t, os.CopyFS(path, os.DirFS("../internal/bp/adios/testdata/"+name)))
			first := open(t, path)
			second, err := reader.Reopen(first.Bookmark())
			must(t, err)
			must(t, first.CheckRewritten(), second.CheckRewritten())

			index := filepath.Join(path, "md.0")
			info, err := os.Stat(index)
			must(t, err, os.Chtimes(index, time.Time{}, time.Unix(1, 0)))
			if grows {
				must(t, os.Truncate(index, info.Size()+8))
			}
			_, err = reader.Reopen(first.Bookmark())
			if !errors.Is(err, reader.ErrNotFound) || !errors.Is(second.CheckRewritten(), reader.ErrNotFound) {
				t.Errorf("%s: after a change, reopening gives %v, and the copy's check %v", name, err, second.CheckRewritten())
			}
			if err := first.CheckRewritten(); (err == nil) != grows {
				t.Errorf("%s: the first reader's check gives %v, where the index has grown: %t", name, err, grows)
			}
			must(t, second.Close())
		}
	}
}
