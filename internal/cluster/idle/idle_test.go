package idle

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatIsKeptIsEitherTakenOrClosedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		closed := make(chan string, 10)
		keep := func(key, value string, made Mark) { Keep(key, value, made, func() { closed <- value }) }
		_, before := Take("a")
		keep("a", "taken", before)
		keep("a", "second", before)
		keep("b", "expired", before)
		if value, _ := Take("a"); value != "taken" {
			t.Errorf("took %v", value)
		}
		time.Sleep(2 * Timeout)
		keep("b", "discarded", before)
		Discard()
		keep("c", "old", before)
		for _, key := range []string{"a", "b", "c"} {
			if value, _ := Take(key); value != nil {
				t.Errorf("%v is still there", value)
			}
		}
		time.Sleep(2 * Timeout)
		var got []string
		for len(closed) > 0 {
			got = append(got, <-closed)
		}
		if !slices.Equal(got, []string{"second", "expired", "discarded", "old"}) {
			t.Errorf("closed %q", got)
		}
	})
}
