package worker

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/reader"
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
// A marker that lies between other values must be set on each rank that puts it, before the block is written.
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
		c.rule = rounding.New(c.bound).Keeping(slices.Collect(maps.Values(w.markers[spelling.Bare(def.Name)])))
	}
	if fill := def.Type.Decode([]byte(def.Fill)); fill != def.Type.Decode(nil) {
		c.rule = c.rule.Keeping(fill)
	}
	return c.level, c.rule, nil
}

// noteMarkers keeps the values of an attribute that marks missing data from being rounded, also in the
// blocks that have been put and not yet written. It takes all spellings of a name for one variable.
func (w *Writer) noteMarkers(a *bpindex.Attribute) {
	owner, found := strings.CutSuffix(a.Name, "/"+reader.FillAttribute)
	if !found {
		owner, found = strings.CutSuffix(a.Name, "/"+reader.MissingAttribute)
	}
	if !found {
		return
	}
	owner, markers := spelling.Bare(owner), a.Value()
	if w.markers[owner] == nil {
		w.markers[owner] = map[string]any{}
	}
	w.markers[owner][a.Type.String()+string(a.Data)] = markers
	for _, name := range w.compressions.Spellings(owner) {
		if c, _ := w.compressions.Exact(name); c.lossy != nil && c.rule != nil {
			c.rule = c.rule.Keeping(markers)
		}
	}
	d := w.buffered
	keep := func(variable int, rule *rounding.Rule) *rounding.Rule {
		if rule == nil || spelling.Bare(d.fragment.Variables[variable].Name) != owner {
			return rule
		}
		return rule.Keeping(markers)
	}
	for i, p := range d.payloads {
		d.payloads[i].Rounding = keep(p.Variable, p.Rounding)
	}
	for _, batch := range d.backlog.batches {
		for i, r := range batch.roundings {
			batch.roundings[i].rule = keep(int(r.variable), r.rule)
		}
	}
}
