package xdmf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/export/plan/mesh"
)

// useVTKHDF ends a remark on what only the other format for viewers can do.
const useVTKHDF = "; export to a .vtkhdf file for that"

// LayOut returns the series that show the grids of a plan. narrowed says that its variables were chosen
// by name. The remarks say what is left out or ignored.
func LayOut(ctx context.Context, p *plan.Plan, narrowed bool) (series []Series, remarks []string, err error) {
	timeline, err := mesh.Collect(ctx, p, narrowed)
	if err != nil {
		return nil, nil, err
	}
	c := &layout{Plan: p, reader: mesh.Reader{File: p.Source}, places: map[write]place{}, axes: map[axisKey]Axis{}, remarked: map[string]bool{}}
	series, err = c.layOut(ctx, timeline)
	return series, c.remarks, err
}

// A layout holds the state of one call of LayOut.
type layout struct {
	*plan.Plan
	reader   mesh.Reader
	places   map[write]place
	axes     map[axisKey]Axis
	remarks  []string
	remarked map[string]bool
}

func (c *layout) remark(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !c.remarked[text] {
		c.remarked[text] = true
		c.remarks = append(c.remarks, text)
	}
}

func (c *layout) leaveOut(name, reason string) {
	c.remark("the XDMF file leaves out %q: %s", name, reason)
}

func (c *layout) layOut(ctx context.Context, timeline *mesh.Timeline) (all []Series, _ error) {
	if err := c.findPlaces(ctx); err != nil {
		return nil, err
	}
	for _, v := range c.Variables {
		// A viewer shows no scalars or lines, so they need no remark.
		if reason := timeline.LeftOut[v.Name()]; reason != "" && v.Kind() != bpindex.Scalar && v.Axes() > 1 {
			c.leaveOut(v.Name(), reason)
		}
	}
	for _, s := range timeline.Series {
		var own, centers Series
		for i, m := range s.Meshes {
			if m == nil || len(m.Parts) == 0 {
				continue
			}
			if err := cmp.Or(context.Cause(ctx), c.addFrames(ctx, m, timeline.Frames[i].Time, &own, &centers)); err != nil {
				return nil, err
			}
		}
		all = append(all, own, centers)
	}
	all = slices.DeleteFunc(all, func(s Series) bool { return s.Frames == nil })
	if len(all) == 0 {
		reasons := slices.Insert(c.remarks[:min(3, len(c.remarks))], 0, "nothing to show: XDMF needs a real global array on a grid of 2 or 3 axes")
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	for _, text := range timeline.Remarks {
		c.remark("in the XDMF file, %s", text)
	}
	return c.orderAndName(all), nil
}

// addFrames adds a mesh to its series. Values on cells that the libraries cannot read there go to another series, of the cells' centres.
func (c *layout) addFrames(ctx context.Context, m *mesh.Mesh, time float64, own, centers *Series) error {
	part := &m.Parts[0]
	g, err := gridOf(m)
	if err != nil {
		c.remark("the XDMF file leaves out %s: %v%s", describe(m), err, useVTKHDF)
		return nil
	}
	if part.Curvilinear() {
		// The newer library's ParaView reader cannot join an array for each coordinate into points.
		c.remark("the XDMF file has %s, on a straight grid and not at the positions in %v%s", describe(m), part.Points, useVTKHDF)
	}
	add := func(s *Series, fields []Field, plane bool) error {
		if len(fields) == 0 {
			return nil
		}
		points, err := c.meshOf(ctx, g, plane, s == centers)
		s.Frames = append(s.Frames, Frame{Time: time, Mesh: points, Fields: fields})
		return err
	}
	// The older library reads vectors on points only from a grid of three axes.
	hasVectors := func(fields []Field) bool {
		return slices.ContainsFunc(fields, func(f Field) bool { return f.Components > 1 })
	}
	onPoints, onCells := c.fieldsOf(part.PointData), c.fieldsOf(part.CellData)
	if len(onCells) > 0 && g.hasCells(hasVectors(onPoints)) {
		for i := range onCells {
			onCells[i].OnCells = true
		}
		return add(own, slices.Concat(onPoints, onCells), g.isPlane())
	}
	return cmp.Or(add(own, onPoints, g[0].Points == 0 && !hasVectors(onPoints)), add(centers, onCells, g[0].Points == 0 && !hasVectors(onCells)))
}

// describe names a mesh by its fields, or else by its own name.
func describe(m *mesh.Mesh) string {
	var names []string
	for _, f := range slices.Concat(m.Parts[0].PointData, m.Parts[0].CellData) {
		names = append(names, fmt.Sprintf("%q", f.Name))
	}
	if names == nil {
		return fmt.Sprintf("the mesh %q", m.Name)
	}
	return fmt.Sprintf("the mesh %q, with %s", m.Name, strings.Join(names, ", "))
}

// orderAndName puts the series with the most fields first, since VisIt shows only that.
func (c *layout) orderAndName(all []Series) []Series {
	type counted struct {
		Series
		fields int
	}
	order, taken := make([]counted, len(all)), map[string]bool{}
	for i, s := range all {
		names := map[string]bool{}
		for _, f := range s.Frames {
			for _, field := range f.Fields {
				names[field.Name], taken[field.Name] = true, true
			}
		}
		order[i] = counted{s, len(names)}
	}
	slices.SortStableFunc(order, func(a, b counted) int { return cmp.Compare(b.fields, a.fields) })
	for i, s := range order {
		s.Name = "mesh"
		if i > 0 {
			s.Name = fmt.Sprint("mesh", i+1)
		}
		// VisIt has one set of names for meshes and fields.
		for taken[s.Name] {
			s.Name += "_"
		}
		all[i] = s.Series
	}
	if len(all) > 1 {
		c.remark("the XDMF file has %d meshes, of which VisIt shows only that of %q", len(all), all[0].Frames[0].Fields[0].Name)
	}
	return all
}
