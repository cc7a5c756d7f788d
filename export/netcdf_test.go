//go:build cgo

package export_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/worker"
)

// byXarray exports source to netCDF, which ncdump must read, and runs Python
// statements in which ds is the root group and group(name) another.
func byXarray(t *testing.T, source string, opts export.Options, script string) {
	t.Helper()
	opts.Replace, opts.NoSync = true, true
	must(t, export.HDF5(t.Context(), source, source+".nc", opts))
	if out, err := exec.Command(tools.Tool(t, "ncdump", "netcdf-bin"), source+".nc").CombinedOutput(); err != nil || strings.Contains(string(out), "phony") {
		t.Fatalf("ncdump: %v\n%.2000s", err, out)
	}
	runPython(t, tools.Xarray(t), `
import xarray as xr
def group(name): return xr.open_dataset(sys.argv[1], group=name)
ds = group(None)
`+script, source+".nc")
}

func TestNamedAxesGetTheirCoordinates(t *testing.T) {
	source := job{
		steps: 3,
		attributes: map[string]any{
			"T/dimensions": []string{"z", "y", "x"}, "T/units": "K", "floor/dims": "y, x", "x/units": "m", "time/units": "days since 2000-01-01",
			"F/dimensions": "x y", "sub/P/dimensions": "(x)", "once/dims": "z", "history": "",
		},
		setUp: func(w *worker.Writer) error { return worker.SetFill(w, "floor", int16(-1)) },
		put: func(s *worker.Step, _, step int) error {
			err := errors.Join(
				worker.Put(s, "T", ramp[float32](100*step, 24), worker.Global([]int{2, 3, 4}, []int{0, 0, 0}, []int{2, 3, 4})),
				worker.Put(s, "floor", ramp[int16](0, 8), worker.Global([]int{3, 4}, []int{0, 0}, []int{2, 4})),
				worker.Put(s, "F", ramp[int32](0, 12), worker.Global([]int{4, 3}, []int{0, 0}, []int{4, 3}).ColumnMajor()),
				worker.Put(s, "sub/P", ramp[int32](0, 2), line(2, 0, 2)), worker.Put(s, "sub/x", ramp[int32](7, 2), line(2, 0, 2)),
				worker.Put(s, "y", ramp[float64](20, 3), line(3, 0, 3)), worker.Put(s, "z", ramp[float64](step, 2), line(2, 0, 2)),
				worker.PutScalar(s, "time", float64(step)))
			if step == 0 {
				err = errors.Join(err, worker.Put(s, "x", ramp[float64](10, 4), line(4, 0, 4)), worker.Put(s, "once", ramp[int16](0, 2), line(2, 0, 2)))
			}
			return err
		},
	}.write(t)
	byXarray(t, source, export.Options{}, `
assert ds["T"].dims == ("time", "z_2", "y", "x") and ds.F.dims == ds.floor.dims == ("time", "y", "x"), ds
assert set(ds.coords) == {"time", "x", "y"} and ds.once.dims == ("z_2",) and ds.z.shape == (3, 2)
assert ds["T"].sel(time="2000-01-03", x=12, y=21).values.tolist() == [206, 218]
assert ds["T"].units == "K" and ds.x.units == "m" and ds.history == "" and list(ds.time.attrs["_sheaf_steps"]) == [0, 1, 2]
assert ds.floor[0].isnull().sum() == 4 and ds.floor[0, 0, 0] == 0
assert group("sub").P.dims == ("time", "x") and group("sub").x.values.tolist() == [7, 8]
`)
	byXarray(t, source, export.Options{Variables: []string{"T", "floor"}, Steps: "-1", Box: ":,1:,1::2", Gzip: 1}, `
assert set(ds.variables) == {"T", "floor", "time", "x", "y", "z"}, ds
assert ds.x.values.tolist() == [11, 13] and ds.y.values.tolist() == [21, 22] and ds.floor[0, 0].values.tolist() == [5, 7]
assert ds["T"].sel(time="2000-01-03", x=13, y=21).values.tolist() == [207, 219]
`)
}

func TestWhatNetCDFReservesOrCannotName(t *testing.T) {
	long := strings.Repeat("é", 200)
	source := job{
		ranks: 2, steps: 2,
		attributes: map[string]any{
			"a/NAME": "mine", "a/_FillValue": int16(1), "b/_FillValue": "text", "_NCProperties": "mine", "a/" + long: 1, "z": complex64(1i),
			"a/dimensions": "n n", "b/dimensions": "t step", "step/NAME": "mine", "big": make([]float64, 20_000),
			"e\u0301": 1, " a": 2,
		},
		setUp: func(w *worker.Writer) error { return worker.SetFill(w, "c", 1+2i) },
		put: func(s *worker.Step, rank, step int) error {
			return errors.Join(
				worker.Put(s, "c", []complex128{3}, line(3, rank, 1)),
				worker.Put(s, "a", ramp[int16](0, 2), worker.Global([]int{2, 2}, []int{rank, 0}, []int{1, 2})),
				worker.Put(s, "b", ramp[int16](0, 1), line(2, rank, 1)), worker.Put(s, "none", []int8{}, line(0, 0, 0)),
				worker.Put(s, "local", ramp[int16](0, 1+rank), worker.Local([]int{1 + rank})),
				worker.PutScalar(s, long, rank), worker.PutScalar(s, "step", 10*step), worker.PutString(s, "1 odd name ", "é"))
		},
	}.write(t)
	byXarray(t, source, export.Options{}, `
assert ds.a.dims == ("step", "axis1_2", "axis2_2") and ds.step.values.tolist() == [0, 10] and ds.b.dims == ("t", "step_2"), ds
assert ds.a.attrs["_sheaf_user_NAME"] == ds.step.attrs["_sheaf_user_NAME"] == ds.attrs["_sheaf_user__NCProperties"] == "mine"
assert ds.a.isnull().sum() == 4 and ds.b.attrs["_sheaf_user__FillValue"] == "text" and ds.none.shape == (2, 0)
assert [v.attrs["_sheaf_name"] for name, v in ds.items() if name.startswith("_sheaf_long_")] == ["é" * 200]
assert list(ds["1 odd name "].values) == ["é", "é"] and len(ds.big) == 20000 and group("local/1")["1"].values.tolist() == [0, 1]
assert ds.attrs["_sheaf_hex_65cc81"] == 1 and ds.attrs["_sheaf_hex_2061"] == 2 and ds.c.values[0, 2].tolist() == (1, 2)
`)
}

func TestCoordinatesDoNotDependOnTheOtherVariables(t *testing.T) {
	square := worker.Global([]int{2, 2}, []int{0, 0}, []int{2, 2})
	source := job{
		steps:      2,
		attributes: map[string]any{"sig/dims": "time", "g/time/dims": "step", "T/dims": "y x", "U/dims": "x y"},
		put: func(s *worker.Step, _, step int) error {
			return errors.Join(
				worker.Put(s, "sig", ramp[int16](step, 5), line(5, 0, 5)), worker.Put(s, "time", ramp[float64](0, 5), line(5, 0, 5)),
				worker.Put(s, "T", ramp[int16](0, 4), square), worker.Put(s, "U", ramp[int16](0, 4), square),
				worker.PutScalar(s, "energy", 1), worker.PutScalar(s, "step", 100*step),
				// Each of these would be the other's coordinate.
				worker.PutScalar(s, "g/time", 0.5), worker.PutScalar(s, "g/step", 7))
		},
	}.write(t)
	for _, variables := range [][]string{nil, {"sig"}} {
		byXarray(t, source, export.Options{Variables: variables}, `assert ds.sig.dims == ("step", "time") and ds.sig.sel(step=100, time=3) == 4, ds`)
	}
	if err := export.HDF5(t.Context(), source, source+".h5", export.Options{Box: "0,1"}); err == nil || !strings.Contains(err.Error(), "would cut the axis x") {
		t.Error(err)
	}
}
