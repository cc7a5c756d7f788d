package reader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	ranges "github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/internal/text"
)

// An Attribute is a named value, which holds from the step in which it was set until it is set
// again. The attributes of a variable T are called "T/name".
type Attribute struct {
	Name string
	Type bpindex.Type
	// Value is a number, a string or a slice of either. A list of one element is a slice too, except for
	// a number in a file that cannot tell: ADIOS's BP1 to BP4, and Sheaf's before format version 3.
	Value any
	// ChangedAt is the step from which this value replaces an earlier one, or 0 if it replaces none.
	ChangedAt int
	// Rounded means that ADIOS stored the value as a long double, and it is the nearest float64.
	Rounded bool
}

func attributeOf(a *bpindex.Attribute) Attribute {
	return Attribute{Name: a.Name, Type: a.Type, Value: a.Value(), ChangedAt: a.ChangedAt, Rounded: a.Rounded}
}

// Attributes returns the attributes, sorted by name, each with its last value.
func (f *File) Attributes() []Attribute { return f.attributesAt(bpindex.LastValue) }

// AttributesAt returns the attributes that have a value in a step, sorted by name. A value that was
// set after a job's last step does not change that step. If it is the attribute's first value,
// however, it describes the whole output, and all earlier steps have it.
func (f *File) AttributesAt(step int) ([]Attribute, error) {
	if err := f.checkStep(step); err != nil {
		return nil, err
	}
	return f.attributesAt(step), nil
}

func (f *File) attributesAt(step int) (attributes []Attribute) {
	stored := f.index.AttributesAt(step)
	for i := range stored {
		attributes = append(attributes, attributeOf(&stored[i]))
	}
	return attributes
}

// Attribute returns the last value of the attribute of that name, which it looks up as [File.Variable] does.
func (f *File) Attribute(name string) (Attribute, error) {
	return f.attributeAt(name, bpindex.LastValue)
}

// AttributeAt is [File.Attribute] for the value in a step. See [File.AttributesAt].
func (f *File) AttributeAt(name string, step int) (Attribute, error) {
	if err := f.checkStep(step); err != nil {
		return Attribute{}, err
	}
	return f.attributeAt(name, step)
}

func (f *File) attributeAt(name string, step int) (Attribute, error) {
	stored, err := f.choose(name, true, f.index.AttributeSpellings(name))
	if err != nil {
		return Attribute{}, err
	}
	if a, ok := f.index.AttributeAt(stored, step); ok {
		return attributeOf(&a), nil
	} else if stored != "" {
		return Attribute{}, fmt.Errorf("%s: step %d: attribute %q %w: it has no value in this step", f.name, step, name, ErrNotFound)
	}
	var known []string
	for _, a := range f.index.Attributes() {
		known = append(known, a.Name)
	}
	return Attribute{}, fmt.Errorf("%s: attribute %q %w%s", f.name, name, ErrNotFound, text.Nearest(name, known))
}

// Attributes returns the last values of the variable's attributes, named without its own name:
// "T/units" is T's "units". It is also that of "/T", unless the output has both variables.
func (v *Variable) Attributes() []Attribute { return v.attributesAt(bpindex.LastValue) }

// AttributesAt is [Variable.Attributes] for the values in a step. See [File.AttributesAt].
func (v *Variable) AttributesAt(step int) ([]Attribute, error) {
	if err := v.file.checkStep(step); err != nil {
		return nil, err
	}
	return v.attributesAt(step), nil
}

// Attribute returns the last value of one of [Variable.Attributes], and false if the variable has none of that name.
func (v *Variable) Attribute(name string) (Attribute, bool) {
	return v.attributeAt(name, bpindex.LastValue)
}

func (v *Variable) attributeAt(key string, step int) (Attribute, bool) {
	own := v.file.ownedAttributes()[v.Name()]
	i, _ := slices.BinarySearchFunc(own, key, func(a ownedAttribute, key string) int { return strings.Compare(a.Key, key) })
	for ; i < len(own) && own[i].Key == key; i++ {
		if stored, ok := v.file.index.AttributeAt(own[i].stored, step); ok {
			stored.Name = key
			return attributeOf(&stored), true
		}
	}
	return Attribute{}, false
}

func (v *Variable) attributesAt(step int) (attributes []Attribute) {
	own := v.file.ownedAttributes()[v.Name()]
	for i := range own {
		if i > 0 && own[i].Key == own[i-1].Key {
			continue
		}
		if a, ok := v.attributeAt(own[i].Key, step); ok {
			attributes = append(attributes, a)
		}
	}
	return attributes
}

// An ownedAttribute is one of a variable's attributes, and the whole name under which it is stored.
type ownedAttribute struct {
	spelling.Claim
	stored string
}

// findOwners returns the attributes of each variable, sorted by key and then by rank.
func (f *File) findOwners() map[string][]ownedAttribute {
	var names spelling.Map[bool]
	for _, v := range f.index.Variables() {
		names.Set(v.Name, true)
	}
	// The attributes of a variable that is left out must not go to another with a spelling of its name.
	for _, name := range ranges.LeftOut(f.index.Unreadable(), false) {
		names.Set(name, true)
	}
	owned := map[string][]ownedAttribute{}
	for _, a := range f.index.AttributesAt(bpindex.LastValue) {
		for _, claim := range names.Claims(a.Name) {
			owned[claim.Owner] = append(owned[claim.Owner], ownedAttribute{claim, a.Name})
		}
	}
	for _, own := range owned {
		slices.SortStableFunc(own, func(a, b ownedAttribute) int { return cmp.Or(strings.Compare(a.Key, b.Key), a.Rank-b.Rank) })
	}
	return owned
}
