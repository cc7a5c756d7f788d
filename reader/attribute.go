package reader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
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
	index := v.file.index
	stored, ok := index.AttributeAt(v.Name()+"/"+name, bpindex.LastValue)
	prefixes := v.attributePrefixes()
	for _, prefix := range prefixes[1:] {
		for _, other := range index.AttributeSpellings(prefix + name) {
			if !ok && strings.TrimLeft(other, "/") == prefix+name {
				stored, ok = index.AttributeAt(other, bpindex.LastValue)
			}
		}
	}
	if !ok {
		return Attribute{}, false
	}
	a := attributeOf(&stored)
	a.Name = name
	return a, true
}

// attributePrefixes returns what the names of the variable's attributes may begin with. The first
// is the variable's own spelling. The others follow only if no other variable can be meant.
func (v *Variable) attributePrefixes() []string {
	prefixes := []string{v.Name() + "/"}
	if len(v.file.index.Spellings(v.Name())) == 1 && v.file.leftOut(v.Name(), false) == nil {
		prefixes = append(prefixes, strings.TrimLeft(prefixes[0], "/"), spelling.Bare(v.Name())+"/")
	}
	return prefixes
}

func (v *Variable) attributesAt(step int) (own []Attribute) {
	prefixes := v.attributePrefixes()
	stored, taken := v.file.index.AttributesAt(step), map[string]bool{}
	for i := range stored {
		for tier, prefix := range prefixes {
			name := stored[i].Name
			if tier > 0 {
				name = strings.TrimLeft(name, "/")
			}
			key, ok := strings.CutPrefix(name, prefix)
			if !ok {
				continue
			}
			// Of two spellings, the one that begins with the variable's own counts.
			if _, outranked := v.file.index.AttributeAt(prefixes[0]+key, step); tier == 0 || !outranked && !taken[key] {
				a := attributeOf(&stored[i])
				a.Name, taken[key] = key, true
				own = append(own, a)
			}
			break
		}
	}
	slices.SortFunc(own, func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
	return own
}
