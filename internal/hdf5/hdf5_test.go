//go:build cgo

package hdf5_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/partition"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T) (f *hdf5.File, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "größe.h5")
	f, err := hdf5.Create(path, hdf5.Style{})
	must(t, err)
	return f, path
}

// store writes a dataset whose fill value is its first.
func store(f *hdf5.File, path string, shape []int, values ...any) error {
	d, err := f.CreateDataset(path, shape, values[0], hdf5.Storage{})
	if err != nil {
		return err
	}
	typed := reflect.Zero(reflect.SliceOf(reflect.TypeOf(values[0])))
	for _, value := range values {
		typed = reflect.Append(typed, reflect.ValueOf(value))
	}
	return errors.Join(d.WriteValues(partition.Whole(shape), typed.Interface()), d.Close())
}

// judge runs Python statements in which f is the file, opened by h5py.
func judge(t *testing.T, path, script string) {
	t.Helper()
	const prelude = "import sys, h5py, numpy as np\nf = h5py.File(sys.argv[1], 'r')\n"
	cmd := exec.CommandContext(t.Context(), tools.H5py(t), "-", path)
	cmd.Stdin = strings.NewReader(prelude + script)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("h5py: %v\n%s", err, out)
	}
}

func TestTypes(t *testing.T) {
	f, path := create(t)
	for name, value := range map[string]any{
		"i1": int8(7), "i2": int16(7), "i4": int32(7), "i8": int64(7),
		"u1": uint8(7), "u2": uint16(7), "u4": uint32(7), "u8": uint64(7),
		"f4": float32(7), "f8": 7.0, "c8": complex64(7 + 2i), "c16": 7 + 2i,
	} {
		must(t, store(f, name, []int{2}, value, value), f.SetAttribute(name, "a", value))
	}
	must(t, f.Close())
	judge(t, path, `
assert len(f) == 12
for name, d in f.items():
    want = 7 + 2j if name[0] == "c" else 7
    assert d.dtype == d.attrs["a"].dtype == np.dtype("<" + name), name
    assert d[0] == d[1] == d.fillvalue == d.attrs["a"] == want, name
`)
}

func TestStringsAndAttributes(t *testing.T) {
	f, path := create(t)
	must(t,
		f.CreateGroup("/温度"),
		store(f, "/温度/é", []int{2}, "", "größe"),
		store(f, "/scalar", nil, "one"),
		f.SetAttribute("/温度", "°", "µm"),
		f.SetAttribute("/", "list", []string{"a", ""}),
		f.SetAttribute("/", "empty", []int16{}),
		f.SetAttribute("/", "large", make([]float64, 20_000)),
		f.SetAttribute("/", "long", strings.Repeat("x", 70_000)),
		f.SetAttribute("/", strings.Repeat("n", 65_534), 1.0),
		f.CreateGroup(strings.Repeat("g", 70_000)),
		f.Close())
	judge(t, path, `
assert list(f["温度/é"].asstr()) == ["", "größe"] and f["scalar"].asstr()[()] == "one"
assert h5py.check_string_dtype(f["scalar"].dtype).encoding == "utf-8"
assert f.id.links.get_info("温度".encode()).cset == h5py.h5t.CSET_UTF8
assert dict(f["温度"].attrs) == {"°": "µm"}
assert list(f.attrs["list"]) == ["a", ""] and f.attrs["empty"].shape == (0,)
assert f.attrs["large"].shape == (20000,) and f.attrs["long"] == "x" * 70000
assert f.attrs["n" * 65534] == 1
assert list(f["/"]) == ["温度", "scalar", "g" * 70000]
`)
}

func TestBoxes(t *testing.T) {
	f, path := create(t)
	d, err := f.CreateDataset("a", []int{2, 3}, uint8(0), hdf5.Storage{})
	must(t, err)
	empty, err := f.CreateDataset("empty", []int{2, 0}, 0.0, hdf5.Storage{})
	must(t, err)
	must(t,
		d.Write(partition.Box{Start: []int{0, 1}, Count: []int{2, 2}}, []byte{2, 3, 5, 6}),
		d.Write(partition.Whole([]int{2, 1}), []byte{1, 4}),
		empty.Write(partition.Whole([]int{2, 0}), nil),
		d.Close(), empty.Close(), f.Close())
	judge(t, path, `assert f["a"][:].tolist() == [[1, 2, 3], [4, 5, 6]] and f["empty"].shape == (2, 0)`)
}

// The list of 5,000 users is itself an attribute of over 64 KiB.
func uses(datasets []string, axis int) (list []hdf5.Use) {
	for _, dataset := range datasets {
		list = append(list, hdf5.Use{Dataset: dataset, Axis: axis})
	}
	return list
}

func TestScale(t *testing.T) {
	f, path := create(t)
	users := make([]string, 5000)
	for i := range users {
		users[i] = strconv.Itoa(i)
		must(t, store(f, users[i], []int{2, 1}, 1.0, 2.0))
	}
	must(t,
		store(f, "s", []int{2}, int64(3), int64(5)),
		createBlank(f, "unused", 3),
		store(f, "x", []int{1}, 0.5),
		f.MakeScales(t.Context(), []hdf5.Scale{
			{Path: "s", Label: "step", Users: uses(users, 0)}, {Path: "x", Label: "x", Users: uses(users[1:2], 1)}, {Path: "unused"},
		}),
		f.Close())
	judge(t, path, `
for d in f["0"], f["4999"]:
    assert list(d.dims[0]["step"]) == [3, 5] and len(d.dims[1]) == 0
    assert h5py.h5ds.is_attached(d.id, f["s"].id, 0)
assert h5py.h5ds.is_attached(f["1"].id, f["x"].id, 1) and f["1"].dims[0][0] == f["s"]
assert h5py.h5ds.is_scale(f["unused"].id) and list(f["unused"]) == [0, 0, 0]
`)
}

func TestBadCalls(t *testing.T) {
	f, path := create(t)
	numbers, err := f.CreateDataset("numbers", []int{2}, int16(0), hdf5.Storage{})
	must(t, err)
	texts, err := f.CreateDataset("texts", []int{2}, "", hdf5.Storage{})
	must(t, err)
	two := partition.Whole([]int{2})
	for want, err := range map[string]error{
		"1 values for the 2 cells": numbers.Write(two, make([]byte, 2)),
		"3 values for the 2 cells": texts.WriteValues(two, []string{"a", "b", "c"}),
		"5 bytes are not":          numbers.Write(two, make([]byte, 5)),
		"32 bytes are not":         texts.Write(two, make([]byte, 32)),
		"outside shape":            numbers.Write(partition.Whole([]int{3}), make([]byte, 6)),
		"got a []int8":             numbers.WriteValues(two, []int8{1, 2}),
		"NUL":                      f.CreateGroup("a\x00b"),
		"exists":                   f.CreateGroup("numbers"),
		"cannot store a int":       f.SetAttribute("/", "a", 1),
		"no value":                 f.SetAttribute("/", "a", nil),
		"HDF5 allows":              f.SetAttribute("/", strings.Repeat("n", 65_535), 1.0),
		"beyond what HDF5":         store(f, "huge", []int{1 << 40, 1 << 40}, 1.0),
		"no element type":          store(f, "untyped", nil, nil),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
	must(t, numbers.Close(), texts.Close(), f.Close())
	if numbers.Write(two, make([]byte, 4)) == nil || f.CreateGroup("late") == nil || f.Close() == nil {
		t.Error("a closed handle still works")
	}
	judge(t, path, `assert list(f) == ["numbers", "texts"] and not f.attrs`)

	if _, err := hdf5.Create(filepath.Join(t.TempDir(), "missing", "a.h5"), hdf5.Style{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("in a missing folder: got %v", err)
	}
}

func TestNeedsNoLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.h5")
	holder, err := os.Create(path)
	must(t, err)
	must(t, syscall.Flock(int(holder.Fd()), syscall.LOCK_EX))
	f, err := hdf5.Create(path, hdf5.Style{})
	must(t, err)
	must(t, f.Close(), holder.Close())
}

// One leaked handle would keep a file open, and the library refuses to create
// a file that is open.
func TestConcurrentUseLeaksNothing(t *testing.T) {
	var wg sync.WaitGroup
	for range 4 {
		path := filepath.Join(t.TempDir(), "a.h5")
		wg.Go(func() {
			for range 5 {
				if err := writeEverything(path, 3); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}

// writeEverything makes every kind of call, n times, and stops at an error.
func writeEverything(path string, n int) (err error) {
	f, err := hdf5.Create(path, hdf5.Style{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	for i := range n {
		g := "/" + strconv.Itoa(i)
		for _, action := range []func() error{
			func() error { return f.CreateGroup(g) },
			func() error { return store(f, g+"/scale", []int{1}, 1i) },
			func() error { return store(f, g+"/text", []int{1}, strings.Repeat("x", 5000)) },
			func() error { return f.SetAttribute(g, "large", make([]complex128, 5000)) },
			func() error {
				return f.MakeScales(context.Background(), []hdf5.Scale{{Path: g + "/scale", Users: []hdf5.Use{{Dataset: g + "/text"}}}})
			},
		} {
			if err := action(); err != nil {
				return err
			}
		}
	}
	return nil
}

func createBlank(f *hdf5.File, path string, length int) error {
	d, err := f.CreateDataset(path, []int{length}, int8(0), hdf5.Storage{Blank: true})
	if err != nil {
		return err
	}
	return d.Close()
}
