//go:build netfs

package netfs

import (
	"fmt"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/internal/storage"
)

// The storage layer's rule, by itself: b sees each change that a has just made, although it
// had looked just before.
func TestFreshLook(t *testing.T) {
	s := newSite(t, 0)
	expect := func(name, want string) {
		t.Helper()
		if got, err := storage.OS.ReadFile(s.on('b', name)); string(got) != want || (want == "") != storage.IsGone(err) {
			t.Fatalf("b reads %q from %s, and not %q: %v", got, name, want, err)
		}
	}
	write := func(name, text string) { rig.Must(t, storage.OS.WriteNew(s.on('a', name), []byte(text), 0o666, true)) }
	for round := range rounds(3, 10) {
		first, second := fmt.Sprint("first ", round), fmt.Sprint("the second ", round)
		expect("x", "")
		write("x", first)
		expect("x", first)

		file, err := storage.OS.Open(s.on('a', "x"))
		rig.Must(t, err)
		_, err = file.WriteAt([]byte(second), 0)
		rig.Must(t, err)
		rig.Must(t, file.Sync())
		expect("x", second)
		rig.Must(t, file.Close())

		write("y", first)
		rig.Must(t, storage.OS.Rename(s.on('a', "x"), s.on('a', "z")))
		expect("x", "")
		expect("z", second)
		rig.Must(t, storage.OS.Rename(s.on('a', "y"), s.on('a', "z")))
		expect("z", first)
		rig.Must(t, storage.OS.Remove(s.on('a', "z")))
		expect("z", "")
	}
}

// A server may stamp two changes of a folder with one time. A client that has looked between them
// then finds the folder unchanged, and keeps its view for good.
func TestChangesInOneTick(t *testing.T) {
	t.Parallel()
	s := &site{t: t, folder: "coarse"}
	rig.Must(t, storage.OS.EnsureDir(s.on('a', "")))
	for round := range 5 {
		name := fmt.Sprint(round)
		if storage.OS.Exists(s.on('b', name)) {
			t.Fatalf("b sees the folder %s too soon", name)
		}
		rig.Must(t, storage.OS.Mkdir(s.on('a', name)))
		if !storage.OS.Exists(s.on('b', name)) {
			t.Fatalf("b does not see the folder %s", name)
		}
	}
}
