package inspect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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
func (c *Choice) match(mask string) ([]reader.Component, []reader.Attribute, error) {
	r, f := c.Request, c.File
	compiled, err := r.compile(mask)
	if err != nil {
		return nil, nil, err
	}
	variables, attributes := r.candidates(f, c.allAttributes)
	takes := compiled.Among(append(r.Names(f), r.leftOut(f)...))
	variables = slices.DeleteFunc(variables, func(v *reader.Variable) bool { return !takes(v.Name()) })
	attributes = slices.DeleteFunc(attributes, func(a reader.Attribute) bool { return !takes(a.Name) })
	if len(variables)+len(attributes) > 0 {
		return wholes(variables), attributes, nil
	}
	if r.Components && !r.Regexp && !r.OnlyAttributes {
		if component, err := f.Component(mask); !errors.Is(err, reader.ErrNotFound) {
			return []reader.Component{component}, nil, err
		}
	}
	return nil, nil, r.unmatched(f, mask, takes)
}

func (r Request) unmatched(f *reader.File, mask string, matches func(string) bool) error {
	_, err := f.Variable(mask)
	isAttribute := slices.ContainsFunc(f.Attributes(), func(a reader.Attribute) bool { return matches(a.Name) })
	switch {
	case isAttribute && (r.WithAttributes || r.OnlyAttributes):
		return fmt.Errorf("attribute %q %w: it is first set in a later step", mask, reader.ErrNotFound)
	case r.OnlyAttributes:
		return fmt.Errorf("attribute %q %w%s", mask, reader.ErrNotFound, text.Nearest(mask, r.Names(f)))
	case err == nil:
		return fmt.Errorf("%q is a variable's name, which it does not match as a regular expression: leave out -e", mask)
	case isAttribute:
		return fmt.Errorf("%w; -a takes attributes too", err)
	case r.Regexp:
		return fmt.Errorf("%w; a regular expression must match all of a name", err)
	case strings.HasSuffix(mask, "/*"):
		return fmt.Errorf("%w; * does not match a slash", err)
	}
	return err
}

// candidates returns what the masks choose from. The caller may change the slices.
func (r Request) candidates(f *reader.File, all []reader.Attribute) (variables []*reader.Variable, attributes []reader.Attribute) {
	if !r.OnlyAttributes {
		variables = f.Variables()
	}
	if r.WithAttributes || r.OnlyAttributes {
		attributes = slices.Clone(all)
	}
	return variables, attributes
}

// leftOut returns the names that the masks would also choose from, if they could be read.
func (r Request) leftOut(f *reader.File) (names []string) {
	if !r.OnlyAttributes {
		names = selection.LeftOut(f.Unreadable(), false)
	}
	if r.WithAttributes || r.OnlyAttributes {
		names = append(names, selection.LeftOut(f.Unreadable(), true)...)
	}
	return names
}

// Names returns the names that the masks choose from.
func (r Request) Names(f *reader.File) (names []string) {
	variables, attributes := r.candidates(f, f.Attributes())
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
