package partition

import (
	"cmp"
	"slices"
)

// Two boxes meet on an axis if the one that starts later starts within the other:
// it stabs it. Ties go by position in the list, so each pair is looked at in one
// order only, and no box stabs itself. What follows is a segment tree over the
// starts on each axis in turn, which is walked without being built.

func (s *overlapSearch) compareStarts(a, b, axis int) int {
	return cmp.Or(cmp.Compare(s.boxes[a].Start[axis], s.boxes[b].Start[axis]), cmp.Compare(a, b))
}

// stab finds an overlap if one of points stabs one of spans on axis, and the two
// meet on the axes before. All pairs must be known to meet on the axes after.
func (s *overlapSearch) stab(spans, points []int, axis int) (i, j int, found bool) {
	if axis < 0 || min(len(spans), len(points)) <= fewBoxes {
		return s.across(spans, points)
	}
	points = slices.Clone(points)
	slices.SortFunc(points, func(a, b int) int { return s.compareStarts(a, b, axis) })
	return s.stabSorted(spans, points, axis)
}

func (s *overlapSearch) stabSorted(spans, points []int, axis int) (i, j int, found bool) {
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
	if i, j, found = s.stab(byAll, points, axis-1); !found {
		i, j, found = s.stab(points, byAll, axis-1)
	}
	if !found {
		i, j, found = s.stabSorted(bySome, points[:len(points)/2], axis)
	}
	if !found {
		i, j, found = s.stabSorted(bySome, points[len(points)/2:], axis)
	}
	return i, j, found
}

// across compares each box of one list with each of another.
func (s *overlapSearch) across(these, those []int) (i, j int, found bool) {
	for _, i := range these {
		for _, j := range those {
			if i != j && s.boxes[i].Overlaps(s.boxes[j]) {
				return min(i, j), max(i, j), true
			}
		}
	}
	return 0, 0, false
}
