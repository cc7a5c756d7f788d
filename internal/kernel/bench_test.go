package kernel

import (
	"fmt"
	"hash/crc32"
	"testing"
)

// BenchmarkMinMax measures the kernels alone, on data in the first-level cache.
func BenchmarkMinMax(b *testing.B) {
	b.Run("int8", inCache[int8])
	b.Run("int16", inCache[int16])
	b.Run("int32", inCache[int32])
	b.Run("int64", inCache[int64])
	b.Run("uint8", inCache[uint8])
	b.Run("uint16", inCache[uint16])
	b.Run("uint32", inCache[uint32])
	b.Run("uint64", inCache[uint64])
	b.Run("float32", inCache[float32])
	b.Run("float64", inCache[float64])
}

func inCache[T Ordered](b *testing.B) {
	v := ramp[T](16 << 10)
	measure := func(kernel func([]T) (T, T, bool)) func(*testing.B) {
		return func(b *testing.B) {
			b.SetBytes(int64(len(bytesOf(v))))
			for b.Loop() {
				kernel(v)
			}
		}
	}
	b.Run("chosen", measure(MinMax[T]))
	b.Run("plain", measure(minMaxPlain[T]))
}

// BenchmarkFromMemory does what a writer does to an array too large for any
// cache: tile by tile, MinMax fetches it and a checksum reads it again.
func BenchmarkFromMemory(b *testing.B) {
	array := bytesOf(ramp[float64](512 << 20))
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	at := 0 // carries on from run to run, so that none starts on cached data
	for _, size := range []int{16 << 10, 64 << 10, 256 << 10, 1 << 20} {
		for _, checksum := range []bool{false, true} {
			b.Run(fmt.Sprintf("tile=%dKiB/crc=%t", size>>10, checksum), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					if at+size > len(array) {
						at = 0
					}
					tile := array[at:][:size]
					at += size
					MinMax(valuesOf[float64](tile))
					if checksum {
						crc32.Checksum(tile, castagnoli)
					}
				}
			})
		}
	}
}

func ramp[T Ordered](bytes int) []T {
	v := make([]T, bytes/sizeOf[T]())
	for i := range v {
		v[i] = T(i % 100)
	}
	return v
}

// BenchmarkSumPages measures the checksums alone, on data in the second-level cache.
func BenchmarkSumPages(b *testing.B) {
	tile := make([]byte, 256<<10)
	b.SetBytes(int64(len(tile)))
	var sums [4]uint32
	for b.Loop() {
		for at := 0; at < len(tile); at += 4 * Page {
			SumPages(&sums, (*[4 * Page]byte)(tile[at:]))
		}
	}
}
