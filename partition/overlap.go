package partition

import "slices"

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
	return s.search(ids)
}

type overlapSearch struct {
	boxes  []Box
	starts []int // scratch
}

// fewBoxes is the size below which comparing all pairs beats cutting.
const fewBoxes = 8

func (s *overlapSearch) search(ids []int) (i, j int, found bool) {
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
	if i, j, found = s.search(below); found {
		return i, j, true
	}
	return s.search(above)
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

func (s *overlapSearch) allPairs(ids []int) (i, j int, found bool) {
	for n, i := range ids {
		for _, j := range ids[n+1:] {
			if s.boxes[i].Overlaps(s.boxes[j]) {
				return i, j, true
			}
		}
	}
	return 0, 0, false
}
