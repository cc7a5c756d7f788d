package bpindex

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/partition"
)

// A gridOrder finds out whether boxes come in the order of a grid, row-major or column-major, as
// those of most jobs do. Such boxes cannot overlap, so they need no search.
//
// A box follows another if, on the first axis on which the two differ, it starts where the other
// has ended or later. That relation is transitive, so it is enough to compare neighbours.
type gridOrder struct {
	rowMajor, columnMajor bool
	begun                 bool
	start, count          [MaxDims]int // of the last box
}

func (g *gridOrder) reset() { g.rowMajor, g.columnMajor, g.begun = true, true, false }

func (g *gridOrder) holds() bool { return g.rowMajor || g.columnMajor }

// add takes the next box, which must be well formed.
func (g *gridOrder) add(box *partition.Box) {
	if box.Empty() {
		return
	}
	var differs, followsOnFirst, followsOnLast bool
	for d, start := range box.Start {
		if start == g.start[d] && box.Count[d] == g.count[d] {
			continue
		}
		followsOnLast = start >= g.start[d]+g.count[d]
		if !differs {
			differs, followsOnFirst = true, followsOnLast
		}
		g.start[d], g.count[d] = start, box.Count[d]
	}
	if g.begun {
		g.rowMajor, g.columnMajor = g.rowMajor && followsOnFirst, g.columnMajor && followsOnLast
	}
	g.begun = true
}

// An overlapChecker remembers the decompositions that it has found free of overlaps. It keeps
// each as the number of axes, and then the start and the count of each box, all as varints.
type overlapChecker struct {
	disjoint      map[string][]byte // by variable
	last, current []byte
}

// check reports blocks of a global array that overlap.
func (c *overlapChecker) check(v *EncodedVariable, r *BlockReader) error {
	c.current = append(c.current[:0], byte(v.Dims))
	for r.Reset(v); r.Next(); {
		c.current = field.AppendNums(field.AppendNums(c.current, r.Block.Box.Start), r.Block.Box.Count)
	}
	// Most variables are decomposed like the previous one.
	if bytes.Equal(c.current, c.last) {
		return nil
	} else if known := c.disjoint[v.Name]; bytes.Equal(c.current, known) {
		c.last = known
		return nil
	}
	boxes := partition.BoxList{Dims: v.Dims, Numbers: make([]int, 2*v.Dims*v.Len())}
	decodeNums(boxes.Numbers, c.current[1:])
	if a, b, found := boxes.FindOverlap(); found {
		return fmt.Errorf("rank %d's block %v overlaps rank %d's block %v%s",
			rankOf(v, b, r), boxes.At(b), rankOf(v, a, r), boxes.At(a), v.orderNote())
	}
	if c.disjoint == nil {
		c.disjoint = map[string][]byte{}
	}
	c.last = slices.Clone(c.current)
	c.disjoint[v.Name] = c.last
	return nil
}

// rankOf returns the rank of the block at a position.
func rankOf(v *EncodedVariable, position int, r *BlockReader) int {
	r.Reset(v)
	for range position + 1 {
		r.Next()
	}
	return r.Block.Rank
}
