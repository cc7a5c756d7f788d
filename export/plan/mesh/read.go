package mesh

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// windowElements is how many elements of a source are held at once to convert them.
const windowElements = 32 << 10

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// A Reader reads the values of arrays in bounded memory. It is for one goroutine.
type Reader struct {
	File *reader.File
	// Roundings are applied to the elements of the variables that they name.
	Roundings map[string]*rounding.Rule

	window []byte
	sums   []float64
}

// ReadBytes is [Read] for a real type that is known only at run time. dst must be aligned for it.
func (r *Reader) ReadBytes(ctx context.Context, a Array, t bpindex.Type, dst []byte, first int) error {
	return readers[t](ctx, r, a, dst, first)
}

var readers = map[bpindex.Type]func(context.Context, *Reader, Array, []byte, int) error{
	bpindex.Int8: readAs[int8], bpindex.Int16: readAs[int16], bpindex.Int32: readAs[int32], bpindex.Int64: readAs[int64],
	bpindex.Uint8: readAs[uint8], bpindex.Uint16: readAs[uint16], bpindex.Uint32: readAs[uint32], bpindex.Uint64: readAs[uint64],
	bpindex.Float32: readAs[float32], bpindex.Float64: readAs[float64],
}

func readAs[T number](ctx context.Context, r *Reader, a Array, dst []byte, first int) error {
	return Read(ctx, r, a, mem.View[T](dst), first)
}

// Read fills dst with whole rows of an array, from the row first on, converted to T.
func Read[T number](ctx context.Context, r *Reader, a Array, dst []T, first int) error {
	width, widest := len(a.Components), 1
	if s := a.contiguous(); s != nil && s.Variable.Type() == bpindex.TypeOf[T]() {
		return r.readRun(ctx, s, mem.Bytes(dst), a.Components[0].First+first*width)
	}
	for i := range a.Components {
		for c := &a.Components[i]; c != nil; c = c.Plus {
			widest = max(widest, c.Every)
		}
	}
	for rows := range slices.Chunk(dst, max(1, windowElements/widest)*max(1, width)) {
		w := window{Reader: r, row: first, rows: len(rows) / width}
		for i := range a.Components {
			if err := readComponent(ctx, &w, &a.Components[i], rows[i:], width); err != nil {
				return err
			}
		}
		first += w.rows
	}
	return nil
}

// A window is some rows of an array. It keeps what it last read, since the next component often lies between those elements.
type window struct {
	*Reader
	row, rows  int
	source     *Source
	start, end int
}

// elements returns the elements of a term's source, from that of the window's first row on.
func (w *window) elements(ctx context.Context, c *Component) ([]byte, error) {
	size, start := c.Source.Variable.Type().Size(), c.First+w.row*c.Every
	if last := start + (w.rows-1)*c.Every; c.Source != w.source || start < w.start || last >= w.end {
		w.source, w.start, w.end = c.Source, start, min(last+max(1, c.Every), c.Source.Len())
		if n := (w.end - w.start) * size; cap(w.window) < n {
			w.window = mem.Aligned(n)
		}
		if err := w.readRun(ctx, c.Source, w.window[:(w.end-w.start)*size], start); err != nil {
			return nil, err
		}
	}
	return w.window[(start-w.start)*size : (w.end-w.start)*size], nil
}

// readComponent puts the value of the window's i-th row in dst[i*width].
func readComponent[T number](ctx context.Context, w *window, c *Component, dst []T, width int) error {
	if c.plain() {
		return readTerm(ctx, w, c, dst, width)
	}
	if c.Source == nil && c.Plus == nil {
		convert(dst, width, []float64{c.Offset}, 0, w.rows)
		return nil
	}
	w.sums = slices.Grow(w.sums[:0], 2*w.rows)[:2*w.rows]
	sums, terms := w.sums[:w.rows], w.sums[w.rows:]
	clear(w.sums)
	for ; c != nil; c = c.Plus {
		if c.Source == nil {
			clear(terms)
		} else if err := readTerm(ctx, w, c, terms, 1); err != nil {
			return err
		}
		scale := cmp.Or(c.Scale, 1)
		for i, x := range terms {
			// The conversion keeps the sum from being fused, so that all processors agree.
			sums[i] += float64(x*scale) + c.Offset
		}
	}
	convert(dst, width, sums, 1, w.rows)
	return nil
}

func readTerm[T number](ctx context.Context, w *window, c *Component, dst []T, width int) error {
	b, err := w.elements(ctx, c)
	if err != nil {
		return err
	}
	switch c.Source.Variable.Type() {
	case bpindex.Int8:
		convert(dst, width, mem.View[int8](b), c.Every, w.rows)
	case bpindex.Int16:
		convert(dst, width, mem.View[int16](b), c.Every, w.rows)
	case bpindex.Int32:
		convert(dst, width, mem.View[int32](b), c.Every, w.rows)
	case bpindex.Int64:
		convert(dst, width, mem.View[int64](b), c.Every, w.rows)
	case bpindex.Uint8:
		convert(dst, width, b, c.Every, w.rows)
	case bpindex.Uint16:
		convert(dst, width, mem.View[uint16](b), c.Every, w.rows)
	case bpindex.Uint32:
		convert(dst, width, mem.View[uint32](b), c.Every, w.rows)
	case bpindex.Uint64:
		convert(dst, width, mem.View[uint64](b), c.Every, w.rows)
	case bpindex.Float32:
		convert(dst, width, mem.View[float32](b), c.Every, w.rows)
	default:
		convert(dst, width, mem.View[float64](b), c.Every, w.rows)
	}
	return nil
}

func convert[T, S number](dst []T, dstStride int, src []S, srcStride, n int) {
	for i := range n {
		dst[i*dstStride] = T(src[i*srcStride])
	}
}

// readRun fills dst with a source's elements from first on. A run is at most two boxes for each axis.
func (r *Reader) readRun(ctx context.Context, s *Source, dst []byte, first int) error {
	for size := s.Variable.Type().Size(); len(dst) > 0; {
		box := leadingBox(s.Shape, first, len(dst)/size)
		for d := range box.Start {
			if s.Stride != nil {
				box.Start[d] *= s.Stride[d]
			}
			if s.Start != nil {
				box.Start[d] += s.Start[d]
			}
		}
		selectors := []reader.Selector{reader.Step(s.Step), reader.Box(box.Start, box.Count), reader.Stride(s.Stride)}
		if s.Block >= 0 {
			selectors = append(selectors, reader.Block(s.Block))
		}
		if err := r.File.ReadBytes(ctx, dst[:box.Cells()*size], s.Variable.Name(), selectors...); err != nil {
			return err
		}
		r.Roundings[s.Variable.Name()].RoundInPlace(dst[:box.Cells()*size], s.Variable.Type())
		dst, first = dst[box.Cells()*size:], first+box.Cells()
	}
	return nil
}

// leadingBox returns the largest box with which a run of n elements of a shape begins.
func leadingBox(shape []int, first, n int) partition.Box {
	box := partition.Box{Start: make([]int, len(shape)), Count: slices.Repeat([]int{1}, len(shape))}
	whole := true // along all later axes
	for d := len(shape) - 1; d >= 0; d-- {
		box.Start[d] = first % shape[d]
		if whole && n > 0 {
			box.Count[d] = min(n, shape[d]-box.Start[d])
		}
		whole = whole && box.Count[d] == shape[d]
		first, n = first/shape[d], n/shape[d]
	}
	return box
}

// Equal reports whether two arrays have the same type and values. It stops reading at the first difference.
func (r *Reader) Equal(ctx context.Context, a, b Array) (bool, error) {
	if a.Rows != b.Rows || len(a.Components) != len(b.Components) || a.Type() != b.Type() {
		return false, nil
	}
	if a.Key() == b.Key() {
		return true, nil
	}
	row := len(a.Components) * a.Type().Size()
	most := min(a.Rows, windowElements) * row
	left, right := mem.Aligned(most), mem.Aligned(most)
	for at := 0; at < a.Rows*row; at += most {
		n := min(most, a.Rows*row-at)
		err := cmp.Or(r.ReadBytes(ctx, a, a.Type(), left[:n], at/row), r.ReadBytes(ctx, b, a.Type(), right[:n], at/row))
		if err != nil || !bytes.Equal(left[:n], right[:n]) {
			return false, err
		}
	}
	return true, nil
}
