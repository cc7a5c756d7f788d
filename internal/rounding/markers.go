package rounding

import (
	"fmt"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
)

type float interface{ float32 | float64 }

// Markers are the values that mark missing data in one array. Rounding leaves them as they are, and
// rounds nothing onto them. The zero value has none, and is safe for concurrent use.
type Markers struct {
	mu     sync.Mutex
	narrow markerSet[float32]
	wide   markerSet[float64]
}

// A markerSet has the markers in one width, and the range of the values that have been rounded in it.
type markerSet[F float] struct {
	values          []F // only ever appended to
	rounded         bool
	least, greatest F
}

// widen adds a piece's range. If that is one value or none, nothing in the piece has changed.
func (s *markerSet[F]) widen(least, greatest F) {
	switch {
	case least < greatest && s.rounded:
		s.least, s.greatest = min(s.least, least), max(s.greatest, greatest)
	case least < greatest:
		s.least, s.greatest, s.rounded = least, greatest, true
	}
}

// lacks reports whether x needs a place in the set. Zeros and NaNs are safe without one.
func (s *markerSet[F]) lacks(x F) bool { return (x < 0 || x > 0) && !slices.Contains(s.values, x) }

func (s *markerSet[F]) tooLate(x F) bool { return s.lacks(x) && s.least < x && x < s.greatest }

func (s *markerSet[F]) add(x F) {
	if s.lacks(x) {
		s.values = append(s.values, x)
	}
}

// Add adds a number, or those in a list, and ignores what is no number. It refuses a new marker
// among values that have already been rounded, since some may have moved onto it or off it.
func (m *Markers) Add(numbers any) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, x := range bpindex.Numbers(numbers) {
		if m.narrow.tooLate(float32(x)) || m.wide.tooLate(x) {
			return fmt.Errorf("%v cannot mark missing data, because values on both sides of it have already been rounded: set it before the first Put", x)
		}
		m.narrow.add(float32(x))
		m.wide.add(x)
	}
	return nil
}

// ForgetRounding is for a step that has been refused. What it rounded is not in the output, and so must
// not stand in the way of a new marker. The coordinator still has the reports of the steps that are.
func (m *Markers) ForgetRounding() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.narrow = markerSet[float32]{values: m.narrow.values}
	m.wide = markerSet[float64]{values: m.wide.values}
}

// AppendReport appends the [bpindex.RoundingReport] of all that has been rounded so far, if anything has.
// Other ranks and earlier jobs may have markers that these lack, and only the coordinator knows them all.
func (m *Markers) AppendReport(attributes []bpindex.Attribute, array string) []bpindex.Attribute {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.wide.appendReport(m.narrow.appendReport(attributes, array), array)
}

func (s *markerSet[F]) appendReport(attributes []bpindex.Attribute, array string) []bpindex.Attribute {
	if !s.rounded {
		return attributes
	}
	return append(attributes, bpindex.RoundingReport(array, s.least, s.greatest, s.values))
}
