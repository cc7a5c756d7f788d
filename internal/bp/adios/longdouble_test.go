package adios

import (
	"math"
	"slices"
	"testing"
)

func TestEachKindOfLongDoubleHasOneReading(t *testing.T) {
	for name, test := range map[string]struct {
		low, high uint64
		bigEndian bool
		want      []float64
	}{
		"x86":                    {0xaaaaaaaaaaaaaaab, 0x3ffd, false, []float64{1.0 / 3}},
		"x86 with stale padding": {0xc000000000000000, 0x00007ffd1234c000, false, []float64{-3}},
		"x86 zero":               {0, 0x00007ffd12340000, false, []float64{0}},
		"x86 infinity":           {1 << 63, 0x7fff, false, []float64{math.Inf(1)}},
		"x86 beyond float64":     {1 << 63, 0x7000, false, nil},
		"Arm":                    {0x5555555555555555, 0x3ffd555555555555, false, []float64{1.0 / 3}},
		"Arm one":                {0, 0x3fff000000000000, false, []float64{1}},
		"Arm beyond float64":     {0, 0x7000000000000000, false, nil},
		"IBM Z":                  {0, 0xc000800000000000, true, []float64{-3}},
		"zeros":                  {0, 0, true, []float64{0}},
		"POWER":                  {math.Float64bits(-2.5), 0, false, []float64{-2.5}},
	} {
		if got := readLongDouble(test.low, test.high, test.bigEndian); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
	// The second double of POWER's third is also the head of a tiny number of quadruple precision.
	if got := readLongDouble(0x3fd5555555555555, 0x3c75555555555555, false); len(got) != 2 {
		t.Errorf("bytes that stand for two numbers gave %v", got)
	}
}
