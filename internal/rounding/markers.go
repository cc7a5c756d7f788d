package rounding

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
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
	switch value := reflect.ValueOf(numbers); {
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			if err := m.Add(value.Index(i).Interface()); err != nil {
				return err
			}
		}
	case value.CanComplex():
		return m.Add([]float64{real(value.Complex()), imag(value.Complex())})
	case value.CanFloat() || value.CanInt() || value.CanUint():
		x := value.Convert(reflect.TypeFor[float64]()).Float()
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.narrow.tooLate(float32(x)) || m.wide.tooLate(x) {
			return fmt.Errorf("%v cannot mark missing data, because values on both sides of it have already been rounded: set it before the first Put", numbers)
		}
		m.narrow.add(float32(x))
		m.wide.add(x)
	}
	return nil
}
