package mesh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
)

// fidesModel is the attribute that names one of the predefined data models of Fides, ParaView's reader of ADIOS2.
const fidesModel = "Fides_Data_Model"

// fidesCells has VTK's type and the number of points for each value of Fides_Cell_Type.
var fidesCells = map[string]struct{ vtkType, points int }{
	"vertex": {1, 1}, "line": {3, 2}, "triangle": {5, 3}, "quad": {9, 4},
	"tetrahedron": {10, 4}, "hexahedron": {12, 8}, "wedge": {13, 6}, "pyramid": {14, 5},
}

func describeFides(ctx context.Context, view *stepView) error {
	// Fides takes each block for a mesh with its own numbers of points, even in a global array.
	s := &schema{stepView: view, byBlock: true}
	fields, err := s.fidesFields()
	if err != nil {
		return err
	}
	var parts []Part
	switch model := s.text(fidesModel); model {
	case "uniform", "rectilinear":
		parts, err = s.fidesGrids(ctx, model == "uniform", fields)
	case "unstructured", "unstructured_single":
		parts, err = s.fidesUnstructured(model == "unstructured_single")
	default:
		err = fmt.Errorf("the model %q is not uniform, rectilinear, unstructured or unstructured_single", model)
	}
	if err != nil {
		return err
	}
	return s.finish(parts, fields, s.text("Fides_Time_Variable"))
}

func (s *schema) fidesFields() (fields []schemaField, err error) {
	names, places, vectors := s.texts("Fides_Variable_List"), s.texts("Fides_Variable_Associations"), s.texts("Fides_Variable_Vectors")
	if len(places) != len(names) {
		return nil, fmt.Errorf("there are %d names in Fides_Variable_List, and %d in Fides_Variable_Associations", len(names), len(places))
	}
	for i, name := range names {
		f := schemaField{name: name, variables: []string{name}, onCells: strings.HasPrefix(places[i], "cell")}
		f.interleaved = i < len(vectors) && vectors[i] == "true"
		if f.onCells || places[i] == "points" {
			fields = append(fields, f)
		} else {
			s.leaveOutField(f, fmt.Sprintf("its association is %q, and not points or cell_set", places[i]))
		}
	}
	return fields, nil
}

// fidesArray returns the array that an attribute names, or else the one that Fides looks for by default.
func (s *schema) fidesArray(attribute, byDefault string) ([]*Source, error) {
	return s.meshArray(cmp.Or(s.text(attribute), byDefault))
}

func (s *schema) fidesUnstructured(singleType bool) ([]Part, error) {
	points, err := s.fidesArray("Fides_Coordinates_Variable", "points")
	if err != nil {
		return nil, err
	}
	connectivity, err := s.fidesArray("Fides_Connectivity_Variable", "connectivity")
	if err != nil {
		return nil, err
	}
	var types, sizes []*Source
	cell, known := fidesCells[s.text("Fides_Cell_Type")]
	if singleType && !known {
		return nil, fmt.Errorf("the Fides_Cell_Type %q is none that Fides has", s.text("Fides_Cell_Type"))
	}
	if !singleType {
		if types, err = s.fidesArray("Fides_Cell_Types_Variable", "cell_types"); err != nil {
			return nil, err
		}
		if sizes, err = s.fidesArray("Fides_Num_Vertices_Variable", "num_verts"); err != nil {
			return nil, err
		}
	}
	parts := make([]Part, len(points))
	for i := range parts {
		cells := &Cells{Connectivity: columnOf(connectivity[i])}
		if singleType {
			cells.Width, cells.Types = cell.points, Uniform(cells.Connectivity.Rows/cell.points, float64(cell.vtkType))
		} else {
			counts := columnOf(sizes[i])
			cells.Sizes, cells.Types = &counts, columnOf(types[i])
		}
		parts[i] = Part{Points: pointTable(points[i]), Cells: cells}
	}
	return parts, nil
}

func (s *schema) fidesGrids(ctx context.Context, uniform bool, fields []schemaField) ([]Part, error) {
	shapes, ofCells, err := s.fidesShapes(ctx, fields)
	if err != nil {
		return nil, err
	}
	origins, err := s.fidesTriples(ctx, "Fides_Origin", 0)
	if err != nil {
		return nil, err
	}
	spacings, err := s.fidesTriples(ctx, "Fides_Spacing", 1)
	if err != nil {
		return nil, err
	}
	parts := make([]Part, len(shapes))
	for i := range parts {
		if parts[i].Grid, err = evenGrid(shapes[i], ofCells, origins[i], spacings[i]); err != nil {
			return nil, err
		}
	}
	if uniform && len(parts) > 1 && s.text("Fides_Origin") == "" {
		return nil, fmt.Errorf("the %d blocks of %s would all lie at one origin", len(parts), s.lead[0].Variable.Name())
	}
	if uniform || len(parts) == 0 {
		return parts, nil
	}
	for d, axis := range parts[0].Grid.Axes {
		name := "xyz"[axis.Along:][:1]
		sources, err := s.fidesArray("Fides_"+strings.ToUpper(name)+"_Variable", name)
		if err != nil {
			return nil, err
		}
		for i, source := range sources {
			positions := columnOf(source)
			parts[i].Grid.Axes[d].Positions = &positions
		}
	}
	return parts, nil
}

// fidesShapes returns the shape of each part of a grid, and whether those count cells and not points.
func (s *schema) fidesShapes(ctx context.Context, fields []schemaField) (shapes [][]int, ofCells bool, err error) {
	if name := s.text("Fides_Dimension_Variable"); name != "" {
		v := s.variable(name)
		s.byBlock = v != nil && v.Kind() != bpindex.Global // the blocks of a global array make one grid
		sources, err := s.meshArray(name)
		for _, source := range sources {
			shapes = append(shapes, source.Shape)
		}
		return shapes, slices.ContainsFunc(fields, func(f schemaField) bool { return f.name == name && f.onCells }), err
	}
	if s.text("Fides_Dimensions") == "" {
		return nil, false, fmt.Errorf("a %s grid needs Fides_Dimension_Variable or Fides_Dimensions", s.text(fidesModel))
	}
	if _, err := s.meshArray(s.text("Fides_Dimensions")); err != nil {
		return nil, false, err
	}
	sizes, err := s.fidesTriples(ctx, "Fides_Dimensions", 0)
	for _, n := range sizes {
		shapes = append(shapes, []int{int(n[2]), int(n[1]), int(n[0])})
	}
	return shapes, false, err
}

// fidesTriples returns x, y and z for each part. An attribute has those numbers, or names an array that has them in each block.
func (s *schema) fidesTriples(ctx context.Context, attribute string, byDefault float64) (triples [][]float64, err error) {
	if !s.hasAttribute(attribute) {
		return slices.Repeat([][]float64{{byDefault, byDefault, byDefault}}, len(s.lead)), nil
	}
	if s.text(attribute) == "" {
		return slices.Repeat([][]float64{s.numbers(attribute)}, len(s.lead)), nil
	}
	sources, err := s.meshArray(s.text(attribute))
	for _, source := range sources {
		if source == nil {
			return nil, fmt.Errorf("%s lacks a block", s.text(attribute))
		}
		triple, err := s.firstNumbers(ctx, source, 3)
		if err != nil {
			return nil, err
		}
		triples = append(triples, triple)
	}
	return triples, err
}
