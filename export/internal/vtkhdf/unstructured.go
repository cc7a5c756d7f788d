package vtkhdf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan/mesh"
)

// An unstructured is a block that is stored as VTK's unstructured grid, which can hold any mesh.
type unstructured struct {
	*block
	// pieces is how many parts each frame is given. VTK's reader cannot go from one part to several.
	pieces int

	points, types, polyhedronFaces *dataset
	lists                          [lists]*dataset
	// counts has the lists with an entry for each part, by name.
	counts map[string][]int64
	// largest is the largest number in any of the lists.
	largest int
}

// An offset is an entry of a list below Steps.
type offset struct {
	name string
	row  int
}

// addUnstructured adds any mesh. Points and cells that are as in the frame before are not stored again.
func (b *block) addUnstructured(ctx context.Context) error {
	u := &unstructured{block: b, pieces: 1, counts: map[string][]int64{}}
	for _, parts := range b.parts {
		u.pieces = max(u.pieces, len(parts))
	}
	b.setType(b.at, "UnstructuredGrid")
	u.points, u.types = b.dataset(b.at+"/Points", b.pointType(), 3), b.dataset(b.at+"/Types", bpindex.Uint8, 1)
	u.polyhedronFaces = &dataset{path: b.at + "/PolyhedronToFaces", width: 1}
	for i, name := range [lists]string{"Offsets", "PolyhedronOffsets", "FaceOffsets", "Connectivity", "FaceConnectivity"} {
		u.lists[i] = &dataset{path: b.at + "/" + name, width: 1}
	}
	fields, err := b.fields(nil)
	if err != nil {
		return err
	}
	var point int
	var cells []offset
	var steps [][]offset
	for frame, parts := range b.parts {
		samePoints, sameCells, err := u.compare(ctx, frame)
		if err == nil && !sameCells {
			cells, err = u.addCells(ctx, frame)
		}
		if err != nil {
			return err
		}
		if !samePoints {
			point = u.points.rows
			for i := range parts {
				addPoints(u.points, &parts[i])
			}
		}
		steps = append(steps, cells)
		b.addStep("PointOffsets", point)
		b.addStep("NumberOfParts", u.pieces)
		for _, f := range fields {
			_, row := b.addField(b.at, f, parts)
			b.addStep(f.offsetsName(), row)
		}
	}
	u.finish(steps)
	if b.refined && !slices.ContainsFunc(fields, func(f *field) bool { return f.onCells && f.name == mesh.GhostField }) {
		u.hideCovered()
	}
	return nil
}

// compare reports whether a frame has the points, and the cells, of the one before.
func (u *unstructured) compare(ctx context.Context, frame int) (samePoints, sameCells bool, err error) {
	if frame == 0 || len(u.parts[frame]) != len(u.parts[frame-1]) {
		return false, false, nil
	}
	equal := func(a, b mesh.Array) (same bool) {
		if err == nil {
			same, err = u.worker.Equal(ctx, a, b)
		}
		return same
	}
	samePoints, sameCells = true, true
	for i := range u.parts[frame] {
		p, q := &u.parts[frame][i], &u.parts[frame-1][i]
		switch {
		case p.Points.Rows != q.Points.Rows || (p.Grid == nil) != (q.Grid == nil) || (p.Cells == nil) != (q.Cells == nil):
			return false, false, err
		case p.Grid != nil:
			sameCells = sameCells && slices.EqualFunc(p.Grid.Axes, q.Grid.Axes, sameShape)
		case p.Cells != nil:
			a, b := p.Cells, q.Cells
			sameCells = sameCells && a.Base == b.Base && a.Width == b.Width && a.Counted == b.Counted && (a.Sizes == nil) == (b.Sizes == nil) &&
				slices.EqualFunc(p.Geometry()[1:], q.Geometry()[1:], equal)
		}
		if samePoints && err == nil {
			samePoints, err = u.samePoints(ctx, p, q)
		}
	}
	return samePoints, sameCells, err
}

// addCells adds the cells of a frame, and returns where they begin.
func (u *unstructured) addCells(ctx context.Context, frame int) ([]offset, error) {
	offsets := []offset{
		{"PartOffsets", len(u.counts["NumberOfCells"])}, {"CellOffsets", u.types.rows}, {"ConnectivityIdOffsets", u.lists[cellPoints].rows},
		{"FaceOffsetsOffsets", u.polyhedronFaces.rows}, {"PolyhedronToFaceIdOffsets", u.polyhedronFaces.rows}, {"FaceConnectivityOffsets", u.lists[facePoints].rows},
	}
	for i := range u.pieces {
		p := &mesh.Part{}
		if i < len(u.parts[frame]) {
			p = &u.parts[frame][i]
		}
		points, cells := p.Count()
		if max(points, cells) > math.MaxInt32 {
			return nil, u.fail(frame, i, fmt.Errorf("it has %d points and %d cells, and VTK reads at most %d of either in one block", points, cells, math.MaxInt32))
		}
		ids, faces, faceIDs := u.lists[cellPoints].rows, u.polyhedronFaces.rows, u.lists[facePoints].rows
		for _, ends := range []int{cellEnds, polyhedronEnds, faceEnds} {
			u.lists[ends].addSequence(1, 0, 0)
		}
		switch {
		case p.Grid != nil:
			u.addGridCells(p.Grid, cells)
		case p.Cells == nil:
			u.addEqualCells(mesh.Vertex, cells)
			u.lists[cellPoints].addSequence(cells, 0, 1)
		default:
			if err := u.addListedCells(ctx, p); err != nil {
				return nil, u.fail(frame, i, err)
			}
		}
		faces = u.lists[faceEnds].rows - len(u.counts["NumberOfCells"]) - 1 - faces
		u.polyhedronFaces.addSequence(faces, 0, 1)
		for name, n := range map[string]int{
			"NumberOfPoints": points, "NumberOfCells": cells, "NumberOfConnectivityIds": u.lists[cellPoints].rows - ids,
			"NumberOfFaces": faces, "NumberOfPolyhedronToFaceIds": faces, "NumberOfFaceConnectivityIds": u.lists[facePoints].rows - faceIDs,
		} {
			u.counts[name], u.largest = append(u.counts[name], int64(n)), max(u.largest, n)
		}
	}
	return offsets, nil
}

// addEqualCells adds all but the points of cells of one type.
func (u *unstructured) addEqualCells(t mesh.CellType, cells int) {
	u.types.addArray(mesh.Uniform(cells, float64(t)))
	u.lists[cellEnds].addSequence(cells, t.Points(), t.Points())
	u.lists[polyhedronEnds].addSequence(cells, 0, 0)
}

func (u *unstructured) addListedCells(ctx context.Context, p *mesh.Part) error {
	marks, size, err := u.worker.scan(ctx, p)
	if err != nil {
		return err
	}
	u.types.addArray(p.Cells.Types)
	for list, d := range u.lists {
		if list == cellEnds && size >= 0 {
			d.addSequence(p.Cells.Types.Rows, size, size)
			continue
		}
		if list == polyhedronEnds && marks[len(marks)-1].length[faceEnds] == 0 {
			d.addSequence(p.Cells.Types.Rows, 0, 0)
			continue
		}
		for i, from := range marks[:len(marks)-1] {
			d.add(piece{rows: marks[i+1].length[list] - from.length[list], read: func(ctx context.Context, w *worker, dst []byte, first int) error {
				if _, err := w.decode(ctx, p, from); err != nil {
					return err
				}
				d.putIntegers(dst, w.decoder.lists[list][first:])
				return nil
			}})
		}
	}
	return nil
}

// addGridCells adds the cells of a grid one by one.
func (u *unstructured) addGridCells(g *mesh.Grid, cells int) {
	// Each axis that has a length doubles the corners of a cell.
	var lengths, strides []int
	corners, stride := []int{0}, 1
	for _, a := range slices.Backward(g.Axes) {
		if a.Points > 1 {
			lengths, strides = append(lengths, a.Cells()), append(strides, stride)
			for _, corner := range corners {
				corners = append(corners, corner+stride)
			}
		}
		stride *= a.Points
	}
	// VTK goes around each face of a quad or hexahedron.
	for i := 2; i < len(corners); i += 4 {
		corners[i], corners[i+1] = corners[i+1], corners[i]
	}
	if len(corners) == 8 && mirrored(g) {
		corners = slices.Concat(corners[4:], corners[:4])
	}
	u.addEqualCells([]mesh.CellType{mesh.Vertex, mesh.Line, mesh.Quad, mesh.Hexahedron}[len(lengths)], cells)
	d := u.lists[cellPoints]
	d.add(piece{rows: cells * len(corners), read: func(_ context.Context, w *worker, dst []byte, first int) error {
		numbers := w.decoder.lists[cellPoints][:0]
		skipped := first % len(corners)
		for cell := first / len(corners); len(numbers) < skipped+len(dst)/d.rowBytes(); cell++ {
			point, rest := 0, cell
			for i, n := range lengths {
				point, rest = point+rest%n*strides[i], rest/n
			}
			for _, corner := range corners {
				numbers = append(numbers, int64(point+corner))
			}
		}
		w.decoder.lists[cellPoints] = numbers
		d.putIntegers(dst, numbers[skipped:])
		return nil
	}})
}

// mirrored reports whether a grid's three axes are left-handed, which would give its cells negative volumes.
func mirrored(g *mesh.Grid) bool {
	axes := indexAxes(g)
	mirrored := axes[1].Along != (axes[0].Along+1)%3
	for _, a := range axes {
		mirrored = mirrored != (a.Spacing < 0)
	}
	return mirrored
}

// finish adds the lists, of the narrowest type that holds them. Those of polyhedra are left out if there are none.
func (u *unstructured) finish(steps [][]offset) {
	datasets, counts := []*dataset{u.lists[cellEnds], u.lists[cellPoints]}, []string{"NumberOfPoints", "NumberOfCells", "NumberOfConnectivityIds"}
	if u.polyhedronFaces.rows > 0 {
		datasets = append(u.lists[:], u.polyhedronFaces)
		counts = append(counts, "NumberOfFaces", "NumberOfPolyhedronToFaceIds", "NumberOfFaceConnectivityIds")
	}
	for _, d := range datasets {
		d.typ = bpindex.Int64
		if u.largest <= math.MaxInt32 {
			d.typ = bpindex.Int32
		}
	}
	u.datasets = append(u.datasets, datasets...)
	for i, name := range counts {
		addValues(u.dataset(u.at+"/"+name, bpindex.Int64, 1), u.counts[name]...)
		// addCells returns as many offsets as there are counts, with those of polyhedra last too.
		for _, offsets := range steps {
			u.addStep(offsets[i].name, offsets[i].row)
		}
	}
}

// hideCovered marks the cells of a refined grid that finer ones cover.
func (u *unstructured) hideCovered() {
	d := u.dataset(u.at+"/CellData/"+mesh.GhostField, bpindex.Uint8, 1)
	for _, parts := range u.parts {
		u.addStep("CellDataOffsets/"+mesh.GhostField, d.rows)
		for _, p := range parts {
			_, cells := p.Count()
			d.add(piece{rows: cells, read: func(_ context.Context, _ *worker, dst []byte, first int) error {
				hide(p.Grid, covered(p.Grid, parts), dst, first)
				return nil
			}})
		}
	}
}
