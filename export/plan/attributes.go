package plan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sheaf/sheaf/reader"
)

// An Attribute is one that is exported, and its place in the tree.
type Attribute struct {
	reader.Attribute
	// Object is the path of the object that gets it, and Key its name there.
	Object, Key string
	// Owner is the variable that the object is. If it is nil, the object is a group that may not exist yet.
	Owner *Variable

	ownerName string // the owner's tree name
}

// takeAttributes takes the values that the last chosen step has or, if no steps were asked for, the last values.
func (p *Plan) takeAttributes(allSteps bool) (err error) {
	var values []reader.Attribute
	p.lastValues = allSteps || len(p.Steps) == 0
	if p.lastValues {
		values = p.Source.Attributes()
	} else if values, err = p.Source.AttributesAt(p.Steps[len(p.Steps)-1]); err != nil {
		return err
	}
	given := make([]string, len(values))
	for i, a := range values {
		given[i] = a.Name
	}
	p.values = make(map[string]reader.Attribute, len(values))
	for i, name := range p.names.attributeNames(given) {
		a := Attribute{Attribute: values[i], Object: "/"}
		if name == "" {
			a.Key = p.names.escapeAttribute(a.Name)
		} else {
			a.Object, a.Key, a.ownerName = p.names.placeAttribute(name)
			p.values[name] = a.Attribute
		}
		p.attributes = append(p.attributes, a)
	}
	return nil
}

// Attributes returns those of the chosen variables, of the groups and of the output, sorted by name.
func (p *Plan) Attributes() (chosen []Attribute) {
	for _, a := range p.attributes {
		if a.Owner = p.byName[a.ownerName]; a.Owner != nil || a.ownerName == "" {
			chosen = append(chosen, a)
		}
	}
	return chosen
}

// attribute returns the exported value of a variable's attribute, or nil.
func (p *Plan) attribute(v *Variable, key string) any { return p.values[v.TreeName+"/"+key].Value }

// Text returns the value of a variable's attribute if that is one string, and otherwise "".
func (p *Plan) Text(v *Variable, key string) string {
	value := p.attribute(v, key)
	if list, _ := value.([]string); len(list) == 1 {
		return list[0]
	}
	text, _ := value.(string)
	return text
}

// words returns the names in an attribute, which is a list of them or one string.
func (p *Plan) words(v *Variable, key string) []string {
	if text := p.Text(v, key); text != "" {
		if _, listed := p.attribute(v, key).([]string); !listed || v.Axes() > 1 {
			return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",()[]", r) })
		}
	}
	list, _ := p.attribute(v, key).([]string)
	return slices.Clone(list)
}

// AttributeAt returns the value that a variable's attribute has in a chosen step, or nil. An
// attribute that has had only one value has that in all steps, whenever it was set.
func (p *Plan) AttributeAt(v *Variable, key string, step int) any {
	a := p.values[v.TreeName+"/"+key]
	if step < a.ChangedAt {
		a, _ = p.Source.AttributeAt(a.Name, step) // it fails only if there is no value yet
	}
	return a.Value
}

// Superseded names the attributes that have other values in some chosen steps than those which
// are exported. It returns "" if there are none.
func (p *Plan) Superseded() string {
	const most = 8
	var names []string
	for _, a := range p.Attributes() {
		if len(p.Steps) > 0 && a.ChangedAt > p.Steps[0] {
			names = append(names, fmt.Sprintf("%q", a.Name))
		}
	}
	switch {
	case len(names) == 0:
		return ""
	case len(names) > most:
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return "the earlier values of the attributes that change (" + strings.Join(names, ", ") + ")"
}
