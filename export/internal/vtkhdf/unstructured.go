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

	points *dataset
	cells  cellTables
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
	u := &unstructured{block: b, pieces: 1}
	for _, m := range b.meshes {
		u.pieces = max(u.pieces, m.PartCount())
	}
	b.setType(b.at, "UnstructuredGrid")
	u.points = b.dataset(b.at+"/Points", b.pointType(), 3)
	names := []string{"Offsets", "PolyhedronOffsets", "FaceOffsets", "Connectivity", "FaceConnectivity", "Types", "PolyhedronToFaces"}
	for _, name := range append(names, partCountNames[:]...) {
		u.cells = append(u.cells, &dataset{path: b.at + "/" + name, typ: bpindex.Int64, width: 1})
	}
	u.cells[cellTypes].typ = bpindex.Uint8
	fields, err := b.fields(nil)
	if err != nil {
		return err
	}
	hidden := b.refined && !slices.ContainsFunc(fields, func(f *field) bool { return f.onCells && f.name == mesh.GhostField })
	var point int
	var cells []offset
	var steps [][]offset
	var before []mesh.Part
	for frame, m := range b.meshes {
		parts, err := m.AllParts(ctx)
		if err != nil {
			return err
		}
		samePoints, sameCells := false, false
		if frame > 0 {
			samePoints, sameCells, err = u.compare(ctx, parts, before)
		}
		if err == nil && !sameCells {
			cells = u.cells.offsets()
			err = b.addFrom(ctx, frame, parts, u.addCells, u.cells...)
		}
		if err == nil && !samePoints {
			point = u.points.rows
			err = b.addFrom(ctx, frame, parts, addAllPoints, u.points)
		}
		if err == nil {
			err = u.addFields(ctx, fields, frame, parts)
		}
		if err == nil && hidden {
			ghosts := b.dataset(b.at+"/CellData/"+mesh.GhostField, bpindex.Uint8, 1)
			b.addStep("CellDataOffsets/"+mesh.GhostField, ghosts.rows)
			err = b.addFrom(ctx, frame, parts, hideCovered, ghosts)
		}
		if err != nil {
			return b.fail(frame, err)
		}
		steps, before = append(steps, cells), parts
		b.addStep("PointOffsets", point)
		b.addStep("NumberOfParts", u.pieces)
	}
	u.finish(steps)
	return nil
}

func addAllPoints(_ context.Context, parts []mesh.Part, into []*dataset) error {
	for i := range parts {
		addPoints(into[0], &parts[i])
	}
	return nil
}

func (u *unstructured) addFields(ctx context.Context, fields []*field, frame int, parts []mesh.Part) error {
	for _, f := range fields {
		row, err := u.addField(ctx, u.fieldDataset(u.at, f), f, frame, parts, anyLevel)
		if err != nil {
			return err
		}
		u.addStep(f.offsetsName(), row)
	}
	return nil
}

// compare reports whether a frame's parts have the points, and the cells, of those before.
func (u *unstructured) compare(ctx context.Context, parts, before []mesh.Part) (samePoints, sameCells bool, err error) {
	if len(parts) != len(before) {
		return false, false, nil
	}
	equal := func(a, b mesh.Array) (same bool) {
		if err == nil {
			same, err = u.worker.Equal(ctx, a, b)
		}
		return same
	}
	samePoints, sameCells = true, true
	for i := range parts {
		p, q := &parts[i], &before[i]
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

// offsets returns where the next cells will begin. There are as many as partCountNames, with those of polyhedra last too.
func (t cellTables) offsets() []offset {
	return []offset{
		{"PartOffsets", t[partCounts].rows}, {"CellOffsets", t[cellTypes].rows}, {"ConnectivityIdOffsets", t[cellPoints].rows},
		{"FaceOffsetsOffsets", t[polyhedronFaces].rows}, {"PolyhedronToFaceIdOffsets", t[polyhedronFaces].rows}, {"FaceConnectivityOffsets", t[facePoints].rows},
	}
}

// addCells is a [builder] of cellTables.
func (u *unstructured) addCells(ctx context.Context, parts []mesh.Part, into []*dataset) error {
	t := cellTables(into)
	var counts [len(partCountNames)][]int64
	for i := range u.pieces {
		p := &mesh.Part{}
		if i < len(parts) {
			p = &parts[i]
		}
		ids, faces, faceIDs := t[cellPoints].rows, t[faceEnds].rows+1, t[facePoints].rows
		if err := t.addPart(ctx, &u.worker, p); err != nil && len(parts) > 1 {
			return fmt.Errorf("block %d: %w", i, err)
		} else if err != nil {
			return err
		}
		faces = t[faceEnds].rows - faces
		t[polyhedronFaces].addSequence(faces, 0, 1)
		points, cells := p.Count()
		for k, n := range []int{points, cells, t[cellPoints].rows - ids, faces, faces, t[facePoints].rows - faceIDs} {
			counts[k], u.largest = append(counts[k], int64(n)), max(u.largest, n)
		}
	}
	for k, d := range t[partCounts:] {
		addValues(d, counts[k]...)
	}
	return nil
}

// finish adds the lists, of the narrowest type that holds them. Those of polyhedra are left out if there are none.
func (u *unstructured) finish(steps [][]offset) {
	t := u.cells
	indices, counts := []*dataset{t[cellEnds], t[cellPoints]}, t[partCounts:partCounts+3]
	if t[polyhedronFaces].rows > 0 {
		indices, counts = append(slices.Clone(t[:lists]), t[polyhedronFaces]), t[partCounts:]
	}
	for _, d := range indices {
		if u.largest <= math.MaxInt32 {
			d.typ = bpindex.Int32
		}
	}
	u.datasets = slices.Concat(u.datasets, []*dataset{t[cellTypes]}, indices, counts)
	for _, offsets := range steps {
		for _, o := range offsets[:len(counts)] {
			u.addStep(o.name, o.row)
		}
	}
}

// hideCovered is a [builder] of the flags that mark the cells of a refined grid which finer ones cover.
func hideCovered(_ context.Context, parts []mesh.Part, into []*dataset) error {
	for _, p := range parts {
		_, cells := p.Count()
		into[0].add(piece{rows: cells, read: func(_ context.Context, _ *worker, dst []byte, first int) error {
			hide(p.Grid, covered(p.Grid, parts), dst, first)
			return nil
		}})
	}
	return nil
}
