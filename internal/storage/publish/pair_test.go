package publish_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

func pair(t *testing.T, fsys storage.FS, dir string, replace bool, write func(string) error) error {
	return publish.Pair(t.Context(), filepath.Join(dir, "out"), filepath.Join(dir, "side"), publish.Options{FS: fsys, Replace: replace}, write,
		func(w io.Writer) error {
			_, err := io.WriteString(w, "new")
			return err
		})
}

func TestPairIsAllOldOrAllNew(t *testing.T) {
	for _, before := range []files{nil, {"out": "old"}, {"side": "old"}, {"out": "old", "side": "old"}} {
		for fault, reached := 1, true; reached; fault++ {
			dir, done := folderWith(t, before), 0
			fsys := faultfs.OnChange(func(op faultfs.Op) error {
				if op.Verb == "remove" {
					return nil
				} else if done++; done == fault {
					return syscall.EIO
				}
				return nil
			})
			err := pair(t, fsys, dir, before != nil, writing("new"))
			if reached = done >= fault; reached != errors.Is(err, syscall.EIO) {
				t.Errorf("%v, fault %d: got %v", before, fault, err)
			}
			switch {
			case err == nil:
				wantFiles(t, dir, files{"out": "new", "side": "new"})
			case strings.Contains(err.Error(), "is in place"):
				wantVisible(t, dir, files{"out": "new", "side": "new"})
			default:
				wantFiles(t, dir, before)
			}
		}
	}
}

func TestPairOverwritesNeither(t *testing.T) {
	for _, name := range []string{"out", "side"} {
		early, late := folderWith(t, files{name: "other"}), t.TempDir()
		for dir, write := range map[string]func(string) error{
			early: func(string) error { return errors.New("the work was begun") },
			late:  func(string) error { return writing("other")(filepath.Join(late, name)) },
		} {
			if err := pair(t, storage.OS, dir, false, write); !errors.Is(err, fs.ErrExist) {
				t.Errorf("%s: got %v, want ErrExist", name, err)
			}
			wantFiles(t, dir, files{name: "other"})
		}
	}
}
