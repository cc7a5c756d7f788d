//go:build cgo

package export_test

import (
	"errors"
	"math"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/worker"
)

func TestARoundedExportKeepsAndStatesItsBound(t *testing.T) {
	t.Parallel()
	const n, marker = 40_000, 0.123456
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Sin(float64(i) / 300)
	}
	values[7] = marker
	attributes := map[string]any{"mesh_points": "xy", "u/_FillValue": marker, "packed/scale_factor": -100.0}
	source := job{steps: 2, attributes: attributes, put: func(s *worker.Step, _, _ int) error {
		return errors.Join(worker.Put(s, "xy", ramp[float32](0, 2*n), worker.Joined([]int{n, 2})),
			worker.Put(s, "u", values, line(n, 0, n)), worker.Put(s, "packed", values, line(n, 0, n)), worker.Put(s, "exact", values, line(n, 0, n)))
	}}.write(t)
	var targets []string
	for _, name := range []string{"out.h5", "out.nc", "out.vtkhdf"} {
		target := filepath.Join(t.TempDir(), name)
		bounds := []plan.Bound{{Variables: "[up]*", Bound: bpindex.Bound{Tolerance: 0.01}}}
		must(t, export.HDF5(t.Context(), source, target, export.Options{Gzip: 1, Bounds: bounds, NoSync: true}))
		targets = append(targets, target)
	}
	python(t, `
key = "quantization_maximum_absolute_error"
for path in sys.argv[1:]:
    f = h5py.File(path, "r")
    is_mesh = "VTKHDF" in f
    arrays = f["VTKHDF/PointData"] if is_mesh else f
    u, exact = arrays["u"][...].ravel(), arrays["exact"][...].ravel()
    missing = np.isnan(u) if is_mesh else u == 0.123456
    same(missing, exact == 0.123456)
    u, exact = u[~missing], exact[~missing]
    assert 0.005 < abs(u - exact).max() <= 0.01 and (u.min(), u.max()) == (exact.min(), exact.max()), path
    assert (f.attrs["u/" + key] if is_mesh else f["u"].attrs[key]) == 0.01, path
    assert key not in arrays["exact"].attrs and "exact/" + key not in f.attrs, path
    if is_mesh:  # it has unpacked values
        assert 0.5 < abs(arrays["packed"][...] + 100 * arrays["exact"][...]).max() <= f.attrs["packed/" + key] < 1.001
`, targets...)
}
