package plan

import (
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
)

// A Property is an attribute as the file has it. Its value is a number, a string or a slice of either.
type Property struct {
	Key   string
	Value any
}

// variableAttributes returns those of a variable's dataset or group.
func (w *walker) variableAttributes(v *Variable) (attributes []Property) {
	if v.ColumnMajor() && v.Kind() != bpindex.Scalar {
		attributes = append(attributes, Property{orderAttribute, "column-major"})
	}
	if strings.Contains(v.Path, ShortPrefix) || v.TreeName != strings.TrimLeft(v.Name(), "/") {
		attributes = append(attributes, Property{nameAttribute, v.Name()})
	}
	return append(attributes, w.writersAttributes(v)...)
}

// writersAttributes returns the attributes that the writer gave v. For netCDF it leaves out
// those that missingAttributes replaces, and renames those that would mislead a reader.
func (w *walker) writersAttributes(v *Variable) (attributes []Property) {
	for _, a := range w.given[v.Path] {
		marksMissing := a.Key == missingAttribute || a.Key == EscapePrefix+FillAttribute
		switch {
		case !w.NetCDF || !v.Stacked():
		case marksMissing && v.Real() && v.fitsWhole(a.Value):
			continue
		case a.Key == missingAttribute:
			a.Key = EscapePrefix + a.Key
		case a.Key == coordinatesAttribute && v.Coordinates != nil:
			a.Value = strings.Join(w.words(v, a.Key), " ")
		case a.Key == boundsAttribute && v.Bounds != nil:
			a.Value = w.Text(v, a.Key)
		case a.Key == coordinatesAttribute:
			a = asCoordinates(a)
		}
		attributes = append(attributes, a)
	}
	return attributes
}

// asCoordinates makes an attribute "coordinates" one string, since xarray fails on any other.
// It renames one that is no list of names.
func asCoordinates(a Property) Property {
	if list, ok := a.Value.([]string); ok && !slices.ContainsFunc(list, func(name string) bool { return !isWord(name) }) {
		a.Value = strings.Join(list, " ")
	}
	if _, ok := a.Value.(string); !ok {
		a.Key = EscapePrefix + a.Key
	}
	return a
}

func isWord(name string) bool { return len(strings.Fields(name)) == 1 }

// groupAttributes returns those of a plain group. In netCDF, its attribute "coordinates" lists
// the CF coordinates and bounds. xarray would otherwise take the bounds for data.
func (w *walker) groupAttributes(path string) []Property {
	attributes, names := w.given[path], w.auxiliary[path]
	for i, a := range attributes {
		if !w.NetCDF || a.Key != coordinatesAttribute {
			continue
		}
		attributes[i] = asCoordinates(a)
		if text, ok := attributes[i].Value.(string); ok && names != nil {
			attributes[i].Value, names = text+" "+strings.Join(names, " "), nil
		}
	}
	if names != nil {
		attributes = append(attributes, Property{coordinatesAttribute, strings.Join(names, " ")})
	}
	return attributes
}

// caveats returns two attributes, if they apply. One lists the steps that were committed without
// some rank, whose cells hold fill values. The other lists what the export lacks.
func (p *Plan) caveats() (attributes []Property) {
	steps := slices.Clone(p.Steps)
	for _, v := range p.Variables {
		if v.Constant() || v.Coordinate || v.Auxiliary() {
			steps = append(steps, v.ChosenSteps...) // they may lie outside the chosen ones
		}
	}
	partial := slices.DeleteFunc(steps, func(step int) bool { return len(p.Source.Missing(step)) == 0 })
	partial = slices.Compact(slices.Sorted(slices.Values(partial)))
	if len(partial) > 0 {
		attributes = append(attributes, Property{partialAttribute, int64s(partial)})
	}
	var leftOut []string
	for _, cause := range p.Source.Unreadable() {
		leftOut = append(leftOut, cause.Error())
	}
	if values := p.Superseded(); values != "" {
		leftOut = append(leftOut, values)
	}
	if leftOut != nil {
		attributes = append(attributes, Property{leftOutAttribute, leftOut})
	}
	return attributes
}

// Storable replaces the NUL bytes that a string from ADIOS may have, and HDF5's cannot.
func Storable(value any) any {
	switch value := value.(type) {
	case string:
		return strings.ReplaceAll(value, "\x00", "\u2400")
	case []string:
		list := make([]string, len(value))
		for i := range list {
			list[i] = Storable(value[i]).(string)
		}
		return list
	}
	return value
}

func int64s(list []int) []int64 {
	wide := make([]int64, len(list))
	for i, n := range list {
		wide[i] = int64(n)
	}
	return wide
}
