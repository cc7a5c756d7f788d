package matrix

import (
	"context"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/partition"
)

// A leaf is the stored representation of a block. Its arrays are opened when first needed, and stay open.
type leaf struct {
	*source
	path  string
	box   partition.Box
	dense func() (*hdf5.Array, error)     // or else
	sides [2]func() (*sparseIndex, error) // by axis; nil if that direction is not stored
}

func (s *source) newLeaf(path string, box partition.Box, dense bool) *leaf {
	l := &leaf{source: s, path: path, box: box}
	if dense {
		l.dense = sync.OnceValues(l.openDense)
		return l
	}
	for axis := range l.sides {
		l.sides[axis] = sync.OnceValues(func() (*sparseIndex, error) { return l.openSide(axis) })
	}
	return l
}

// check reports an array that is missing, or does not have the type and the shape. The zero
// type matches any integer type, and a length of -1 matches any length.
func (l *leaf) check(a *hdf5.Array, name string, t hdf5.Type, shape ...int) error {
	if a == nil {
		return l.damaged("%s is missing", name)
	}
	typed := t.Size > 0 && a.Type.Class == t.Class && a.Type.Size == t.Size || t.Size == 0 && isInteger(a.Type)
	if !typed || !slices.EqualFunc(a.Shape, shape, func(got, want int) bool { return got == want || want < 0 }) {
		return l.damaged("%s has %v in the shape %v", name, a.Type, a.Shape)
	}
	return nil
}

func (l *leaf) openDense() (*hdf5.Array, error) {
	a, err := l.file.OpenArray(l.path)
	if err != nil {
		return nil, l.damaged("%w", err)
	}
	return a, l.check(a, l.path, l.dtype.stored(), l.box.Count...)
}

// scan visits the chosen entries, which lie within the leaf, in the direction that reads least.
func (l *leaf) scan(chosen [2]idSet, visit func(entry)) error {
	r := readings.Get().(*readBuffers)
	defer readings.Put(r)
	if l.dense != nil {
		return l.scanDense(r, chosen, visit)
	}
	axis := byRow
	if float64(chosen[byCol].len())*float64(l.box.Count[byRow]) < float64(chosen[byRow].len())*float64(l.box.Count[byCol]) {
		axis = byCol
	}
	s, err := l.side(axis)
	if err != nil {
		return err
	}
	return chosen[s.axis].runs(16, func(first, end int) error { return s.scan(r, first, end, chosen, visit) })
}

// readBuffers are the memory of one scan.
type readBuffers struct{ buffers [3][]byte }

var readings = sync.Pool{New: func() any { return new(readBuffers) }}

// numbers are elements of an array.
type numbers struct {
	data   []byte
	size   int
	signed bool
}

// at returns one as unsigned. A negative one is then too large for any index.
func (n numbers) at(i int) (x uint64) {
	switch n.size {
	case 2:
		x = uint64(le.Uint16(n.data[2*i:]))
	case 4:
		x = uint64(le.Uint32(n.data[4*i:]))
	case 8:
		return le.Uint64(n.data[8*i:])
	default:
		x = uint64(n.data[i])
	}
	if n.signed && x>>(8*n.size-1) != 0 {
		return math.MaxUint64
	}
	return x
}

func isInteger(t hdf5.Type) bool { return t.Class == hdf5.Signed || t.Class == hdf5.Unsigned }

// read fetches n elements into the i-th buffer.
func (l *leaf) read(r *readBuffers, i int, a *hdf5.Array, first, n int) (numbers, error) {
	size := a.Type.Size
	r.buffers[i] = slices.Grow(r.buffers[i][:0], n*size)[:n*size]
	if _, err := a.ReadAt(r.buffers[i], int64(first)*int64(size)); err != nil {
		return numbers{}, l.damaged("%w", err)
	}
	return numbers{r.buffers[i], size, a.Type.Class == hdf5.Signed}, nil
}

func (l *leaf) scanDense(r *readBuffers, chosen [2]idSet, visit func(entry)) error {
	a, err := l.dense()
	if err != nil {
		return err
	}
	top, left, width, size := l.box.Start[byRow], l.box.Start[byCol], l.box.Count[byCol], l.dtype.size()
	cols := &chosen[byCol]
	// Rows are read together, unless the gaps between their chosen cells cost more than another read.
	together := max(1, batchEntries/width)
	if (width-cols.end+cols.first)*size > 8<<10 && a.Chunk == 0 {
		together = 1
	}
	return chosen[byRow].runs(1, func(first, end int) error {
		for ; first < end; first += together {
			rows := min(together, end-first)
			cells, err := l.read(r, 0, a, (first-top)*width+cols.first-left, (rows-1)*width+cols.end-cols.first)
			if err != nil {
				return err
			}
			for row := range rows {
				for col := cols.first; col < cols.end; col++ {
					if value := l.dtype.get(cells.data[(row*width+col-cols.first)*size:]); !l.dtype.isZero(value) && cols.has(col) {
						visit(entry{[2]uint32{uint32(first + row), uint32(col)}, value})
					}
				}
			}
		}
		return nil
	})
}

// A Leaf is one stored block. In a transposed view its origin, shape and entries are
// transposed too, and its formats are still those in the file.
type Leaf[T Number] struct {
	Path          string
	Origin, Shape [2]int
	NNZ           int64
	// Formats is "dense", or one or both of CSR or COOR, and CSC or COOC.
	Formats []string

	matrix *Matrix[T]
	leaf   *leaf
}

// Scan visits the leaf's entries. Leaves may be scanned at the same time.
func (l Leaf[T]) Scan(visit func(Entry[T])) error {
	return l.leaf.scan(l.leaf.whole(), func(e entry) { visit(l.matrix.entryOf(e)) })
}

func (l *leaf) whole() (chosen [2]idSet) {
	for axis := range chosen {
		chosen[axis] = idSet{first: l.box.Start[axis], end: l.box.Start[axis] + l.box.Count[axis]}
	}
	return chosen
}

// Leaves yields them all, block by block in row-major order, or up to an error.
func (m *Matrix[T]) Leaves() iter.Seq2[Leaf[T], error] {
	return func(yield func(Leaf[T], error) bool) {
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		err := m.root.walk(ctx, m.everything(), func(n *node, c content, _ [2]idSet) (err error) {
			if c.leaf == nil {
				return nil
			}
			down, across := m.down, 1-m.down
			l := Leaf[T]{Path: c.leaf.path, Origin: [2]int{n.Start[down], n.Start[across]}, Shape: [2]int{n.Count[down], n.Count[across]}, matrix: m, leaf: c.leaf}
			if l.NNZ, err = m.declaredNNZ(n); err == nil {
				l.Formats, err = c.leaf.formats()
			}
			if err == nil && !yield(l, nil) {
				stop()
			}
			return err
		})
		if err != nil && ctx.Err() == nil {
			yield(Leaf[T]{}, err)
		}
	}
}

// declaredNNZ checks a partition's attributes, and returns its nnz.
func (s *source) declaredNNZ(n *node) (int64, error) {
	if n == s.root {
		return s.nnz, nil
	}
	a, err := s.attributes(n.path)
	if err != nil {
		return 0, err
	} else if !slices.Equal(a.numbers("origin"), n.Start) || !slices.Equal(a.numbers("shape"), n.Count) || len(a.numbers("nnz")) != 1 {
		return 0, s.damaged("the origin, shape or nnz of %s is missing or does not fit its name", n.path)
	}
	return int64(a.numbers("nnz")[0]), nil
}

func (l *leaf) storedSides() (sides []*sparseIndex, err error) {
	_, err = l.side(byRow)
	for axis := 0; axis < 2 && err == nil; axis++ {
		var s *sparseIndex
		if s, err = l.sides[axis](); s != nil {
			sides = append(sides, s)
		}
	}
	return sides, err
}

func (l *leaf) formats() (names []string, _ error) {
	if l.dense != nil {
		return []string{"dense"}, nil
	}
	sides, err := l.storedSides()
	for _, s := range sides {
		names = append(names, formatName(s.axis, s.compressed))
	}
	return names, err
}
