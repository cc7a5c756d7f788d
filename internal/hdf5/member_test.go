//go:build cgo

package hdf5_test

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/internal/hdf5"
)

// recordsScript writes records whose later chunks are noisier, so that they need more of their streams.
const recordsScript = `
rng = np.random.default_rng(1)
rows = np.zeros(9000, [("a", "<f8"), ("text", h5py.string_dtype()), ("b", "<i2"), ("c", "<f8")])
rows["a"][4000:], rows["text"], rows["b"], rows["c"] = rng.random(5000), "x", np.arange(9000), rng.random(9000)
with h5py.File(sys.argv[1], "w") as f:
    for name, checked in ("checked", True), ("unchecked", False):
        f.create_dataset(name, data=rows, chunks=(1954,), compression="gzip", shuffle=True, fletcher32=checked)
    at = f["checked"].id.get_chunk_info(4)
with open(sys.argv[1], "r+b") as f:
    f.seek(at.byte_offset + at.size - 20)
    f.write(b"damage")
`

func TestAMemberAloneIsWhatTheLibraryReads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.h5")
	python(t, recordsScript, path)
	f, err := hdf5.Open(path)
	must(t, err)
	defer f.Close()
	a, err := f.OpenArray("checked")
	must(t, err)
	const sound = 4 * 1954
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		name, first := []string{"a", "b", "c"}[rng.IntN(3)], rng.IntN(sound)
		want, err := a.Read(first, 1+rng.IntN(sound-first), name)
		must(t, err)
		got := make([]byte, len(want[0].Data))
		if !a.ReadMember(got, first, name) || !bytes.Equal(got, want[0].Data) {
			t.Fatalf("%d bytes of %s from row %d are declined, or differ", len(got), name, first)
		}
	}
	unchecked, err := f.OpenArray("unchecked")
	must(t, err)
	cells := make([]byte, 16)
	for what, accepted := range map[string]bool{
		"a text":                       a.ReadMember(cells, 0, "text"),
		"an unknown member":            a.ReadMember(cells, 0, "d"),
		"rows beyond the end":          a.ReadMember(cells, 8999, "a"),
		"a chunk with a damaged end":   a.ReadMember(cells, sound, "a"),
		"a chunk that has no checksum": unchecked.ReadMember(cells, 0, "a"),
	} {
		if accepted {
			t.Errorf("%s was read", what)
		}
	}
}

// The greatest words would be the first to overflow a sum.
func TestTheLibraryAcceptsTheChecksumsOfLongChunks(t *testing.T) {
	noise := make([]byte, 70_001)
	_, err := rand.NewChaCha8([32]byte{}).Read(noise)
	must(t, err)
	for _, cells := range [][]byte{noise, noise[:2048], noise[:4099], make([]byte, 5000), bytes.Repeat([]byte{0xff}, 70_001)} {
		f, path := create(t)
		plan := hdf5.Plan{Type: hdf5.Type{Class: hdf5.Unsigned, Size: 1}, Shape: []int{len(cells)}, Chunk: len(cells), Filters: hdf5.Filters{Fletcher: true}}
		must(t, f.WriteArray("x", plan, hdf5.Cells{Data: cells}), f.Close())
		f, err := hdf5.Open(path)
		must(t, err)
		a, err := f.OpenArray("x")
		must(t, err)
		got, err := a.Read(0, len(cells))
		must(t, err, f.Close())
		same(t, "the cells", got[0].Data, cells)
	}
}
