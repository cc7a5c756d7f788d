package reader

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf/sheaf/partition"
)

func TestOnlyScatteredReadsAfterASlowOneAreAnnounced(t *testing.T) {
	const mib = 1 << 20
	runs := []partition.Run{
		{Src: 0, Len: 8},
		{Src: mib, Len: 8},
		{Src: 2*mib + 4090, Len: 8},         // in two pages
		{Src: 3 * mib, Len: 4 * windowSize}, // long
		{Src: 3*mib + 4*windowSize, Len: 8}, // consecutive
		{Src: 4 * mib, Len: 8},
	}
	for slowFrom, want := range map[int][][2]int64{
		0:       {{mib, 4096}, {2 * mib, 8192}, {4 * mib, 4096}},
		2 * mib: {{4 * mib, 4096}},
		5 * mib: nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			q := &schedule{runs: runs, firsts: []int{0, 1, 2, 3, 4, 5}}
			var served []partition.Run
			var announced [][2]int64
			read := func(runs []partition.Run) error {
				served = append(served, runs...)
				if runs[0].Src >= slowFrom {
					time.Sleep(time.Millisecond)
				}
				return nil
			}
			err := q.perform(read, func(at, length int64) { announced = append(announced, [2]int64{at, length}) })
			if err != nil || !slices.Equal(served, runs) || !slices.Equal(announced, want) {
				t.Errorf("slow from %d: served %v and announced %v, not %v: %v", slowFrom, served, announced, want, err)
			}
		})
	}
}
