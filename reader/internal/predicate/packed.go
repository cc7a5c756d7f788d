package predicate

import (
	"math"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
)

// A packed is a test of the values that stored numbers stand for.
type packed[T kernel.Ordered] struct {
	passing interval[float64]
	unpack  func(float64) float64
}

func (p packed[T]) judge(least, greatest any) (mayPass, mayFail bool) {
	a, b := p.unpack(float64(least.(T))), p.unpack(float64(greatest.(T)))
	if math.IsNaN(a) || math.IsNaN(b) { // an infinity was scaled by zero
		return true, true
	}
	return p.passing.judge(min(a, b), max(a, b))
}

func (p packed[T]) passesNaN() bool { return false }

func (p packed[T]) apply(passed []bool, values []byte) {
	for at, stored := range mem.View[T](values)[:len(passed)] {
		v := p.unpack(float64(stored))
		passed[at] = v >= p.passing.lo && v <= p.passing.hi
	}
}

func (p packed[T]) except(values []any, pass bool) test { return except[T](p, values, pass) }

// packedTest returns the test of a comparison for a variable that has [Variable.Unpack], and
// whether any number of the variable's type could pass it.
func packedTest(v Variable, c comparison) (_ test, possible bool) {
	var passing interval[float64]
	switch t := tests[v.Unpacked](c).(type) {
	case interval[float32]:
		passing = interval[float64]{float64(t.lo), float64(t.hi)}
	case interval[float64]:
		passing = t
	}
	return packers[v.Type](passing, v)
}

var packers = map[bpindex.Type]func(interval[float64], Variable) (test, bool){
	bpindex.Int8: pack[int8], bpindex.Int16: pack[int16], bpindex.Int32: pack[int32], bpindex.Int64: pack[int64],
	bpindex.Uint8: pack[uint8], bpindex.Uint16: pack[uint16], bpindex.Uint32: pack[uint32], bpindex.Uint64: pack[uint64],
	bpindex.Float32: pack[float32], bpindex.Float64: pack[float64],
}

func pack[T kernel.Ordered](passing interval[float64], v Variable) (_ test, possible bool) {
	t := packed[T]{passing, v.Unpack}
	all := tests[v.Type](comparison{op: ">=", number: "-inf"}).(interval[T])
	possible, _ = t.judge(all.lo, all.hi)
	return t, possible
}
