package fit

import (
	"math"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
)

func TestWhatFits(t *testing.T) {
	for _, c := range []struct {
		Number
		into bpindex.Type
		fits bool
	}{
		{Number{bpindex.Int64, 127}, bpindex.Int8, true},
		{Number{bpindex.Int64, 300}, bpindex.Int8, false},
		{Number{bpindex.Int64, math.MaxUint64}, bpindex.Int8, true},
		{Number{bpindex.Int64, math.MaxUint64}, bpindex.Uint64, false},
		{Number{bpindex.Uint64, 1 << 63}, bpindex.Int64, false},
		{Number{bpindex.Int64, 1<<53 + 1}, bpindex.Float64, false},
		{FromFloat(-2), bpindex.Int16, true},
		{FromFloat(2.7), bpindex.Int16, false},
		{FromFloat(math.NaN()), bpindex.Int64, false},
		{FromFloat(36.6), bpindex.Float32, true},
		{FromFloat(1e-60), bpindex.Float32, false},
		{FromFloat(math.NaN()), bpindex.Float32, true},
		{FromFloat(math.Inf(-1)), bpindex.Float32, true},
		{FromFloat(1e39), bpindex.Float32, false},
	} {
		if _, fits := c.AppendAs(nil, c.into); fits != c.fits {
			t.Errorf("%v into %v: want %v", c.Number, c.into, c.fits)
		}
	}
}

func TestNaNHasNumPysBitsInBothFloats(t *testing.T) {
	for into, want := range map[bpindex.Type]string{bpindex.Float32: "\x00\x00\xc0\x7f", bpindex.Float64: "\x00\x00\x00\x00\x00\x00\xf8\x7f"} {
		if got, fits := NaN.AppendAs(nil, into); !fits || string(got) != want {
			t.Errorf("as %v it is %x, want %x", into, got, want)
		}
	}
}
