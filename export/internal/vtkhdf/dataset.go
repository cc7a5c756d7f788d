package vtkhdf

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan/mesh"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/reader"
)

// A dataset is a table whose rows come from pieces, one after another.
type dataset struct {
	path string
	typ  bpindex.Type
	// width is the number of components in a row.
	width int
	// grid, if not nil, is the shape of the rows of one frame. stacked puts an axis for the frames before it.
	grid    []int
	stacked bool

	pieces []piece
	rows   int
	// stored has the first row of each run that may be used again, by its key.
	stored map[string]int
}

// A piece is some rows of a dataset.
type piece struct {
	start, rows int
	// read fills dst with the piece's rows from first on, in the dataset's type.
	read func(ctx context.Context, w *worker, dst []byte, first int) error
	// source, if not nil, has exactly the piece's bytes.
	source *mesh.Source
}

// A worker has the buffers of one goroutine.
type worker struct {
	mesh.Reader
	buffer  []byte
	decoder decoder
	numbers []float64
}

func (d *dataset) rowBytes() int { return d.width * d.typ.Size() }

func (d *dataset) bytes() int64 { return int64(d.rows) * int64(d.rowBytes()) }

// rowShape returns the shape of the dataset without its components.
func (d *dataset) rowShape() []int {
	if d.grid == nil {
		return []int{d.rows}
	}
	shape, frames := slices.Clone(d.grid), d.rows
	for _, n := range d.grid {
		frames /= n
	}
	if d.stacked {
		shape = slices.Insert(shape, 0, frames)
	}
	return shape
}

// withComponents returns a shape of rows as one of elements.
func (d *dataset) withComponents(shape []int, components int) []int {
	if d.width == 1 {
		return shape
	}
	return append(slices.Clone(shape), components)
}

func (d *dataset) add(p piece) {
	if p.rows > 0 {
		p.start = d.rows
		d.pieces = append(d.pieces, p)
		d.rows += p.rows
	}
}

// addArray adds the rows of an array, which has at most the dataset's components.
func (d *dataset) addArray(a mesh.Array) { d.addDecoded(a, nil, nil) }

// addDecoded is addArray with two conversions. In a dataset of floats, the values that missing has for each
// component become NaN. The others are unpacked, if that component has a packing and the dataset is of float64.
func (d *dataset) addDecoded(a mesh.Array, missing [][]float64, packings []*reader.Packing) {
	p := piece{rows: a.Rows, read: func(ctx context.Context, w *worker, dst []byte, first int) error {
		err := w.ReadBytes(ctx, a.Padded(d.width), d.typ, dst, first)
		switch d.typ {
		case bpindex.Float32:
			mask(mem.View[float32](dst), d.width, missing)
		case bpindex.Float64:
			mask(mem.View[float64](dst), d.width, missing)
			unpack(mem.View[float64](dst), d.width, packings)
		}
		return err
	}}
	if s := a.Padded(d.width).Whole(); s != nil && s.Variable.Type() == d.typ && missing == nil && packings == nil {
		p.source = s
	}
	d.add(p)
}

func mask[T float32 | float64](rows []T, width int, missing [][]float64) {
	for component, values := range missing {
		for _, value := range values {
			for i := component; i < len(rows); i += width {
				if rows[i] == T(value) {
					rows[i] = T(math.NaN())
				}
			}
		}
	}
}

func unpack(rows []float64, width int, packings []*reader.Packing) {
	for component, packing := range packings {
		for i := component; packing != nil && i < len(rows); i += width {
			rows[i] = packing.Unpack(rows[i])
		}
	}
}

// addValuesOf adds the rows of a field.
func (d *dataset) addValuesOf(a mesh.Array) { d.addDecoded(a, a.Missing(), a.Packings()) }

// addShared returns the first row of what has a key in a dataset. It calls add if that is not there yet.
func (d *dataset) addShared(key string, add func()) int {
	if _, known := d.stored[key]; !known {
		d.stored[key] = d.rows
		add()
	}
	return d.stored[key]
}

// addSequence adds the integers start, start+step and so on.
func (d *dataset) addSequence(rows, start, step int) {
	d.add(piece{rows: rows, read: func(_ context.Context, _ *worker, dst []byte, first int) error {
		if d.typ == bpindex.Int32 {
			sequence(mem.View[int32](dst), start+first*step, step)
		} else {
			sequence(mem.View[int64](dst), start+first*step, step)
		}
		return nil
	}})
}

func sequence[T int32 | int64](dst []T, start, step int) {
	for i := range dst {
		dst[i] = T(start + i*step)
	}
}

// putIntegers fills dst from the start of numbers. The dataset is of int32 or int64.
func (d *dataset) putIntegers(dst []byte, numbers []int64) {
	if d.typ == bpindex.Int64 {
		copy(dst, mem.Bytes(numbers))
		return
	}
	narrow := mem.View[int32](dst)
	for i := range narrow {
		narrow[i] = int32(numbers[i])
	}
}

// read fills dst with the dataset's rows from first on.
func (d *dataset) read(ctx context.Context, w *worker, dst []byte, first int) error {
	for i := sort.Search(len(d.pieces), func(i int) bool { return d.pieces[i].start > first }) - 1; len(dst) > 0; i++ {
		p := &d.pieces[i]
		rows := min(len(dst)/d.rowBytes(), p.start+p.rows-first)
		if err := p.read(ctx, w, dst[:rows*d.rowBytes()], first-p.start); err != nil {
			return err
		}
		dst, first = dst[rows*d.rowBytes():], first+rows
	}
	return nil
}
