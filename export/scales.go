package export

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/partition"
)

// noValues, followed by a length in ten columns, is the label by which netCDF
// recognises a scale that only stands for a dimension.
const noValues = "This is a netCDF dimension but not a netCDF variable."

// attach notes which dimensions a dataset has, for writeScales.
func (s *sink) attach(dataset string, axes []*plan.Dimension) {
	for axis, d := range axes {
		if d.Path != dataset {
			s.users[d] = append(s.users[d], hdf5.Use{Dataset: dataset, Axis: axis})
		}
	}
}

// writeScales stores each dimension as a dimension scale.
func (s *sink) writeScales(ctx context.Context) error {
	scales := make([]hdf5.Scale, len(s.dimensions.All))
	for i, d := range s.dimensions.All {
		if err := cmp.Or(context.Cause(ctx), s.createScale(d)); err != nil {
			return err
		}
		scales[i] = hdf5.Scale{Path: d.Path, Label: s.label(d), Users: s.users[d]}
	}
	return s.out.MakeScales(ctx, scales)
}

func (s *sink) label(d *plan.Dimension) string {
	switch {
	case d.Coordinate == nil && d.Steps == nil:
		return fmt.Sprintf("%s%10d", noValues, d.Length)
	case s.NetCDF:
		return plan.Base(d.Path)
	}
	return "step"
}

func (s *sink) createScale(d *plan.Dimension) error {
	switch {
	case d.Coordinate != nil && d.Steps != nil:
		return s.out.SetAttribute(d.Path, stepsAttribute, int64s(d.Steps))
	case d.Coordinate != nil:
		return nil
	case d.Steps == nil:
		return s.createDataset(d.Path, []int{d.Length}, int8(0), hdf5.Storage{Blank: true})
	}
	shape := []int{d.Length}
	// Some readers mask cells that equal the fill value, so it must not be a step.
	return writeDataset(s.out, d.Path, shape, int64(-1), func(dataset *hdf5.Dataset) error {
		return dataset.WriteValues(partition.Whole(shape), int64s(d.Steps))
	})
}
