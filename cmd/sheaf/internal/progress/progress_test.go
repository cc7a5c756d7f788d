package progress

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestABarShowsTheRateAndTheTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		b := Bar{Out: &out, Columns: 48, Bytes: true}
		b.Draw(0, 1<<30)
		b.Draw(1, 1<<30) // too soon
		time.Sleep(30 * time.Second)
		b.Draw(1<<28, 1<<30)
		b.Columns = 20
		b.Draw(1<<30, 1<<30)
		want := []string{"", "[          ]   0%", "[==        ]  25%  8.5 MiB/s  1m30s left", " 100%  34 MiB/s"}
		if got := strings.Split(strings.ReplaceAll(out.String(), "\033[K", ""), "\r"); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}
