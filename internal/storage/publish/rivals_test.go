package publish

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/internal/storage"
)

func revisable(t *testing.T, fsys storage.FS) (path string, revise func(text string) error) {
	path = filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	return path, func(text string) error {
		return Revise(t.Context(), path, "", Options{FS: fsys}, func(r *Revision) error { return os.WriteFile(r.Temporary, []byte(text), 0o666) })
	}
}

func TestOnlyOneOfTwoRevisionsSucceeds(t *testing.T) {
	for _, verb := range []string{"sync", "link", "rename"} {
		var revise func(string) error
		var second error
		raced := false
		fsys := faultfs.OnChange(func(op faultfs.Op) error {
			if op.Verb == verb && !raced {
				raced = true
				second = revise("second")
			}
			return nil
		})
		path, revise := revisable(t, fsys)
		first := revise("first")
		want := "first"
		if first != nil {
			want = "second"
		}
		got, _ := os.ReadFile(path)
		left, _ := os.ReadDir(filepath.Dir(path))
		if !raced || (first == nil) == (second == nil) || string(got) != want || len(left) != 1 {
			t.Errorf("a rival at the %s: errors %v and %v, content %q, files %v", verb, first, second, got, left)
		}
	}
}

func TestAFileThatIsBeingWrittenIsNotRevised(t *testing.T) {
	path, revise := revisable(t, storage.OS)
	holder, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close()
	if err := syscall.Flock(int(holder.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatal(err)
	} else if err := revise("new"); err == nil || !strings.Contains(err.Error(), "open for writing") {
		t.Errorf("beside a writer: %v", err)
	}
	if err := syscall.Flock(int(holder.Fd()), syscall.LOCK_SH); err != nil {
		t.Fatal(err)
	} else if err := revise("new"); err != nil {
		t.Errorf("beside a reader: %v", err)
	}
}

func TestARevisionClearsUpAfterTheDead(t *testing.T) {
	path, revise := revisable(t, storage.OS)
	turn := filepath.Join(filepath.Dir(path), strings.TrimSuffix(mark(path), "-")+".tmp")
	for _, litter := range []string{turn, marked(path)} {
		if err := os.WriteFile(litter, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	err := revise("new")
	if left, _ := os.ReadDir(filepath.Dir(path)); err != nil || len(left) != 1 {
		t.Errorf("got %v, and the files %v", err, left)
	}
}

func TestARevisionKeepsOwnerAndGroup(t *testing.T) {
	path, revise := revisable(t, storage.OS)
	if err := os.Chown(path, 1234, 5678); err != nil {
		tools.Unable(t, "only root can give a file away: %v", err)
	}
	var now syscall.Stat_t
	if err := cmp.Or(revise("new"), syscall.Stat(path, &now)); err != nil || now.Uid != 1234 || now.Gid != 5678 {
		t.Errorf("got %v, and the file belongs to %d:%d", err, now.Uid, now.Gid)
	}
}
