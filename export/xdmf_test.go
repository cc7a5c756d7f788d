//go:build cgo

package export_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/worker"
)

const vtkPrelude = `
import sys, numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader
from vtkmodules.vtkIOXdmf3 import vtkXdmf3Reader

def meshes(o):
    if o and o.IsA("vtkMultiBlockDataSet"): return [m for i in range(o.GetNumberOfBlocks()) for m in meshes(o.GetBlock(i))]
    return [o] if o else []
def fields(m): return {m.GetPointData().GetArrayName(i): m for i in range(m.GetPointData().GetNumberOfArrays())}
def at(i):
    reader.UpdateTimeStep(times[i])
    return meshes(reader.GetOutputDataObject(0))
def names(i): return sorted(sorted(fields(m)) for m in at(i))
def ramp(step, *shape): return 1000 * step + np.arange(np.prod(shape)).reshape(shape)
def same(i, name, want, *axes):
    m, = [m for m in at(i) if name in fields(m)]
    assert m.GetDimensions() == (*want.shape[::-1], 1)[:3], m.GetDimensions()
    assert vtk_to_numpy(m.GetPointData().GetArray(name)).tolist() == want.ravel().tolist(), (i, name)
    axes = [*(axes or map(range, want.shape))][::-1] + [[0]]
    for got, want in zip((m.GetXCoordinates(), m.GetYCoordinates(), m.GetZCoordinates()), axes):
        np.testing.assert_array_equal(vtk_to_numpy(got), want)

for path in sys.argv[2:]:
    for reader in vtkXdmfReader(), vtkXdmf3Reader():
        print(path, reader.GetClassName())
        reader.SetFileName(path)
        reader.UpdateInformation()
        times = list(reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()) or [0])
        exec(sys.argv[1])
`

// view runs Python statements once for each XDMF file and each of ParaView's readers.
// In them, same takes the index of a time, and the positions with x last.
func view(t *testing.T, script string, files ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), tools.VTK(t), slices.Concat([]string{"-c", vtkPrelude, script}, files)...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	if out, err := cmd.Output(); err != nil || complaints.Len() > 0 {
		t.Fatalf("VTK: %v\n%s%s", err, out, &complaints)
	}
}

// withXDMF exports, checks that each remark has the text given for it, and returns
// the XDMF file after moving the pair.
func withXDMF(t *testing.T, source, name string, opts export.Options, remarks ...string) string {
	t.Helper()
	var got []string
	opts.XDMF, opts.NoSync, opts.Remark = true, true, func(remark string) { got = append(got, remark) }
	first, moved := t.TempDir(), filepath.Join(t.TempDir(), "moved")
	must(t, export.HDF5(t.Context(), source, filepath.Join(first, name), opts))
	if !slices.EqualFunc(got, remarks, strings.Contains) {
		t.Errorf("got the remarks %q, want %q", got, remarks)
	}
	must(t, os.Rename(first, moved))
	return filepath.Join(moved, strings.TrimSuffix(name, filepath.Ext(name))+".xdmf")
}

func whole(shape ...int) worker.Layout { return worker.Global(shape, make([]int, len(shape)), shape) }

func putRamp(s *worker.Step, name string, step int, shape ...int) error {
	return worker.Put(s, name, ramp[float64](1000*step, partition.Whole(shape).Cells()), whole(shape...))
}

func TestXDMFOfEveryKindOfExport(t *testing.T) {
	source := job{
		ranks: 2, steps: 4,
		attributes: map[string]any{"T/spacing": []float64{0.1, 2}, "T/origin": []int32{-3, 10}},
		put: func(s *worker.Step, rank, step int) error {
			half := worker.Global([]int{20, 30}, []int{0, 15 * rank}, []int{20, 15})
			var cells []float64
			for row := range 20 {
				cells = append(cells, ramp[float64](1000*step+30*row+15*rank, 15)...)
			}
			return errors.Join(worker.Put(s, "T", cells, half), worker.Put(s, "S", cells, half), worker.PutScalar(s, "time", float64(step+1)/3))
		},
	}.write(t)
	view(t, `
assert times == [1/3, 2/3, 1, 4/3], times
for i in 3, 0, 1, 2:
    assert names(i) == [["S", "T"]]
    for name in "ST": same(i, name, ramp(i, 20, 30), -3 + 0.1 * np.arange(20), range(10, 70, 2))
`,
		withXDMF(t, source, "out.h5", export.Options{}),
		withXDMF(t, source, "out.nc", export.Options{}),
		withXDMF(t, source, "gzip.h5", export.Options{Gzip: 1}),
		withXDMF(t, source, "link.h5", export.Options{Link: true}),
		withXDMF(t, source, ` é <&> "a'b" %s`, export.Options{}))
	view(t, `
assert times == [2/3, 4/3], times
for i, step in enumerate([1, 3]):
    assert names(i) == [["T"]]
    same(i, "T", ramp(step, 20, 30)[2:9, 5::4], -2.8 + 0.1 * np.arange(7), range(20, 70, 8))
`, withXDMF(t, source, "out.h5", export.Options{Variables: []string{"T"}, Steps: "1::2", Box: "2:9,5::4"}))
	view(t, `same(0, "S", ramp(3, 20, 30))`, withXDMF(t, source, "out.h5", export.Options{Variables: []string{"S"}, Steps: "-1"}))
}

func TestXDMFOfAMeshThatMoves(t *testing.T) {
	var w *worker.Writer
	source := job{
		steps: 3,
		setUp: func(opened *worker.Writer) error { w = opened; return nil },
		put: func(s *worker.Step, _, step int) error {
			err := errors.Join(putRamp(s, "/T", step, 2, 3), w.SetAttribute("T/origin", []int{0, 10 * step}))
			if step == 1 {
				err = errors.Join(err, w.SetAttribute("/T/spacing", []float64{2}))
			}
			return err
		},
	}.write(t)
	view(t, `for i in range(3): same(i, "T", ramp(i, 2, 3), [0, 2], 10 * i + 2 * np.arange(3))`,
		withXDMF(t, source, "out.h5", export.Options{}, `"T/origin"`))
}

func TestXDMFOfFieldsThatDiffer(t *testing.T) {
	source := job{steps: 3, put: func(s *worker.Step, _, step int) error {
		err := errors.Join(putRamp(s, "grows", step, 2, 5+step), putRamp(s, "mesh", step, 3, 4))
		if step != 1 {
			err = errors.Join(err, putRamp(s, "skips", step, 3, 4), putRamp(s, "solid", step, 2, 3, 4))
		}
		return err
	}}.write(t)
	view(t, `
assert times == [0, 1, 2], times
assert names(0) == names(2) == [["grows"], ["mesh", "skips"], ["solid"]], names(0)
assert names(1) == [["grows"], ["mesh"]], names(1)
for i in range(3):
    same(i, "grows", ramp(i, 2, 5 + i))
    same(i, "mesh", ramp(i, 3, 4))
for i in 0, 2:
    same(i, "skips", ramp(i, 3, 4))
    same(i, "solid", ramp(i, 2, 3, 4))
`, withXDMF(t, source, "out.h5", export.Options{}, `3 meshes, of which VisIt shows only that of "mesh"`),
		withXDMF(t, source, "out.nc", export.Options{}, "3 meshes"))
	view(t, `
assert times == [0, 2], times
same(1, "solid", ramp(2, 2, 3, 4)[1:, :, ::2], [1], range(3), [0, 2])
`, withXDMF(t, source, "out.h5", export.Options{Variables: []string{"solid"}, Box: "1,:,::2"}))

	// VisIt is not at hand, but this is what it looks for.
	text, err := os.ReadFile(withXDMF(t, source, "out.h5", export.Options{Variables: []string{"mesh", "skips"}}))
	must(t, err)
	for _, want := range []string{`<Information Name="TimeVaryingMetaData" Value="True"/>`, `<Grid Name="mesh_"`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestXDMFGeometry(t *testing.T) {
	source := job{
		steps: 3,
		attributes: map[string]any{
			"g/A/dimensions": "z y x", "g/A/spacing": 0.5,
			"F/spacing": []float64{2, 3}, "F/origin": []float64{10, 20},
			"bad/dimensions": "x folded", "bad/spacing": "wide",
		},
		put: func(s *worker.Step, _, step int) error {
			err := errors.Join(putRamp(s, "g/A", step, 2, 3, 4), putRamp(s, "bad", step, 2, 3),
				worker.Put(s, "g/y", []int16{9, 4, int16(step)}, whole(3)), worker.Put(s, "folded", []float64{0, 2, 1}, whole(3)),
				worker.Put(s, "F", ramp[float64](1000*step, 12), whole(4, 3).ColumnMajor()))
			if step == 0 {
				err = errors.Join(err, worker.Put(s, "x", []float32{0, 1, 4, 9.5}, whole(4)))
			}
			return err
		},
	}.write(t)
	view(t, `
for i in range(3):
    same(i, "g/A", ramp(i, 2, 3, 4), [0, 0.5], [9, 4, i], [0, 1, 4, 9.5])
    same(i, "F", ramp(i, 3, 4), [20, 23, 26], [10, 12, 14, 16])
    same(i, "bad", ramp(i, 2, 3))
`, withXDMF(t, source, "out.nc", export.Options{}, `"bad/spacing" is ignored`, `"x" is ignored`, `"folded" is ignored`, "3 meshes"))
	view(t, `same(0, "g/A", ramp(2, 2, 3, 4)[:, 1:, 1::2], [0, 0.5], [4, 2], [1, 9.5])`,
		withXDMF(t, source, "out.h5", export.Options{Variables: []string{"g/A"}, Steps: "2", Box: ":,1:,1::2"}))
}

func putExtremes[T bpindex.Element](s *worker.Step, least, greatest T) error {
	return worker.Put(s, bpindex.TypeOf[T]().String(), []T{least, 0, 1, greatest}, whole(2, 2))
}

func TestXDMFTypesAndNames(t *testing.T) {
	source := job{steps: 2, put: func(s *worker.Step, _, step int) error {
		err := errors.Join(
			putExtremes[int8](s, math.MinInt8, math.MaxInt8), putExtremes[uint8](s, 0, math.MaxUint8),
			putExtremes[int16](s, math.MinInt16, math.MaxInt16), putExtremes[uint16](s, 0, math.MaxUint16),
			putExtremes[int32](s, math.MinInt32, math.MaxInt32), putExtremes[uint32](s, 0, math.MaxUint32),
			putExtremes[int64](s, math.MinInt64, math.MaxInt64), putExtremes[uint64](s, 0, math.MaxUint64),
			putExtremes[float32](s, -math.MaxFloat32, math.MaxFloat32), putExtremes(s, -math.MaxFloat64, math.MaxFloat64),
			putExtremes[complex64](s, 0, 1i), putRamp(s, "four", step, 4, 2, 2, 4), putRamp(s, "one", step, 4),
			worker.Put(s, "local", ramp[int32](0, 4), worker.Local([]int{2, 2})), worker.PutScalar(s, "time", 5.0),
			worker.Put(s, "wide", []int8{1}, worker.Global([]int{1, 400_001}, []int{0, 0}, []int{1, 1})))
		for _, name := range []string{`<a & "b">`, "température é", "a", "a/b", "_sheaf_x", `%d\$`, "a:b", "a|b"} {
			err = errors.Join(err, putRamp(s, name, step, 2, 2))
		}
		return err
	}}.write(t)
	view(t, `
assert times == [0, 1] and len(at(1)) == 1 and len(names(1)[0]) == 16, names(1)
for name in "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split():
    limits = (np.finfo if name[0] == "f" else np.iinfo)(name)
    same(1, name, np.array([[limits.min, 0], [1, limits.max]], "f8" if name == "uint64" else name))
for name in '<a & "b">', "temp\xe9rature \xe9", "a", "a/b", "_sheaf_x", "%d\\$": same(1, name, ramp(1, 2, 2))
`, withXDMF(t, source, "out.h5", export.Options{},
		"complex", "4 axes", "local array", `"a:b": XDMF takes the ':'`, `"a|b"`, "more than 400000 points", "in step 1, the time is missing or has not increased"))
}

func TestXDMFRefusals(t *testing.T) {
	source := job{steps: 1, put: func(s *worker.Step, _, step int) error {
		return errors.Join(putRamp(s, "T", step, 2, 2), putRamp(s, "line", step, 2), putRamp(s, "a:b", step, 2, 2))
	}}.write(t)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "taken.xdmf"), nil, 0o666))
	must(t, os.Symlink(source, filepath.Join(dir, "source.xdmf")))
	for _, test := range []struct{ target, variable, want string }{
		{"out.h5", "line", "nothing to show"},
		{"out.h5", "a:b", "separator"},
		{"12:00.h5", "T", "separator"},
		{"out\n.h5", "T", "not printable"},
		{"out.XDMF", "T", "stands for XDMF"},
		{"source.h5", "T", "part of the source"},
		{"taken.h5", "T", fs.ErrExist.Error()},
	} {
		err := export.HDF5(t.Context(), source, filepath.Join(dir, test.target), export.Options{
			XDMF: true, Variables: []string{test.variable}, Progress: func(_, _ int64) { t.Errorf("%q: the work was begun", test.target) },
		})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.target, err, test.want)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
	must(t, export.HDF5(t.Context(), source, filepath.Join(dir, "taken.h5"), export.Options{XDMF: true, Replace: true}))
}

// Allocations stand in for time, which a busy machine makes meaningless.
func TestXDMFCostsTheSameForEachVariable(t *testing.T) {
	allocations := func(variables int) float64 {
		attributes := map[string]any{}
		for i := range variables {
			attributes[fmt.Sprint("Field", i, "/dimensions")] = "Y X" // no array has these names
			attributes[fmt.Sprint("Field", i, "/origin")] = float64(i / 2)
		}
		source := job{steps: 1, attributes: attributes, put: func(s *worker.Step, _, _ int) (err error) {
			for i := range variables {
				err = errors.Join(err, worker.Put(s, fmt.Sprint("Field", i), ramp[int32](0, 4), worker.Global([]int{2, 2}, []int{0, 0}, []int{2, 2})))
			}
			return err
		}}.write(t)
		var remarks string
		opts := export.Options{XDMF: true, NoSync: true, Replace: true, Remark: func(remark string) { remarks += remark }}
		target := filepath.Join(t.TempDir(), "out.h5")
		count := testing.AllocsPerRun(1, func() { must(t, export.HDF5(t.Context(), source, target, opts)) })
		if want := fmt.Sprintf("has %d meshes", variables/2); !strings.Contains(remarks, want) {
			t.Errorf("the remarks are %q, without %q", remarks, want)
		}
		return count
	}
	if few, many := allocations(50), allocations(400); many > 10*few {
		t.Errorf("8 times the variables take %.0f times the allocations", many/few)
	}
}
