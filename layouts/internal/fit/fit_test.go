package fit

import (
	"errors"
	"math"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/kernel"
)

func check[T kernel.Ordered](t *testing.T, v T, as bpindex.Type, want float64, wantErr error) {
	t.Helper()
	if got, err := Float(v, as); !errors.Is(err, wantErr) || err == nil && got != want {
		t.Errorf("%T %[1]v as %v is %v, %v", v, as, got, err)
	}
}

func TestFloat(t *testing.T) {
	check(t, 1234567.89, bpindex.Float32, 1234567.875, nil)
	check(t, math.Inf(-1), bpindex.Float32, math.Inf(-1), nil)
	check(t, 1e-60, bpindex.Float64, 1e-60, nil)
	check(t, -1e-60, bpindex.Float32, 0, ErrUnderflow)
	check(t, 1e60, bpindex.Float32, 0, ErrOverflow)
	check(t, int64(1<<24+2), bpindex.Float32, 1<<24+2, nil)
	check(t, int64(1<<24+1), bpindex.Float32, 0, ErrInexact)
	check(t, int64(-1<<53-1), bpindex.Float64, 0, ErrInexact)
	check(t, int64(math.MinInt64), bpindex.Float32, math.MinInt64, nil)
	check(t, int64(math.MaxInt64), bpindex.Float64, 0, ErrInexact)
	check(t, uint64(math.MaxUint64), bpindex.Float64, 0, ErrInexact)
	check(t, int32(math.MaxInt32), bpindex.Float32, 0, ErrInexact)
	check(t, int32(math.MaxInt32), bpindex.Float64, math.MaxInt32, nil)
	check(t, uint8(255), bpindex.Float32, 255, nil)
	if x, err := Float(math.NaN(), bpindex.Float32); !math.IsNaN(x) || err != nil {
		t.Errorf("NaN is %v, %v", x, err)
	}
}
