//go:build !purego

package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var canFold = cpu.X86.HasAVX512F && cpu.X86.HasAVX512VPCLMULQDQ

func sumPages(sums *[4]uint32, pages *[4 * Page]byte) {
	if !cpu.X86.HasSSE42 {
		sumPagesPlain(sums[:], pages[:])
		return
	}
	states := [4]uint32{^sums[0], ^sums[1], ^sums[2], ^sums[3]}
	if canFold {
		foldPages(&states, pages)
	} else {
		crcPages(&states, pages)
	}
	*sums = [4]uint32{^states[0], ^states[1], ^states[2], ^states[3]}
}

// CanStream reports whether [SumAndStream] is any faster than a checksum and a copy.
func CanStream() bool { return cpu.X86.HasSSE42 }

func sumAndStream(sums []uint32, pages, dst, src []byte) {
	const line, turn = 64, 256 // crcCopy begins on a cache line, and copies four in each turn of its loop

	summed := len(pages) / (4 * Page) * 4
	if summed == 0 || !CanStream() {
		sumPagesPlain(sums, pages)
		copy(dst, src)
		return
	}
	head := min(len(dst), int(-uintptr(unsafe.Pointer(unsafe.SliceData(dst)))%line))
	tail := head + min(len(dst)-head, summed*Page)/turn*turn
	invert(sums[:summed])
	crcCopy(sums[:summed], &pages[0], dst[head:tail], unsafe.SliceData(src[head:]))
	invert(sums[:summed])
	sumPagesPlain(sums[summed:], pages[summed*Page:])
	copy(dst[:head], src)
	copy(dst[tail:], src[tail:])
}

func invert(sums []uint32) {
	for i := range sums {
		sums[i] = ^sums[i]
	}
}
