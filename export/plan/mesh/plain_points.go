package mesh

import (
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// maxComponents is the most that a field is taken to have. A wider array is no field.
const maxComponents = 1024

// A plainMesh is a point cloud or an unstructured mesh that is being put together for one step.
type plainMesh struct {
	*plainGroup
	step  int
	parts []Part
	// leaders has the source of each part's points.
	leaders []*Source
	// own has the arrays that make up the mesh, and so are not its fields.
	own []*reader.Variable
}

func (g *plainGroup) describePoints(step int, d *Description) error {
	m := &plainMesh{plainGroup: g, step: step}
	present, err := m.takePoints()
	if err == nil && present && g.has(cellsKey) {
		err = m.takeCells()
	}
	for _, v := range g.members {
		if err == nil && present && !slices.Contains(m.own, v) {
			err = m.takeField(v, d)
		}
	}
	for _, v := range m.own {
		d.Claimed = append(d.Claimed, v.Name())
	}
	if err == nil && present {
		d.Meshes = append(d.Meshes, Mesh{Name: g.meshName(), Parts: m.parts})
	}
	return err
}

// takePoints makes the parts. It reports false if the step has no points.
func (m *plainMesh) takePoints() (present bool, err error) {
	if m.own, err = m.arrays(pointsKey, m.step); err != nil {
		return false, err
	}
	// The points of a mesh hold until they are written again. Particles would have moved by then.
	first := m.own[0]
	if _, ok := first.StepFor(m.step); !ok && (!m.has(cellsKey) || m.step < first.Steps()[0]) {
		return false, nil
	}
	if m.leaders, err = LatestSources(first, m.step); err != nil {
		return false, err
	}
	m.parts = make([]Part, len(m.leaders))
	for _, v := range m.own {
		sources, err := m.paired(v)
		if err != nil {
			return false, err
		}
		for i, s := range sources {
			rows := m.leaders[i].Shape[0]
			if err := checkCoordinates(v, s, rows); err != nil {
				return false, fmt.Errorf("%s: %w", m.key(pointsKey), err)
			}
			m.parts[i].Points = Array{Rows: rows, Components: append(m.parts[i].Points.Components, s.Rows().Components...)}
		}
	}
	return true, nil
}

// checkCoordinates reports a block of an array, which may be absent, that does not place so many points.
func checkCoordinates(v *reader.Variable, s *Source, points int) error {
	switch {
	case s == nil:
		return fmt.Errorf("%s lacks a block for %d points", v.Name(), points)
	case s.Shape[0] != points:
		return fmt.Errorf("%s has the shape %v, and there are %d points", v.Name(), s.writersShape(), points)
	case len(s.Shape) <= 2 && s.rowLen() >= 1 && s.rowLen() <= 3:
		return nil
	case v.ColumnMajor():
		return fmt.Errorf("%s has the shape %v, and needs 1 to 3 coordinates for each point, as in (3, n)", v.Name(), s.writersShape())
	}
	return fmt.Errorf("%s has the shape %v, and needs 1 to 3 coordinates for each point, as in [n][3]", v.Name(), s.Shape)
}

// paired returns the source of one of the mesh's own arrays for each part, or nil for a part that has none.
func (m *plainMesh) paired(v *reader.Variable) ([]*Source, error) {
	points := m.own[0]
	if v.Kind() != points.Kind() {
		return nil, fmt.Errorf("%s is a %v array and %s a %v one: the points and cells of a mesh must be of one kind", points.Name(), points.Kind(), v.Name(), v.Kind())
	}
	if _, ok := v.StepFor(m.step); !ok && m.step < v.Steps()[0] {
		return nil, fmt.Errorf("%s has been written, and %s not yet", points.Name(), v.Name())
	}
	sources, err := LatestSources(v, m.step)
	paired, ok := pairByRank(m.leaders, sources)
	if err == nil && !ok {
		err = fmt.Errorf("%s has a block for which its rank wrote none of %s", v.Name(), points.Name())
	}
	return paired, err
}

// columns returns for each part the elements of the array that an attribute names.
func (m *plainMesh) columns(key string) ([]Array, error) {
	named, err := m.arrays(key, m.step)
	if err != nil {
		return nil, err
	}
	m.own = append(m.own, named...)
	sources, err := m.paired(named[0])
	columns := make([]Array, len(m.parts))
	for i, s := range sources {
		if s != nil {
			columns[i] = s.Table(1)
		}
	}
	return columns, err
}

// cellTypes returns the type of all cells, or else an array of types for each part.
func (m *plainMesh) cellTypes() (t CellType, types []Array, err error) {
	switch value := m.value(cellTypeKey, m.step).(type) {
	case nil:
		return 0, nil, fmt.Errorf("%s needs %s beside it", m.key(cellsKey), cellTypeKey)
	case string:
		if t, ok := CellTypeNamed(value); ok {
			return t, nil, nil
		}
		if _, err := m.array(cellTypeKey, value); err != nil {
			return 0, nil, fmt.Errorf("%s is %q, which is neither an array nor one of VTK's cell types, such as triangle or hexahedron", m.key(cellTypeKey), value)
		}
		types, err = m.columns(cellTypeKey)
		return 0, types, err
	}
	number, err := m.integer(cellTypeKey, m.step, 0)
	return CellType(number), nil, err
}

func (m *plainMesh) takeCells() error {
	connectivity, err := m.columns(cellsKey)
	if err != nil {
		return err
	}
	t, types, err := m.cellTypes()
	if err != nil {
		return err
	}
	typesVariable := m.own[len(m.own)-1]
	base, err := m.integer(baseKey, m.step, 0)
	var offsets []Array
	if err == nil && m.has(offsetsKey) {
		offsets, err = m.columns(offsetsKey)
	}
	if err != nil {
		return err
	}
	for i := range m.parts {
		c := &Cells{Connectivity: connectivity[i], Base: base, BaseKey: m.key(baseKey), Types: Uniform(0, 0)}
		m.parts[i].Cells = c
		var count int
		switch s := c.Connectivity.Whole(); {
		case c.Connectivity.Rows == 0:
			continue
		case offsets != nil:
			c.Offsets, count = &offsets[i], max(0, offsets[i].Rows-1)
			if types != nil && types[i].Rows != count {
				return fmt.Errorf("%v has %d offsets, and the %d cells of %v need one more than their number", offsets[i], offsets[i].Rows, types[i].Rows, types[i])
			}
		case len(s.Shape) > 1:
			c.Width, count = s.rowLen(), s.Shape[0]
		case t.Points() > 0:
			c.Width, count = t.Points(), (s.Len()+t.Points()-1)/t.Points()
		default:
			return fmt.Errorf("%v needs a row for each cell, or %s to say where each begins", c.Connectivity, m.key(offsetsKey))
		}
		c.Types = Uniform(count, float64(t))
		if types != nil {
			c.Types = types[i]
		}
	}
	if err := m.splitJoined(); err != nil || types == nil {
		return err
	}
	for i := range m.parts {
		// The array of types has a row for each cell, and so is a field too.
		m.parts[i].Add(Field{Name: m.fieldName(typesVariable), Array: m.parts[i].Cells.Types}, true)
	}
	return nil
}

// splitJoined makes a part of each rank's blocks of global arrays, if each rank has numbered its points from the start.
// A rank that adds to a joined array cannot know where its points will lie, so that is what it must do.
func (m *plainMesh) splitJoined() error {
	if m.own[0].Kind() != bpindex.Global || m.parts[0].Cells.Width == 0 {
		return nil
	}
	whole, connectivity := m.parts[0], m.parts[0].Cells.Connectivity.Whole()
	points, err := m.own[0].Blocks(m.leaders[0].Step)
	if err != nil {
		return err
	}
	cells, err := connectivity.Variable.Blocks(connectivity.Step)
	if err != nil || len(cells) < 2 {
		return err
	}
	var parts []Part
	var pointsBefore, cellsBefore int
	for _, p := range points {
		c := *whole.Cells
		rows, count := p.Box.Count[0], 0
		if len(cells) > 0 && cells[0].Rank == p.Rank {
			greatest, numbersBefore := finiteNumbers(cells[0].Max), cells[0].Box.Start[0]*connectivity.rowLen()
			// Numbers that are just one too large are a rank's own, with a wrong base. The check of the cells then says so.
			if greatest == nil || greatest[0]-float64(c.Base) > float64(rows) || numbersBefore != cellsBefore*c.Width {
				return nil
			}
			count, cells = cells[0].Box.Cells()/c.Width, cells[1:]
		}
		if p.Box.Start[0] != pointsBefore {
			return nil
		}
		c.Types, c.Connectivity = c.Types.Slice(cellsBefore, count), c.Connectivity.Slice(cellsBefore*c.Width, count*c.Width)
		parts = append(parts, Part{Points: whole.Points.Slice(pointsBefore, rows), Cells: &c})
		pointsBefore, cellsBefore = pointsBefore+rows, cellsBefore+count
	}
	if pointsBefore == whole.Points.Rows && cellsBefore == whole.Cells.Types.Rows {
		m.parts = parts
	}
	return nil
}

// takeField adds an array that has a row for each point, or for each cell.
func (m *plainMesh) takeField(v *reader.Variable, d *Description) error {
	sources, err := Sources(v, m.step)
	if err != nil || len(sources) == 0 {
		return err
	}
	center := centerOf(v)
	if _, placed := v.Attribute("spacing"); placed {
		return nil // it lies on a grid
	}
	points, cells := make([]int, len(m.parts)), make([]int, len(m.parts))
	for i := range m.parts {
		points[i], cells[i] = m.parts[i].Count()
	}
	onPoints, onCells := m.divide(sources, points), m.divide(sources, cells)
	switch {
	case center == "point" || !m.has(cellsKey):
		onCells = nil
	case center == "cell":
		onPoints = nil
	}
	switch {
	case onPoints == nil && onCells == nil && (center != "" || textOf(v, "mesh") != ""):
		return fmt.Errorf("%s %s", v.Name(), m.misfit(sources, points, cells))
	case onPoints == nil && onCells == nil && (v.Kind() == bpindex.Local || v.Axes() <= 2):
		d.misfits[v.Name()] = m.misfit(sources, points, cells)
	case onPoints != nil && onCells != nil && slices.Max(points) > 0:
		return fmt.Errorf(`the mesh %q has as many points as cells: set %s/center to "point" or "cell"`, m.meshName(), v.Name())
	case onPoints != nil && onCells != nil:
		return nil // it has no values
	}
	for i, a := range onPoints {
		m.parts[i].PointData = append(m.parts[i].PointData, fieldOf(m.fieldName(v), a))
	}
	for i, a := range onCells {
		m.parts[i].CellData = append(m.parts[i].CellData, fieldOf(m.fieldName(v), a))
	}
	return nil
}

// misfit compares an array that is no field with the numbers of points and cells of each part. It follows the array's name.
func (m *plainMesh) misfit(sources []*Source, points, cells []int) string {
	has := func(points, cells int) string {
		if !m.has(cellsKey) {
			return fmt.Sprintf("%d points", points)
		}
		return fmt.Sprintf("%d points and %d cells", points, cells)
	}
	if first := sources[0]; first.Block < 0 {
		return fmt.Sprintf("has the shape %v, and the mesh %q has %s", first.writersShape(), m.meshName(), has(sum(points), sum(cells)))
	}
	if len(sources) != len(points) {
		return fmt.Sprintf("has %d blocks, and the mesh %q has %d", len(sources), m.meshName(), len(points))
	}
	i := max(0, slices.IndexFunc(sources, func(s *Source) bool { return s.Shape[0] != points[s.Block] && s.Shape[0] != cells[s.Block] }))
	return fmt.Sprintf("has the shape %v in block %d, where the mesh %q has %s", sources[i].writersShape(), i, m.meshName(), has(points[i], cells[i]))
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func fieldOf(name string, a Array) Field {
	return Field{Name: name, Array: a, Vector: len(a.Components) == 2 || len(a.Components) == 3}
}

// divide returns an array's rows for each part, or nil if it does not have those numbers of rows.
func (m *plainMesh) divide(sources []*Source, rows []int) []Array {
	first := sources[0]
	if len(rows) == 0 || first.rowLen() == 0 || first.rowLen() > maxComponents {
		return nil
	}
	arrays, whole := make([]Array, len(rows)), first.Rows()
	if first.Block < 0 {
		end := sum(rows)
		if end != whole.Rows {
			return nil
		}
		for i, n := range slices.Backward(rows) {
			end -= n
			arrays[i] = whole.Slice(end, n)
		}
		return arrays
	}
	paired, ok := pairByRank(m.leaders, sources)
	if !ok || len(paired) != len(rows) {
		return nil
	}
	for i, s := range paired {
		switch {
		case s == nil && rows[i] == 0:
			arrays[i] = whole.Slice(0, 0)
		case s == nil || s.Shape[0] != rows[i] || !slices.Equal(s.Shape[1:], first.Shape[1:]):
			return nil
		default:
			arrays[i] = s.Rows()
		}
	}
	return arrays
}
