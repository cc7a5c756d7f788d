package partition_test

import (
	"testing"

	"github.com/sheaf/sheaf/partition"
)

func TestANestCoversEachCellOnce(t *testing.T) {
	nest, whole := partition.Nest{{7, 5}, {3, 5}, {2, 2}}, partition.Whole([]int{15, 11})
	blocks := []partition.Box{whole}
	for level := range nest {
		var next []partition.Box
		cells := 0
		for _, parent := range blocks {
			grid := nest.Grid(parent, level)
			for i := range grid[0] * grid[1] {
				block, _ := nest.Block(parent, level, i/grid[1], i%grid[1])
				if !parent.Contains(block) || !partition.Whole(block.Count).Within(nest[level]) {
					t.Fatalf("%v is a block of %v", block, parent)
				}
				next, cells = append(next, block), cells+block.Cells()
			}
			if _, ok := nest.Block(parent, level, grid[0], 0); ok {
				t.Errorf("%v has a block beyond its grid", parent)
			}
		}
		if _, _, overlap := partition.FindOverlap(next); overlap || cells != whole.Cells() {
			t.Fatalf("level %d has %d cells, overlapping: %v", level, cells, overlap)
		}
		blocks = next
	}
	for _, bad := range []partition.Nest{{{4}}, {{4, 0}}, {{4, 4}, {4, 4}}, {{4, 4}, {2, 5}}} {
		if bad.Check(2) == nil {
			t.Errorf("%v passed", bad)
		}
	}
}
