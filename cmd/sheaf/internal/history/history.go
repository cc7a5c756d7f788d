// Package history lists the values that an attribute has in some steps, at a cost that
// grows with the number of its changes and not of the steps.
package history

import (
	"slices"
	"sort"

	"github.com/sheaf/sheaf/reader"
)

// A Change is a value that holds from a position in a list of steps until the next change.
type Change struct {
	From int
	// Value is nil while the attribute has none.
	Value any
}

// Of returns an attribute's values in steps, which must ascend. Unless there is no step, the first is from position 0.
func Of(f *reader.File, name string, steps []int) (changes []Change) {
	at := func(position int) reader.Attribute {
		a, _ := f.AttributeAt(name, steps[position]) // it fails only where there is no value
		return a
	}
	for end := len(steps); end > 0; {
		last := at(end - 1)
		end = sort.Search(end-1, func(position int) bool {
			a := at(position)
			return a.Name == last.Name && a.ChangedAt == last.ChangedAt
		})
		changes = append(changes, Change{end, last.Value})
	}
	slices.Reverse(changes)
	return changes
}
