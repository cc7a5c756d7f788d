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

// holds takes the index of a time, and the positions of the points, with x last, of the mesh that has a field.
const holds = `
def holds(i, name, want, *axes, cells=False):
    data = lambda m: m.GetCellData() if cells else m.GetPointData()
    m, = [m for m in at(i) if data(m).GetArray(name)]
    assert vtk_to_numpy(data(m).GetArray(name)).tolist() == want.tolist(), (i, name)
    for got, want in zip((m.GetXCoordinates(), m.GetYCoordinates(), m.GetZCoordinates()), [*axes[::-1], [0]]):
        np.testing.assert_array_equal(vtk_to_numpy(got), want)
`

func TestXDMFVectorsCellsAndConstants(t *testing.T) {
	source := job{
		steps: 3,
		attributes: map[string]any{
			"solid/k/center": "cell", "apart/components": "first", "stress/components": "last",
			"k/center": "cell", "plane/center": "cell", "plane/components": "last",
		},
		put: func(s *worker.Step, _, step int) error {
			err := errors.Join(
				putRamp(s, "T", step, 4, 5), putRamp(s, "wind", step, 4, 5, 3), putRamp(s, "apart", step, 2, 4, 5), putRamp(s, "stress", step, 4, 5, 9),
				putRamp(s, "k", step, 3, 4), putRamp(s, "solid/v", step, 4, 5, 6, 3), putRamp(s, "solid/k", step, 3, 4, 5), putRamp(s, "plane", step, 6, 7, 3))
			if step == 0 {
				err = errors.Join(err, putRamp(s, "land", step, 4, 5), putRamp(s, "slope", step, 4, 5, 3))
			}
			return err
		},
	}.write(t)
	remarks := []string{`the components of "apart" as scalars`, "4 meshes"}
	view(t, holds+`
for i, step in enumerate(times):
    plane, solid = (range(4), range(5)), (range(4), range(5), range(6))
    holds(i, "wind", ramp(step, 20, 3), *plane)
    holds(i, "stress", ramp(step, 20, 9), *plane)
    holds(i, "T", ramp(step, 20), *plane)
    holds(i, "apart_y", ramp(step, 2, 20)[1], *plane)
    holds(i, "land", ramp(0, 20), *plane)
    holds(i, "slope", ramp(0, 20, 3), *plane)
    holds(i, "k", ramp(step, 12), np.arange(3) + 0.5, np.arange(4) + 0.5)
    holds(i, "solid/v", ramp(step, 120, 3), *solid)
    holds(i, "solid/k", ramp(step, 60), *solid, cells=True)
    holds(i, "plane", ramp(step, 42, 3), range(7), range(8), cells=True)
assert times[-2:] == [1, 2]
`, withXDMF(t, source, "out.h5", export.Options{}, remarks...), withXDMF(t, source, "out.nc", export.Options{}, remarks...),
		withXDMF(t, source, "late.h5", export.Options{Steps: "1:"}, append(remarks, "step 0 holds them: land, slope;")...))
}

func TestXDMFShowsOnlyGrids(t *testing.T) {
	source := job{
		steps:      2,
		attributes: map[string]any{"fem/mesh_points": "xyz", "fem/mesh_cells": "cells", "fem/mesh_cell_type": "triangle"},
		put: func(s *worker.Step, _, step int) error {
			return errors.Join(putRamp(s, "T", step, 4, 5), putRamp(s, "position", step, 100, 3), putRamp(s, "fem/xyz", step, 3, 3),
				putRamp(s, "fem/u", step, 3, 3), worker.Put(s, "fem/cells", []int32{0, 1, 2}, whole(1, 3)))
		},
	}.write(t)
	view(t, `assert names(0) == names(1) == [["T"]]`, withXDMF(t, source, "out.h5", export.Options{},
		`leaves out "position": it is a table`, `leaves out the mesh "fem", with "u": it is no grid; export to a .vtkhdf file`))
	err := export.HDF5(t.Context(), source, filepath.Join(t.TempDir(), "out.h5"), export.Options{XDMF: true, Variables: []string{"fem/u"}})
	if err == nil || !strings.Contains(err.Error(), "nothing to show") || !strings.Contains(err.Error(), ".vtkhdf") {
		t.Errorf("got %v", err)
	}
}

func TestXDMFShowsACurvilinearGridOnItsIndices(t *testing.T) {
	source := job{steps: 1, attributes: map[string]any{"T/coordinates": "lat lon"}, put: func(s *worker.Step, _, _ int) error {
		return errors.Join(putRamp(s, "T", 0, 4, 5), putRamp(s, "lat", 1, 4, 5), putRamp(s, "lon", 2, 4, 5))
	}}.write(t)
	view(t, `assert names(0) == [["T"]]; same(0, "T", ramp(0, 4, 5))`, withXDMF(t, source, "out.h5", export.Options{}, "not at the positions in lon, lat"))
}

func TestXDMFTakesGridsFromOtherDescriptions(t *testing.T) {
	grayScott := job{
		steps: 2,
		attributes: map[string]any{"vtk.xml": `<VTKFile type="ImageData"><ImageData WholeExtent="0 2 0 3 0 4" Origin="1 2 3" Spacing="1 2 4">
			<Piece><CellData><DataArray Name="U"/><DataArray Name="TIME">step</DataArray></CellData></Piece></ImageData></VTKFile>`},
		put: func(s *worker.Step, _, step int) error {
			return errors.Join(putRamp(s, "U", step, 2, 3, 4), worker.PutScalar(s, "step", int32(10*step)))
		},
	}.write(t)
	view(t, holds+`
assert times == [0, 10], times
holds(1, "U", ramp(1, 2, 3, 4)[:, 1:, 2:].ravel(), [3, 7, 11], [4, 6, 8], [3, 4, 5], cells=True)
`, withXDMF(t, grayScott, "out.h5", export.Options{Box: ":,1:,2:"}))

	attributes := map[string]any{"openPMD": "1.1.0", "iterationEncoding": "variableBased", "data/meshes/E/x/unitSI": 2.0, "data/meshes/rho/position": []float64{0.5, 0.5}}
	for record, labels := range map[string][]string{"E": {"z", "x"}, "rho": {"z", "x"}, "turned": {"x", "y"}} {
		at := "data/meshes/" + record
		attributes[at+"/axisLabels"], attributes[at+"/gridSpacing"], attributes[at+"/gridGlobalOffset"] = labels, []float64{2, 4}, []float64{10, 20}
	}
	plasma := job{steps: 2, attributes: attributes, put: func(s *worker.Step, _, step int) (err error) {
		for _, name := range []string{"E/x", "E/z", "rho", "turned"} {
			err = errors.Join(err, putRamp(s, "data/meshes/"+name, step, 2, 3))
		}
		return errors.Join(err, putRamp(s, "data/particles/e/position/x", step, 7))
	}}.write(t)
	view(t, holds+`
holds(1, "E_x", ramp(1, 6), [10, 12], [0], [20, 24, 28])
holds(1, "rho", ramp(1, 6), [11, 13], [0], [22, 26, 30])
`, withXDMF(t, plasma, "out.h5", export.Options{}, `"E_x" as it is stored`, `components of "E"`, `with "turned": its axes are not stored in the order`, `the mesh "e"`, "2 meshes"))
}
