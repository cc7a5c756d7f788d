package partition_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/partition"
)

func TestSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, math.MaxInt).Draw(t, "n")
		parts := rapid.IntRange(1, 100).Draw(t, "parts")

		_, largest := partition.Split(n, parts, 0)
		end, previous := 0, largest
		for i := range parts {
			start, count := partition.Split(n, parts, i)
			if start != end || count < 0 || count > previous || count < largest-1 {
				t.Fatalf("share %d is %d from %d, after one of %d up to %d", i, count, start, previous, end)
			}
			end, previous = start+count, count
		}
		if end != n {
			t.Fatalf("the shares end at %d", end)
		}
	})
}

func TestGridComesCloseToCubes(t *testing.T) {
	for _, c := range []struct {
		shape []int
		ranks int
		want  []int
	}{
		{[]int{100, 100}, 1, []int{1, 1}},
		{[]int{100, 100}, 4, []int{2, 2}},
		{[]int{100, 100}, 7, []int{7, 1}},
		{[]int{200, 300}, 6, []int{2, 3}},
		{[]int{2, 1000}, 8, []int{1, 8}},
		{[]int{512, 512, 512}, 4096, []int{16, 16, 16}},
	} {
		if got := partition.Grid(c.shape, c.ranks); !slices.Equal(got, c.want) {
			t.Errorf("Grid(%v, %d) = %v, want %v", c.shape, c.ranks, got, c.want)
		}
	}
}

// The arrays are so small that most are split unevenly, and many have fewer
// rows, or even cells, than there are ranks.
func TestBlocksTileTheArray(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := drawBox(t, "array", max(1, drawAxes(t))).Count
		ranks := rapid.IntRange(1, 64).Draw(t, "ranks")

		grid := partition.Grid(shape, ranks)
		if product := len(cellsOf(partition.Whole(grid))); product != ranks {
			t.Fatalf("the grid %v has %d ranks", grid, product)
		}
		unowned := positions(partition.Whole(shape))
		for rank := range ranks {
			b := partition.Block(shape, grid, rank)
			if !b.Within(shape) {
				t.Fatalf("rank %d has %v, outside the array", rank, b)
			}
			for _, c := range cellsOf(b) {
				if _, ok := unowned[c]; !ok {
					t.Fatalf("rank %d has the cell %v of another", rank, c)
				}
				delete(unowned, c)
			}
		}
		if len(unowned) > 0 {
			t.Fatalf("no rank has %v", unowned)
		}
	})
}

func TestBetween(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := drawBox(t, "box", drawAxes(t)).Count
		all := cellsOf(partition.Whole(shape))
		first := rapid.IntRange(-2, len(all)).Draw(t, "first")
		end := rapid.IntRange(max(first, 0), len(all)+2).Draw(t, "end")

		boxes := slices.Collect(partition.Between(shape, first, end))
		var cells []cell
		for _, box := range boxes {
			cells = append(cells, cellsOf(box)...)
		}
		if !slices.Equal(cells, all[max(first, 0):min(end, len(all))]) {
			t.Fatalf("the boxes %v are not the cells in order", boxes)
		}
		if len(boxes) > max(1, 2*len(shape)-1) {
			t.Fatalf("%d boxes for %d axes", len(boxes), len(shape))
		}
		for range partition.Between(shape, first, end) {
			break // panics if the iterator goes on
		}
	})
}

func TestSlabs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := drawBox(t, "box", drawAxes(t))
		maxCells := rapid.IntRange(1, b.Cells()+2).Draw(t, "maxCells")

		// Collected first, to show that a slab outlives the iteration.
		slabs := slices.Collect(b.Slabs(maxCells))
		var cells []cell
		for _, slab := range slabs {
			if slab.Empty() || slab.Cells() > maxCells {
				t.Fatalf("the slab %v has %d cells", slab, slab.Cells())
			}
			cells = append(cells, cellsOf(slab)...)
		}
		if !slices.Equal(cells, cellsOf(b)) {
			t.Fatalf("the slabs %v are not the box in order", slabs)
		}
		// A slab is a read or a write, so there must not be many small ones.
		if fewest := (b.Cells() + maxCells - 1) / maxCells; len(slabs) > 3*fewest {
			t.Fatalf("%d slabs, where %d could hold the box", len(slabs), fewest)
		}
		for range b.Slabs(maxCells) {
			break // panics if the iterator goes on
		}
	})
}
