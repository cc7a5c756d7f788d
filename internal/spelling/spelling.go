// Package spelling finds a name by its other spellings. Names are stored as they were given, and
// those that differ only in the slashes at their ends, such as "/a", "a" and "a/", are spellings
// of one name. A look-up takes the exact name if it exists, and otherwise the only spelling that does.
package spelling

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Bare returns a name without the slashes at its ends, which is what its spellings have in common.
func Bare(name string) string {
	if name == "" || name[0] != '/' && name[len(name)-1] != '/' {
		return name
	}
	return strings.Trim(name, "/")
}

// A Map has a value for each of some names. The zero value is empty. Reading it is safe for concurrent use.
type Map[T any] struct {
	exact map[string]T
	// slashed lists, by bare name, the names that have a slash at an end.
	slashed map[string][]string
}

// Len returns the number of names.
func (m *Map[T]) Len() int { return len(m.exact) }

// All yields the names and their values, in no order.
func (m *Map[T]) All() iter.Seq2[string, T] { return maps.All(m.exact) }

// Set gives exactly that name a value.
func (m *Map[T]) Set(name string, value T) {
	if m.exact == nil {
		m.exact = map[string]T{}
	}
	before := len(m.exact)
	m.exact[name] = value
	if bare := Bare(name); bare != name && len(m.exact) > before {
		if m.slashed == nil {
			m.slashed = map[string][]string{}
		}
		m.slashed[bare] = append(m.slashed[bare], name)
	}
}

// Exact returns the value of exactly that name.
func (m *Map[T]) Exact(name string) (value T, ok bool) {
	value, ok = m.exact[name]
	return value, ok
}

// Find returns the value of a name, or else that of its only other spelling. It allocates nothing.
func (m *Map[T]) Find(name string) (value T, ok bool) {
	if value, ok = m.exact[name]; ok || len(m.exact) == 0 {
		return value, ok
	}
	bare := Bare(name)
	slashed := m.slashed[bare]
	value, hasBare := m.exact[bare]
	switch {
	case len(slashed) == 0:
		return value, hasBare
	case len(slashed) == 1 && !hasBare:
		return m.exact[slashed[0]], true
	}
	var none T
	return none, false
}

// Spellings returns, sorted, the spellings of a name that have a value.
func (m *Map[T]) Spellings(name string) []string {
	bare := Bare(name)
	found := slices.Clone(m.slashed[bare])
	if _, ok := m.exact[bare]; ok {
		found = append(found, bare)
	}
	slices.Sort(found)
	return found
}
