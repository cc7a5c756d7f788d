package publish_test

import (
	"errors"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

func TestSeveralNamesAreAllOldOrAllNew(t *testing.T) {
	for kind, write := range map[string]func(dir string, opts publish.Options) error{
		"Folder": func(dir string, opts publish.Options) error {
			return publish.Folder(t.Context(), dir, []string{"a", "b", "c"}, opts, func(temporary string) error {
				return errors.Join(writing("new")(temporary+"/a"), writing("new")(temporary+"/b"), writing("new")(temporary+"/c"))
			})
		},
		"Files": func(dir string, opts publish.Options) error {
			targets := []string{filepath.Join(dir, "a"), filepath.Join(dir, "b"), filepath.Join(dir, "c")}
			return publish.Files(targets, opts, func(g *publish.Group) (err error) {
				for i := range targets {
					err = errors.Join(err, g.Write(t.Context(), i, writing("new")))
				}
				return err
			})
		},
	} {
		before := files{"a": "old", "c": "old", "other": "mine"}
		for fault, reached := 1, true; reached; fault++ {
			dir, done := folderWith(t, before), 0
			fsys := faultfs.OnChange(func(op faultfs.Op) error {
				if op.Verb != "rename" {
					return nil
				} else if done++; done == fault {
					return syscall.EIO
				}
				return nil
			})
			err := write(dir, publish.Options{FS: fsys, Replace: true, NoSync: true})
			if reached = done >= fault; reached != errors.Is(err, syscall.EIO) || !reached && fault < 5 {
				t.Errorf("%s, fault %d: got %v", kind, fault, err)
			} else if reached && strings.Contains(err.Error(), "is in place") {
				wantVisible(t, dir, files{"a": "new", "b": "new", "c": "new", "other": "mine"})
			} else if reached {
				wantFiles(t, dir, before)
			} else {
				wantFiles(t, dir, files{"a": "new", "b": "new", "c": "new", "other": "mine"})
			}
		}
	}
}
