package inspect

import (
	"sort"

	"github.com/sheaf/sheaf/reader"
)

// attributeValues returns all attributes, with the values that [Choice.Attributes] describes.
func (c *Choice) attributeValues() ([]reader.Attribute, error) {
	if c.Steps == nil || len(c.steps) == 0 {
		return c.File.Attributes(), nil
	}
	return c.File.AttributesAt(c.steps[len(c.steps)-1])
}

// changes reports whether a value took the place of another after the first chosen step.
func (c *Choice) changes(a reader.Attribute) bool {
	return len(c.steps) > 0 && a.ChangedAt > c.steps[0]
}

// changing returns the names of the attributes for which changes holds.
func (c *Choice) changing(attributes []reader.Attribute) (names []string) {
	for _, a := range attributes {
		if c.changes(a) {
			names = append(names, a.Name)
		}
	}
	return names
}

// firstSteps returns, by name, the step in which an attribute first has a value, if that is a
// chosen step other than the output's first.
func (c *Choice) firstSteps(attributes []reader.Attribute) map[string]int {
	first := map[string]int{}
	for _, a := range attributes {
		has := func(step int) bool {
			_, err := c.File.AttributeAt(a.Name, step)
			return err == nil
		}
		if has(0) {
			continue
		}
		if step := sort.Search(c.File.Steps(), has); step < c.File.Steps() && c.Takes(step) {
			first[a.Name] = step
		}
	}
	return first
}

// valuesAt returns those of the named attributes that have a value in a step.
func (c *Choice) valuesAt(step int, names []string) (values []reader.Attribute) {
	for _, name := range names {
		if a, err := c.File.AttributeAt(name, step); err == nil {
			values = append(values, a)
		}
	}
	return values
}
