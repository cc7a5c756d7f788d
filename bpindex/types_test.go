package bpindex

import (
	"fmt"
	"math"
	"testing"

	"github.com/sheaf/sheaf/internal/mem"
)

func TestARangeIsUnknownIfAnyPartOfItIs(t *testing.T) {
	between := func(least, greatest float64) Range {
		return Float64.RangeBetween(math.Float64bits(least), math.Float64bits(greatest))
	}
	value := func(x float64) Range { return Float64.RangeOfValue(mem.Append(nil, x)) }
	for i, test := range []struct {
		other Range
		want  string
	}{
		{between(-3, 0), "-3 2 false"},
		{value(5), "1 5 false"},
		{value(math.NaN()), "1 2 true"},
		{Float64.RangeOf(nil), "1 2 false"},
		{UnknownRange(), "<nil> <nil> false"},
		{between(4, 3), "<nil> <nil> false"},
		{between(0, math.NaN()), "<nil> <nil> true"},
	} {
		for _, r := range []Range{Float64.Union(between(1, 2), test.other), Float64.Union(test.other, between(1, 2))} {
			least, greatest := r.Bounds(Float64)
			if got := fmt.Sprintf("%v %v %v", least, greatest, r.HasNaN()); got != test.want {
				t.Errorf("case %d: got %s, want %s", i, got, test.want)
			}
		}
	}
}
