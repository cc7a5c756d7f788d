//go:build cgo

package export_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// cubes writes 3 steps of 64 x 64 x 64 float64, cut along the first axis and along the last.
func cubes(t *testing.T) string {
	return job{ranks: 2, steps: 3, put: func(s *worker.Step, rank, step int) error {
		shape, half := []int{64, 64, 64}, ramp[float64](step, 1<<17)
		return errors.Join(
			worker.Put(s, "slabs", half, worker.Global(shape, []int{32 * rank, 0, 0}, []int{32, 64, 64})),
			worker.Put(s, "rods", half, worker.Global(shape, []int{0, 0, 32 * rank}, []int{64, 64, 32})),
			worker.Put(s, "thin", half[:100], line(200, 100*rank, 100)))
	}}.write(t)
}

func TestALinkCopiesNothingAndCanBeMoved(t *testing.T) {
	source := cubes(t)
	t.Chdir(filepath.Dir(source))
	moved := filepath.Join(t.TempDir(), "moved.h5")
	must(t, export.HDF5(t.Context(), "in.bp", "view.h5", export.Options{Link: true}), os.Rename("view.h5", moved))
	if info, err := os.Stat(moved); err != nil || info.Size() > 32<<10 || info.Mode()&0o222 != 0 {
		t.Fatal(info.Size(), info.Mode(), err)
	}
	t.Chdir("/")
	python(t, `
f = h5py.File(sys.argv[1])
assert len(f["slabs"].external) == 6 and len(f["rods"].virtual_sources()) == 2
same(f["slabs"][2, 33, 0], 2 + 4096 + np.arange(64))
same(f["rods"][1, 0, 1, 30:34], [63, 64, 33, 34])
`, moved)

	// HDF5 would read zeros from a file that is too short.
	must(t, os.Truncate(paths.Data(source, true, 1), 1<<20))
	if err := wantFailure(t.Context(), t, filepath.Dir(source), source, source+".h5", export.Options{Link: true}); !errors.Is(err, reader.ErrDamaged) {
		t.Error(err)
	}
}

func TestChunksAreCloseToCubes(t *testing.T) {
	source := cubes(t)
	must(t, export.HDF5(t.Context(), source, source+".h5", export.Options{Gzip: 3}))
	python(t, `
f = h5py.File(sys.argv[1])
for name, chunks in ("rods", (1, 32, 32, 64)), ("thin", (3, 200)):
    d = f[name]
    assert (d.chunks, d.shuffle, d.compression, d.compression_opts) == (chunks, True, "gzip", 3), d.chunks
    assert d.id.get_storage_size() < d.nbytes / 4
`, source+".h5")
}

func TestOneRankAndFourWriteTheSameBytes(t *testing.T) {
	source := cubes(t)
	var files [2][]byte
	for i, ranks := range []int{1, 4} {
		var last, total int64
		target := fmt.Sprint(source, ranks, ".h5")
		must(t, byRanks(t, ranks, source, target, export.Options{Progress: func(done, all int64) { last, total = done, all }})...)
		var err error
		if files[i], err = os.ReadFile(target); err != nil || last != total || total != 3*8*(2<<18+200) {
			t.Errorf("%d ranks did %d of %d bytes: %v", ranks, last, total, err)
		}
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("they differ")
	}
}

func TestAFailureReachesEveryRankAndLeavesTheOldFile(t *testing.T) {
	source := cubes(t)
	dir, target, subfile := filepath.Dir(source), source+".h5", paths.Data(source, true, 1)
	content, err := os.ReadFile(subfile)
	content[len(content)*3/4]++ // in the last step, which is not rank 0's to export
	must(t, err, os.WriteFile(subfile, content, 0o666), os.WriteFile(target, []byte("old"), 0o666))
	before := snapshot(t, dir)
	for _, c := range []struct {
		opts export.Options
		want string
	}{
		{export.Options{}, fs.ErrExist.Error()},
		{export.Options{Replace: true}, "fail their checksum"},
		{export.Options{Replace: true, Gzip: 1}, "fail their checksum"},
		{export.Options{Replace: true, Variables: []string{"rod"}}, `the nearest is "rods"`},
		{export.Options{Replace: true, Steps: "3"}, "there is no step 3"},
		{export.Options{Replace: true, Box: ":,:"}, "no global array that is chosen has as many"},
		{export.Options{Replace: true, Box: "201"}, "thin: the box [201] lies outside the shape [200]"},
		{export.Options{Replace: true, Gzip: 1, Link: true}, "cannot be compressed"},
	} {
		for rank, err := range byRanks(t, 3, source, target, c.opts) {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: rank %d got %v", c.opts, rank, err)
			}
		}
		if after := snapshot(t, dir); len(after) != len(before) || after[target] != "old" {
			t.Fatalf("%+v changed the folder", c.opts)
		}
	}
}

func TestAChoiceKeepsItsAttributesAndSaysWhereItIsFrom(t *testing.T) {
	source := job{steps: 3, attributes: map[string]any{"title": "t", "g/a/units": "m", "g/b/units": "s", "g/kind": "k"},
		put: func(s *worker.Step, _, step int) error {
			return errors.Join(worker.Put(s, "g/a", ramp[int16](step, 9), line(9, 0, 9)), worker.PutScalar(s, "g/b", step), worker.PutScalar(s, "n", step))
		}}.write(t)
	must(t, export.HDF5(t.Context(), source, source+".h5", export.Options{Variables: []string{"*/a", "n"}, Steps: "1:", Box: "2::3"}))
	python(t, `
f = h5py.File(sys.argv[1])
same(f["g/a"], [[3, 6, 9], [4, 7, 10]]); same(f["n"], [1, 2])
assert list(f["g"]) == ["a"] and steps(f["g/a"]) == [1, 2] and attrs(f["g"]) == {"kind": "k"} and attrs(f) == {"title": "t"}
assert attrs(f["g/a"]) == {"units": "m", "_sheaf_start": [2], "_sheaf_stride": [3]}
`, source+".h5")
}

func TestAnArrayTooLargeForHDF5IsRefusedAtOnce(t *testing.T) {
	source := job{steps: 9, put: func(s *worker.Step, _, _ int) error { return worker.Put(s, "a", []int8{1}, line(1<<60, 0, 1)) }}.write(t)
	if err := wantFailure(t.Context(), t, filepath.Dir(source), source, source+".h5", export.Options{}); !strings.Contains(err.Error(), "beyond what HDF5 can store") {
		t.Error(err)
	}
}

func TestALinkOfVeryManyBlocksHasFewMappingsOrIsACopy(t *testing.T) {
	const blocks = 5000
	source := job{steps: 2, put: func(s *worker.Step, _, step int) (err error) {
		for i := 0; i < blocks && err == nil; i++ {
			cell := ramp[int32](i+step, 1)
			err = errors.Join(worker.Put(s, "column", cell, line(blocks, i, 1)), worker.Put(s, "row", cell, worker.Global([]int{1, blocks}, []int{0, i}, []int{1, 1})))
		}
		return err
	}}.write(t)
	must(t, export.HDF5(t.Context(), source, source+".h5", export.Options{Link: true}))
	python(t, `
f, want = h5py.File(sys.argv[1]), np.arange(5000) + [[0], [1]]
same(f["column"], want); same(f["row"][:, 0], want)
assert len(f["column"].virtual_sources()) == 5 and not f["row"].is_virtual
`, source+".h5")
}
