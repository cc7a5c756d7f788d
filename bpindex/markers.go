package bpindex

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/spelling"
)

// The attributes in which a writer gives the values that mean "missing", as in the CF conventions.
const (
	FillAttribute    = "_FillValue"
	MissingAttribute = "missing_value"
)

// MarkedArray returns the array whose missing data an attribute marks, given the attribute's whole name.
func MarkedArray(attribute string) (array string, marks bool) {
	if array, marks = strings.CutSuffix(attribute, "/"+FillAttribute); marks {
		return array, true
	}
	return strings.CutSuffix(attribute, "/"+MissingAttribute)
}

// Numbers returns a number, or those in a list, with both parts of a complex one. It ignores what is no number.
func Numbers(value any) (numbers []float64) {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			numbers = append(numbers, Numbers(v.Index(i).Interface())...)
		}
	case v.CanComplex():
		return []float64{real(v.Complex()), imag(v.Complex())}
	case v.CanFloat() || v.CanInt() || v.CanUint():
		return []float64{Float(value)}
	}
	return numbers
}

// roundingSuffix ends the name of a report of rounding, which is a list of floats in the array's width:
//
//	least | greatest | each marker that was kept
const roundingSuffix = "/__sheaf_rounded__"

// RoundingReport returns the attribute in which a fragment tells the [Merger] that its rank has rounded values of an
// array between least and greatest, and which markers of missing data it kept. The merger does not store it.
func RoundingReport[F float32 | float64](array string, least, greatest F, kept []F) Attribute {
	list := append([]F{least, greatest}, kept...)
	return Attribute{Name: array + roundingSuffix, Type: TypeOf[F](), Count: len(list), Data: mem.Bytes(list)}
}

// ReportsRounding reports whether an attribute has the name of a [RoundingReport].
func (a Attribute) ReportsRounding() bool { return strings.HasSuffix(a.Name, roundingSuffix) }

// A roundedRange says where rounding may have moved an array's values onto a marker, or off it: strictly
// between least and greatest, but for zero and the markers that were kept. The zero value is empty.
type roundedRange struct {
	least, greatest float64
	kept            []float64
	narrow          bool // the array is made of float32
}

func (r roundedRange) spares(marker float64) bool {
	stored := func(x float64) float64 {
		if r.narrow {
			return float64(float32(x))
		}
		return x
	}
	x := stored(marker)
	inside := r.least < x && x < r.greatest
	return !inside || x == 0 || slices.ContainsFunc(r.kept, func(kept float64) bool { return stored(kept) == x })
}

// union returns a range that spares only what both do.
func (r roundedRange) union(other roundedRange) roundedRange {
	if r.least >= r.greatest {
		return other
	}
	u := roundedRange{least: min(r.least, other.least), greatest: max(r.greatest, other.greatest), narrow: r.narrow}
	for _, x := range slices.Concat(r.kept, other.kept) {
		if r.spares(x) && other.spares(x) && !slices.Contains(u.kept, x) {
			u.kept = append(u.kept, x)
		}
	}
	return u
}

// A markedArray has an array's markers of missing data, and what has been rounded in it.
type markedArray struct {
	markers map[string][]float64 // by the whole name of their attribute, or "" for the fill value
	rounded roundedRange
}

// markedArrays are listed by their bare names. The nil map is empty.
type markedArrays map[string]markedArray

func (m *markedArrays) set(array string, a markedArray) {
	if *m == nil {
		*m = markedArrays{}
	}
	(*m)[array] = a
}

func (m *markedArrays) addMarkers(array, source string, value any) {
	array = spelling.Bare(array)
	a := (*m)[array]
	if a.markers == nil {
		a.markers = map[string][]float64{}
	}
	a.markers[source] = Numbers(value)
	m.set(array, a)
}

func (m *markedArrays) addFill(d *Definition) {
	if d.Fill != "" && d.Type.Roundable() {
		m.addMarkers(d.Name, "", d.fill())
	}
}

func (m *markedArrays) addAttributes(attributes []Attribute) {
	for i := range attributes {
		if array, marks := MarkedArray(attributes[i].Name); marks {
			m.addMarkers(array, attributes[i].Name, attributes[i].Value())
		}
	}
}

func (m *markedArrays) addReport(report *Attribute) {
	if list := Numbers(report.Value()); len(list) >= 2 {
		array := spelling.Bare(strings.TrimSuffix(report.Name, roundingSuffix))
		a := (*m)[array]
		a.rounded = a.rounded.union(roundedRange{list[0], list[1], list[2:], report.Type == Float32})
		m.set(array, a)
	}
}

// admit adds the markers and the rounding that a step brings. It adds nothing if a marker would not be spared.
func (m *markedArrays) admit(step markedArrays) error {
	for _, array := range slices.Sorted(maps.Keys(step)) {
		earlier, added := (*m)[array], step[array]
		a := markedArray{map[string][]float64{}, earlier.rounded}
		maps.Copy(a.markers, earlier.markers)
		maps.Copy(a.markers, added.markers)
		if added.rounded.least < added.rounded.greatest {
			a.rounded = a.rounded.union(added.rounded)
		}
		if err := a.check(earlier.rounded); err != nil {
			return fmt.Errorf("%s: %w", array, err)
		}
		step[array] = a
	}
	for array, a := range step {
		m.set(array, a)
	}
	return nil
}

var errLateMarker = errors.New("cannot mark missing data")

// check reports a marker that has not been spared, and the way out. A marker that the rounding of
// earlier steps has not spared must go. Any other only has to be known to all ranks.
func (a markedArray) check(earlier roundedRange) error {
	for _, source := range slices.Sorted(maps.Keys(a.markers)) {
		for _, x := range a.markers[source] {
			switch name := cmp.Or(source, "the fill value"); {
			case !earlier.spares(x):
				return fmt.Errorf("%v %w, because earlier steps may have values that were rounded onto it or off it: "+
					"%s must be %s", x, errLateMarker, name, earlier.describeSpared())
			case !a.rounded.spares(x):
				return fmt.Errorf("%v marks missing data, and lies among values that were rounded without regard to it: "+
					"set %s on every rank that puts the array, also in a job that appends, and then put the step again", x, name)
			}
		}
	}
	return nil
}

// describeSpared lists the values that can still become markers.
func (r roundedRange) describeSpared() string {
	if math.IsInf(r.least, -1) && math.IsInf(r.greatest, 1) {
		return "NaN or 0"
	}
	return fmt.Sprintf("NaN, 0 or a value that is not between %v and %v", r.least, r.greatest)
}

func (a markedArray) allMarkers() []float64 {
	all := slices.Concat(slices.Collect(maps.Values(a.markers))...)
	slices.Sort(all)
	return all
}

// storedMarkers describes the steps that are in an output already. Their reports are gone, so all of an array
// that states an error counts as rounded. Its markers were admitted, and so count as kept.
func storedMarkers(c *Catalog, attributes []Attribute) (m markedArrays) {
	m.addAttributes(attributes)
	lossy := map[string]bool{}
	for i := range attributes {
		if name := attributes[i].Name; StatesError(name) {
			lossy[spelling.Bare(name[:strings.LastIndexByte(name, '/')])] = true
		}
	}
	for _, v := range c.ByID() {
		m.addFill(&v.Definition)
		array := spelling.Bare(v.Name)
		if !lossy[array] || !v.Type.Roundable() {
			continue
		}
		least, greatest := v.Range.Bounds(v.Type)
		ends := Numbers([]any{least, greatest})
		if !v.Type.Ordered() || v.Range.unknown { // the index has no min and max, so any value may have been rounded
			ends = []float64{math.Inf(-1), math.Inf(1)}
		}
		if len(ends) == 2 && ends[0] < ends[1] {
			a := m[array]
			a.rounded = a.rounded.union(roundedRange{ends[0], ends[1], a.allMarkers(), v.Type == Float32 || v.Type == Complex64})
			m.set(array, a)
		}
	}
	return m
}

// checkMarkers refuses a step in which a marker of missing data meets rounding that did not keep it. Either
// may come from an earlier step. Only a step that is not routine can bring a fill value.
func (mg *Merger) checkMarkers(m *mergedStep, routine bool) error {
	step := m.attributes.reports
	step.addAttributes(m.step.Attributes)
	for i := 0; !routine && i < len(m.step.Variables); i++ {
		step.addFill(&m.step.Variables[i].Definition)
	}
	if len(step) == 0 {
		return nil
	}
	err := mg.marked.admit(step)
	if errors.Is(err, errLateMarker) { // a refused step's attributes go with the next
		return fmt.Errorf("%w; every step is refused until the ranks that set it have set it again", err)
	}
	return err
}

// AdmitMarkers returns the attributes of a close, less those that mark missing data with a value
// among rounded ones. The error names each of those.
func (mg *Merger) AdmitMarkers(attributes []Attribute) (admitted []Attribute, err error) {
	var refusals []error
	for _, a := range attributes {
		var closing markedArrays
		closing.addAttributes([]Attribute{a})
		if err := mg.marked.admit(closing); err != nil {
			refusals = append(refusals, fmt.Errorf("it lacks attribute %s: %w", a.Name, err))
		} else {
			admitted = append(admitted, a)
		}
	}
	return admitted, errors.Join(refusals...)
}
