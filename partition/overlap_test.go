package partition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/partition"
)

// tilings make about n boxes that fill an array and do not overlap.
var tilings = []struct {
	name  string
	make  func(r *rand.Rand, n int) []partition.Box
	large int // the most boxes worth waiting for
}{
	{"slabs", slabs, 100_000},
	{"grid", cubes, 100_000},
	{"tree", tree, 100_000},
	{"pinwheels", pinwheels, 100_000},
	{"spiral", spiral, 100_000},
}

func slabs(_ *rand.Rand, n int) []partition.Box { return grid([]int{3 * n, 2}, []int{n, 1}) }

func cubes(_ *rand.Rand, n int) []partition.Box {
	shape := []int{1000, 1001, 1002}
	return grid(shape, partition.Grid(shape, n))
}

func tree(r *rand.Rand, n int) []partition.Box { return refine(r, n, 3, bisect) }

func pinwheels(r *rand.Rand, n int) []partition.Box { return refine(r, n, 2, pinwheel) }

func grid(shape, ranks []int) []partition.Box {
	boxes := make([]partition.Box, partition.Whole(ranks).Cells())
	for rank := range boxes {
		boxes[rank] = partition.Block(shape, ranks, rank)
	}
	return boxes
}

// refine divides the boxes of a tiling level by level, as a mesh is refined.
func refine(r *rand.Rand, n, axes int, divide func(*rand.Rand, partition.Box) []partition.Box) []partition.Box {
	boxes := []partition.Box{partition.Whole(slices.Repeat([]int{1 << 20}, axes))}
	for len(boxes) < n {
		boxes = append(boxes[1:], divide(r, boxes[0])...)
	}
	return boxes
}

func bisect(r *rand.Rand, b partition.Box) []partition.Box {
	d := r.IntN(len(b.Count))
	cut := b.Count[d]/4 + r.IntN(b.Count[d]/2+1)
	below, above := clone(b), clone(b)
	below.Count[d] = cut
	above.Start[d] += cut
	above.Count[d] -= cut
	return []partition.Box{below, above}
}

func pinwheel(r *rand.Rand, b partition.Box) []partition.Box {
	side := min(b.Count[0], b.Count[1])
	return wheel(b, side/4+r.IntN(side/8+1))
}

// spiral nests pinwheels, each in the hub of the last. Its long boxes cross
// most planes, so cutting does not help.
func spiral(_ *rand.Rand, n int) []partition.Box {
	boxes := []partition.Box{partition.Whole([]int{n + 2, n + 2})}
	for len(boxes) < n {
		hub := len(boxes) - 1
		boxes = append(boxes[:hub], wheel(boxes[hub], 1)...)
	}
	return boxes
}

// wheel divides b into four arms of the given width and, last, a hub. No plane
// separates them.
//
//	0 0 1
//	3 4 1
//	3 2 2
func wheel(b partition.Box, arm int) []partition.Box {
	rows, columns := b.Count[0], b.Count[1]
	part := func(row, column, height, width int) partition.Box {
		return partition.Box{Start: []int{b.Start[0] + row, b.Start[1] + column}, Count: []int{height, width}}
	}
	return []partition.Box{
		part(0, 0, arm, columns-arm),
		part(0, columns-arm, rows-arm, arm),
		part(rows-arm, arm, arm, columns-arm),
		part(arm, 0, rows-arm, arm),
		part(arm, arm, rows-2*arm, columns-2*arm),
	}
}

func shuffled(r *rand.Rand, boxes []partition.Box) []partition.Box {
	r.Shuffle(len(boxes), func(i, j int) { boxes[i], boxes[j] = boxes[j], boxes[i] })
	return boxes
}

// meet is the model of overlap, for boxes too large to list their cells.
func meet(a, b partition.Box) bool {
	for d := range a.Start {
		if a.Start[d]+a.Count[d] <= b.Start[d] || b.Start[d]+b.Count[d] <= a.Start[d] {
			return false
		}
	}
	return !slices.Contains(a.Count, 0) && !slices.Contains(b.Count, 0)
}

func anyMeet(boxes []partition.Box) bool {
	for i, a := range boxes {
		if slices.ContainsFunc(boxes[:i], func(b partition.Box) bool { return meet(a, b) }) {
			return true
		}
	}
	return false
}

func checkOverlap(t rapid.TB, boxes []partition.Box, want bool) {
	t.Helper()
	i, j, found := partition.FindOverlap(boxes)
	if found != want {
		t.Fatalf("FindOverlap reports %t for %d boxes, want %t", found, len(boxes), want)
	}
	if found && (i >= j || !meet(boxes[i], boxes[j])) {
		t.Fatalf("FindOverlap blames %d, %v, and %d, %v", i, boxes[i], j, boxes[j])
	}
}

func TestFindOverlapInScatteredBoxes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		axes, room := drawAxes(t), rapid.IntRange(1, 200).Draw(t, "room")
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		boxes := make([]partition.Box, r.IntN(60))
		for i := range boxes {
			boxes[i] = partition.Whole(make([]int, axes))
			for d := range axes {
				boxes[i].Start[d], boxes[i].Count[d] = r.IntN(room), r.IntN(6)
			}
		}
		checkOverlap(t, boxes, anyMeet(boxes))
	})
}

// Each tiling is tried as it is, and then with one face of one box moved out by
// a cell, as by a ghost layer left in.
func TestFindOverlapInTilings(t *testing.T) {
	for _, tiling := range tilings {
		t.Run(tiling.name, rapid.MakeCheck(func(t *rapid.T) {
			r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			boxes := shuffled(r, tiling.make(r, 1+r.IntN(120)))
			checkOverlap(t, boxes, false)

			b := boxes[r.IntN(len(boxes))]
			d := r.IntN(len(b.Count))
			b.Start[d] -= r.IntN(2)
			b.Count[d]++
			checkOverlap(t, boxes, anyMeet(boxes))
		}))
	}
}

func TestFindOverlapOfOneCellInLargeTilings(t *testing.T) {
	for _, tiling := range tilings {
		t.Run(tiling.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 0))
			boxes := shuffled(r, tiling.make(r, tiling.large/5))
			boxes = slices.DeleteFunc(boxes, partition.Box.Empty)
			checkOverlap(t, boxes, false)

			victim := r.IntN(len(boxes))
			intruder := clone(boxes[victim])
			for d, n := range intruder.Count {
				intruder.Start[d], intruder.Count[d] = intruder.Start[d]+r.IntN(n), 1
			}
			if i, j, found := partition.FindOverlap(append(boxes, intruder)); !found || i != victim || j != len(boxes) {
				t.Errorf("FindOverlap = %d, %d, %t, want %d and %d", i, j, found, victim, len(boxes))
			}
		})
	}
}

// BenchmarkFindOverlap has no overlap to find, so the search runs to its end.
func BenchmarkFindOverlap(b *testing.B) {
	for _, tiling := range tilings {
		for n := 1_000; n <= tiling.large; n *= 10 {
			b.Run(fmt.Sprintf("%s/boxes=%d", tiling.name, n), func(b *testing.B) {
				r := rand.New(rand.NewPCG(1, 0))
				boxes := shuffled(r, tiling.make(r, n))
				b.ReportAllocs()
				for b.Loop() {
					checkOverlap(b, boxes, false)
				}
			})
		}
	}
}
