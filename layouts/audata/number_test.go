package audata

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
)

func TestTimesComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	origin := time.Date(2024, 3, 1, 0, 0, 0, 729280000, time.UTC)
	// Nanoseconds for 48 days, and microseconds for 60 years.
	for unit, reach := range map[int64]int64{1: 48 * 86400e9, 1e3: 60 * 365 * 86400e6} {
		for range 50_000 {
			ns := origin.UnixNano() + unit*(random.Int64N(2*reach)-reach)
			if back, ok := instant(origin, secondsSince(origin, ns)); !ok || back != ns {
				t.Fatalf("%d came back as %d", ns, back)
			}
		}
	}
}

func TestWhatFits(t *testing.T) {
	for _, c := range []struct {
		number
		into bpindex.Type
		fits bool
	}{
		{number{hdf5.Signed, 127}, bpindex.Int8, true},
		{number{hdf5.Signed, 300}, bpindex.Int8, false},
		{number{hdf5.Signed, math.MaxUint64}, bpindex.Int8, true},
		{number{hdf5.Signed, math.MaxUint64}, bpindex.Uint64, false},
		{number{hdf5.Unsigned, 1 << 63}, bpindex.Int64, false},
		{number{hdf5.Signed, 1<<53 + 1}, bpindex.Float64, false},
		{fromFloat(-2), bpindex.Int16, true},
		{fromFloat(2.7), bpindex.Int16, false},
		{fromFloat(math.NaN()), bpindex.Int64, false},
		{fromFloat(36.6), bpindex.Float32, true},
		{fromFloat(1e39), bpindex.Float32, false},
	} {
		if c.store(new(numberTypes[c.into]), make([]byte, 8)) != c.fits {
			t.Errorf("%v into %v: want %v", c.number, c.into, c.fits)
		}
	}
}
