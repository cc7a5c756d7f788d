package mesh

import (
	"fmt"
	"strings"
)

// A CellType is one of VTK's types of cell, by its number.
type CellType int64

// The types that need code of their own.
const (
	Vertex     CellType = 1
	Line       CellType = 3
	Quad       CellType = 9
	Hexahedron CellType = 12
	Polyhedron CellType = 42
)

// cellTypes has the name of each type, and the fewest points that a cell has. Only an open type may have more.
var cellTypes = [...]struct {
	name   string
	points int
	open   bool
}{
	0: {"empty_cell", 0, false}, 1: {"vertex", 1, false}, 2: {"poly_vertex", 1, true}, 3: {"line", 2, false}, 4: {"poly_line", 2, true},
	5: {"triangle", 3, false}, 6: {"triangle_strip", 3, true}, 7: {"polygon", 3, true}, 8: {"pixel", 4, false}, 9: {"quad", 4, false},
	10: {"tetra", 4, false}, 11: {"voxel", 8, false}, 12: {"hexahedron", 8, false}, 13: {"wedge", 6, false}, 14: {"pyramid", 5, false},
	15: {"pentagonal_prism", 10, false}, 16: {"hexagonal_prism", 12, false},

	21: {"quadratic_edge", 3, false}, 22: {"quadratic_triangle", 6, false}, 23: {"quadratic_quad", 8, false},
	24: {"quadratic_tetra", 10, false}, 25: {"quadratic_hexahedron", 20, false}, 26: {"quadratic_wedge", 15, false},
	27: {"quadratic_pyramid", 13, false}, 28: {"biquadratic_quad", 9, false}, 29: {"triquadratic_hexahedron", 27, false},
	30: {"quadratic_linear_quad", 6, false}, 31: {"quadratic_linear_wedge", 12, false}, 32: {"biquadratic_quadratic_wedge", 18, false},
	33: {"biquadratic_quadratic_hexahedron", 24, false}, 34: {"biquadratic_triangle", 7, false}, 35: {"cubic_line", 4, false},
	36: {"quadratic_polygon", 6, true}, 37: {"triquadratic_pyramid", 19, false},

	41: {"convex_point_set", 4, true}, 42: {"polyhedron", 4, true},

	68: {"lagrange_curve", 2, true}, 69: {"lagrange_triangle", 3, true}, 70: {"lagrange_quadrilateral", 4, true},
	71: {"lagrange_tetrahedron", 4, true}, 72: {"lagrange_hexahedron", 8, true}, 73: {"lagrange_wedge", 6, true},
	75: {"bezier_curve", 2, true}, 76: {"bezier_triangle", 3, true}, 77: {"bezier_quadrilateral", 4, true},
	78: {"bezier_tetrahedron", 4, true}, 79: {"bezier_hexahedron", 8, true}, 80: {"bezier_wedge", 6, true},
}

// CellTypeNamed returns the type that VTK calls so, in any case and with or without "VTK_".
func CellTypeNamed(name string) (CellType, bool) {
	name = strings.TrimPrefix(strings.ToLower(name), "vtk_")
	switch name {
	case "tetrahedron":
		name = "tetra"
	case "quadrilateral":
		name = "quad"
	}
	for t, known := range cellTypes {
		if name != "" && known.name == name {
			return CellType(t), true
		}
	}
	return 0, false
}

func (t CellType) known() bool { return t >= 0 && int(t) < len(cellTypes) && cellTypes[t].name != "" }

// Points returns how many points every cell of the type has, or 0 if that varies.
func (t CellType) Points() int {
	if !t.known() || cellTypes[t].open {
		return 0
	}
	return cellTypes[t].points
}

// Check reports a type that VTK lacks, or whose cells cannot have so many points.
func (t CellType) Check(points int) error {
	if !t.known() {
		return fmt.Errorf("VTK has no cell type %d", t)
	}
	switch known := &cellTypes[t]; {
	case known.open && points < known.points:
		return fmt.Errorf("it has %d points, and the type %s has at least %d", points, known.name, known.points)
	case !known.open && points != known.points:
		return fmt.Errorf("it has %d points, and the type %s has %d", points, known.name, known.points)
	}
	return nil
}
