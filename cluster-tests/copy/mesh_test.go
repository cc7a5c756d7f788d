package copy

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/worker"
)

func localBlock[T int64 | float64](s *worker.Step, name string, count ...int) error {
	cells := 1
	for _, n := range count {
		cells *= n
	}
	return worker.Put(s, name, make([]T, cells), worker.Local(count))
}

func TestOneFieldOfAMeshLikeDOLFINxs(t *testing.T) {
	t.Parallel()
	const description = `<VTKFile type="UnstructuredGrid"><UnstructuredGrid><Piece NumberOfPoints="NumberOfNodes">
<Points><DataArray Name="geometry"/></Points><Cells><DataArray Name="connectivity"/><DataArray Name="types"/></Cells>
<PointData><DataArray Name="TIME">step</DataArray>%s<DataArray Name="u"/></PointData><CellData>%s</CellData>
</Piece></UnstructuredGrid></VTKFile>`
	dir := t.TempDir()
	job := jobtest.Create(t, filepath.Join(dir, "a.bp"), 3, worker.Options{EmptyBlocks: true})
	for step := range 2 {
		job.Step(func(s *worker.Step, rank int) error {
			cells := []int{1, 0, 1}[rank]
			err := errors.Join(worker.PutScalar(s, "step", float64(step)),
				localBlock[float64](s, "u", 3*cells, 1), localBlock[float64](s, "v", 3*cells, 3), localBlock[float64](s, "k", cells, 1))
			if step > 0 {
				return err
			}
			return errors.Join(err, job.Writers[rank].SetAttribute("vtk.xml", fmt.Sprintf(description, `<DataArray Name="v"/>`, `<DataArray Name="mean">k</DataArray>`)),
				localBlock[float64](s, "geometry", 3*cells, 3), worker.PutScalar(s, "types", uint32(5)),
				worker.Put(s, "connectivity", []int64{3, 0, 1, 2}[:4*cells], worker.Local([]int{cells, 4})))
		})
	}
	job.Close()
	onRanks(t, dir, 2, "copy", "a.bp", "u.bp", "u", "--step", "-1").Output(t)
	got, err := open(t, filepath.Join(dir, "u.bp")).Attribute("vtk.xml")
	if err != nil || got.Value != fmt.Sprintf(description, "", "") {
		t.Errorf("the description is %v: %v", got.Value, err)
	}
	if r := sheaf(t, dir, "export", "u.bp", "u.vtkhdf").Run(t); r.Code != 0 || strings.Contains(r.Stderr, "left out") {
		t.Error(r)
	}
	for _, name := range []string{"u", "geometry", "connectivity"} {
		rig.Contains(t, rig.In(dir, tools.ADIOS2(t, "bpls"), "-D", "u.bp", name).Output(t), "block 2")
	}
}

func TestALocalArrayCannotBeginWithZeros(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	job := jobtest.Create(t, filepath.Join(dir, "a.bp"), 2, worker.Options{EmptyBlocks: true})
	for _, counts := range [][]int{{1, 1}, {0, 0}, {0, 2}, {0, 3}} {
		job.Step(func(s *worker.Step, rank int) error { return localBlock[int64](s, "ids", counts[rank]) })
	}
	job.Close()
	rig.Expect(t, sheaf(t, dir, "copy", "a.bp", "b.bp", "--step", "1:", "--compress", "1").Run(t), 0, "the empty blocks before block 1 of step 2")
	v, err := open(t, filepath.Join(dir, "b.bp")).Variable("ids")
	rig.Must(t, err)
	var counts []int
	for step := range 3 {
		blocks, err := v.AllBlocks(step)
		rig.Must(t, err)
		counts = append(counts, len(blocks))
	}
	if !slices.Equal(counts, []int{0, 1, 2}) {
		t.Errorf("the steps have %v blocks", counts)
	}
}

func TestAConstantThatIsFirstWrittenBetweenTheChosenSteps(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	output(t, dir, "a.bp", 1, []put{row("x", 0), attribute("grid/constant", 1)}, []put{row("grid", 1)}, []put{row("x", 2), row("grid", 2)})
	sheaf(t, dir, "copy", "a.bp", "b.bp", "--step", "::2").Output(t)
	lines, err := jobtest.Listing(filepath.Join(dir, "b.bp"))
	rig.Must(t, err)
	if !compare(t, dir, "a.bp", "b.bp", "grid", "--step", "-1").Agree || !compare(t, dir, "a.bp", "b.bp", "grid", "--step", "0").Agree {
		t.Error(strings.Join(lines, "\n"))
	}
}

func TestABoxLeavesPointsAndCellsWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	arrays := func(_ *worker.Writer, s *worker.Step) error {
		return errors.Join(worker.Put(s, "m/at", make([]float64, 9), worker.Joined([]int{3, 3})),
			worker.Put(s, "m/cells", []int{0, 1, 2}, worker.Joined([]int{1, 3})), worker.Put(s, "grid", make([]float64, 8), worker.Joined([]int{2, 2, 2})))
	}
	output(t, dir, "a.bp", 1, []put{arrays, row("m/id", 1, 2, 3), attribute("m/mesh_points", "at"), attribute("m/mesh_cells", "cells"),
		attribute("m/mesh_cell_type", "triangle")})
	for _, box := range []string{":1,:", ":2"} {
		rig.Expect(t, sheaf(t, dir, "copy", "a.bp", "b.bp", "--box", box).Run(t), 1, "unstructured mesh")
	}
	rig.Expect(t, sheaf(t, dir, "copy", "a.bp", "grid", "b.bp").Run(t), 1, "comes second")
	sheaf(t, dir, "copy", "a.bp", "b.bp", "--box", ":1,:,:").Output(t)
	if !compare(t, dir, "a.bp", "b.bp", "m/*").Agree {
		t.Error("the mesh has changed")
	}
	_, err := open(t, filepath.Join(dir, "b.bp")).Attribute("m/mesh_cells")
	rig.Must(t, err)
}

func TestTheEmptyBlocksOfADIOS2KeepTheirNumbers(t *testing.T) {
	t.Parallel()
	const program = `
import adios2, numpy
for engine in "BP4", "BP5":
    io = (adios := adios2.Adios()).declare_io("io")
    io.set_engine(engine)
    with adios2.Stream(io, engine + ".bp", "w") as stream:
        for rows in 0, 2, 0, 1:
            stream.write("x", numpy.full((rows, 3), float(rows)), [], [], [rows, 3])
`
	dir := t.TempDir()
	rig.In(dir, tools.ADIOS2(t, "python"), "-c", program).Output(t)
	for _, source := range []string{"BP4.bp", "BP5.bp"} {
		sheaf(t, dir, "copy", source, "b.bp", "--force").Output(t)
		rig.Contains(t, rig.In(dir, tools.ADIOS2(t, "bpls"), "-D", "b.bp").Output(t), "block 0: [null", "block 2: [null", "block 3: [0:")
		if r := compare(t, dir, source, "b.bp"); !r.Agree || r.Variables["x"].Compared != 9 {
			t.Errorf("%s: %+v", source, r)
		}
	}
}
