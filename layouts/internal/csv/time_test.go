package csv

import (
	"testing"
	"time"
)

// BenchmarkTimes compares the reading of a cell with time.Parse, which is told the layout.
func BenchmarkTimes(b *testing.B) {
	for name, layout := range map[string]string{
		"rfc3339": time.RFC3339, "iso": "2006-01-02 15:04:05.000", "date": time.DateOnly, "dmy": "02/01/2006 15:04:05",
		"ampm": "2/1/2006 3:04 PM", "month": "02-Jan-2006 15:04:05", "rfc1123": time.RFC1123Z,
	} {
		var cells [][]byte
		for i := range int64(1024) {
			cells = append(cells, time.Unix(1.7e9+100_003*i, 0).UTC().AppendFormat(nil, layout))
		}
		b.Run(name+"/timestamp", func(b *testing.B) {
			var s timestamp
			var z calendar
			for i := 0; b.Loop(); i++ {
				ok := s.parse(cells[i%len(cells)])
				if _, err := z.instant(&s, dayFirst); !ok || err != nil {
					b.Fatal(ok, err)
				}
			}
		})
		b.Run(name+"/time.Parse", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if _, err := time.Parse(layout, view(cells[i%len(cells)])); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
