package predicate

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
)

// A test is a comparison, for values of one type.
type test interface {
	// judge takes the bounds of some values, none of them NaN.
	judge(least, greatest any) (mayPass, mayFail bool)
	passesNaN() bool
	apply(passed []bool, values []byte)
	// except returns the test with a fixed result for some values.
	except(values []any, pass bool) test
}

// An interval is the values that pass, both ends included. With lo > hi there are none.
type interval[T kernel.Ordered] struct{ lo, hi T }

func (i interval[T]) judge(least, greatest any) (mayPass, mayFail bool) {
	lo, hi := least.(T), greatest.(T)
	return max(lo, i.lo) <= min(hi, i.hi), lo < i.lo || hi > i.hi
}

func (i interval[T]) passesNaN() bool { return false }

func (i interval[T]) apply(passed []bool, values []byte) {
	for at, v := range mem.View[T](values)[:len(passed)] {
		passed[at] = v >= i.lo && v <= i.hi
	}
}

func (i interval[T]) except(values []any, pass bool) test { return except[T](i, values, pass) }

func except[T kernel.Ordered](t test, values []any, pass bool) test {
	for _, value := range values {
		t = exception[T]{t, value.(T), pass}
	}
	return t
}

// An exception is a test whose result is fixed for one value, which may be NaN.
type exception[T kernel.Ordered] struct {
	test
	value T
	pass  bool
}

func (e exception[T]) judge(least, greatest any) (mayPass, mayFail bool) {
	lo, hi := least.(T), greatest.(T)
	if lo != e.value || hi != e.value {
		mayPass, mayFail = e.test.judge(least, greatest)
	}
	within := lo <= e.value && e.value <= hi
	return mayPass || within && e.pass, mayFail || within && !e.pass
}

func (e exception[T]) passesNaN() bool {
	return e.pass && math.IsNaN(float64(e.value)) || e.test.passesNaN()
}

func (e exception[T]) apply(passed []bool, values []byte) {
	e.test.apply(passed, values)
	nan := math.IsNaN(float64(e.value))
	for at, v := range mem.View[T](values)[:len(passed)] {
		if v == e.value || nan && math.IsNaN(float64(v)) {
			passed[at] = e.pass
		}
	}
}

var tests = map[bpindex.Type]func(comparison) test{
	bpindex.Int8: whole[int8](math.MinInt8, math.MaxInt8), bpindex.Uint8: whole[uint8](0, math.MaxUint8),
	bpindex.Int16: whole[int16](math.MinInt16, math.MaxInt16), bpindex.Uint16: whole[uint16](0, math.MaxUint16),
	bpindex.Int32: whole[int32](math.MinInt32, math.MaxInt32), bpindex.Uint32: whole[uint32](0, math.MaxUint32),
	bpindex.Int64: whole[int64](math.MinInt64, math.MaxInt64), bpindex.Uint64: whole[uint64](0, math.MaxUint64),
	bpindex.Float32: floating(32, math.Nextafter32), bpindex.Float64: floating(64, math.Nextafter),
}

// floating rounds the number to T first, as NumPy does, so that a value as it is
// printed finds itself.
func floating[T float32 | float64](bits int, next func(from, to T) T) func(comparison) test {
	return func(c comparison) test {
		parsed, _ := strconv.ParseFloat(c.number, bits) // one out of range is an infinity
		x, inf := T(parsed), T(math.Inf(1))
		switch {
		case c.op == "==":
			return interval[T]{x, x}
		case c.op == "<=":
			return interval[T]{-inf, x}
		case c.op == ">=":
			return interval[T]{x, inf}
		case c.op == "<" && x > -inf:
			return interval[T]{-inf, next(x, -inf)}
		case c.op == ">" && x < inf:
			return interval[T]{next(x, inf), inf}
		}
		return interval[T]{1, 0}
	}
}

// whole is exact: a float64 could not tell large integers apart.
func whole[T kernel.Ordered](least int64, greatest uint64) func(comparison) test {
	convert := func(n *big.Int) T {
		if n.Sign() < 0 {
			return T(n.Int64())
		}
		return T(n.Uint64())
	}
	return func(c comparison) test {
		floor, ceiling := neighbours(c.number)
		lo, hi, one := big.NewInt(least), new(big.Int).SetUint64(greatest), big.NewInt(1)
		from, to := lo, hi
		switch c.op {
		case "==":
			from, to = ceiling, floor
		case "<=":
			to = floor
		case ">=":
			from = ceiling
		case "<":
			to = ceiling.Sub(ceiling, one)
		case ">":
			from = floor.Add(floor, one)
		}
		if from.Cmp(lo) > 0 {
			lo = from
		}
		if to.Cmp(hi) < 0 {
			hi = to
		}
		if lo.Cmp(hi) > 0 {
			return interval[T]{1, 0}
		}
		return interval[T]{convert(lo), convert(hi)}
	}
}

// neighbours returns the integers around a number, or ones that do as well if it is
// beyond every type.
func neighbours(number string) (floor, ceiling *big.Int) {
	rough, _ := strconv.ParseFloat(number, 64)
	digits, _, _ := strings.Cut(strings.ToLower(number), "e")
	x := new(big.Rat)
	switch {
	case math.Abs(rough) > 1e30:
		x.SetFloat64(math.Copysign(1e30, rough))
	case math.Abs(rough) >= 0.5:
		x.SetString(number) // its exponent is now known to be modest
	case strings.ContainsAny(digits, "123456789"):
		x.SetFloat64(math.Copysign(0.5, rough))
	}
	floor = new(big.Int).Div(x.Num(), x.Denom())
	ceiling = new(big.Int).Set(floor)
	if !x.IsInt() {
		ceiling.Add(ceiling, big.NewInt(1))
	}
	return floor, ceiling
}
