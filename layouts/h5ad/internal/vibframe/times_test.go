package vibframe

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go/format"
)

func TestFloatTimesGiveTheirMicrosecondsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		micros := year1980*1e6 + random.Int64N(50*365*86400e6)
		x := float64(micros)
		for unit, count := range map[string]float64{"s": x / 1e6, "ms": x / 1e3, "us": x, "ns": x * 1e3} {
			for _, opts := range []Options{{TimeUnit: unit}, {TimeUnit: "auto"}} {
				if got, err := opts.readTime(int64(math.Float64bits(count)), &Form{Type: format.Double}); err != nil || got != (instant{micros: micros}) {
					t.Fatalf("%v %s is %v, %v, want %d", count, unit, got, err, micros)
				}
			}
		}
	}
}

func TestTimesAtTheEdges(t *testing.T) {
	if got := split(-1, time.Nanosecond); got != (instant{-1, 999}) {
		t.Errorf("a nanosecond before 1970 is %v", got)
	}
	for value, form := range map[int64]Form{
		math.MaxInt64 / 2:                    {Type: format.Int64, Unit: time.Millisecond},
		math.MinInt64 + 1:                    {Type: format.Int64, Unit: time.Nanosecond},
		-1:                                   {Type: format.Int64, Unsigned: true},
		int64(math.Float64bits(math.Inf(1))): {Type: format.Double},
	} {
		if got, err := (Options{Lossy: true}).readTime(value, &form); err == nil {
			t.Errorf("%d of %+v is %v", value, form, got)
		}
	}
}
