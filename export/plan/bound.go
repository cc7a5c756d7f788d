package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/reader"
)

// A Bound lets the arrays of floats that have a name, or match a shell pattern, be rounded.
type Bound struct {
	Variables string
	bpindex.Bound
}

// CheckBounds reports bounds that are wrong whatever the source.
func CheckBounds(bounds []Bound) error {
	for _, b := range bounds {
		if err := b.Check(); err != nil {
			return fmt.Errorf("%s: %w", b.Variables, err)
		}
	}
	return nil
}

// ApplyBounds gives each chosen array the last of the bounds that takes it. The attributes then state each
// array's whole error, with that of the source. It is called once, after all variables have been chosen.
func (p *Plan) ApplyBounds(bounds []Bound) error {
	var all []string
	for _, v := range p.Source.Variables() {
		all = append(all, v.Name())
	}
	for _, b := range bounds {
		takes, taken := selection.Glob(b.Variables).Among(all), false
		for _, v := range p.Variables {
			if takes(v.Name()) && v.Type().Roundable() && v.Kind() != bpindex.Scalar {
				v.Bound, taken = b.Bound, true
			}
		}
		if !taken {
			return p.explainUnused(b, slices.IndexFunc(all, takes))
		}
	}
	// The source's own statements may be those of an earlier step than a constant comes from.
	p.attributes = slices.DeleteFunc(p.attributes, func(a Attribute) bool {
		return a.ownerName != "" && a.Type == bpindex.Float64 && bpindex.StatesError("/"+a.Key)
	})
	for _, v := range p.Variables {
		if v.Bound != (bpindex.Bound{}) {
			v.Rounding = rounding.New(v.Bound, new(rounding.Markers))
			if err := v.Rounding.Markers().Add(v.Markers()); err != nil {
				return err
			}
		}
		for key, value := range v.WholeError().Attributes() {
			stated := reader.Attribute{Name: v.Name() + "/" + key, Type: bpindex.Float64, Value: value}
			p.attributes = append(p.attributes, Attribute{Attribute: stated, Object: v.Path, Key: key, ownerName: v.TreeName})
		}
	}
	slices.SortStableFunc(p.attributes, func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// explainUnused says why a bound takes no array, given the position in the source of the first variable that it names, or -1.
func (p *Plan) explainUnused(b Bound, first int) error {
	if first < 0 {
		_, err := p.Source.Variable(b.Variables) // its error offers the nearest name
		if strings.Contains(b.Variables, ",") {
			return fmt.Errorf("an error bound: %w; each of several variables needs a value of its own, as in T=3,P=3", err)
		}
		return fmt.Errorf("an error bound: %w", err)
	}
	v, why := p.Source.Variables()[first], "is not among the chosen variables"
	if v.Kind() == bpindex.Scalar {
		why = "is a scalar, and so always stays exact"
	} else if !v.Type().Roundable() {
		why = fmt.Sprintf("is an array of %s, and so always stays exact", v.Type())
	}
	return fmt.Errorf("the error bound for %s would round nothing: %s %s; only chosen arrays of floats take a bound", b.Variables, v.Name(), why)
}

// WholeError returns how far the exported values may be from those that were first written.
func (v *Variable) WholeError() bpindex.MaxError { return v.MaxError().Then(v.Bound.MaxError()) }

// UnpackedError is [Variable.WholeError] for a file that has the values after their scale_factor and add_offset.
func (v *Variable) UnpackedError() bpindex.MaxError {
	stored := v.WholeError()
	unpacked := stored
	for _, step := range v.ChosenSteps {
		if p := v.PackingAt(step); p != nil {
			unpacked.Absolute = max(unpacked.Absolute, stored.Absolute*math.Abs(p.Scale)+stored.Relative*math.Abs(p.Offset))
		}
	}
	return unpacked
}

// Markers returns the values that mark missing data in any chosen step or at the end.
func (v *Variable) Markers() []any {
	markers := v.MissingValues()
	for _, step := range v.ChosenSteps {
		for _, marker := range v.MissingValuesAt(step) {
			if !slices.ContainsFunc(markers, func(known any) bool { return Identical(known, marker) }) {
				markers = append(markers, marker)
			}
		}
	}
	if !v.Real() {
		return append(markers, v.complexMarkers()...)
	}
	return markers
}

// complexMarkers returns the parts of the markers of a complex array, for which a reader lists none.
func (v *Variable) complexMarkers() (markers []any) {
	parts := bpindex.Numbers(v.Fill())
	add := func(attributes []reader.Attribute) {
		for _, a := range attributes {
			if a.Name == reader.FillAttribute || a.Name == reader.MissingAttribute {
				parts = append(parts, bpindex.Numbers(a.Value)...)
			}
		}
	}
	add(v.Attributes())
	for _, step := range v.ChosenSteps {
		attributes, _ := v.AttributesAt(step) // a chosen step exists
		add(attributes)
	}
	slices.Sort(parts)
	for _, x := range slices.Compact(parts) {
		if x < 0 || x > 0 {
			markers = append(markers, x)
		}
	}
	return markers
}
