package page

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sheaf/sheaf/internal/mem"
)

func TestDeltasOf32BitsMayWrapOrNot(t *testing.T) {
	want := []uint32{4e9, 0, math.MaxInt32, 1 << 31, math.MaxUint32}
	wrapped, err := parquet.DeltaBinaryPacked.EncodeInt32(nil, mem.View[int32](mem.Bytes(want)))
	unwrapped, other := parquet.DeltaBinaryPacked.EncodeInt64(nil, []int64{4e9, 0, math.MaxInt32, 1 << 31, math.MaxUint32})
	if err := errors.Join(err, other); err != nil {
		t.Fatal(err)
	}
	for _, body := range [][]byte{wrapped, unwrapped} {
		var got Values
		err := (&Reader{Chunk: Chunk{Type: format.Int32}}).decode(&got, format.DeltaBinaryPacked, body, len(want))
		if err != nil || !slices.Equal(mem.View[uint32](got.Data), want) {
			t.Errorf("got %v and %v, want %v", mem.View[uint32](got.Data), err, want)
		}
	}
}
