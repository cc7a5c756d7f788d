package mesh

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
)

// vtkXML is the attribute in which DOLFINx, MFEM and others describe a mesh. It is a VTK XML file
// whose arrays have no values, but the names of variables.
const vtkXML = "vtk.xml"

type vtkFile struct {
	Type         string     `xml:"type,attr"`
	Image        vtkDataset `xml:"ImageData"`
	Unstructured vtkDataset `xml:"UnstructuredGrid"`
}

type vtkDataset struct {
	WholeExtent string     `xml:",attr"`
	Origin      string     `xml:",attr"`
	Spacing     string     `xml:",attr"`
	Pieces      []vtkPiece `xml:"Piece"`
}

type vtkPiece struct {
	NumberOfPoints string     `xml:",attr"`
	NumberOfCells  string     `xml:",attr"`
	Points         vtkArray   `xml:"Points>DataArray"`
	Cells          []vtkArray `xml:"Cells>DataArray"`
	PointData      []vtkArray `xml:"PointData>DataArray"`
	CellData       []vtkArray `xml:"CellData>DataArray"`
}

type vtkArray struct {
	Name     string `xml:",attr"`
	Ordering string `xml:",attr"`
	// Text may name a variable for each component.
	Text string `xml:",chardata"`
}

func (a vtkArray) variables() []string {
	if names := strings.Fields(a.Text); len(names) > 0 {
		return names
	}
	return []string{a.Name}
}

// fields returns the fields of a piece, and the name of the scalar that has the time.
func (p *vtkPiece) fields() (fields []schemaField, time string) {
	for i, a := range slices.Concat(p.PointData, p.CellData) {
		switch a.Name {
		case "TIME":
			time = a.variables()[0]
		case "CYCLE":
		default:
			fields = append(fields, schemaField{name: a.Name, variables: a.variables(), onCells: i >= len(p.PointData)})
		}
	}
	return fields, time
}

// cellArray returns the name of the variable that has a role in the cells, or "".
func (p *vtkPiece) cellArray(role string) string {
	if i := slices.IndexFunc(p.Cells, func(a vtkArray) bool { return a.Name == role }); i >= 0 {
		return p.Cells[i].variables()[0]
	}
	return ""
}

func describeVTKXML(ctx context.Context, view *stepView) error {
	var file vtkFile
	if err := xml.Unmarshal([]byte(view.text(vtkXML)), &file); err != nil {
		return fmt.Errorf("it is not XML: %w", err)
	}
	s, dataset := &schema{stepView: view}, file.Unstructured
	if file.Type == "ImageData" {
		dataset = file.Image
	} else if file.Type != "UnstructuredGrid" {
		return fmt.Errorf("its type is %q, and not ImageData or UnstructuredGrid", file.Type)
	}
	if len(dataset.Pieces) != 1 {
		return fmt.Errorf("it has %d pieces, and not one", len(dataset.Pieces))
	}
	piece := &dataset.Pieces[0]
	fields, time := piece.fields()
	// DOLFINx calls its number of cells otherwise than its description does.
	for _, count := range []string{piece.NumberOfPoints, piece.NumberOfCells, "NumberOfEntities"} {
		if v := s.variable(count); v != nil {
			s.Claimed = append(s.Claimed, v.Name())
		}
	}
	var parts []Part
	var err error
	if file.Type == "ImageData" {
		parts, err = s.vtkImage(&dataset, fields)
	} else {
		parts, err = s.vtkUnstructured(ctx, piece)
	}
	if err != nil {
		return err
	}
	return s.finish(parts, fields, time)
}

func (s *schema) vtkUnstructured(ctx context.Context, piece *vtkPiece) (parts []Part, err error) {
	if piece.Points.Name == "" {
		return nil, errors.New("it names no array of points")
	}
	names := piece.Points.variables()
	for _, name := range names {
		sources, err := s.meshArray(name)
		if err != nil {
			return nil, err
		}
		parts = append(parts, make([]Part, len(sources)-len(parts))...)
		for i, source := range sources {
			a := columnOf(source)
			if len(names) == 1 {
				a = pointTable(source)
			}
			if len(names) == 1 && piece.Points.Ordering == "SOA" && len(source.Shape) == 2 && source.Shape[0] <= 3 {
				_, a, _ = splitComponents(source, componentsFirst)
			}
			if len(parts[i].Points.Components) > 0 && a.Rows != parts[i].Points.Rows {
				return nil, fmt.Errorf("%s and %s differ in length", names[0], name)
			}
			parts[i].Points = Array{Rows: a.Rows, Components: append(parts[i].Points.Components, a.Components...)}
		}
	}
	if len(piece.Cells) == 0 {
		return parts, nil
	}
	return parts, s.vtkCells(ctx, piece, parts)
}

// vtkCells gives the parts their cells. Unless there are offsets, each cell begins with its number of points.
func (s *schema) vtkCells(ctx context.Context, piece *vtkPiece, parts []Part) error {
	if piece.cellArray("connectivity") == "" || piece.cellArray("types") == "" {
		return errors.New("its cells lack the array connectivity or types")
	}
	connectivity, err := s.meshArray(piece.cellArray("connectivity"))
	if err != nil {
		return err
	}
	var types, offsets []*Source
	if name := piece.cellArray("offsets"); name != "" {
		if offsets, err = s.meshArray(name); err != nil {
			return err
		}
	}
	v, written, err := s.latest(piece.cellArray("types"))
	if err != nil {
		return err
	}
	oneType, err := scalarIn(v, written)
	if err == nil && oneType == nil {
		types, err = s.meshArray(v.Name())
	}
	if err != nil {
		return err
	}
	for i, source := range connectivity {
		cells := &Cells{Connectivity: columnOf(source), Counted: true}
		count := 0
		switch {
		case source == nil || source.Len() == 0:
			cells.Width = 1
		case offsets != nil:
			ends := columnOf(offsets[i])
			cells.Offsets, cells.Counted, count = &ends, false, ends.Rows
		case len(source.Shape) > 1:
			count = source.Shape[0]
			cells.Width = source.Len() / count
		case oneType != nil:
			size, err := s.firstNumbers(ctx, source, 1)
			if err != nil {
				return err
			}
			// The cells of these types, such as polygons, may differ in size.
			if slices.Contains([]float64{2, 4, 6, 7, 41, 42}, *oneType) || size[0] < 1 || size[0] > float64(source.Len()) {
				return fmt.Errorf("%s does not tell where its cells end: give it a row for each cell, or give a type for each", source.Variable.Name())
			}
			cells.Width = int(size[0]) + 1
			count = source.Len() / cells.Width
		}
		if oneType != nil {
			cells.Types = Uniform(count, *oneType)
		} else {
			cells.Types = columnOf(types[i])
		}
		parts[i].Cells = cells
	}
	return nil
}

// vtkImage returns the grid on which the first field of the step lies.
func (s *schema) vtkImage(image *vtkDataset, fields []schemaField) ([]Part, error) {
	origin, spacing, extent := splitNumbers(cmp.Or(image.Origin, "0 0 0")), splitNumbers(cmp.Or(image.Spacing, "1 1 1")), splitNumbers(image.WholeExtent)
	if len(origin) != 3 || len(spacing) != 3 || len(extent) != 6 {
		return nil, errors.New("an image needs 3 numbers for Origin and for Spacing, and 6 for WholeExtent")
	}
	for _, f := range fields {
		v := s.variable(f.variables[0])
		if v == nil {
			continue
		}
		if v.Kind() != bpindex.Global {
			return nil, fmt.Errorf("%s is on an image, and so must be a global array", v.Name())
		}
		if s.lead, _ = Sources(v, s.step); s.lead == nil { // a global array gives no error
			continue
		}
		// ParaView's reader of vtk.xml takes the extent in the order of the arrays' axes, and VTK's own files begin with x.
		ranges := slices.Collect(slices.Chunk(extent, 2))
		if extent[4] == extent[5] {
			slices.Reverse(ranges)
		}
		for range 2 {
			shape, corner := make([]int, 3), slices.Clone(origin)
			for d, r := range ranges {
				shape[d] = int(r[1]-r[0]) + 1
				corner[2-d] += r[0] * spacing[2-d]
			}
			grid, err := evenGrid(shape, false, corner, spacing)
			if err != nil {
				return nil, err
			}
			part := Part{Grid: grid}
			if _, err := fitRows(s.lead[0], part.shapeOf(f.onCells), false); err == nil && slices.Min(shape) > 0 {
				return []Part{part}, nil
			}
			slices.Reverse(ranges)
		}
		// The extent may be wrong, as it is by one in the manual of ADIOS2. The array knows better.
		if v.Axes() == 1 {
			return nil, fmt.Errorf("%s has %d values, which do not fill the extent %s", v.Name(), s.lead[0].Len(), image.WholeExtent)
		}
		grid, err := evenGrid(s.lead[0].Shape[:min(3, v.Axes())], f.onCells, origin, spacing)
		return []Part{{Grid: grid}}, err
	}
	return nil, errNotYet
}

// splitNumbers returns the numbers in a text, or nil unless all its words are finite numbers.
func splitNumbers(text string) []float64 {
	var numbers []float64
	for word := range strings.FieldsSeq(text) {
		x, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return nil
		}
		numbers = append(numbers, x)
	}
	return finiteNumbers(numbers)
}
