package xdmf

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/export/plan/mesh"
	"github.com/sheaf/sheaf/partition"
)

// A write is the values that a variable was given in a step.
type write struct {
	variable string
	step     int
}

// A place is where the HDF5 file has a write.
type place struct {
	*plan.Array
	row int
}

// findPlaces lists where the writes of the global arrays are exported.
func (c *layout) findPlaces(ctx context.Context) error {
	for _, v := range c.Variables {
		if v.Kind() != bpindex.Global {
			continue
		}
		err := v.Arrays(ctx, func(a *plan.Array) error {
			steps := a.Steps
			if v.Timeless {
				steps = v.ChosenSteps // all have the same values
			}
			for row, step := range steps {
				c.places[write{v.Name(), step}] = place{a, row}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf returns how XDMF shows some fields. The newer library's ParaView reader evaluates no functions, so
// a vector must be the last axis of one dataset. The components of any other are shown one by one.
func (c *layout) fieldsOf(all []mesh.Field) (fields []Field) {
	for _, f := range all {
		if f.Packings() != nil {
			c.remark("the XDMF file has %q as it is stored, without its scale_factor and add_offset%s", f.Name, useVTKHDF)
		}
		if s := f.Whole(); s != nil && attributeTypes[len(f.Components)] != "" {
			fields = c.appendField(fields, f.Name, s, partition.Whole(s.Shape), len(f.Components))
			continue
		}
		for i, component := range f.Components {
			name := f.Name
			if f.Vector {
				name += "_" + "xyz"[i:i+1]
			} else if len(f.Components) > 1 {
				name += fmt.Sprint("_", i)
			}
			box, ok := boxOf(component, f.Rows)
			switch {
			case component == mesh.Component{}: // it only pads a vector
			case !ok:
				c.leaveOut(name, "its values are in no array"+useVTKHDF)
			default:
				fields = c.appendField(fields, name, component.Source, box, 1)
			}
			if ok && cmp.Or(component.Scale, 1) != 1 {
				c.remark("the XDMF file has %q as it is stored, and not in SI units%s", name, useVTKHDF)
			}
		}
		if len(f.Components) > 1 {
			c.remark("the XDMF file has the components of %q as scalars%s", f.Name, useVTKHDF)
		}
	}
	return fields
}

// boxOf returns the part of its source that a component is. It reports false if there is none.
func boxOf(c mesh.Component, rows int) (box partition.Box, ok bool) {
	if c.Source == nil || c.Offset != 0 || c.Plus != nil {
		return box, false
	}
	box = partition.Whole(slices.Clone(c.Source.Shape))
	switch last := len(box.Count) - 1; {
	case rows == box.Cells():
	case c.Every == box.Count[last] && rows*c.Every == box.Cells():
		box.Start[last], box.Count[last] = c.First, 1
	case c.Every == 1 && rows*box.Count[0] == box.Cells():
		box.Start[0], box.Count[0] = c.First/rows, 1
	default:
		return box, false
	}
	return box, true
}

// appendField appends a box of a source as a field, if that is exported and can be named.
func (c *layout) appendField(fields []Field, name string, s *mesh.Source, box partition.Box, components int) []Field {
	if s.Block >= 0 {
		c.leaveOut(name, "it is made of blocks"+useVTKHDF)
		return fields
	}
	at, exported := c.places[write{s.Variable.Name(), s.Step}]
	if !exported {
		return fields
	}
	if err := cmp.Or(CheckName(name), CheckName(at.Path)); err != nil {
		c.leaveOut(name, err.Error())
		return fields
	}
	return append(fields, Field{
		Name: name, Dataset: at.Path, Type: s.Variable.Type(), Components: components, Shape: at.Shape(), Box: at.Within(at.row, box),
	})
}
