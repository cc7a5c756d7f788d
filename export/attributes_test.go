//go:build cgo

package export_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/worker"
)

func TestSpellingsOfOneNameAreAllExported(t *testing.T) {
	source := job{
		steps: 1,
		attributes: map[string]any{
			"/a/units": "1", "a/units": "2", "b/units": "3", "c//units": "4", "/title": "5", "title": "6", "/d/units": "7", "d/units": "8",
		},
		put: func(s *worker.Step, _, _ int) (err error) {
			for i, name := range []string{"/a", "a", "/b", "c/", "/d"} {
				err = errors.Join(err, worker.PutScalar(s, name, i))
			}
			return err
		},
	}.write(t)
	for _, target := range []string{"out.h5", "out.nc"} {
		target = filepath.Join(t.TempDir(), target)
		must(t, export.HDF5(t.Context(), source, target, export.Options{NoSync: true}))
		python(t, `
f = h5py.File(sys.argv[1], "r")
def texts(o): return {k: np.asarray(v).astype(str).item() for k, v in attrs(o).items() if not k.startswith("_N")}
for i, (name, want) in enumerate({
    "_sheaf_hex_/a": {"_sheaf_name": "/a", "units": "1"}, "a": {"units": "2"}, "b": {"units": "3"},
    "c": {"_sheaf_name": "c/", "units": "4"}, "d": {"units": "7"},
}.items()):
    same(f[name], [i])
    assert texts(f[name]) == want, (name, texts(f[name]))
assert texts(f) == {"/title": "5", "title": "6", "d/units": "8"}, texts(f)
`, target)
	}
}

func TestAnExportHasTheAttributesOfItsLastStep(t *testing.T) {
	var w *worker.Writer
	source := job{
		steps: 3,
		setUp: func(opened *worker.Writer) error { w = opened; return w.SetAttribute("one", []int32{7}) },
		put: func(s *worker.Step, _, step int) error {
			return errors.Join(worker.PutScalar(s, "x", step), w.SetAttribute("x/time", step))
		},
	}.write(t)
	for steps, want := range map[string]string{"0": "0 exact", "1": "1 exact", ":2": "1 left", "": "2 left"} {
		target, remarks := filepath.Join(t.TempDir(), "out.h5"), ""
		must(t, export.HDF5(t.Context(), source, target, export.Options{Steps: steps, NoSync: true, Remark: func(remark string) { remarks += remark }}))
		if strings.Contains(remarks, `"x/time"`) != strings.HasSuffix(want, "left") {
			t.Errorf("the steps %q give the remarks %q", steps, remarks)
		}
		python(t, `
f = h5py.File(sys.argv[1], "r")
same(f.attrs["one"], [7])
assert f"{f['x'].attrs['time']} {'left' if '_sheaf_left_out' in f.attrs else 'exact'}" == sys.argv[2]
`, target, want)
	}
}
