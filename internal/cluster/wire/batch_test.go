package wire

import (
	"reflect"
	"slices"
	"testing"

	"github.com/google/uuid"
)

func TestABatchYieldsItsWholeItems(t *testing.T) {
	items := []Item{{uuid.New(), 1, []byte("first")}, {uuid.New(), 1 << 40, make([]byte, 300)}}
	var batch Batch
	var ends []int
	for _, item := range items {
		batch.Add(item)
		ends = append(ends, len(batch))
	}
	for length := range len(batch) + 1 {
		whole, _ := slices.BinarySearch(ends, length+1)
		if got := slices.AppendSeq([]Item{}, batch[:length].All()); !reflect.DeepEqual(got, items[:whole]) {
			t.Errorf("%d bytes gave %d items, want %d", length, len(got), whole)
		}
	}
}
