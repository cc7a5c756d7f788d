package h5ad

import (
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/layouts/h5ad/internal/feature"
)

// featureFields are the columns of var, in the order of [fieldsOf].
var featureFields = []string{
	"feature_name", "signal_source", "unit", "machine", "point_id", "proc_mode_id", "channel_id", "algorithm", "metric_id", "descriptor_json", "config_hash",
}

func fieldsOf(c *feature.Column) []string {
	source, algorithm := "waveform", "registered"
	if c.Channel.Spectrum {
		source = "spectrum"
	}
	if c.MetricID != "" {
		algorithm = "catalog"
	}
	return []string{c.Name, source, c.Unit, c.Channel.Machine, c.Channel.Point, c.Channel.Mode, c.Channel.ID, algorithm, c.MetricID, c.Definition, c.Hash()}
}

// frame returns the new var. Columns that the user added stay, with gaps for new features.
func (e *featureEdit) frame() *Frame {
	frame, fields := new(*e.old), make([][]string, len(featureFields)) // a copy keeps the name of the index
	frame.Index, frame.Columns = []string{}, nil
	for _, p := range e.planned {
		frame.Index = append(frame.Index, p.id)
		var row []string
		if p.computed != nil {
			row = fieldsOf(p.computed)
		}
		for i, name := range featureFields {
			if row != nil {
				fields[i] = append(fields[i], row[i])
			} else {
				fields[i] = append(fields[i], e.oldField(name, p.old))
			}
		}
	}
	for i, name := range featureFields {
		frame.Columns = append(frame.Columns, Column{Name: name, Values: fields[i]})
	}
	for _, c := range e.old.Columns {
		if !slices.Contains(featureFields, c.Name) {
			frame.Columns = append(frame.Columns, e.rearranged(c))
		}
	}
	return frame
}

// rearranged returns a column of the old var with a row for each planned feature.
func (e *featureEdit) rearranged(c Column) Column {
	old := reflect.ValueOf(c.Values)
	values, missing := reflect.MakeSlice(old.Type(), len(e.planned), len(e.planned)), make([]bool, len(e.planned))
	for i, p := range e.planned {
		missing[i] = p.old < 0 || c.Missing != nil && c.Missing[p.old]
		if p.old >= 0 {
			values.Index(i).Set(old.Index(p.old))
		}
	}
	c.Values, c.Missing = values.Interface(), missing
	return c
}
