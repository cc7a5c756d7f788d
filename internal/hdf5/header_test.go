//go:build cgo

package hdf5_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/arrays"
	"github.com/sheaf/sheaf/internal/hdf5"
)

// readAll returns the cells of a file's arrays, after reading all attributes.
func readAll(path string) (cells int, err error) {
	f, err := hdf5.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	entries, err := f.List("/g")
	if err != nil {
		return 0, err
	} else if _, err := f.Attributes("/g"); err != nil {
		return 0, err
	}
	for _, e := range entries {
		a, err := f.OpenArray("/g/" + e.Name)
		if err != nil {
			return 0, err
		} else if a.RowSize() > 100 || a.Rows() > 100 { // it is for the caller to know what to expect
			continue
		}
		some, err := a.Read(0, a.Rows())
		if err != nil {
			return 0, err
		}
		cells += len(some[0].Data) / max(1, a.Type.Size)
	}
	return cells, nil
}

// A crash in the library would end the test. Without the checks, some of these do.
func TestNoChangedByteOfAnOldHeaderCrashes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old.h5")
	python(t, `
with h5py.File(sys.argv[1], "w") as f:
    g = f.create_group("g")
    g.attrs.update(a=1, b=[1.5, 2], c=np.bytes_("text"), d=h5py.Empty("f4"), e=np.zeros((0, 2)), f=2)
    g.create_dataset("chunked", data=np.arange(12, dtype=">f4").reshape(3, 4), chunks=(2, 3), compression="gzip")
    g.create_dataset("shuffled", data=np.arange(2, dtype=">i2"), chunks=(1,), shuffle=True, fletcher32=True)
    g["contiguous"] = np.arange(5, dtype=">i2")
    plan = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    plan.set_layout(h5py.h5d.COMPACT)
    h5py.h5d.create(g.id, b"compact", h5py.h5t.STD_I32LE, h5py.h5s.create_simple((4,)), plan)
    plan.set_chunk((10,))
    h5py.h5d.create(g.id, b"in a larger chunk", h5py.h5t.STD_I32LE, h5py.h5s.create_simple((0,), (3,)), plan).set_extent((2,))
`, path)
	cells, err := readAll(path)
	must(t, err)
	same(t, "cells", cells, 12+2+5+4+2)

	good, err := os.ReadFile(path)
	must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	refused := 0
	for at, was := range good {
		if !slices.ContainsFunc(good[max(0, at-1):at+1], func(b byte) bool { return b != 0 && b != 0xff }) {
			continue
		}
		for _, b := range []byte{0, was ^ 1, was ^ 2, 8, 0xff, was} {
			_, err := file.WriteAt([]byte{b}, int64(at))
			must(t, err)
			if b == was {
				continue
			} else if _, err := readAll(path); err != nil && strings.Contains(err.Error(), "header is damaged") {
				refused++
			}
		}
	}
	t.Log(refused)
	if refused < 300 {
		t.Errorf("only %d changes were refused", refused)
	}
}

// The library ignores the room for keys that a tree does not use, so a writer need not clear it.
func TestAnEmptiedTreeHasNoKeyToCheck(t *testing.T) {
	path := filepath.Join(t.TempDir(), "emptied.h5")
	python(t, `
with h5py.File(sys.argv[1], "w") as f:
    emptied = f.create_dataset("g/emptied", data=np.arange(10), chunks=(4,), maxshape=(None,))
    f.flush()
    emptied.resize((0,))
    f["g/other"] = np.arange(3)
with open(sys.argv[1], "r+b") as f:
    f.seek(f.read().index(b"TREE\1\0\0\0") + 24)
    f.write(b"\7" * 24)
with h5py.File(sys.argv[1]) as f:
    assert f["g/emptied"].id.get_num_chunks() == 0
`, path)
	cells, err := readAll(path)
	must(t, err)
	same(t, "cells", cells, 3)
}

// Many members, or attributes, are kept in a heap and a tree, which do have checksums.
func TestADamagedListOfNamesIsAnError(t *testing.T) {
	f, path := create(t)
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprint("name ", i))
		must(t, f.CreateGroup(names[i]), f.SetAttribute("/", names[i], int64(i)))
	}
	must(t, f.Close())
	good, err := os.ReadFile(path)
	must(t, err)
	list := func(data []byte) (members, attributes []string, err error) {
		must(t, os.WriteFile(path, data, 0o666))
		f, err := hdf5.Open(path)
		must(t, err)
		defer f.Close()
		entries, err := f.List("/")
		for _, e := range entries {
			members = append(members, e.Name)
		}
		all, other := f.Attributes("/")
		return members, slices.Sorted(maps.Keys(all)), errors.Join(err, other)
	}
	members, attributes, err := list(good)
	slices.Sort(names)
	same(t, "names", []any{members, attributes, err}, []any{names, names, nil})
	blocks := regexp.MustCompile("FHDB").FindAllIndex(good, -1)
	for _, at := range blocks {
		bad := slices.Clone(good)
		bad[at[1]+30]++
		if _, _, err := list(bad); err == nil {
			t.Errorf("a change after %d was not noticed", at[0])
		}
	}
	if len(blocks) < 2 {
		t.Errorf("the heaps have %d blocks", len(blocks))
	}
}

func TestAChunkTooShortForTheLibraryIsRefused(t *testing.T) {
	dir := t.TempDir()
	python(t, `
for name, at, value in ("good", 0, None), ("short", 0, 1), ("skipped", 4, 1):
    path = sys.argv[1] + "/" + name
    with h5py.File(path, "w") as f:  # with enough chunks for a tree of two levels
        f.create_dataset("x", data=np.ones((300, 100), ">i4"), chunks=(2, 50), compression="gzip", fletcher32=True)
    data = bytearray(open(path, "rb").read())
    if value:
        data[data.rindex(b"TREE\x01\x00") + 24 + at] = value
    open(path, "wb").write(data)
`, dir)
	for name, damaged := range map[string]bool{"good": false, "short": true, "skipped": true} {
		f, err := hdf5.Open(filepath.Join(dir, name))
		must(t, err)
		if _, _, err = arrays.Read(f, "x"); damaged != (err != nil) || damaged && !strings.Contains(err.Error(), "index of its chunks") {
			t.Errorf("%s gave %v", name, err)
		}
		must(t, f.Close())
	}
}

func TestALoopAmongAGroupsNamesIsRefused(t *testing.T) {
	dir := t.TempDir()
	python(t, `
import struct
for name, find in ("root", bytearray.index), ("group", bytearray.rindex):
    path = sys.argv[1] + "/" + name
    with h5py.File(path, "w") as f:
        f["g/x"] = 1
    data = bytearray(open(path, "rb").read())
    gap, start = struct.unpack_from("<QQ", data, find(data, b"HEAP") + 16)
    struct.pack_into("<Q", data, start + gap, gap)
    open(path, "wb").write(data)
`, dir)
	for _, name := range []string{"root", "group"} {
		if _, err := readAll(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), "header is damaged") {
			t.Errorf("a loop in the %s gave %v", name, err)
		}
	}
}
