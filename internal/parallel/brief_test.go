package parallel

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// The callers compete for the goroutines that stay awake.
func TestBriefDoesEachItemOnceBeforeItReturns(t *testing.T) {
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for round := range 500 {
				calls := make([]int, round%(2*MostBrief))
				err := Brief(len(calls), func(item int) error {
					runtime.Gosched()
					calls[item]++
					return nil
				})
				for item, n := range calls {
					if n != 1 || err != nil {
						t.Errorf("item %d of %d was done %d times: %v", item, len(calls), n, err)
						return
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestBriefWaitsForTheLowestFailureAndStartsNoMore(t *testing.T) {
	var started atomic.Int32
	secondFails := make(chan struct{})
	err := Brief(100, func(item int) error {
		started.Add(1)
		switch item {
		case 0:
			<-secondFails
		case 1:
			close(secondFails)
		}
		return fmt.Errorf("item %d", item)
	})
	if fmt.Sprint(err) != "item 0" || started.Load() > MostBrief {
		t.Errorf("got %v after %d items", err, started.Load())
	}
}

// A program's tests may read under a clock that stands still.
func TestBriefLeavesNoGoroutineBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := Brief(MostBrief, func(int) error { return nil }); err != nil {
			t.Error(err)
		}
	})
}
