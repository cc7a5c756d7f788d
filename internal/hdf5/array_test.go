//go:build cgo

package hdf5_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/arrays"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
)

var (
	int16Type  = hdf5.Type{Class: hdf5.Signed, Size: 2}
	textType   = hdf5.Type{Class: hdf5.Text}
	listType   = hdf5.Type{Class: hdf5.List, Element: &int16Type}
	recordType = hdf5.Type{Class: hdf5.Record, Members: []hdf5.Member{{Name: "n", Type: int16Type}, {Name: "größe", Type: textType}}}
)

func python(t *testing.T, script string, args ...string) {
	t.Helper()
	if out, err := exec.Command(tools.H5py(t), append([]string{"-c", "import h5py, sys, numpy as np\n" + script}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// ragged has values of every length around a collection's bounds: the i-th is unit, length(i) times.
func ragged(n int, unit func(i int) []byte) (cells hdf5.Cells) {
	for i := range n {
		length := i % 9
		if i%500 == 499 {
			length = 2000 + i*i/100
		}
		cells.Data = append(cells.Data, bytes.Repeat(unit(i), length)...)
		cells.Ends = append(cells.Ends, int64(len(cells.Data)))
	}
	return cells
}

func TestH5pyReadsAndEditsArrays(t *testing.T) {
	const n = 5001
	path := filepath.Join(t.TempDir(), "a.h5")
	f, err := hdf5.Create(path, hdf5.Style{Earliest: true})
	must(t, err)
	texts := ragged(n, func(int) []byte { return []byte("é") })
	lists := ragged(n, func(i int) []byte { return mem.Append(nil, int16(i)) })
	numbers, rng := make([]int16, 3*n), rand.New(rand.NewPCG(1, 1))
	for i := range numbers {
		numbers[i] = int16(i / 7)
		if i >= 2*n { // noise, which LZF must leave alone
			numbers[i] = int16(rng.Uint32())
		}
	}
	filters := map[string]hdf5.Filters{"none": {}, "lzf": {Shuffle: true, LZF: true}, "gzip": {Shuffle: true, Gzip: 4, Fletcher: true}, "sum": {Fletcher: true}}
	for name, filter := range filters {
		must(t, f.WriteArray(name, hdf5.Plan{Type: int16Type, Shape: []int{n, 3}, Chunk: 333, Filters: filter}, hdf5.Cells{Data: mem.Bytes(numbers)}))
	}
	records := make([]byte, 18*n)
	for i := range n {
		binary.LittleEndian.PutUint16(records[18*i:], uint16(i))
	}
	table, err := f.NewArray("table", hdf5.Plan{Type: recordType, Shape: []int{n}, Chunk: 1000, Growable: true, Filters: filters["gzip"]})
	must(t, err, f.Store(textType, texts, records[2:], 18))
	w := table.NewWriter(0)
	_, err = w.Write(records)
	must(t, err, w.Close(),
		f.WriteArray("plain", hdf5.Plan{Type: int16Type, Shape: []int{n, 3}}, hdf5.Cells{Data: mem.Bytes(numbers)}),
		f.WriteArray("texts", hdf5.Plan{Type: textType, Shape: []int{n}}, texts),
		f.WriteArray("lists", hdf5.Plan{Type: listType, Shape: []int{n}}, lists),
		f.WriteArray("empty", hdf5.Plan{Type: textType, Shape: []int{0}, Chunk: 5}, hdf5.Cells{}),
		f.WriteArray("scalar", hdf5.Plan{Type: textType}, hdf5.Cells{Data: []byte("one"), Ends: []int64{3}}),
		f.SetAttribute("/", "yes", true), f.SetAttribute("/", "grid", [][2]int64{{1, 2}, {3, 4}}),
		f.Close())

	python(t, `
with h5py.File(sys.argv[1], "r+") as f:
    lengths = [2000 + i * i // 100 if i % 500 == 499 else i % 9 for i in range(5001)]
    texts = [("é" * n).encode() for n in lengths]
    assert list(f["texts"][:]) == texts and list(f["table"]["größe"]) == texts and list(f["table"]["n"]) == list(range(5001))
    assert [list(row) for row in f["lists"][:]] == [[i] * n for i, n in enumerate(lengths)]
    assert list(f["plain"][:].ravel()[:10002]) == [i // 7 for i in range(10002)]
    for name in "none", "lzf", "gzip", "sum":
        assert (f[name][:] == f["plain"][:]).all()
    assert (f["lzf"].compression, f["gzip"].compression_opts, f["table"].shuffle, f["table"].fletcher32) == ("lzf", 4, True, True)
    assert f["lzf"].id.get_storage_size() < 0.6 * f["plain"].id.get_storage_size()
    assert f["scalar"][()] == b"one" and f["empty"].shape == (0,) and f.attrs["yes"] is np.True_ and f.attrs["grid"][1, 0] == 3
    f["texts"][1:] = ["new"] * 5000
    f["table"].resize((5002,))
    f["table"][5001] = (7, "added")
    f.create_dataset("theirs", data=f["plain"][:].astype(">i2"), chunks=(100, 2), compression="lzf", shuffle=True)
    f["fixed"] = np.array([b"ab", b"", b"abc"])
    f["link"] = h5py.SoftLink("/plain")
    f.attrs["names"] = ["a", "b"]
`, path)

	f, err = hdf5.Open(path)
	must(t, err)
	defer f.Close()
	for _, name := range []string{"plain", "none", "lzf", "gzip", "sum", "theirs"} {
		a, err := f.OpenArray(name)
		got := make([]byte, 6*n-12)
		must(t, err)
		_, err = a.ReadAt(got, 8)
		must(t, err)
		same(t, name, []any{got, a.Direct}, []any{mem.Bytes(numbers)[8 : 6*n-4], name != "theirs"})
	}
	got, _, err := arrays.Read(f, "lists")
	must(t, err)
	same(t, "lists", got, lists)
	got, _, err = arrays.Read(f, "fixed")
	must(t, err)
	same(t, "fixed", got.Texts(), []string{"ab", "", "abc"})
	table, err = f.OpenArray("table")
	must(t, err)
	same(t, "table", []any{table.Direct, table.Plan}, []any{true, hdf5.Plan{Type: recordType, Shape: []int{n + 1}, Chunk: 1000, Growable: true, Filters: filters["gzip"]}})
	cells, err := table.Read(n-1, 2, "größe")
	must(t, err)
	same(t, "a member", cells[0].Texts(), []string{strings.Repeat("é", 5000%9), "added"})
	attributes, err := f.Attributes("/")
	must(t, err)
	same(t, "attributes", attributes, map[string]any{"grid": []int64{1, 2, 3, 4}, "names": []string{"a", "b"}, "yes": true})
	entries, err := f.List("/")
	must(t, err)
	same(t, "entries", entries[2:4], []hdf5.Entry{{Name: "gzip", Array: true}, {Name: "link"}})
}

func TestAStackShowsOtherFilesAndAnEditKeepsTheRest(t *testing.T) {
	dir := t.TempDir()
	for i, name := range []string{"100%.h5", "b.h5"} {
		f, err := hdf5.Create(filepath.Join(dir, name), hdf5.Style{Earliest: true})
		must(t, err)
		must(t, f.WriteArray("x", hdf5.Plan{Type: int16Type, Shape: []int{2}}, hdf5.Cells{Data: []byte{byte(i), 0, 9, 0}}), f.Close())
	}
	path, layers := filepath.Join(dir, "v.h5"), []hdf5.Layer{{File: "100%.h5", Path: "x", Rows: 2}, {File: "b.h5", Path: "x", Rows: 2}}
	f, err := hdf5.Create(path, hdf5.Style{Earliest: true, Virtual: true})
	must(t, err)
	_, err = f.NewArray("x", hdf5.Plan{Type: int16Type, Shape: []int{4}, Stack: layers})
	must(t, err, f.CreateGroup("old"), f.Close())
	f, err = hdf5.Edit(path)
	must(t, err)
	a, err := f.OpenArray("x")
	must(t, err, f.Delete("old"), f.WriteArray("new", hdf5.Plan{Type: textType}, hdf5.Cells{Data: []byte("z"), Ends: []int64{1}}), f.Close())
	same(t, "layers", a.Stack, layers)
	python(t, `f = h5py.File(sys.argv[1]); assert list(f) == ["new", "x"] and list(f["x"]) == [0, 9, 1, 9] and f["new"][()] == b"z"`, path)
}

func TestADamagedChunkIsAnError(t *testing.T) {
	f, path := create(t)
	cells := bytes.Repeat([]byte("mark"), 100)
	must(t, f.WriteArray("x", hdf5.Plan{Type: int16Type, Shape: []int{200}, Chunk: 200, Filters: hdf5.Filters{Fletcher: true}}, hdf5.Cells{Data: cells}), f.Close())
	data, err := os.ReadFile(path)
	must(t, err, os.WriteFile(path, bytes.Replace(data, []byte("mark"), []byte("dark"), 1), 0o666))
	f, err = hdf5.Open(path)
	must(t, err)
	defer f.Close()
	a, err := f.OpenArray("x")
	must(t, err)
	if _, err := a.ReadAt(cells, 0); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("got %v", err)
	}
}

func TestADamagedHeapIsAnError(t *testing.T) {
	f, path := create(t)
	must(t, f.SetAttribute("/", "a", "some text"), f.WriteArray("x", hdf5.Plan{Type: textType}, hdf5.Cells{Data: []byte("more"), Ends: []int64{4}}), f.Close())
	good, err := os.ReadFile(path)
	must(t, err)
	for _, text := range []string{"some text", "more"} {
		for _, back := range []int{32, 22, 18, 16, 8, 7, 1} { // the signature, sizes and index before it
			bad := bytes.Clone(good)
			bad[bytes.Index(bad, []byte(text))-back] ^= 0x40
			must(t, os.WriteFile(path, bad, 0o666))
			f, err := hdf5.Open(path)
			must(t, err)
			_, ofAttribute := f.Attributes("/")
			if _, _, ofArray := arrays.Read(f, "x"); ofAttribute == nil && ofArray == nil {
				t.Errorf("a change %d bytes before %q went unnoticed", back, text)
			}
			must(t, f.Close())
		}
	}
}

// BenchmarkWriter fills an array from a producer that has a copy to make for each chunk.
func BenchmarkWriter(b *testing.B) {
	const rows, chunk = 1 << 23, 1 << 16
	signal := make([]float32, rows)
	for i := range signal {
		signal[i] = float32(math.Round(1000 * math.Sin(float64(i)/7)))
	}
	for name, filters := range map[string]hdf5.Filters{"gzip": {Shuffle: true, Gzip: 4}, "lzf": {Shuffle: true, LZF: true}} {
		b.Run(name, func(b *testing.B) {
			path, buffer := filepath.Join(b.TempDir(), "a.h5"), make([]float32, chunk)
			b.SetBytes(4 * rows)
			for b.Loop() {
				f, err := hdf5.Create(path, hdf5.Style{})
				must(b, err)
				a, err := f.NewArray("x", hdf5.Plan{Type: hdf5.Type{Class: hdf5.Float, Size: 4}, Shape: []int{rows}, Chunk: chunk, Filters: filters})
				must(b, err)
				w := a.NewWriter(0)
				for piece := range slices.Chunk(signal, chunk) {
					copy(buffer, piece)
					_, err := w.Write(mem.Bytes(buffer))
					must(b, err)
				}
				must(b, errors.Join(w.Close(), f.Close()))
			}
		})
	}
}

func TestOpenTellsAccessFromContent(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(dir+"/pipe", 0o666))
	must(t, os.WriteFile(dir+"/text", []byte("text"), 0o666))
	for name, access := range map[string]bool{"pipe": true, "absent": true, ".": true, "text": false} {
		if _, err := hdf5.Open(dir + "/" + name); err == nil || errors.Is(err, hdf5.ErrAccess) != access {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
