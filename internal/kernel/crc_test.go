package kernel

import (
	"bytes"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSumPagesAgreesWithTheStandardLibrary(t *testing.T) {
	rng, data := rand.NewChaCha8([32]byte{1}), make([]byte, 5*Page)
	_, _ = rng.Read(data)
	for shift := range 70 {
		var sums, want [4]uint32
		for i := range sums {
			sums[i] = uint32(rng.Uint64())
			want[i] = crc32.Update(sums[i], crc32.MakeTable(crc32.Castagnoli), data[shift+i*Page:][:Page])
		}
		SumPages(&sums, (*[4 * Page]byte)(data[shift:]))
		if sums != want {
			t.Fatalf("at %d: got %x, want %x", shift, sums, want)
		}
	}
}

// A CRC is linear, so one that is right for every single bit is right for all data.
func TestSumPagesWeighsEveryBit(t *testing.T) {
	var pages [4 * Page]byte
	for bit := range 8 * len(pages) {
		page := pages[bit/8/Page*Page:][:Page]
		pages[bit/8] = 1 << (bit % 8)
		var sums [4]uint32
		SumPages(&sums, &pages)
		if got, want := sums[bit/8/Page], crc32.Checksum(page, castagnoli); got != want {
			t.Fatalf("bit %d: got %x, want %x", bit, got, want)
		}
		pages[bit/8] = 0
	}
}

func TestSumAndStreamSumsEveryPageAndWritesOnlyItsDestination(t *testing.T) {
	source := rand.NewChaCha8([32]byte{2})
	rng, data := rand.New(source), make([]byte, 14*Page)
	_, _ = source.Read(data)
	// nearEdge favours the lengths at which the kernel's head, loop and tail change.
	nearEdge := func(most int) int {
		return min(most, []int{0, most, rng.IntN(400), max(0, most-rng.IntN(400)), rng.IntN(14) * Page, rng.IntN(most + 1)}[rng.IntN(6)])
	}
	for range 3000 {
		pages := data[rng.IntN(70):][:nearEdge(13*Page)]
		skip := nearEdge(len(pages))
		length, shift := nearEdge(len(pages)-skip), rng.IntN(130)
		var sums, wantSums []uint32
		for page := range slices.Chunk(pages, Page) {
			before := rng.Uint32()
			sums, wantSums = append(sums, before), append(wantSums, crc32.Update(before, castagnoli, page))
		}
		got, want := make([]byte, shift+length+300), make([]byte, shift+length+300)
		copy(want[shift:], pages[skip:][:length])
		SumAndStream(sums, pages, got[shift:][:length], skip)
		if !slices.Equal(sums, wantSums) || !bytes.Equal(got, want) {
			t.Fatalf("%d bytes from %d of %d, to %d: wrong bytes, or the sums %x are not %x", length, skip, len(pages), shift, sums, wantSums)
		}
	}
}
