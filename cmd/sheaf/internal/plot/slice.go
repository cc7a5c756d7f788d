package plot

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// A slice is the cells that are selected in one step: Count of them from Start,
// stride apart.
type slice struct {
	partition.Box
	stride, shape []int
	// step is the one that is shown, and written the one that holds its values. They differ for a constant.
	step, written int
	// origin is where the chosen block begins, if there is one.
	origin []int
	// absent says why there are none.
	absent error
}

// slice resolves the block and the box in a step.
func (s *subject) slice(step int) (slice, error) {
	absent := func(format string, args ...any) (slice, error) {
		return slice{step: step, absent: fmt.Errorf(format, args...)}, nil
	}
	written, _ := s.variable.StepFor(step) // only steps that have values are chosen
	part := slice{step: step, written: written, shape: s.variable.Shape(written)}
	if s.Block != nil || s.variable.Kind() == bpindex.Local {
		blocks, err := s.variable.Blocks(written)
		switch {
		case err != nil:
			return part, err
		case len(blocks) == 0:
			return absent("it is empty")
		case s.Block == nil && len(blocks) > 1:
			return part, fmt.Errorf("step %d: it is a local array of %d blocks: choose one with --block", step, len(blocks))
		case s.Block == nil:
			part.shape = blocks[0].Box.Count
		case *s.Block >= len(blocks):
			return absent("there is no block %d: the last is %d", *s.Block, len(blocks)-1)
		default:
			part.origin, part.shape = blocks[*s.Block].Box.Start, blocks[*s.Block].Box.Count
		}
	}
	var err error
	part.Box, part.stride, err = s.Box.Resolve(part.shape)
	switch {
	case err != nil:
		return absent("%w", err)
	case part.Empty():
		return absent("it is empty: the selection's shape is %v", part.Count)
	}
	for _, d := range s.middle {
		part.Start[d], part.Count[d] = part.Start[d]+part.Count[d]/2, 1
	}
	return part, nil
}

func (p slice) along(d int) axis {
	return axis{d, p.Start[d], p.Start[d] + (p.Count[d]-1)*p.stride[d], p.stride[d]}
}

// piece returns count of p's cells along the axis d, after skipping some.
func (p slice) piece(d, skip, count int) slice {
	p.Start, p.Count = slices.Clone(p.Start), slices.Clone(p.Count)
	p.Start[d], p.Count[d] = p.Start[d]+skip*p.stride[d], count
	return p
}

// thinned returns one of every few of p's cells along the axis d.
func (p slice) thinned(d, every int) slice {
	p.Count, p.stride = slices.Clone(p.Count), slices.Clone(p.stride)
	p.Count[d], p.stride[d] = divideUp(p.Count[d], every), p.stride[d]*every
	return p
}

// String gives p as --box would take it, or nothing if it has no axes.
func (p slice) String() string {
	if len(p.Count) == 0 {
		return ""
	}
	axes := make([]string, len(p.Count))
	for d, count := range p.Count {
		a := p.along(d)
		switch {
		case count == 1:
			axes[d] = strconv.Itoa(a.first)
		case a.first == 0 && p.shape[d]-a.last <= a.every:
			axes[d] = ":"
		default:
			axes[d] = fmt.Sprintf("%d:%d", a.first, a.last+1)
		}
		if count > 1 && a.every > 1 {
			axes[d] += ":" + strconv.Itoa(a.every)
		}
	}
	return "[" + strings.Join(axes, ", ") + "]"
}

// pieceCells bounds a read, and so the time between two looks at the context.
const pieceCells = 1 << 18

// A decoder reads numbers of any type as floats, unpacks them, and gives NaN for those that are missing.
// It reuses its memory.
type decoder struct {
	file     *reader.File
	variable *reader.Variable
	block    *int
	stored   []float64 // for the alignment
	values   []float64
}

func (s *subject) decoder() *decoder {
	return &decoder{file: s.file, variable: s.variable, block: s.Block}
}

// readAll returns the values of a slice that may be too large for one read.
func (d *decoder) readAll(ctx context.Context, p slice) ([]float64, error) {
	all := make([]float64, 0, p.Cells())
	for slab := range partition.Whole(p.Count).Slabs(pieceCells) {
		piece := p
		for axis, count := range slab.Count {
			piece = piece.piece(axis, slab.Start[axis], count)
		}
		values, err := d.read(ctx, piece)
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

// read returns p's values, which are good until the next call.
func (d *decoder) read(ctx context.Context, p slice) ([]float64, error) {
	selectors := []reader.Selector{reader.Step(p.written)}
	if len(p.Count) > 0 {
		selectors = append(selectors, reader.Box(p.Start, p.Count), reader.Stride(p.stride))
	}
	if d.block != nil {
		selectors = append(selectors, reader.Block(*d.block))
	}
	t, n := d.variable.Type(), p.Cells()
	d.stored, d.values = slices.Grow(d.stored[:0], 2*n)[:2*n], slices.Grow(d.values[:0], n)[:n]
	stored := mem.Bytes(d.stored)[:n*t.Size()]
	if err := d.file.ReadBytes(ctx, stored, d.variable.Name(), selectors...); err != nil {
		return nil, err
	}
	converters[t](d.values, stored, d.variable.MissingValuesAt(p.written))
	if packing := d.variable.PackingAt(p.written); packing != nil {
		for i, v := range d.values {
			d.values[i] = packing.Unpack(v)
		}
	}
	return d.values, nil
}

var converters = [...]func(dst []float64, stored []byte, missing []any){
	bpindex.Int8: widen[int8], bpindex.Int16: widen[int16], bpindex.Int32: widen[int32], bpindex.Int64: widen[int64],
	bpindex.Uint8: widen[uint8], bpindex.Uint16: widen[uint16], bpindex.Uint32: widen[uint32], bpindex.Uint64: widen[uint64],
	bpindex.Float32: widen[float32], bpindex.Float64: widen[float64],
	bpindex.Complex64: modulus[complex64], bpindex.Complex128: modulus[complex128],
}

func widen[T kernel.Ordered](dst []float64, stored []byte, missing []any) {
	for i, v := range mem.View[T](stored) {
		dst[i] = float64(v)
	}
	mask[T](dst, stored, missing)
}

func modulus[T complex64 | complex128](dst []float64, stored []byte, missing []any) {
	for i, v := range mem.View[T](stored) {
		dst[i] = cmplx.Abs(complex128(v))
	}
	mask[T](dst, stored, missing)
}

// mask compares in the stored type, since a float64 could not tell large integers apart.
func mask[T bpindex.Element](dst []float64, stored []byte, missing []any) {
	for _, value := range missing {
		marker := value.(T)
		for i, v := range mem.View[T](stored) {
			if v == marker {
				dst[i] = math.NaN()
			}
		}
	}
}
