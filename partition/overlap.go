package partition

import (
	"cmp"
	"slices"
)

// FindOverlap returns the positions i < j of two boxes that share a cell, if
// there are any. All boxes must have the same number of axes.
//
// It cuts space in two by a plane that few boxes straddle, and recurses. That
// takes O(log n) rounds of sorting for grids, slabs, trees and their mixtures.
// A knot of boxes that no plane separates well, such as a spiral, takes
// O(n log^d n) for d axes.
func FindOverlap(boxes []Box) (i, j int, found bool) {
	s := overlapSearch{boxes: boxes}
	ids := make([]int, 0, len(boxes))
	for id, b := range boxes {
		if !b.Empty() {
			ids = append(ids, id)
		}
	}
	found = s.search(ids)
	return s.i, s.j, found
}

type overlapSearch struct {
	boxes  []Box
	starts []int // scratch
	i, j   int   // the pair, once it is found
}

// fewBoxes is the size below which comparing all pairs beats cutting.
const fewBoxes = 8

func (s *overlapSearch) search(ids []int) bool {
	if len(ids) <= fewBoxes {
		return s.allPairs(ids)
	}
	axis, plane, ok := s.bestCut(ids)
	if !ok {
		return s.stab(ids, ids, len(s.boxes[ids[0]].Start)-1)
	}
	var below, above []int
	for _, id := range ids {
		if s.boxes[id].Start[axis] < plane {
			below = append(below, id)
		}
		if s.boxes[id].end(axis) > plane {
			above = append(above, id)
		}
	}
	return s.search(below) || s.search(above)
}

// bestCut tries the median start on each axis, and the start after it, and
// takes the plane that leaves the fewest pairs to compare. A perfect cut leaves
// half of them, and one that leaves much more is not worth making.
func (s *overlapSearch) bestCut(ids []int) (axis, plane int, ok bool) {
	fewest := len(ids) * len(ids) / 8 * 5
	for d := range s.boxes[ids[0]].Start {
		s.starts = s.starts[:0]
		for _, id := range ids {
			s.starts = append(s.starts, s.boxes[id].Start[d])
		}
		slices.Sort(s.starts)
		median := s.starts[len(ids)/2]
		after, _ := slices.BinarySearch(s.starts, median+1)
		for _, p := range [2]int{median, s.starts[min(after, len(ids)-1)]} {
			below, _ := slices.BinarySearch(s.starts, p)
			above := 0
			for _, id := range ids {
				if s.boxes[id].end(d) > p {
					above++
				}
			}
			if pairs := below*below + above*above; pairs < fewest {
				axis, plane, ok, fewest = d, p, true, pairs
			}
		}
	}
	return axis, plane, ok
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
	return cmp.Or(cmp.Compare(s.boxes[a].Start[axis], s.boxes[b].Start[axis]), cmp.Compare(a, b))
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
		switch end := s.boxes[id].end(axis); {
		case s.compareStarts(id, first, axis) < 0 && s.boxes[last].Start[axis] < end:
			byAll = append(byAll, id)
		case s.compareStarts(id, last, axis) < 0 && s.boxes[first].Start[axis] < end:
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
			if i != j && s.boxes[i].Overlaps(s.boxes[j]) {
				s.i, s.j = min(i, j), max(i, j)
				return true
			}
		}
	}
	return false
}
