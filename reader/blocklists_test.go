package reader

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf/sheaf/bpindex"
)

// A slowIndex counts its decodings, and fails the first.
type slowIndex struct {
	bpindex.Source
	calls atomic.Int32
}

func (s *slowIndex) Blocks(_ *bpindex.Summary, step int) ([]bpindex.Block, error) {
	if s.calls.Add(1) == 1 {
		return nil, errors.New("a passing fault")
	}
	time.Sleep(10 * time.Millisecond) // so that the other goroutines arrive meanwhile
	return make([]bpindex.Block, step), nil
}

func TestConcurrentReadsDecodeAListOnce(t *testing.T) {
	for _, length := range []int{1, worthKeeping} {
		var lists blockLists
		index, variable := new(slowIndex), new(bpindex.Summary)
		if _, err := lists.get(index, variable, length); err == nil {
			t.Fatal("the fault was hidden")
		}
		var readers sync.WaitGroup
		for range 16 {
			readers.Go(func() {
				if list, err := lists.get(index, variable, length); err != nil || len(list.blocks) != length {
					t.Error(list, err)
				}
			})
		}
		readers.Wait()
		if calls := index.calls.Load(); calls != 2 {
			t.Errorf("a list of %d blocks was decoded %d times after the fault", length, calls-1)
		}
	}
}
