package h5pack_test

import (
	"os"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

func deskWith(t *testing.T, files map[string]string) desk {
	t.Parallel()
	return desk{t, writeFiles(t, t.TempDir(), files)}
}

func TestPartitionsOfAnEarlierPackAreNotJoined(t *testing.T) {
	d := deskWith(t, map[string]string{"dataset.csv": "n,l\n1,[]\n2,[]\n3,[]\n4,[]\n", "h5pack.yaml": configOf("n n int8", "l l listint8")})
	d.expect(0, "pack -d set -o o -p 4 --no-sync")
	d.expect(0, "pack -d set -o o -p 2 --create-virtual --force --no-sync", "2 partitions of the same name, from o.pt2.h5")
	d.expect(1, "virtual . -o all", "o.pt2.h5 is not in o.sha256")
	d.expect(0, "virtual . -o all -s *pt[01]* --no-sync", "joined 2 files")
	// A field of empty lists takes nothing from the partitions.
	d.expect(0, "show o.h5 -r -1", "row 3", "l: []", "n: 4")
}

func TestPathsLeadOutOfALinkedFolder(t *testing.T) {
	d := deskWith(t, map[string]string{
		"far/set/h5pack.yaml": configOf("s s audioint16"), "far/set/dataset.csv": "s\n../a.wav\n", "far/other.csv": "s\n../a.wav\n",
		"far/a.wav": waveOf(t, make([]int16, 7), 8000, 1),
		"a.wav":     waveOf(t, make([]int16, 9), 8000, 1),
		"top.csv":   "s\nlink/../a.wav\n",
	})
	rig.Must(t, os.Symlink("far/set", d.dir+"/link"))
	d.expect(0, "init far/other.csv -d set -o link/other.yaml --no-sync", "as_audioint16")
	d.expect(0, "init top.csv -d set --no-sync", "as_audioint16")
	for _, config := range []string{"link/h5pack.yaml", "link/other.yaml", "link/../set/h5pack.yaml", "h5pack.yaml"} {
		d.expect(0, "pack -d set -o o --force --no-sync -c "+config)
		d.expect(0, "show o.h5", "s: a.wav", "7 frames")
	}
}

func TestUnpackReplacesOnlyAnUnpacking(t *testing.T) {
	sound := waveOf(t, make([]int16, 7), 8000, 1)
	d := deskWith(t, map[string]string{
		"set/h5pack.yaml": configOf("s s audioint16") + `    attrs: {title: "“q”", note: "\ta\n\_b"}`,
		"set/dataset.csv": "s\ndata/s/a.wav\n", "set/data/s/a.wav": sound, "set/data/s/unlisted.wav": sound,
	})
	d.expect(0, "pack -c set/h5pack.yaml -d set -o set --no-sync")
	d.expect(1, "unpack set.h5 --overwrite", "not from an earlier unpack")
	d.expect(0, "unpack set.h5 -o copy --no-sync")
	d.expect(0, "unpack set.h5 -o copy --no-sync --overwrite")
	d.expect(0, "pack -c copy/h5pack.yaml -d copy -o again --no-sync")
	d.python(`
assert os.path.exists("set/data/s/unlisted.wav")
attrs = h5py.File("again.h5").attrs
assert (attrs["title"], attrs["note"]) == ("“q”", "\ta\n\xa0b")`)
}

func TestTheChecksumsOfANameWithADotAreFound(t *testing.T) {
	d := deskWith(t, map[string]string{"dataset.csv": "n\n1\n2\n3\n4\n", "h5pack.yaml": configOf("n n int8")})
	d.expect(0, "pack -d set -o o.v2 -p 4 --no-sync")
	d.expect(0, "pack -d set -o o.v2 -p 2 --force --no-sync")
	d.expect(1, "virtual . -o all", "o.v2.pt2.h5 is not in o.sha256")
}
