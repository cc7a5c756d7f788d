//go:build cgo

package export_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/worker"
)

// withConstants writes five steps, of which a restart's third has the mesh again.
func withConstants(t *testing.T, steps int) string {
	return job{
		ranks: 2, steps: steps,
		attributes: map[string]any{"mesh/constant": 1, "moved/constant": "true", "dt/constant": 1, "first/constant": 0, "time/units": "s"},
		put: func(s *worker.Step, rank, step int) error {
			rows := worker.Global([]int{200, 300}, []int{100 * rank, 0}, []int{100, 300})
			err := errors.Join(worker.Put(s, "T", ramp[float64](step, 30000), rows), worker.PutScalar(s, "time", float32(step)/2))
			if step == 0 {
				err = errors.Join(err, worker.Put(s, "orography", ramp[float64](0, 30000), rows), worker.PutString(s, "title", "é"),
					worker.PutScalar(s, "seed", int32(7+rank)), worker.PutScalar(s, "first", 1), worker.Put(s, "cells", ramp[int32](rank, 2), worker.Local([]int{2})))
			}
			if step == 0 || step == 2 {
				err = errors.Join(err, worker.Put(s, "mesh", ramp[int16](rank, 1), line(2, rank, 1)), worker.Put(s, "moved", ramp[int16](step, 1), line(2, rank, 1)),
					worker.PutScalar(s, "dt", 0.5))
			}
			if step%2 == 1 {
				err = errors.Join(err, worker.Put(s, "rain", ramp[float64](step, 30000), rows))
			}
			return err
		},
	}.write(t)
}

func TestAConstantHasNoStepAxisInNetCDF(t *testing.T) {
	source := withConstants(t, 5)
	var remarks []string
	byXarray(t, source, export.Options{Remark: func(text string) { remarks = append(remarks, text) }}, `
assert (ds["T"] - ds.orography).dims == ds["T"].dims == ("time", "axis1_200", "axis2_300"), ds
same((ds["T"] - ds.orography).max(ds.orography.dims), range(5))
assert ds.title.item() == "é" and ds.seed.shape == ds.dt.shape == () and ds.seed == 7 and ds["dt"] == 0.5 and ds["first"].shape == (1,)
same(ds.mesh, [0, 1]); same(ds.moved, [[0, 0], [2, 2]]); same(ds[ds.moved.dims[0]], [0, 1])
times = ds[ds.rain.dims[0]]
assert times.values.tolist() == [0.5, 1.5] and times.dtype == "f4" and times.units == "s" and list(times._sheaf_steps) == [1, 3]
same(group("_sheaf_ranks/seed").value, [7, 8])
`[1:])
	if len(remarks) != 1 || !strings.Contains(remarks[0], `"moved" is declared constant`) {
		t.Error(remarks)
	}
	byXarray(t, source, export.Options{Variables: []string{"rain"}, Steps: "3:"}, `same(ds[ds.rain.dims[0]], [1.5])`)
}

func TestAConstantComesWithAnyChoiceOfSteps(t *testing.T) {
	source := withConstants(t, 5)
	var targets []string
	for way, opts := range []export.Options{{}, {Gzip: 1}, {Link: true}} {
		for _, extension := range []string{".h5", ".nc"} {
			opts.Steps, opts.NoSync = "-1", true
			targets = append(targets, fmt.Sprint(source, way, extension))
			must(t, byRanks(t, 2, source, targets[len(targets)-1], opts)...)
		}
	}
	python(t, `
for name in sys.argv[1:]:
    f, plain = h5py.File(name), name.endswith(".h5")
    def check(key, want): same(f[key], [want] if plain else want)
    check("orography", np.tile(np.arange(30000), 2).reshape(200, 300)); check("moved", [2, 2]); check("seed", 7)
    same(f["cells/0/1"], [1, 2]); same(f["time"], [2])
    assert "first" not in f and "rain" not in f
    assert not plain or (steps(f["T"]), steps(f["orography"]), steps(f["moved"])) == ([4], [0], [2])
`, targets...)
	must(t, export.HDF5(t.Context(), source, source+".h5", export.Options{Variables: []string{"orography"}, Steps: "3"}))
	python(t, `assert h5py.File(sys.argv[1])["orography"].shape == (1, 200, 300)`, source+".h5")
}

func TestAnEarlierExportIsKnownWhateverBecameConstant(t *testing.T) {
	source := withConstants(t, 5)
	for _, from := range []string{withConstants(t, 1), source} {
		target := from + ".nc"
		must(t, export.HDF5(t.Context(), from, target, export.Options{NoSync: true}))
		unstamp(t, target, "")
		must(t, export.HDF5(t.Context(), source, target, export.Options{Update: true, NoSync: true}))
	}
	unstamp(t, source+".nc", `f["seed"][()] = 8`)
	if err := export.HDF5(t.Context(), source, source+".nc", export.Options{Update: true}); err == nil || !strings.Contains(err.Error(), "seed") {
		t.Error(err)
	}
}

// The first job has one step, so the mesh becomes a constant and the particles padded only when the second appends.
func TestAJobsOwnExportHasItsConstants(t *testing.T) {
	source := filepath.Join(t.TempDir(), "in.bp")
	for step, start := range []func(rig.T, string, int, worker.Options) *jobtest.Job{jobtest.Create, jobtest.Append, jobtest.Append} {
		running := start(t, source, 2, exportingTo(source+".nc"))
		running.Step(func(s *worker.Step, rank int) error {
			err := worker.Put(s, "x", ramp[float64](rank*step, step), line(2*step, rank*step, step))
			if step == 0 {
				err = errors.Join(err, worker.Put(s, "mesh", ramp[int16](rank, 1), line(2, rank, 1)))
			}
			return err
		})
		running.Close()
		if step < 2 {
			unstamp(t, source+".nc", "")
		}
	}
	python(t, `f = h5py.File(sys.argv[1]); same(f["mesh"], [0, 1]); same(f["x"][1:], [[0, 1, np.nan, np.nan], [0, 1, 2, 3]])`, source+".nc")
}

func TestRemarksNameWhatIsLeftOutGuessedOrIgnored(t *testing.T) {
	attributes := map[string]any{"T/dimensions": "x", "T/coordinates": "lon lats", "said/constant": 1}
	source := job{steps: 3, attributes: attributes, put: func(s *worker.Step, _, step int) (err error) {
		for _, name := range [][]string{{"T", "mesh", "said", "lon"}, {"T", "rain", "lat"}, {"T"}}[step] {
			err = errors.Join(err, worker.Put(s, name, ramp[int16](0, 4), whole(2, 2)))
		}
		return errors.Join(err, worker.Put(s, "id", ramp[int16](0, 2), whole(2)))
	}}.write(t)
	var remarks string
	opts := export.Options{Steps: "-1", Box: "0,:", NoSync: true, Remark: func(text string) { remarks += text + "\n" }}
	must(t, export.HDF5(t.Context(), source, source+".nc", opts))
	for _, want := range []string{"T/dimensions is ignored", `T/coordinates names "lats"`, "step holds them: lat, rain\n", "step 0 holds them: mesh;", "box fits: id\n"} {
		if !strings.Contains(remarks, want) || strings.Count(remarks, "\n") != 5 {
			t.Errorf("want five remarks, one with %q, and got\n%s", want, remarks)
		}
	}
}

func TestCoordinatesAndBoundsComeWithTheirVariable(t *testing.T) {
	for _, named := range []bool{true, false} {
		attributes := map[string]any{
			"T/coordinates": []string{"lat", "lon", "z", "height", "unknown"}, "lat/coordinates": "lat lon", "lat/bounds": "lat_bnds", "z/bounds": "z_bnds",
			"time/bounds": "time_bnds", "other/coordinates": []float64{52.5, 13.4},
		}
		if named {
			attributes["T/__xarray_dimensions__"] = []string{"z", "y", "x"}
		}
		source := job{steps: 3, attributes: attributes, put: func(s *worker.Step, _, step int) error {
			err := errors.Join(worker.Put(s, "T", ramp[float32](step, 60), whole(3, 4, 5)), worker.PutScalar(s, "other", 1),
				worker.Put(s, "lat", ramp[float64](0, 20), whole(4, 5)), worker.Put(s, "lat_bnds", ramp[float64](0, 80), whole(4, 5, 4)),
				worker.Put(s, "lon", ramp[float64](step, 20), whole(4, 5)),
				worker.PutScalar(s, "time", float64(step)), worker.Put(s, "time_bnds", ramp[float64](step, 2), whole(2)))
			if step == 0 {
				err = errors.Join(err, worker.Put(s, "z", ramp[int16](0, 3), whole(3)), worker.Put(s, "z_bnds", ramp[int16](0, 6), whole(3, 2)), worker.PutScalar(s, "height", 2))
			}
			return err
		}}.write(t)
		const check = `
t, z, y, x = ds["T"].dims
assert set(ds.coords) == {"time", "time_bnds", "z", "z_bnds", "lat", "lat_bnds", "lon", "height"}, ds
assert (ds.lat.dims, ds.lon.dims, ds.lat_bnds.dims[:2], ds.z.dims, ds.z_bnds.dims[0], ds.time_bnds.dims[0]) == ((y, x), (t, y, x), (y, x), (z,), z, t), ds
`
		byXarray(t, source, export.Options{}, check+fmt.Sprintf(`assert (y == "y") == %d and list(ds.other._sheaf_user_coordinates) == [52.5, 13.4]`, slices.Index([]bool{false, true}, named)))
		opts := export.Options{Variables: []string{"T"}, Steps: "-1", Box: "1:,::3,4"}
		byXarray(t, source, opts, check+`
same(ds.lat, [[4], [19]]); same(ds.lon, [[[6], [21]]]); same(ds.z_bnds, [[2, 3], [4, 5]]); same(ds.time_bnds, [[2, 3]])
same(ds.lat_bnds, [[[16, 17, 18, 19]], [[76, 77, 78, 79]]])
`)
		must(t, export.HDF5(t.Context(), source, source+".h5", opts))
		python(t, `f = h5py.File(sys.argv[1]); same(f["lat"], [[[4], [19]]]); assert f["lat_bnds"].shape == (1, 2, 1, 4)`, source+".h5")
	}
}

func TestAnArrayWhoseLengthChangesIsPaddedInNetCDF(t *testing.T) {
	lengths := []int{3, 0, 100_000, 2}
	source := job{steps: 4, attributes: map[string]any{"x/dims": "particle", "id/dims": "particle"}, put: func(s *worker.Step, _, step int) error {
		n := lengths[step]
		return errors.Join(worker.Put(s, "x", ramp[float64](step, n), whole(n)), worker.Put(s, "id", ramp[int32](0, n), whole(n)),
			worker.Put(s, "hash", slices.Repeat([]uint64{1<<60 + 1}, n), whole(n)), worker.Put(s, "table", ramp[int16](0, 2*step+2), whole(2, step+1)))
	}}.write(t)
	for _, opts := range []export.Options{{}, {Gzip: 1}, {Link: true}} {
		byXarray(t, source, opts, `
assert ds.x.dims == ds.id.dims == ("step", "particle") and list(ds.x._sheaf_shapes) == [3, 0, 100000, 2]
same(ds.x.count("particle"), [3, 0, 100000, 2]); same(ds.id.count("particle"), [3, 0, 100000, 2])
same(ds.x[3, :3], [3, 4, np.nan]); same(ds.id[2], range(100000)); same(ds.table[1], [[0, 1, np.nan, np.nan], [2, 3, np.nan, np.nan]])
same(group("hash")["3"], [2**60 + 1] * 2)
`)
	}
	byXarray(t, source, export.Options{Steps: "-1"}, `same(ds.id, [[0, 1]]); assert ds.id.dtype == "i4" and ds.hash.dtype == "u8"`)
	byXarray(t, source, export.Options{Variables: []string{"table"}, Box: ":,-1"}, `same(ds.table[:, 1, 0], [1, 3, 5, 7])`)
}

func TestADimensionIsNotHiddenByANearerVariable(t *testing.T) {
	source := job{steps: 2, attributes: map[string]any{"g/dims": "x", "g/x/dims": "x", "g/missing_value": 1}, put: func(s *worker.Step, _, step int) error {
		return errors.Join(worker.Put(s, "g", []complex64{1, 2}, whole(2)), worker.PutScalar(s, "time", 10+step), worker.PutScalar(s, "g/time", 20+step),
			worker.Put(s, "x", ramp[int16](0, 2), whole(2)), worker.Put(s, "g/x", ramp[int16](0, 3), whole(3)))
	}}.write(t)
	byXarray(t, source, export.Options{}, `
g = group("g")["_sheaf_value"]
assert g.dims == ("time_1", "x_2") and g.attrs["_sheaf_user_missing_value"] == 1, g
same(ds.time_1, [10, 11])
`)
}
