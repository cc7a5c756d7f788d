//go:build !purego

package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// These do what they can from the front of src, and say how many elements that was.

const vectorBytes = 32

// wholeVectors returns the start of v, and how many of its bytes and elements the assembly can take.
func wholeVectors[T FloatBits](v []T) (start *byte, size, n int) {
	width := int(unsafe.Sizeof(T(0)))
	if cpu.X86.HasAVX2 {
		size = len(v) * width &^ (vectorBytes - 1)
	}
	return (*byte)(unsafe.Pointer(unsafe.SliceData(v))), size, size / width
}

func finiteRangeFast[T FloatBits](src []T) (lo, hi int64, done int) {
	_, _, unsigned := format[T]()
	lo, hi = unsigned, -unsigned
	start, size, done := wholeVectors(src)
	if done == 0 {
		return lo, hi, 0
	}
	var los, his [vectorBytes / 4]T // those beyond one vector keep their first values
	for i := range los {
		los[i], his[i] = T(lo), T(hi)
	}
	toLo, toHi := (*[vectorBytes]byte)(unsafe.Pointer(&los)), (*[vectorBytes]byte)(unsafe.Pointer(&his))
	if unsafe.Sizeof(T(0)) == 4 {
		finiteRange32(toLo, toHi, start, size)
	} else {
		finiteRange64(toLo, toHi, start, size)
	}
	for i := range los {
		lo, hi = min(lo, int64(los[i])), max(hi, int64(his[i]))
	}
	return lo, hi, done
}

func roundFast[T FloatBits](dst, src []T, g *grid[T]) (done int) {
	to, _, _ := wholeVectors(dst)
	from, size, done := wholeVectors(src)
	switch fields := (*[8]int64)(unsafe.Pointer(g)); {
	case done == 0:
	case unsafe.Sizeof(T(0)) == 4:
		round32(to, from, size, fields)
	default:
		round64(to, from, size, fields)
	}
	return done
}

func shuffleFast(dst, src []byte, size int) (done int) {
	n := len(src) / size
	done = n &^ (vectorBytes - 1)
	switch {
	case !cpu.X86.HasAVX2 || done == 0 || size != 4 && size != 8:
		return 0
	case size == 4:
		shuffle4(&dst[0], &src[0], done, n)
	default:
		shuffle8(&dst[0], &src[0], done, n)
	}
	return done
}
