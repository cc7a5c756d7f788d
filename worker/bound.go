package worker

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/internal/spelling"
)

// A Bound is an absolute tolerance or a number of significant digits. See [Writer.SetLossyCompression].
type Bound = bpindex.Bound

// A lossy is the bound of one array.
type lossy struct {
	bound Bound
	rule  *rounding.Rule // nil until the first Put has stated the bound
}

// SetLossyCompression is [Writer.SetCompression] for an array whose floats may be rounded within a bound,
// which makes them compress far better. The caller's slices are not changed. Integers and scalars stay exact.
//
// So do zeros, infinities, NaNs, the least and greatest value of each block, and the values that mark missing
// data: the fill value, and the attributes _FillValue and missing_value. No other value is rounded onto a marker.
// A marker that is not zero, and lies between other values, must be set on each rank that puts the array, before
// its first Put, and again in a job that appends. Otherwise the attribute is refused, or the step is, and the error
// says what to set before the next.
//
// The output states the bound in an attribute, and keeps the loosest if ranks or steps differ. See [bpindex.MaxError].
func (w *Writer) SetLossyCompression(name string, level int, bound Bound) error {
	err := cmp.Or(bpindex.CheckName(name), bound.Check())
	if err == nil && level == 0 {
		err = errors.New("an error bound needs a level of compression from 1 to 9, since rounding alone saves nothing")
	}
	if err != nil {
		return w.errorf("%s: %w", brief(name), err)
	}
	return w.setCompression(name, compression{level, &lossy{bound: bound}})
}

// compressionOf returns how a block of a variable is compressed. The first time that it is to be rounded,
// the bound goes into the attributes of the step.
func (w *Writer) compressionOf(def *bpindex.Definition) (level int, _ *rounding.Rule, _ error) {
	c, ok := setting(w, &w.compressions, def.Name)
	if !ok {
		return w.level, nil, nil
	} else if c.lossy == nil || !def.Type.Roundable() || def.Kind == bpindex.Scalar {
		return c.level, nil, nil
	}
	if c.rule == nil {
		for key, value := range c.bound.MaxError().Attributes() {
			if err := w.SetAttribute(def.Name+"/"+key, value); err != nil {
				return 0, nil, err
			}
		}
		c.rule = rounding.New(c.bound, w.markersOf(def.Name))
	}
	if fill := def.Type.Decode([]byte(def.Fill)); fill != def.Type.Decode(nil) {
		return c.level, c.rule, c.rule.Markers().Add(fill)
	}
	return c.level, c.rule, nil
}

// markersOf returns the values that mark missing data in an array. It takes all spellings of a name for one array.
func (w *Writer) markersOf(name string) *rounding.Markers {
	name = spelling.Bare(name)
	if w.markers[name] == nil {
		w.markers[name] = new(rounding.Markers)
	}
	return w.markers[name]
}

// noteMarkers keeps the values of an attribute that marks missing data from being rounded, also in the
// blocks that have been put and not yet written. It fails if it is too late for that.
func (w *Writer) noteMarkers(a *bpindex.Attribute) error {
	if a.ReportsRounding() {
		return errors.New("that name is reserved")
	} else if array, marks := bpindex.MarkedArray(a.Name); marks {
		return w.markersOf(array).Add(a.Value())
	}
	return nil
}

// reportRounding tells the coordinator what has been rounded in the arrays of a batch that has been written.
func (d *stepBuffer) reportRounding(batch native.Batch) {
	f := &d.fragment
	var reported []int
	for i := range batch.Payloads {
		if p := &batch.Payloads[i]; p.Rounding != nil && !slices.Contains(reported, p.Variable) {
			f.Attributes = p.Rounding.Markers().AppendReport(f.Attributes, f.Variables[p.Variable].Name)
			reported, d.rounded = append(reported, p.Variable), append(d.rounded, p.Rounding.Markers())
		}
	}
}
