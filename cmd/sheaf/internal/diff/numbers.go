package diff

import (
	"bytes"
	"encoding/binary"
	"math"
	"reflect"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
)

// A Tolerance lets finite numbers a and b agree if |a - b| <= Absolute + Relative * max(|a|, |b|).
// NaN agrees only with NaN, an infinity only with itself, and 0 with -0.
type Tolerance struct{ Absolute, Relative float64 }

// batch is how many numbers are widened at a time, so that they stay in the core's first cache.
const batch = 512

// wide holds numbers of any type without rounding. The real part of number i is re[i] + low[i],
// where low has the bits of a 64-bit integer that a float64 would lose.
type wide struct {
	re      []float64
	low, im [batch]float64
	buffer  [batch]float64
	// plain means that low and im are all zeros.
	plain bool
}

func (w *wide) load(t bpindex.Type, cells []byte) {
	if !w.plain {
		clear(w.low[:])
		clear(w.im[:])
	}
	w.re, w.plain = w.buffer[:len(cells)/t.Size()], true
	loaders[t](w, cells)
}

var loaders = map[bpindex.Type]func(*wide, []byte){
	bpindex.Int8: loadNarrow[int8], bpindex.Int16: loadNarrow[int16], bpindex.Int32: loadNarrow[int32], bpindex.Int64: loadLong[int64],
	bpindex.Uint8: loadNarrow[uint8], bpindex.Uint16: loadNarrow[uint16], bpindex.Uint32: loadNarrow[uint32], bpindex.Uint64: loadLong[uint64],
	bpindex.Float32: loadNarrow[float32], bpindex.Complex64: loadComplex[float32], bpindex.Complex128: loadComplex[float64],
	bpindex.Float64: func(w *wide, cells []byte) { w.re = mem.View[float64](cells) },
}

func loadNarrow[T int8 | int16 | int32 | uint8 | uint16 | uint32 | float32](w *wide, cells []byte) {
	for i, x := range mem.View[T](cells) {
		w.re[i] = float64(x)
	}
}

func loadLong[T int64 | uint64](w *wide, cells []byte) {
	const lowBits = 1<<(64-53) - 1
	for i, x := range mem.View[T](cells) {
		w.re[i] = float64(x)
		if math.Abs(w.re[i]) >= 1<<53 {
			w.re[i], w.low[i], w.plain = float64(x&^lowBits), float64(x&lowBits), false
		}
	}
}

func loadComplex[T float32 | float64](w *wide, cells []byte) {
	parts := mem.View[T](cells)
	for i := range w.re {
		w.re[i], w.im[i] = float64(parts[2*i]), float64(parts[2*i+1])
	}
	w.plain = false
}

// gap returns x - y, but 0 for two NaN or equal infinities, and infinity for NaN beside a number.
func gap(x, y float64) float64 {
	if x == y || math.IsNaN(x) && math.IsNaN(y) {
		return 0
	} else if d := x - y; !math.IsNaN(d) {
		return d
	}
	return math.Inf(1)
}

// A tally sums up a run of pairs. first and largest are positions in it.
type tally struct {
	different, first, largest int
	distance                  float64
}

// A scanner compares runs of numbers. It is for one goroutine.
type scanner struct {
	Tolerance
	a, b wide
}

// scan compares equally many numbers of two types.
func (s *scanner) scan(types [2]bpindex.Type, cells [2][]byte) (t tally) {
	sizeA, sizeB := types[0].Size(), types[1].Size()
	for at, n := 0, len(cells[0])/sizeA; at < n; at += batch {
		end := min(at+batch, n)
		a, b := cells[0][at*sizeA:end*sizeA], cells[1][at*sizeB:end*sizeB]
		if types[0] != types[1] || !bytes.Equal(a, b) {
			s.a.load(types[0], a)
			s.b.load(types[1], b)
			s.scanBatch(&t, at)
		}
	}
	return t
}

func (s *scanner) scanBatch(t *tally, at int) {
	plain, others := s.a.plain && s.b.plain, s.b.re[:len(s.a.re)]
	absolute, relative := s.Absolute, s.Relative
	for i, x := range s.a.re {
		y := others[i]
		distance, sizeA, sizeB := math.Abs(x-y), math.Abs(x), math.Abs(y)
		if !plain || !(distance <= math.MaxFloat64) {
			distance, sizeA, sizeB = s.measure(i)
		}
		if distance <= absolute+relative*sizeA || distance <= absolute+relative*sizeB {
			continue
		}
		if t.different == 0 {
			t.first = at + i
		}
		if distance > t.distance {
			t.largest, t.distance = at+i, distance
		}
		t.different++
	}
}

// measure returns the distance and the magnitudes of any pair. A magnitude that is not finite
// is given as 0, since it would make any distance tolerable.
func (s *scanner) measure(i int) (distance, sizeA, sizeB float64) {
	a, b := &s.a, &s.b
	magnitude := func(w *wide) float64 {
		if size := math.Hypot(w.re[i], w.im[i]); size <= math.MaxFloat64 {
			return size
		}
		return 0
	}
	return math.Hypot(gap(a.re[i], b.re[i])+(a.low[i]-b.low[i]), gap(a.im[i], b.im[i])), magnitude(a), magnitude(b)
}

// single compares two numbers or strings, as the reader gives them, that stand for count cells from index on.
func (s *scanner) single(e *Entry, place Place, index []int, values [2]any, count int) {
	distance := math.Inf(1)
	typeA, typeB := typeOf[reflect.TypeOf(values[0]).Kind()], typeOf[reflect.TypeOf(values[1]).Kind()]
	if values[0] == values[1] {
		distance = 0
	} else if typeA != bpindex.String && typeB != bpindex.String {
		var cells [2][]byte
		for side, value := range values {
			cells[side], _ = binary.Append(mem.Aligned(16)[:0], binary.LittleEndian, value) // a number cannot fail
		}
		distance = s.scan([2]bpindex.Type{typeA, typeB}, cells).distance
	}
	if distance == 0 {
		e.add(count, 0, nil, nil)
		return
	}
	d := &Difference{place, index, values, distance}
	e.add(count, count, d, d)
}

var typeOf = func() map[reflect.Kind]bpindex.Type {
	types := map[reflect.Kind]bpindex.Type{reflect.String: bpindex.String}
	for t := range loaders {
		types[reflect.TypeOf(t.Decode(nil)).Kind()] = t
	}
	return types
}()
