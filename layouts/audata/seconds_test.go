package audata

import (
	"math/rand/v2"
	"testing"
	"time"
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
