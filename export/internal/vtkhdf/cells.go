package vtkhdf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/export/plan/mesh"
)

const (
	// runNumbers is how many numbers are decoded at once, unless one cell has more.
	runNumbers = 16 << 10
	// maxCellNumbers bounds the memory that one cell can take.
	maxCellNumbers = 1 << 20
)

// The lists in which VTKHDF stores cells. The first three have where each cell, each cell's faces or each face ends.
const (
	cellEnds = iota
	polyhedronEnds
	faceEnds
	cellPoints
	facePoints
	lists
)

// A mark is a place between two cells of a part, from which decoding can go on.
type mark struct {
	// input is how many numbers of the connectivity lie before it.
	input int
	// length is how many entries of each list lie before it.
	length [lists]int
}

func (m mark) cell() int { return m.length[cellEnds] }

// A cursor reads an array of integers in order.
type cursor struct {
	array  mesh.Array
	first  int // the row of buffer[0]
	buffer []int64
}

// rows returns so many rows from first on. They must be in the array, and last until the next call.
func (c *cursor) rows(ctx context.Context, r *mesh.Reader, first, n int) ([]int64, error) {
	if first < c.first || first+n > c.first+len(c.buffer) {
		size := min(max(n, runNumbers/2), c.array.Rows-first)
		c.first, c.buffer = first, slices.Grow(c.buffer[:0], size)[:size]
		if err := mesh.Read(ctx, r, c.array, c.buffer, first); err != nil {
			return nil, err
		}
	}
	return c.buffer[first-c.first:][:n], nil
}

func (c *cursor) reset(a *mesh.Array) {
	c.array, c.buffer = mesh.Array{}, c.buffer[:0]
	if a != nil {
		c.array = *a
	}
}

// A decoder turns a run of a part's cells into VTKHDF's lists, and checks them.
type decoder struct {
	ctx    context.Context
	reader *mesh.Reader
	cells  *mesh.Cells
	points int
	at     mark

	types, connectivity, bounds cursor
	// lists has the entries of the run.
	lists [lists][]int64
	// size is the number of points of each cell in the run, or -1 if they differ.
	size int
}

// decode decodes the run of cells that begins at a mark, and returns the mark at its end.
func (w *worker) decode(ctx context.Context, p *mesh.Part, from mark) (mark, error) {
	d := &w.decoder
	d.ctx, d.reader, d.cells, d.points, d.at = ctx, &w.Reader, p.Cells, p.Points.Rows, from
	d.types.reset(&p.Cells.Types)
	d.connectivity.reset(&p.Cells.Connectivity)
	d.bounds.reset(cmp.Or(p.Cells.Sizes, p.Cells.Offsets))
	for i := range d.lists {
		d.lists[i] = d.lists[i][:0]
	}
	for d.at.cell() < p.Cells.Types.Rows && d.at.input-from.input < runNumbers && d.at.cell()-from.cell() < runNumbers {
		if err := d.next(); err != nil {
			return from, fmt.Errorf("cell %d of %v: %w", d.at.cell(), p.Cells.Connectivity, err)
		}
	}
	return d.at, nil
}

// span returns how many numbers the next cell takes.
func (d *decoder) span() (int64, error) {
	c, cell := d.cells, d.at.cell()
	switch {
	case c.Width > 0:
		return int64(c.Width), nil
	case c.Sizes != nil:
		size, err := d.bounds.rows(d.ctx, d.reader, cell, 1)
		if err != nil {
			return 0, err
		}
		return size[0], nil
	case c.Offsets != nil:
		leading := c.Offsets.Rows - c.Types.Rows
		bounds, err := d.bounds.rows(d.ctx, d.reader, cell, 1+leading)
		if err != nil {
			return 0, err
		}
		// Offsets that are numbered like the points begin at Base.
		if cell == 0 && leading > 0 && bounds[0] != 0 && bounds[0] != int64(c.Base) {
			return 0, fmt.Errorf("the offsets in %v begin at %d, not at 0", *c.Offsets, bounds[0])
		}
		if leading > 0 {
			return bounds[1] - bounds[0], nil
		}
		return bounds[0] - int64(d.at.input), nil
	case d.at.input == c.Connectivity.Rows:
		return 1, nil
	}
	count, err := d.connectivity.rows(d.ctx, d.reader, d.at.input, 1)
	if err != nil {
		return 0, err
	}
	return count[0] + 1, nil
}

func (d *decoder) next() error {
	span, err := d.span()
	switch left := d.cells.Connectivity.Rows - d.at.input; {
	case err != nil:
		return err
	case span < 0 || span == 0 && d.cells.Counted:
		return fmt.Errorf("it would have %d numbers: offsets must not fall, nor sizes be negative", span)
	case span > int64(left):
		return fmt.Errorf("it needs %d numbers, and only %d are left", span, left)
	case span > maxCellNumbers:
		return fmt.Errorf("it has %d numbers, and at most %d are allowed", span, maxCellNumbers)
	}
	numbers, err := d.connectivity.rows(d.ctx, d.reader, d.at.input, int(span))
	if err != nil {
		return err
	}
	if d.cells.Counted {
		if numbers[0] < 0 || numbers[0] >= span {
			return fmt.Errorf("it claims %d numbers, and has room for %d", numbers[0], span-1)
		}
		numbers = numbers[1 : 1+numbers[0]]
	}
	types, err := d.types.rows(d.ctx, d.reader, d.at.cell(), 1)
	if err != nil {
		return err
	}
	t, before := mesh.CellType(types[0]), len(d.lists[cellPoints])
	if t == mesh.Polyhedron {
		err = d.addPolyhedron(numbers)
	} else {
		err = d.addPoints(cellPoints, numbers)
	}
	size := len(d.lists[cellPoints]) - before
	if err == nil {
		err = t.Check(size)
	}
	if err != nil {
		return err
	}
	if len(d.lists[cellEnds]) == 0 {
		d.size = size
	} else if d.size != size {
		d.size = -1
	}
	d.at.input += int(span)
	d.at.length[cellPoints] += size
	d.end(cellEnds, cellPoints)
	d.end(polyhedronEnds, faceEnds)
	return nil
}

// end adds the present length of one list to another.
func (d *decoder) end(ends, of int) {
	d.lists[ends] = append(d.lists[ends], int64(d.at.length[of]))
	d.at.length[ends]++
}

func (d *decoder) addPoints(list int, numbers []int64) error {
	base, points := int64(d.cells.Base), d.lists[list]
	for _, n := range numbers {
		if uint64(n-base) >= uint64(d.points) {
			return d.noSuchPoint(n)
		}
		points = append(points, n-base)
	}
	d.lists[list] = points
	return nil
}

func (d *decoder) noSuchPoint(n int64) error {
	base := int64(d.cells.Base)
	err := fmt.Errorf("it has the point %d, and the points are numbered from %d to %d", n, base, base+int64(d.points)-1)
	if offByOne := base == 0 && n == int64(d.points) || base == 1 && n == 0; offByOne && d.cells.BaseKey != "" {
		return fmt.Errorf("%w: if the program numbers them from %d, set %s to %[2]d", err, 1-base, d.cells.BaseKey)
	}
	return err
}

var errPolyhedron = errors.New("a polyhedron has its number of faces, at least 4, and then for each face its number of points, at least 3, and those points")

// addPolyhedron adds the faces of a polyhedron, and each of its points once.
func (d *decoder) addPolyhedron(numbers []int64) error {
	if len(numbers) == 0 || numbers[0] < 4 {
		return errPolyhedron
	}
	faces, before := numbers[0], len(d.lists[facePoints])
	for numbers = numbers[1:]; faces > 0; faces-- {
		if len(numbers) == 0 || numbers[0] < 3 || numbers[0] >= int64(len(numbers)) {
			return errPolyhedron
		}
		n := int(numbers[0])
		if err := d.addPoints(facePoints, numbers[1:1+n]); err != nil {
			return err
		}
		d.at.length[facePoints] += n
		d.end(faceEnds, facePoints)
		numbers = numbers[1+n:]
	}
	if len(numbers) > 0 && d.cells.Width == 0 {
		return errPolyhedron
	}
	first := len(d.lists[cellPoints])
	all := append(d.lists[cellPoints], d.lists[facePoints][before:]...)
	slices.Sort(all[first:])
	d.lists[cellPoints] = all[:first+len(slices.Compact(all[first:]))]
	return nil
}

// scan checks all cells of a part. It returns the marks around their runs, and
// the number of points of each cell, or -1 if those differ.
func (w *worker) scan(ctx context.Context, p *mesh.Part) (marks []mark, size int, err error) {
	marks = []mark{{}}
	at := marks[0]
	for at.cell() < p.Cells.Types.Rows {
		if at, err = w.decode(ctx, p, at); err != nil {
			return nil, 0, err
		}
		if len(marks) == 1 {
			size = w.decoder.size
		} else if size != w.decoder.size {
			size = -1
		}
		marks = append(marks, at)
	}
	if at.input != p.Cells.Connectivity.Rows {
		return nil, 0, fmt.Errorf("%v has %d numbers, and its %d cells take %d", p.Cells.Connectivity, p.Cells.Connectivity.Rows, at.cell(), at.input)
	}
	return marks, size, nil
}
