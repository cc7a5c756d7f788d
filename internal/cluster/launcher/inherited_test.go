package launcher

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheWaitForAnEarlierJobsLeaseIsNotBlamedOnTheOtherRanks(t *testing.T) {
	const lease, lateRank = time.Minute, 10 * time.Second
	for wait, explained := range map[time.Duration]bool{lease + time.Second/2: false, lease + lateRank: true} {
		synctest.Test(t, func(t *testing.T) {
			hasExplained.Store(false)
			began, said := time.Now(), make(chan string, 1)
			awaitsLease := func() bool { return time.Since(began) < lease }
			stop := environment(pmi).Explain(Place{Rank: 3, Size: 8}, awaitsLease, func(text string) { said <- text })
			time.Sleep(wait)
			stop()
			time.Sleep(lateRank)
			if (len(said) > 0) != explained {
				t.Errorf("a wait of %v has %d explanations", wait, len(said))
			}
		})
	}
}
