package publish_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

type files = map[string]string

func writing(content string) func(string) error {
	return func(path string) error { return os.WriteFile(path, []byte(content), 0o666) }
}

// folderWith returns a new folder that holds the given files.
func folderWith(t *testing.T, contents files) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		if err := writing(content)(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func wantFiles(t *testing.T, dir string, want files) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	got := files{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		got[entry.Name()] = string(content)
	}
	if !maps.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
}

// failing returns a file system on which the given verbs fail.
func failing(verbs map[string]error) storage.FS {
	return faultfs.OnChange(func(op faultfs.Op) error { return verbs[op.Verb] })
}

func TestOrderOfOperations(t *testing.T) {
	for opts, want := range map[publish.Options]string{
		{}:                            "create sync link remove syncdir",
		{Replace: true}:               "create sync rename remove syncdir",
		{NoSync: true}:                "create link remove",
		{Replace: true, NoSync: true}: "create rename remove",
	} {
		var verbs []string
		opts.FS = faultfs.OnChange(func(op faultfs.Op) error {
			verbs = append(verbs, op.Verb)
			return nil
		})
		dir, name := t.TempDir(), strings.Repeat("n", 255)
		err := publish.File(t.Context(), filepath.Join(dir, name), opts, writing("new"))
		if got := strings.Join(verbs, " "); err != nil || got != want {
			t.Errorf("%+v: did %q with error %v, want %q", opts, got, err, want)
		}
		wantFiles(t, dir, files{name: "new"})
	}
}

func TestFailures(t *testing.T) {
	old, replace := files{"out": "old"}, publish.Options{Replace: true}
	for name, test := range map[string]struct {
		opts          publish.Options
		verbs         map[string]error
		before, after files
	}{
		"create":   {replace, map[string]error{"create": syscall.EIO}, old, old},
		"sync":     {replace, map[string]error{"sync": syscall.EIO}, old, old},
		"rename":   {replace, map[string]error{"rename": syscall.EIO}, old, old},
		"syncdir":  {replace, map[string]error{"syncdir": syscall.EIO}, old, files{"out": "new"}},
		"link":     {verbs: map[string]error{"link": syscall.EIO}},
		"fallback": {verbs: map[string]error{"link": syscall.EPERM, "rename": syscall.EIO}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, test.before)
			test.opts.FS = failing(test.verbs)
			err := publish.File(t.Context(), filepath.Join(dir, "out"), test.opts, writing("new"))
			if !errors.Is(err, syscall.EIO) {
				t.Errorf("got %v, want EIO", err)
			}
			wantFiles(t, dir, test.after)
		})
	}
}

func TestAbandonedWrite(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := folderWith(t, files{"out": "old"})
	for _, test := range []struct {
		want  error
		write func(string) error
	}{
		{syscall.ENOSPC, func(string) error { return syscall.ENOSPC }},
		{context.Canceled, func(path string) error { cancel(); return writing("new")(path) }},
	} {
		err := publish.File(ctx, filepath.Join(dir, "out"), publish.Options{Replace: true}, test.write)
		if !errors.Is(err, test.want) {
			t.Errorf("got %v, want %v", err, test.want)
		}
		wantFiles(t, dir, files{"out": "old"})
	}
}

func TestRefusedBeforeWriting(t *testing.T) {
	dir := folderWith(t, files{"out": "old"})
	for _, test := range []struct {
		target  string
		replace bool
		want    string
	}{
		{dir + "/out", false, "already exists"},
		{dir, true, "not a regular file"},
		{dir + "/missing/out", false, "/missing/: no such file"},
		{dir + "/out/below", false, "not a directory"},
		{dir + "/" + strings.Repeat("n", 300), false, "too long"},
		{"", false, "empty"},
	} {
		err := publish.File(t.Context(), test.target, publish.Options{Replace: test.replace}, func(string) error {
			return errors.New("write was called")
		})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.target, err, test.want)
		}
	}
	wantFiles(t, dir, files{"out": "old"})
}

func TestRaceHasOneWinner(t *testing.T) {
	for name, link := range map[string]error{"links": nil, "no links": syscall.ENOTSUP} {
		t.Run(name, func(t *testing.T) {
			fsys := failing(map[string]error{"link": link})
			dir, results := t.TempDir(), make([]error, 8)
			var started, finished sync.WaitGroup
			started.Add(len(results))
			for i := range results {
				finished.Go(func() {
					results[i] = publish.File(t.Context(), dir+"/out", publish.Options{FS: fsys, NoSync: true}, func(path string) error {
						started.Done()
						started.Wait() // all have seen that the name is free
						return writing(fmt.Sprint(i))(path)
					})
				})
			}
			finished.Wait()
			winner := slices.Index(results, nil)
			for i, err := range results {
				if i != winner && !errors.Is(err, fs.ErrExist) {
					t.Errorf("writer %d lost to %d with %v", i, winner, err)
				}
			}
			wantFiles(t, dir, files{"out": fmt.Sprint(winner)})
		})
	}
}
