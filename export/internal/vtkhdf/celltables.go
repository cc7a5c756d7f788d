package vtkhdf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf/sheaf/export/plan/mesh"
)

// cellTables are the datasets that hold cells: the lists, and then those that the next constants name.
type cellTables []*dataset

const (
	cellTypes = lists + iota
	polyhedronFaces
	// From partCounts on, the datasets have an entry for each part.
	partCounts
)

// The last three of these are there only if some cell is a polyhedron.
var partCountNames = [...]string{
	"NumberOfPoints", "NumberOfCells", "NumberOfConnectivityIds", "NumberOfFaces", "NumberOfPolyhedronToFaceIds", "NumberOfFaceConnectivityIds",
}

func (t cellTables) addPart(ctx context.Context, w *worker, p *mesh.Part) error {
	points, cells := p.Count()
	if max(points, cells) > math.MaxInt32 {
		return fmt.Errorf("it has %d points and %d cells, and VTK reads at most %d of either in one block", points, cells, math.MaxInt32)
	}
	for _, ends := range []int{cellEnds, polyhedronEnds, faceEnds} {
		t[ends].addSequence(1, 0, 0)
	}
	switch {
	case p.Grid != nil:
		t.addGridCells(p.Grid, cells)
	case p.Cells == nil:
		t.addEqualCells(mesh.Vertex, cells)
		t[cellPoints].addSequence(cells, 0, 1)
	default:
		return t.addListedCells(ctx, w, p)
	}
	return nil
}

// addEqualCells adds all but the points of cells of one type.
func (t cellTables) addEqualCells(kind mesh.CellType, cells int) {
	t[cellTypes].addArray(mesh.Uniform(cells, float64(kind)))
	t[cellEnds].addSequence(cells, kind.Points(), kind.Points())
	t[polyhedronEnds].addSequence(cells, 0, 0)
}

func (t cellTables) addListedCells(ctx context.Context, scanner *worker, p *mesh.Part) error {
	marks, size, err := scanner.scan(ctx, p)
	if err != nil {
		return err
	}
	t[cellTypes].addArray(p.Cells.Types)
	for list, d := range t[:lists] {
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
func (t cellTables) addGridCells(g *mesh.Grid, cells int) {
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
	t.addEqualCells([]mesh.CellType{mesh.Vertex, mesh.Line, mesh.Quad, mesh.Hexahedron}[len(lengths)], cells)
	d := t[cellPoints]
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
