package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/sheaf/sheaf/partition"
)

// refinedRecord matches the name that WarpX gives to a record on a level above the coarsest.
var refinedRecord = regexp.MustCompile(`^(.+)_lvl([1-9][0-9]?)$`)

// A pmdPatch is some fields on a grid, or on one box of a refined level.
type pmdPatch struct {
	grid    Grid
	onCells bool
	fields  []Field
}

// grids returns the mesh records in a group. Those that lie on the same points make one mesh.
func (it *pmdIteration) grids(group string) (meshes []Mesh) {
	var order []string
	byField := map[string][]pmdPatch{} // by the name of the first field
	for _, record := range it.series.members[group] {
		name, level := record, 0
		if match := refinedRecord.FindStringSubmatch(record); match != nil && slices.Contains(it.series.members[group], match[1]) {
			name = match[1]
			level, _ = strconv.Atoi(match[2]) // it is digits
		}
		patches, err := it.patches(group+"/"+record, name, level)
		if err != nil {
			it.leaveOut(group+"/"+record, err)
		}
		for _, p := range patches {
			first := p.fields[0].Name
			if byField[first] == nil {
				order = append(order, first)
			}
			byField[first] = append(byField[first], p)
		}
	}
	for _, first := range order {
		patches := byField[first]
		slices.SortStableFunc(patches, func(a, b pmdPatch) int { return cmp.Compare(a.grid.Level, b.grid.Level) })
		at := slices.IndexFunc(meshes, func(m Mesh) bool {
			return slices.EqualFunc(m.Parts, patches, func(a Part, b pmdPatch) bool {
				return a.Grid.Level == b.grid.Level && slices.Equal(a.Grid.Axes, b.grid.Axes)
			})
		})
		if at < 0 {
			at = len(meshes)
			meshes = append(meshes, it.newGrid(first, patches, meshes))
		}
		it.series.gridNames[first] = meshes[at].Name
		for i, p := range patches {
			for _, f := range p.fields {
				meshes[at].Parts[i].Add(f, p.onCells)
			}
		}
	}
	return meshes
}

// newGrid returns a mesh with no fields yet. It is named as the mesh on which a field was last seen, or else as the field.
func (it *pmdIteration) newGrid(field string, patches []pmdPatch, others []Mesh) Mesh {
	m := Mesh{Name: cmp.Or(it.series.gridNames[field], field)}
	for slices.ContainsFunc(others, func(other Mesh) bool { return other.Name == m.Name }) {
		m.Name, field = field, field+"_"
	}
	for _, p := range patches {
		m.Parts = append(m.Parts, Part{Grid: &p.grid})
		m.Refined = m.Refined || p.grid.Level > 0
	}
	return m
}

// patches returns the fields of a mesh record, under a name. The components make a vector only if they lie on the same points.
func (it *pmdIteration) patches(record, name string, level int) (patches []pmdPatch, err error) {
	components, err := it.record(record)
	if len(components) == 0 {
		return nil, err
	}
	geometry := cmp.Or(it.text(record+"/geometry"), "cartesian")
	thetaMode := geometry == "thetaMode"
	if geometry != "cartesian" && (!thetaMode || level > 0) {
		return nil, fmt.Errorf("its geometry is %s, and only cartesian grids and the coarsest level of thetaMode are shown", geometry)
	}
	placed := make([]pmdPatch, len(components))
	staggered := false
	for i := range components {
		if thetaMode {
			components[i].sumModes()
		}
		if placed[i], err = it.place(record, components[i], thetaMode); err != nil {
			return nil, err
		}
		placed[i].grid.Level = level
		staggered = staggered || placed[i].onCells != placed[0].onCells || !slices.Equal(placed[i].grid.Axes, placed[0].grid.Axes)
	}
	together := len(components)
	if staggered {
		together = 1
	}
	for i := 0; i < len(components); i += together {
		boxes, contents, err := pmdBoxes(components[i:i+together], level)
		if err != nil {
			return nil, err
		}
		for b, box := range boxes {
			p := placed[i].within(box)
			if p.fields = pmdFields(name, contents[b], box.Cells(), thetaMode); staggered {
				p.fields = []Field{pmdScalar(name, contents[b][0], box.Cells())}
			}
			patches = append(patches, p)
		}
	}
	return patches, nil
}

// sumModes turns a component of thetaMode into its values at the angle 0. The first axis has mode 0, and then
// the real and the imaginary part of each further mode. At that angle the real parts add up.
func (c *pmdComponent) sumModes() {
	if len(c.shape) != 3 {
		return
	}
	modes, plane := c.shape[0], c.Component
	c.shape = c.shape[1:]
	for m := 1; m < modes; m += 2 {
		term := plane
		term.First, term.Plus = m*c.shape[0]*c.shape[1], c.Plus
		c.Plus = &term
	}
}

// place returns the grid of a component, in metres. Values that lie midway along all axes are those of cells.
func (it *pmdIteration) place(record string, c pmdComponent, thetaMode bool) (p pmdPatch, err error) {
	axes := len(c.shape)
	labels, spacing, offset := it.texts(record+"/axisLabels"), it.numbers(record+"/gridSpacing"), it.numbers(record+"/gridGlobalOffset")
	position, units := it.numbers(c.path+"/position"), it.numbers(record+"/gridUnitSI")
	if len(units) < 2 {
		units = slices.Repeat([]float64{it.number(record+"/gridUnitSI", 1)}, axes)
	}
	// openPMD-api's defaults have one number, whatever the number of axes.
	for _, list := range []*[]float64{&spacing, &offset, &position} {
		if len(*list) == 1 {
			*list = slices.Repeat(*list, axes)
		}
	}
	if thetaMode && len(position) == axes+1 {
		position = position[1:]
	} else if position == nil {
		position = make([]float64, axes)
	}
	if axes < 1 || axes > 3 {
		return p, fmt.Errorf("it has %d axes", axes)
	}
	if len(spacing) != axes || len(offset) != axes || len(position) != axes || len(units) != axes || slices.Contains(spacing, 0) {
		return p, fmt.Errorf("its gridSpacing, gridGlobalOffset and position need %d finite numbers each, and no spacing of zero", axes)
	}
	if it.text(record+"/dataOrder") == "F" {
		slices.Reverse(labels)
		for _, list := range [][]float64{spacing, offset, position, units} {
			slices.Reverse(list)
		}
	}
	p.onCells = !slices.ContainsFunc(position, func(x float64) bool { return x != 0.5 })
	for d, along := range pmdDirections(labels, axes, thetaMode) {
		a := Axis{Along: along, Points: c.shape[d], Origin: offset[d] * units[d], Spacing: spacing[d] * units[d]}
		if p.onCells {
			a.Points++
		} else {
			a.Origin += position[d] * a.Spacing
		}
		p.grid.Axes = append(p.grid.Axes, a)
	}
	return p, nil
}

// pmdDirections returns along which of x, y and z each axis runs. Unless the labels tell, the last axis is x.
func pmdDirections(labels []string, axes int, thetaMode bool) (along []int) {
	for _, label := range labels {
		if at := pmdAxis(label, thetaMode); at >= 0 && !slices.Contains(along, at) {
			along = append(along, at)
		}
	}
	if len(along) != axes || len(labels) != axes {
		return []int{2, 1, 0}[3-axes:]
	}
	return along
}

// within returns the patch for a box of the values.
func (p pmdPatch) within(box partition.Box) pmdPatch {
	p.grid.Axes = slices.Clone(p.grid.Axes)
	for d := range p.grid.Axes {
		a := &p.grid.Axes[d]
		a.Origin += float64(box.Start[d]) * a.Spacing
		a.Points = box.Count[d]
		if p.onCells {
			a.Points++
		}
	}
	return p
}

// pmdBoxes returns the boxes that hold the values of some components, and the components within each.
// A refined level is an array over the whole domain, of which only the refined boxes are written.
func pmdBoxes(components []pmdComponent, level int) (boxes []partition.Box, contents [][]pmdComponent, err error) {
	whole := partition.Whole(components[0].shape)
	if whole.Cells() <= 0 {
		return nil, nil, nil
	}
	for i, c := range components {
		if level == 0 || c.Source == nil {
			continue
		}
		blocks, err := c.Source.Variable.Blocks(c.Source.Step)
		if err != nil {
			return nil, nil, err
		}
		if contents == nil {
			contents = [][]pmdComponent{}
			for _, b := range blocks {
				boxes, contents = append(boxes, b.Box), append(contents, slices.Clone(components))
			}
		}
		if len(blocks) != len(boxes) {
			return nil, nil, errOtherBoxes
		}
		for n, b := range blocks {
			if !slices.Equal(b.Box.Start, boxes[n].Start) || !slices.Equal(b.Box.Count, boxes[n].Count) {
				return nil, nil, errOtherBoxes
			}
			contents[n][i].Source = &Source{Variable: c.Source.Variable, Step: c.Source.Step, Block: n, Rank: b.Rank, Shape: b.Box.Count}
		}
	}
	if contents == nil {
		return []partition.Box{whole}, [][]pmdComponent{components}, nil
	}
	return boxes, contents, nil
}

var errOtherBoxes = errors.New("the components of this refined level were written in different boxes")
