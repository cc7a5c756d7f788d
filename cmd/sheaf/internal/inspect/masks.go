package inspect

import (
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// CheckMasks reports a mask that is malformed, whatever the output.
func (r Request) CheckMasks() error {
	for _, mask := range r.Masks {
		if _, err := r.compile(mask); err != nil {
			return err
		}
	}
	return nil
}

// match returns what a mask takes. It is an error if that is nothing.
func (r Request) match(f *reader.File, mask string) ([]*reader.Variable, []reader.Attribute, error) {
	compiled, err := r.compile(mask)
	if err != nil {
		return nil, nil, err
	}
	variables, attributes := r.candidates(f)
	takes := compiled.Among(r.Names(f))
	variables = slices.DeleteFunc(variables, func(v *reader.Variable) bool { return !takes(v.Name()) })
	attributes = slices.DeleteFunc(attributes, func(a reader.Attribute) bool { return !takes(a.Name) })
	if len(variables)+len(attributes) == 0 {
		return nil, nil, r.unmatched(f, mask, takes)
	}
	return variables, attributes, nil
}

func (r Request) unmatched(f *reader.File, mask string, matches func(string) bool) error {
	_, err := f.Variable(mask)
	switch {
	case r.OnlyAttributes:
		return fmt.Errorf("attribute %q %w%s", mask, reader.ErrNotFound, text.Nearest(mask, r.Names(f)))
	case err == nil:
		return fmt.Errorf("%q is a variable's name, which it does not match as a regular expression: leave out -e", mask)
	case slices.ContainsFunc(f.Attributes(), func(a reader.Attribute) bool { return matches(a.Name) }):
		return fmt.Errorf("%w; -a takes attributes too", err)
	case r.Regexp:
		return fmt.Errorf("%w; a regular expression must match all of a name", err)
	}
	return err
}

// candidates returns what the masks choose from. The caller may change the slices.
func (r Request) candidates(f *reader.File) (variables []*reader.Variable, attributes []reader.Attribute) {
	if !r.OnlyAttributes {
		variables = f.Variables()
	}
	if r.WithAttributes || r.OnlyAttributes {
		attributes = slices.Clone(f.Attributes())
	}
	return variables, attributes
}

// Names returns the names that the masks choose from.
func (r Request) Names(f *reader.File) (names []string) {
	variables, attributes := r.candidates(f)
	for _, v := range variables {
		names = append(names, v.Name())
	}
	for _, a := range attributes {
		names = append(names, a.Name)
	}
	return names
}

func (r Request) compile(mask string) (selection.Mask, error) {
	if r.Regexp {
		return selection.Regexp(mask)
	}
	return selection.Glob(mask), nil
}
