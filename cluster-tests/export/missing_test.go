//go:build cgo

package export

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/worker"
)

// putRow writes the first row of a square of 3 x 3 cells.
func putRow[T bpindex.Element](s *worker.Step, name string, row ...T) error {
	return worker.Put(s, name, row, worker.Global([]int{3, 3}, []int{0, 0}, []int{1, 3}))
}

const judgeMasks = `
import sys, warnings, netCDF4, numpy as np
none, middle, unwritten = np.zeros((3, 3), bool), np.arange(9).reshape(3, 3) == 1, np.arange(9).reshape(3, 3) > 2
want = dict.fromkeys("u8 i8 i16 u16 u16_full i32 u32 i64 u64 f32 f64 unfit".split(), none)
want |= dict(converted=middle, rounded=middle, nan=middle, u8_marked=middle, filled=unwritten, zero=unwritten | middle, both=unwritten | middle)
warnings.simplefilter("error")
for path in sys.argv[2:]:
    with netCDF4.Dataset(path) as f:
        assert set(f.variables) == {*want, "step", "sparse"}
        for name, mask in want.items():
            assert (np.ma.getmaskarray(f[name][0]) == mask).all(), (path, name, f[name][0])
        assert f["sparse"][0, 0, :4].tolist() == [1, 2, 3, 0] and f["sparse"][0, -1, -2:].tolist() == [0, 0] and f["step"][:].tolist() == [0]
    if sys.argv[1] == "gdal":
        from osgeo import gdal
        gdal.UseExceptions()
        gdal.SetConfigOption("GDAL_NETCDF_BOTTOMUP", "NO")
        for name, mask in (want | dict(both=unwritten, sparse=none)).items():  # GDAL has only one value for no data
            raster = gdal.Open(f'NETCDF:"{path}":{name}')
            valid = np.frombuffer(raster.GetRasterBand(1).GetMaskBand().ReadRaster(0, 0, 3, 3), np.uint8).reshape(3, 3)
            assert ((valid == 0) == mask).all(), (path, name, valid)
`

func TestGDALAndNetCDF4MaskExactlyTheMissingCells(t *testing.T) {
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "in.bp"), 1, worker.Options{})
	w := job.Writers[0]
	for name, value := range map[string]any{
		"converted/_FillValue": -999, "rounded/missing_value": 1e20, "nan/_FillValue": math.NaN(), "u8_marked/_FillValue": 255.0,
		"zero/_FillValue": 0, "both/_FillValue": -999, "unfit/_FillValue": -1, "unfit/missing_value": 256,
	} {
		rig.Must(t, w.SetAttribute(name, value))
	}
	rig.Must(t, worker.SetFill(w, "filled", int16(-1)), worker.SetFill(w, "both", float32(-1)))
	job.Step(func(s *worker.Step, _ int) error {
		const floatDefault = 9.9692099683868690e+36
		return errors.Join(
			putRow[uint8](s, "u8", 0, 255, 1), putRow[int8](s, "i8", 0, -127, 1), putRow[int16](s, "i16", -32768, -32767, 1),
			putRow[uint16](s, "u16", 1, 65535, 2), putRow[uint16](s, "u16_full", 0, 65535, 1), putRow[int32](s, "i32", 0, -2147483647, 1),
			putRow[uint32](s, "u32", 0, math.MaxUint32, 1), putRow[int64](s, "i64", 0, math.MinInt64, 1), putRow[uint64](s, "u64", 0, math.MaxUint64, 1),
			putRow[float32](s, "f32", 0, floatDefault, 1), putRow(s, "f64", 0, floatDefault, 1), putRow[uint8](s, "unfit", 0, 255, 1),
			putRow[float32](s, "converted", 0, -999, 1), putRow[float32](s, "rounded", 0, 1e20, 1), putRow(s, "nan", 0, math.NaN(), 1),
			putRow[uint8](s, "u8_marked", 0, 255, 1), putRow[int16](s, "filled", 0, -32767, 1), putRow[int32](s, "zero", 1, 0, 2),
			putRow[float32](s, "both", 0, -999, 1), worker.Put(s, "sparse", []float32{1, 2, 3}, worker.Global([]int{1e6, 1e6}, []int{0, 0}, []int{1, 3})))
	})
	job.Close()
	var targets []string
	for way, opts := range []export.Options{{NoSync: true}, {NoSync: true, Gzip: 1}} {
		targets = append(targets, fmt.Sprint(job.Path, way, ".nc"))
		rig.Must(t, export.HDF5(t.Context(), job.Path, targets[way], opts))
	}
	for judges, python := range map[string]string{"gdal": tools.CurrentXarray(t), "netcdf4": tools.Xarray(t)} {
		if out, err := exec.CommandContext(t.Context(), python, append([]string{"-c", judgeMasks, judges}, targets...)...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", judges, err, out)
		}
	}
}
