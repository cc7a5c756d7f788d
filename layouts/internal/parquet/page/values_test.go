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

func TestWhatFastparquetWrites(t *testing.T) {
	var got Values
	padded := make([]byte, 2*12+8)
	if err := (&Reader{Chunk: Chunk{Type: format.Int96, Width: 12}}).decode(&got, format.Plain, padded, 2); err != nil || len(got.Data) != 24 {
		t.Errorf("a padded page gave %d bytes and %v", len(got.Data), err)
	}
	block, text := []byte("\x30abc"), make([]byte, 3)
	if err := decompress(format.Lz4, text, block); err != nil || string(text) != "abc" {
		t.Errorf("a block of LZ4 gave %q and %v", text, err)
	}
	if err := decompress(format.Lz4, text, append([]byte{0, 0, 0, 3, 0, 0, 0, 4}, block...)); !errors.Is(err, errCodec) {
		t.Errorf("Hadoop's LZ4 gave %v", err)
	}
}

func TestDeltasAreCheckedBeforeRoomIsMade(t *testing.T) {
	prefixes, err := parquet.DeltaBinaryPacked.EncodeInt32(nil, []int32{0, 1, 0})
	if err != nil {
		t.Fatal(err)
	}
	billions := []byte{0x80, 1, 4, 0xff, 0xff, 0xff, 0xff, 7, 0}
	for _, c := range []struct {
		format.Type
		format.Encoding
		body []byte
	}{
		{format.ByteArray, format.DeltaByteArray, slices.Concat(prefixes, billions)},
		{format.ByteArray, format.DeltaLengthByteArray, billions},
		{format.Int64, format.DeltaBinaryPacked, prefixes[:10]}, // without the deltas, which parquet-go takes for zeros
	} {
		if err := (&Reader{Chunk: Chunk{Type: c.Type}}).decode(new(Values), c.Encoding, c.body, 3); !errors.Is(err, ErrValues) {
			t.Errorf("%v: got %v", c.Encoding, err)
		}
	}
}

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
