package partition

import (
	"iter"
	"slices"
)

// Split shares n cells among parts and returns the share of part i. Shares
// differ by at most one cell, the larger first; with fewer cells than parts
// the last shares are empty.
func Split(n, parts, i int) (start, count int) {
	each, spare := n/parts, n%parts
	if i < spare {
		return i * (each + 1), each + 1
	}
	return i*each + spare, each
}

// Grid arranges ranks along the axes of shape so that their blocks come close
// to cubes. The product of the result is ranks.
func Grid(shape []int, ranks int) []int {
	grid := slices.Repeat([]int{1}, len(shape))
	if len(shape) == 0 {
		return grid
	}
	side := func(d int) float64 { return float64(shape[d]) / float64(grid[d]) }
	for _, factor := range slices.Backward(primeFactors(ranks)) {
		longest := 0
		for d := range shape {
			if side(d) > side(longest) {
				longest = d
			}
		}
		grid[longest] *= factor
	}
	return grid
}

func primeFactors(n int) (factors []int) {
	for p := 2; p*p <= n; p++ {
		for ; n%p == 0; n /= p {
			factors = append(factors, p)
		}
	}
	if n > 1 {
		factors = append(factors, n)
	}
	return factors
}

// Block returns the part of an array that falls to rank, where grid gives the
// number of ranks along each axis and ranks are numbered in row-major order.
// The blocks of all ranks tile the array; some may be empty.
func Block(shape, grid []int, rank int) Box {
	b := Whole(shape)
	for d := len(shape) - 1; d >= 0; d-- {
		b.Start[d], b.Count[d] = Split(shape[d], grid[d], rank%grid[d])
		rank /= grid[d]
	}
	return b
}

// Slabs cuts b into boxes of at most maxCells cells that follow each other in
// b's row-major order, so that their contents, concatenated, are b's.
func (b Box) Slabs(maxCells int) iter.Seq[Box] {
	return func(yield func(Box) bool) {
		if b.Empty() {
			return
		}
		// The axes after cut are taken whole, those before it one index at a time.
		cut, inner := len(b.Count)-1, 1
		for ; cut >= 0 && b.Count[cut] <= maxCells/inner; cut-- {
			inner *= b.Count[cut]
		}
		if cut < 0 {
			yield(Box{Start: slices.Clone(b.Start), Count: slices.Clone(b.Count)})
			return
		}
		thickness := max(1, maxCells/inner)
		at := slices.Clone(b.Start)
		for {
			slab := Box{Start: slices.Clone(at), Count: slices.Clone(b.Count)}
			for d := range cut {
				slab.Count[d] = 1
			}
			slab.Count[cut] = min(thickness, b.end(cut)-at[cut])
			if !yield(slab) {
				return
			}
			at[cut] += slab.Count[cut]
			for d := cut; at[d] == b.end(d); d-- {
				if d == 0 {
					return
				}
				at[d] = b.Start[d]
				at[d-1]++
			}
		}
	}
}

// Between yields, in order, the boxes that make up the cells of an array from row-major position first
// up to end. They are few: the rest of a row, the rest of a plane, and so on. Positions outside the array are left out.
func Between(shape []int, first, end int) iter.Seq[Box] {
	return func(yield func(Box) bool) {
		for first, end := max(first, 0), min(end, Whole(shape).Cells()); first < end; {
			box := firstBox(shape, first, end-first)
			first += box.Cells()
			if !yield(box) {
				return
			}
		}
	}
}

// firstBox returns the largest box with which a run of cells begins, given the run's row-major position in an array.
func firstBox(shape []int, position, cells int) Box {
	box := Whole(shape)
	whole := true // the box spans all later axes
	for d, n := range slices.Backward(shape) {
		box.Start[d], box.Count[d] = position%n, 1
		if whole && cells > 0 {
			box.Count[d] = min(n-box.Start[d], cells)
		}
		whole, position, cells = whole && box.Count[d] == n, position/n, cells/n
	}
	return box
}
