package checksum

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
)

func TestAPageCacheGivesWhatTheSpanHas(t *testing.T) {
	data := noise((cachedPages+50)*Page + 77)
	_, span := guard(data)
	var cache PageCache
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 8000 {
		at := r.IntN(len(data))
		if i%10 == 0 {
			at = len(data) - r.IntN(Page)
		}
		got := make([]byte, min(r.IntN(Page+100), len(data)-at))
		if err := cache.Read(&span, got, int64(at)); err != nil || !bytes.Equal(got, data[at:][:len(got)]) {
			t.Fatalf("%d bytes at %d: wrong bytes, or %v", len(got), at, err)
		} else if len(cache.pages) > cachedPages {
			t.Fatalf("it holds %d pages", len(cache.pages))
		}
	}
	for _, at := range []int64{-1, span.Length - 1, 1 << 62} {
		if err := cache.Read(&span, make([]byte, 2), at); !errors.Is(err, ErrDamaged) {
			t.Errorf("2 bytes at %d of %d: got %v", at, span.Length, err)
		}
	}
}

func TestAPageCacheKeepsOnlyPagesThatPass(t *testing.T) {
	data := noise(2 * Page)
	file, span := guard(data)
	var cache PageCache
	for i, wantErr := range []error{ErrDamaged, nil, nil} {
		file[span.Offset+Page] ^= 1
		got := make([]byte, 2)
		err := cache.Read(&span, got, Page-1)
		if !errors.Is(err, wantErr) || err == nil && !bytes.Equal(got, data[Page-1:][:2]) {
			t.Errorf("read %d: got %x and %v", i, got, err)
		}
	}
}
