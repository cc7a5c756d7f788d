package partition

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// A Box is Count[d] cells from Start[d] along each axis d. A box with no axes
// is a single cell.
type Box struct {
	Start, Count []int
}

// Whole returns the box that covers an array of the given shape.
func Whole(shape []int) Box {
	n := len(shape)
	if n == 0 {
		return Box{Start: []int{}, Count: slices.Clone(shape)}
	}
	numbers := make([]int, 2*n)
	copy(numbers[n:], shape)
	return Box{Start: numbers[:n:n], Count: numbers[n:]}
}

// Size returns unit times the number of cells in shape. It reports false if a
// length is negative or the product does not fit an int.
func Size(shape []int, unit int) (int, bool) {
	size, fits := uint64(unit), true
	for _, n := range shape {
		if n < 0 {
			return 0, false
		}
		var high uint64
		high, size = bits.Mul64(size, uint64(n))
		fits = fits && high == 0 && size <= math.MaxInt
	}
	if !fits && !slices.Contains(shape, 0) {
		return 0, false
	}
	return int(size), true
}

// Cells returns the number of cells in b, whose count must have passed Size.
func (b Box) Cells() int {
	cells, _ := Size(b.Count, 1)
	return cells
}

// Empty reports whether b has no cells.
func (b Box) Empty() bool { return slices.Contains(b.Count, 0) }

// Equal reports whether b and other have the same start and count.
func (b Box) Equal(other Box) bool {
	return slices.Equal(b.Start, other.Start) && slices.Equal(b.Count, other.Count)
}

// Within reports whether b is well formed and lies inside an array of the
// given shape. It is safe on any input.
func (b Box) Within(shape []int) bool {
	if len(b.Start) != len(shape) || len(b.Count) != len(shape) {
		return false
	}
	for d, n := range shape {
		if b.Start[d] < 0 || b.Count[d] < 0 || b.Start[d] > n || b.Count[d] > n-b.Start[d] {
			return false
		}
	}
	return true
}

// Intersect returns the cells that b and other share, and whether there are any.
func (b Box) Intersect(other Box) (Box, bool) {
	if !b.Overlaps(other) {
		return Box{}, false
	}
	shared := Whole(b.Count)
	for d := range b.Start {
		shared.Start[d] = max(b.Start[d], other.Start[d])
		shared.Count[d] = min(b.end(d), other.end(d)) - shared.Start[d]
	}
	return shared, true
}

// Contains reports whether every cell of other, which is not empty, is one of b's.
func (b Box) Contains(other Box) bool {
	for d := range b.Start {
		if other.Start[d] < b.Start[d] || other.end(d) > b.end(d) {
			return false
		}
	}
	return true
}

// Overlaps reports whether b and other share a cell.
func (b Box) Overlaps(other Box) bool {
	for d := range b.Start {
		if max(b.Start[d], other.Start[d]) >= min(b.end(d), other.end(d)) {
			return false
		}
	}
	return true
}

// Bounds returns the least box that contains some others, of which there must be at least one.
func Bounds(boxes []Box) Box {
	all := Box{Start: slices.Clone(boxes[0].Start), Count: slices.Clone(boxes[0].Count)}
	for _, b := range boxes[1:] {
		for d := range all.Start {
			start, end := min(all.Start[d], b.Start[d]), max(all.end(d), b.end(d))
			all.Start[d], all.Count[d] = start, end-start
		}
	}
	return all
}

func (b Box) end(d int) int { return b.Start[d] + b.Count[d] }

// String gives half-open ranges, as in "[0:20, 10:40]".
func (b Box) String() string {
	if len(b.Start) != len(b.Count) {
		return fmt.Sprintf("start %v, count %v", b.Start, b.Count)
	}
	ranges := make([]string, len(b.Start))
	for d := range ranges {
		ranges[d] = fmt.Sprintf("%d:%d", b.Start[d], b.end(d))
	}
	return "[" + strings.Join(ranges, ", ") + "]"
}
