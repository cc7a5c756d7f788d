package partition

import (
	"cmp"
	"math"
	"slices"
)

// FindOverlap returns the positions i < j of two boxes that share a cell, if
// there are any. All boxes must have the same number of axes.
//
// It cuts space in two by a plane that few boxes straddle, and recurses. That
// takes O(n log n) for grids, slabs, trees and their mixtures.
// A knot of boxes that no plane separates well, such as a spiral, takes
// O(n log^d n) for d axes.
func FindOverlap(boxes []Box) (i, j int, found bool) {
	if len(boxes) < 2 {
		return 0, 0, false
	}
	list := BoxList{Dims: len(boxes[0].Start), Numbers: make([]int, 0, 2*len(boxes[0].Start)*len(boxes))}
	if list.Dims == 0 {
		return 0, 1, true // each is the one cell that there is
	}
	for _, b := range boxes {
		list.Numbers = append(append(list.Numbers, b.Start...), b.Count...)
	}
	return list.FindOverlap()
}

// A BoxList is many boxes with the same number of axes, at least one, in half the memory of a []Box or less.
type BoxList struct {
	Dims int
	// Numbers has the start and then the count of each box.
	Numbers []int
}

// At returns the i-th box, which refers to the list.
func (l *BoxList) At(i int) Box {
	numbers := l.Numbers[2*l.Dims*i:][: 2*l.Dims : 2*l.Dims]
	return Box{Start: numbers[:l.Dims:l.Dims], Count: numbers[l.Dims:]}
}

func (l *BoxList) start(i, axis int) int { return l.Numbers[2*l.Dims*i+axis] }
func (l *BoxList) end(i, axis int) int   { return l.start(i, axis) + l.start(i, l.Dims+axis) }

// FindOverlap is [FindOverlap] for the boxes of the list.
func (l *BoxList) FindOverlap() (i, j int, found bool) {
	s := overlapSearch{BoxList: *l}
	ids := make([]int, 0, len(l.Numbers)/(2*l.Dims))
	for id := range cap(ids) {
		if !l.At(id).Empty() {
			ids = append(ids, id)
		}
	}
	found = s.search(ids)
	return s.i, s.j, found
}

type overlapSearch struct {
	BoxList
	starts []int // scratch
	i, j   int   // the pair, once it is found
}

const (
	// fewBoxes is the size below which comparing all pairs beats cutting.
	fewBoxes = 8
	// sampleSize is how many boxes a plane is first chosen by.
	sampleSize = 15
)

// search overwrites ids.
func (s *overlapSearch) search(ids []int) bool {
	if len(ids) <= fewBoxes {
		return s.allPairs(ids)
	}
	below, above, ok := s.cut(ids, max(1, len(ids)/sampleSize))
	if !ok {
		below, above, ok = s.cut(ids, 1)
	}
	if !ok {
		return s.stab(ids, ids, s.Dims-1)
	}
	straddling := slices.Clone(ids[above:below])
	if s.search(ids[:below]) {
		return true
	}
	copy(ids[above:], straddling)
	return s.search(ids[above:])
}

// cut chooses a plane by every stride-th box. It reorders ids so that ids[:below] reach below the
// plane and ids[above:] above it, and reports whether the cut is worth making.
func (s *overlapSearch) cut(ids []int, stride int) (below, above int, ok bool) {
	axis, plane := s.bestPlane(ids, stride)
	below = len(ids)
	for i := 0; i < below; {
		switch id := ids[i]; {
		case s.start(id, axis) >= plane:
			below--
			ids[i], ids[below] = ids[below], id
		case s.end(id, axis) <= plane:
			ids[i], ids[above] = ids[above], id
			above++
			i++
		default:
			i++
		}
	}
	// A perfect cut leaves half of the pairs, and one that leaves much more is not worth making.
	return below, above, pairsLeft(below, len(ids)-above) < len(ids)*len(ids)/8*5
}

func pairsLeft(below, above int) int { return below*below + above*above }

// bestPlane tries the median start on each axis, and the start after it, and takes the plane
// that leaves the fewest pairs to compare. It looks at every stride-th box.
func (s *overlapSearch) bestPlane(ids []int, stride int) (axis, plane int) {
	fewest := math.MaxInt
	for d := range s.Dims {
		s.starts = s.starts[:0]
		for i := 0; i < len(ids); i += stride {
			s.starts = append(s.starts, s.start(ids[i], d))
		}
		slices.Sort(s.starts)
		median := s.starts[len(s.starts)/2]
		after, _ := slices.BinarySearch(s.starts, median+1)
		for _, p := range [2]int{median, s.starts[min(after, len(s.starts)-1)]} {
			below, _ := slices.BinarySearch(s.starts, p)
			above := 0
			for i := 0; i < len(ids); i += stride {
				if s.end(ids[i], d) > p {
					above++
				}
			}
			if pairs := pairsLeft(below, above); pairs < fewest {
				axis, plane, fewest = d, p, pairs
			}
		}
	}
	return axis, plane
}

func (s *overlapSearch) allPairs(ids []int) bool {
	for n := range ids {
		if s.across(ids[n:n+1], ids[n+1:]) {
			return true
		}
	}
	return false
}

// Two boxes meet on an axis if the one that starts later starts within the other:
// it stabs it. Ties go by position in the list, so each pair is looked at in one
// order only, and no box stabs itself. What follows is a segment tree over the
// starts on each axis in turn, which is walked without being built.

func (s *overlapSearch) compareStarts(a, b, axis int) int {
	return cmp.Or(cmp.Compare(s.start(a, axis), s.start(b, axis)), cmp.Compare(a, b))
}

// stab finds an overlap if one of points stabs one of spans on axis, and the two
// meet on the axes before. All pairs must be known to meet on the axes after.
func (s *overlapSearch) stab(spans, points []int, axis int) bool {
	if axis < 0 || min(len(spans), len(points)) <= fewBoxes {
		return s.across(spans, points)
	}
	points = slices.Clone(points)
	slices.SortFunc(points, func(a, b int) int { return s.compareStarts(a, b, axis) })
	return s.stabSorted(spans, points, axis)
}

func (s *overlapSearch) stabSorted(spans, points []int, axis int) bool {
	if min(len(spans), len(points)) <= fewBoxes {
		return s.across(spans, points)
	}
	first, last := points[0], points[len(points)-1]
	var byAll, bySome []int
	for _, id := range spans {
		switch end := s.end(id, axis); {
		case s.compareStarts(id, first, axis) < 0 && s.start(last, axis) < end:
			byAll = append(byAll, id)
		case s.compareStarts(id, last, axis) < 0 && s.start(first, axis) < end:
			bySome = append(bySome, id)
		}
	}
	half := len(points) / 2
	return s.stab(byAll, points, axis-1) || s.stab(points, byAll, axis-1) ||
		s.stabSorted(bySome, points[:half], axis) || s.stabSorted(bySome, points[half:], axis)
}

// across compares each box of one list with each of another.
func (s *overlapSearch) across(these, those []int) bool {
	for _, i := range these {
		for _, j := range those {
			if i != j && s.At(i).Overlaps(s.At(j)) {
				s.i, s.j = min(i, j), max(i, j)
				return true
			}
		}
	}
	return false
}
